"""The options that say which data and which model. Three commands share them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from ..errors import NoSolutionError
from ..models import catalogue, fitting
from ..models.catalogue import Model
from ..models.selection import Selection
from ..numerics.symmetric import correlation
from ..problem import existence, inputs
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from ..solvers.result import Result
from .terminal import note

_FILES = "CSV, TSV, xlsx, .npy or .mat. FILE:NAME picks a sheet or a MATLAB variable."


def _flag(names: str, text: str) -> Any:
    return Option(*names.split(), help=text, show_default=False)


@dataclass
class Request:
    data: Annotated[
        list[str],
        Argument(
            help=f"Observations in rows, or S. {_FILES} A file for each group with --model joint."
        ),
    ]
    model: Annotated[str, Option(help=", ".join(catalogue.MODELS))] = "alpe"
    lam: Annotated[float | None, Option(help="A Laplacian's penalty, a bound, or a coupling.")] = (
        None
    )
    gamma: Annotated[float | None, Option(help="A precision matrix's penalty.")] = None
    mu: Annotated[float | None, Option(help="The latent model's penalty on rank.")] = None
    penalty: Annotated[str | None, Option(help="The joint model's: group or fused.")] = None
    floor: Annotated[float | None, Option(help="For decompose: a least eigenvalue.")] = None
    penalise_diagonal: Annotated[
        bool, _flag("--penalise-diagonal --penalize-diagonal", "As R's glasso does.")
    ] = False
    weights: Annotated[str | None, Option(help="A file of per-pair penalty weights.")] = None
    mask: Annotated[str | None, Option(help="A file with 1 on the allowed pairs.")] = None
    criterion: Annotated[str, Option(help="Chooses a penalty left out: ebic or cv.")] = "ebic"
    covariance: Annotated[bool | None, _flag("--covariance/--observations", "What DATA holds.")] = (
        None
    )
    distances: Annotated[bool, _flag("--distances", "DATA holds squared distances.")] = False
    n: Annotated[
        list[int] | None, Option("--n", help="The observations behind each covariance.")
    ] = None
    log_returns: Annotated[bool, _flag("--log-returns", "Use differences of logarithms.")] = False
    standardise: Annotated[bool, _flag("--standardise --standardize", "Use unit variances.")] = (
        False
    )
    center: Annotated[bool, Option(help="Subtract each column's mean.")] = True
    header: Annotated[bool | None, _flag("--header/--no-header", "Row one holds names.")] = None
    index: Annotated[bool | None, _flag("--index/--no-index", "Column one labels the rows.")] = None
    drop: Annotated[list[str] | None, Option(help="Leave out a column. May be repeated.")] = None
    drop_missing: Annotated[bool, _flag("--drop-missing", "Leave out incomplete rows.")] = False
    skip_rows: Annotated[int, Option(min=0, help="Lines to skip at the top.")] = 0
    delimiter: Annotated[str | None, Option(help="One character, or 'tab'.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None
    encoding: Annotated[str, Option(help="Of text files.")] = "utf-8-sig"

    @property
    def sources(self) -> list[Path]:
        return [_locate(name)[0] for name in (*self.data, self.weights, self.mask) if name]

    def matrix(self, name: str) -> Any:
        """A mask, weights or a candidate. Their layout is their own."""
        from ..files import Layout, read_matrix

        path, sheet = _locate(name)
        return read_matrix(path, Layout(encoding=self.encoding, sheet=sheet), note)

    def load(self, square_is_S: bool = False) -> Any:
        """The observations or S, transformed as asked. Settles ``covariance``."""
        if len(self.data) > 1 and not self.record.groups:
            raise ValueError(f"--model {self.model} takes one data file, not {len(self.data)}")
        if len(self.data) < 2 and self.record.groups:
            raise ValueError(f"--model {self.model} takes a data file for each of several groups")
        tables = [self._load(name, square_is_S) for name in self.data]
        return tables if self.record.groups else tables[0]

    def _load(self, name: str, square_is_S: bool) -> Any:
        from ..files import Layout, read_table

        path, sheet = _locate(name)
        told = {f.name: getattr(self, f.name) for f in fields(Layout) if f.name != "sheet"}
        layout = replace(Layout(**told), sheet=sheet, drop=self.drop or ())
        if (
            self.covariance is None
            and not self.distances
            and _holds_matrix(path, layout, square_is_S)
        ):
            if not square_is_S:
                raise ValueError(
                    f"{path} is square and symmetric, like a covariance matrix: pass --covariance, "
                    "or --observations if its rows are observations"
                )
            self.covariance = True
        self.covariance = bool(self.covariance or self.distances)
        table = read_table(path, layout, note, square=self.covariance)
        return self._as_S(table, name) if self.covariance else self._as_observations(table)

    def _as_S(self, table: Any, name: str) -> Any:
        if self.log_returns:
            raise ValueError("--log-returns needs observations, not a covariance")
        inputs.square_array(table, name, " Its rows may be observations: see --covariance.")
        S = inputs.from_distances(table) if self.distances else table
        if not self.standardise:
            return S
        problem = Problem(S, "precision")
        existence.require_data(problem)
        return inputs.labelled(correlation(problem.S), problem.labels)

    def _as_observations(self, table: Any) -> Any:
        if self.n:
            raise ValueError("--n goes with --covariance: observations are counted")
        if self.log_returns:
            for i, j in np.argwhere(table.to_numpy() <= 0)[:1]:
                raise ValueError(
                    f"--log-returns needs positive values, but row {table.index[i]}, column "
                    f"{table.columns[j]!r} has {table.iat[i, j]:g}"
                )
            table = np.log(table).diff().iloc[1:]
        if len(table) < 1 + self.center:
            raise ValueError(f"{len(table)} observations are too few. One needs --no-center")
        if self.standardise:
            for name in table.columns[table.max() == table.min()]:
                raise NoSolutionError(f"cannot standardise the constant column {name!r}: --drop it")
            table = table / table.std(ddof=0)
        return table

    @property
    def record(self) -> Model:
        return catalogue.find(self.model)

    @property
    def parameters(self) -> dict[str, float | None]:
        names = self.record.parameters
        for name in "lam", "gamma", "mu":
            if name not in names and getattr(self, name) is not None:
                own = " and ".join(f"--{each}" for each in names) or "no penalty"
                raise ValueError(f"--model {self.model} takes {own}, not --{name}")
        return {name: getattr(self, name) for name in names}

    def _options(self) -> dict[str, Any]:
        """The model's other arguments."""
        options = {
            name: getattr(self, name)
            for name in ("weights", "penalty", "floor", "penalise_diagonal")
        }
        options = {name: value for name, value in options.items() if value not in (None, False)}
        for name in options.keys() - self.record.options:
            takers = ", ".join(k for k, model in catalogue.MODELS.items() if name in model.options)
            raise ValueError(f"--{name.replace('_', '-')} goes with --model {takers}")
        if self.weights and None in self.parameters.values():
            raise ValueError("--weights needs the penalty too")
        files = {"mask": self.mask, "weights": self.weights}
        return options | {key: self.matrix(name) for key, name in files.items() if name}

    @property
    def _sizes(self) -> Any:
        return self.n[0] if self.n and len(self.n) == 1 else self.n or None

    def fit(self, data: Any, **options: Any) -> tuple[Result, Selection | None]:
        missing = [f"--{name}" for name, value in self.parameters.items() if value is None]
        if missing and self.covariance and not self.n:
            raise ValueError(
                f"--model {self.model} on a covariance needs {' and '.join(missing)}, or else "
                "--n, the number of observations, to choose by"
            )
        if self.distances and self.record.structure != LAPLACIAN:
            raise ValueError("--distances serves only Laplacian models")
        return fitting.fit(
            data,
            self.model,
            self.parameters,
            precomputed=bool(self.covariance),
            n=self._sizes,
            center=self.center,
            choosing={"criterion": self.criterion},
            **self._options(),
            **options,
        )

    def problem(self, data: Any) -> Problem:
        """The program that ``fit`` certifies. ALPE's weights and a chosen penalty take a fit."""
        if None in self.parameters.values():
            return self.fit(data)[0].problem
        how = bool(self.covariance), self._sizes, self.center
        return fitting.family_for(data, self.model, *how, **self._options()).problem(
            self.parameters
        )


def _locate(name: str) -> tuple[Path, str | None]:
    file, _, part = name.rpartition(":")
    picks = file.lower().endswith((".xlsx", ".xlsm", ".mat")) and not Path(name).exists()
    return (Path(file), part) if picks else (Path(name), None)


def _holds_matrix(path: Path, layout: Any, square_suffices: bool) -> bool:
    from ..files import read_if_square

    matrix = read_if_square(path, layout)
    if matrix is None:
        return False
    return square_suffices or np.allclose(
        matrix, matrix.T, rtol=1e-3, atol=1e-6 * np.abs(matrix).max()
    )


def with_request(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of a command's first argument, a ``Request``, as its own options."""
    shared = inspect.signature(Request).parameters
    own = list(inspect.signature(command).parameters.values())[1:]
    first, *rest = shared.values()
    merged = [each.replace(kind=each.KEYWORD_ONLY) for each in (first, *own, *rest)]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(Request(**{name: arguments.pop(name) for name in shared}), **arguments)

    wrapper.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in merged}
    return wrapper
