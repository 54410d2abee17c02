"""Write results with exact numbers, and with names that stay text."""

import csv
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from ..numerics.linalg import Array
from ..problem.inputs import Labels
from ..solvers.result import Result
from .cells import guarded

TEXT = (".csv", ".tsv", ".txt", "")
MATRICES = (*TEXT, ".npy", ".mat")
PROOFS = (".npz",)
PICTURES = (".png", ".pdf", ".svg", ".jpg")


def check_targets(targets: Iterable[tuple[Path | None, Any]], sources: Iterable[Path]) -> None:
    """Fail before the work, not after it. Each target comes with the endings it may have."""
    taken = set(map(_identity, sources))
    for path, endings in ((path, endings) for path, endings in targets if path):
        if endings and path.suffix.lower() not in endings:
            allowed = ", ".join(filter(None, endings))
            raise ValueError(f"cannot write {path}: end its name in {allowed}")
        if _identity(path) in taken:
            raise ValueError(f"cannot write {path}: it is also an input or another output")
        if not (path.is_file() or (path.resolve().parent.is_dir() and not path.exists())):
            raise ValueError(f"cannot write {path}: it must be a plain file, in an existing folder")
        taken.add(_identity(path))


def _identity(path: Path) -> Any:
    """Equal for two names of one file, such as on a disk that ignores case."""
    if path.exists():
        return (status := path.stat()).st_dev, status.st_ino
    return str(path.resolve()).casefold()


def rows(path: Path, lines: Iterable[Iterable[Any]]) -> None:
    """Python writes the shortest digits that read back as the same float."""
    with path.open("w", encoding="utf-8", newline="") as file:
        mark = "\t" if path.suffix == ".tsv" else ","
        writer = csv.writer(file, delimiter=mark, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows(map(guarded, line) for line in lines)


def matrix(path: Path, values: Array, labels: Labels, name: str = "precision") -> None:
    """As text it has a header row and a label column."""
    if path.suffix == ".npy":
        np.save(path, values)
    elif path.suffix == ".mat":
        savemat(path, {name: values})
    else:
        body = ([str(label), *row.tolist()] for label, row in zip(labels, values, strict=True))
        rows(path, chain([["", *map(str, labels)]], body))


def precision(path: Path, result: Result) -> None:
    matrix(path, result.precision, result.labels)


def residual(path: Path, result: Result) -> None:
    part = result.residual if result.has_residual else result.low_rank
    matrix(path, part, result.labels, "residual")


def edges(path: Path, result: Result) -> None:
    columns = ["weight", *["residual"] * (result.problem.bound < np.inf), "partial_correlation"]
    found = result.to_networkx(partial_correlations=True).edges(data=True)
    lines = [[str(a), str(b), *(data[key] for key in columns)] for a, b, data in found]
    rows(path, [["source", "target", *columns], *lines])


def graphml(path: Path, result: Result) -> None:
    import networkx as nx

    for label in result.labels:
        if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", str(label)):
            raise ValueError(f"GraphML cannot hold the control character in the name {label!r}")
    nx.write_graphml(result.to_networkx(partial_correlations=True), path)
