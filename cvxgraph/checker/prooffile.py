"""Proof files: a problem, an answer and a dual point in one .npz. docs/proofs.md has the format."""

from __future__ import annotations

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from ..errors import TooLargeError
from ..numerics import memory
from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem import inputs, scaling
from ..problem.builtin import BUILT_IN
from ..problem.penalties import Penalty
from ..problem.problem import Problem
from ..problem.terms.named import NAMED
from ..saving import write_all
from .explicit import dual_matrices, from_matrices
from .points import Anchored, Dual, Primal

FORMAT, VERSION = "cvxgraph proof", 1
_CUSTOM, _VARIABLE = "custom", "variable:"
_WORKSPACE = 4  # checking takes about this many times the memory of what the file holds


class Proof(NamedTuple):
    problem: Problem
    primal: Primal
    dual: Dual | None
    tol: float
    method: str


class MissingCodeError(ValueError):
    """The file is sound, but its problem needs a function that only the caller has."""


def write(path: str | os.PathLike[str], proof: Proof) -> None:
    problem, primal, dual, tol, method = proof
    shape, penalty, term = problem.S.shape, problem.penalty, problem.term
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "structure": problem.structure.name,
        "S": problem.S,
        "labels": json.dumps(problem.labels, default=_plain),
        "penalty": type(penalty).__name__ if type(penalty) in BUILT_IN.values() else _CUSTOM,
        "parameters": np.array([getattr(penalty, name) for name in penalty.parameters], float),
        "bound": problem.bound,
        "tol": tol,
        "method": method,
        "precision": np.reshape([theta.dense() for theta in primal.matrices], shape),
        "dual": dual_matrices(problem, primal, dual, centred=False) if dual else np.zeros(shape),
    }
    if np.ndim(weights := problem.weights.rows(slice(None))) or weights != 1:
        arrays["weights"] = np.broadcast_to(weights, shape[-2:])
    if problem.mask is not None:
        arrays["mask"] = problem.mask
    if problem.units is not None:
        arrays["units"] = problem.units
    if len(shape) == 3:
        arrays["sizes"] = problem.sizes
    if dual and problem.plain and isinstance(stiff := dual.slacks[0], Anchored):
        arrays |= {name: matrix.dense() for name, matrix in stiff._asdict().items()}
    if term is not None:
        arrays["term"] = type(term).__name__ if type(term) in NAMED.values() else _CUSTOM
        given = {name: getattr(term, name) for name in term.parameters}
        arrays |= {f"term:{name}": value for name, value in given.items() if value is not None}
        arrays |= {_VARIABLE + name: value for name, value in primal.variables.items()}
        arrays |= {"multipliers": dual.multipliers} if dual else {}

    def save(draft: Path) -> None:
        with draft.open("wb") as file:  # given a name, NumPy might add an ending to it
            np.savez(file, **arrays)

    if not Path(path).resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: its folder does not exist")
    write_all({Path(path): save})


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_) else str(label)


def _hashable(label: Any) -> Any:
    return tuple(map(_hashable, label)) if isinstance(label, list) else label


def read(path: str | os.PathLike[str], penalty: Penalty | None = None, **term: Any) -> Proof:
    """``penalty``, ``term`` and ``constraints`` supply the code that a file cannot hold."""
    try:
        arrays = _unpack(Path(path))
    except TooLargeError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        TokenError,
        ValueError,
        EOFError,
        RuntimeError,
    ) as error:
        raise ValueError(f"{path} is damaged, or is not a proof file: {error}") from None
    if str(arrays.get("format")) != FORMAT:
        raise ValueError(f"{path} is not a cvxgraph proof file")
    if (version := str(arrays.get("version"))) != str(VERSION):
        newer = version.isdigit() and int(version) > VERSION
        cause = "upgrade cvxgraph to read it" if newer else "it is damaged"
        raise ValueError(f"{path} has format version {version}, not {VERSION}: {cause}")
    try:
        return _interpret(arrays, penalty, term)
    except (MissingCodeError, TooLargeError) as error:
        raise type(error)(f"{path}: {error}") from None
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _unpack(path: Path) -> dict[str, Array]:
    """Every size is checked before anything is allocated."""
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        members, arrays = archive.infolist(), {}
        size = _WORKSPACE * sum(member.file_size for member in members)
        memory.require(size, f"Unpacking and checking {path}", "Open it on a larger machine.")
        for member in members:
            if member.header_offset < 0 or member.compress_type > zipfile.ZIP_DEFLATED:
                raise ValueError(f"{member.filename} is not stored as NumPy stores arrays")
            if member.comment or b"PK\1\2" in member.extra:  # a wrong length hides later arrays
                raise ValueError(f"the entry for {member.filename} runs into the next")
            with archive.open(member) as stream:
                if np.lib.format.read_magic(stream) != (1, 0):
                    raise ValueError(f"{member.filename} has an unknown header")
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                if dtype.kind not in "biufU":
                    raise ValueError(f"{member.filename} holds objects, which are never unpickled")
                if math.prod(shape) * max(dtype.itemsize, 1) != member.file_size - stream.tell():
                    raise ValueError(f"{member.filename} is not of the size that it states")
                stream.seek(0)
                name = member.filename.removesuffix(".npy")
                arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
    return arrays


def _interpret(arrays: dict[str, Array], penalty: Any, code: dict[str, Any]) -> Proof:
    """It takes each array out as it is used, so that any left over shows."""
    del arrays["format"], arrays["version"]

    def prefixed(prefix: str) -> dict[str, Array]:
        names = [name for name in arrays if name.startswith(prefix)]
        return {name.removeprefix(prefix): arrays.pop(name) for name in names}

    def matrices(name: str) -> Array:
        stack = inputs.real_array(arrays.pop(name), name)
        if stack.shape != problem.S.shape:
            raise ValueError(f"{name} has shape {stack.shape}, but S has {problem.S.shape}")
        if not (np.isfinite(stack).all() and np.array_equal(stack, stack.swapaxes(-1, -2))):
            raise ValueError(f"{name} is not finite and symmetric")
        return stack.reshape(-1, problem.p, problem.p)

    kind, numbers = str(arrays.pop("penalty")), arrays.pop("parameters")
    _require_code(kind == _CUSTOM, isinstance(penalty, Penalty), "penalty", "penalty=")
    if kind != _CUSTOM:
        built_in = BUILT_IN[inputs.choice(kind, "penalty", BUILT_IN)]
        penalty = built_in(**dict(zip(built_in.parameters, numbers, strict=True)))
    kind, settings = str(arrays.pop("term", "")), prefixed("term:")
    given = any(each is not None for each in code.values())
    _require_code(kind == _CUSTOM, given, "term", "term= or constraints=")
    if kind not in ("", _CUSTOM):
        values = {name: value if value.ndim else value.item() for name, value in settings.items()}
        code = {"term": NAMED[inputs.choice(kind, "term", NAMED)](**values)}
    problem = Problem(
        arrays.pop("S"),
        str(arrays.pop("structure")),
        penalty.with_weights(arrays.pop("weights", None)),
        bound=arrays.pop("bound").item(),
        mask=arrays.pop("mask", None),
        labels=map(_hashable, json.loads(str(arrays.pop("labels")))),
        sizes=arrays.pop("sizes", None),
        **code,
    )
    if kind == _CUSTOM and problem.term and "multiple" in settings:
        problem = problem.replace(term=problem.term.times(settings["multiple"].item()))
    if (units := arrays.pop("units", None)) is not None:
        if units.shape != (problem.p,) or not (np.isfinite(units) & (units > 0)).all():
            raise ValueError("units must hold a positive number for each variable")
        problem = scaling.with_units(problem, units.astype(float))
    thetas = [SparseSymmetric.from_dense(each) for each in matrices("precision")]
    primal = Primal(thetas, prefixed(_VARIABLE))
    dual = from_matrices(problem, primal, matrices("dual"), arrays.pop("multipliers", None))
    if "anchor" in arrays:
        stiff = (SparseSymmetric.from_dense(matrices(name)[0]) for name in Anchored._fields)
        dual = Dual([Anchored(*stiff)])
    tol, method = inputs.number(arrays.pop("tol"), "tol", positive=True), str(arrays.pop("method"))
    for name in arrays:
        raise ValueError(f"it holds an unknown array, {name!r}")
    return Proof(problem, primal, dual, tol, method)


def _require_code(needed: bool, given: bool, what: str, argument: str) -> None:
    if needed and not given:
        raise MissingCodeError(
            f"it was made with a custom {what}, whose code is not stored: pass it as {argument}"
        )
    if given and not needed:
        raise MissingCodeError(f"it needs no custom {what}: leave out {argument}")
