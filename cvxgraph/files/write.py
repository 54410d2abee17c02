"""Write results with exact numbers, and with names that stay text."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..problem.inputs import Labels
from ..solvers.result import Result
from .cells import guarded

TEXT = (".csv", ".tsv", ".txt", "")
MATRICES = (*TEXT, ".npy", ".mat")
PROOFS = (".npz",)
PICTURES = (".png", ".pdf", ".svg", ".jpg")


def check_targets(
    targets: Iterable[tuple[Path | None, Sequence[str]]], sources: Iterable[Path]
) -> None:
    """Fail before the work, not after it. Each target comes with the endings it may have."""
    taken = set(map(_identity, sources))
    for path, endings in targets:
        if path is None:
            continue
        if endings and path.suffix.lower() not in endings:
            raise ValueError(
                f"cannot write {path}: end its name in {', '.join(filter(None, endings))}"
            )
        if _identity(path) in taken:
            raise ValueError(f"cannot write {path}: it is also an input or another output")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"cannot write {path}: its folder does not exist")
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {path}: it is not a regular file")
        taken.add(_identity(path))


def _identity(path: Path) -> Any:
    """Equal for two names of one file, such as on a disk that ignores case."""
    if path.exists():
        return (status := path.stat()).st_dev, status.st_ino
    return str(path.resolve()).casefold()


def rows(path: Path, lines: Iterable[Sequence[Any]]) -> None:
    """Python writes the shortest digits that read back as the same float."""
    with path.open("w", encoding="utf-8", newline="") as file:
        delimiter = "\t" if path.suffix == ".tsv" else ","
        csv.writer(
            file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        ).writerows(lines)


def matrix(path: Path, values: Array, labels: Labels, name: str = "precision") -> None:
    """As text it has a header row and a label column."""
    if path.suffix == ".npy":
        np.save(path, values)
    elif path.suffix == ".mat":
        import scipy.io

        scipy.io.savemat(path, {name: values})
    else:
        names = [guarded(label) for label in labels]
        body = ([label, *row.tolist()] for label, row in zip(names, values, strict=True))
        rows(path, (line for part in ([["", *names]], body) for line in part))


def table(path: Path, frame: Any) -> None:
    lines = frame.itertuples(index=False)
    rows(
        path,
        [
            frame.columns,
            *([guarded(c) if isinstance(c, str) else c for c in line] for line in lines),
        ],
    )


def precision(path: Path, result: Result) -> None:
    matrix(path, result.precision, result.labels)


def residual(path: Path, result: Result) -> None:
    part = result.residual if result.has_residual else result.low_rank
    matrix(path, part, result.labels, "residual")


def edges(path: Path, result: Result) -> None:
    columns = ["weight", *["residual"] * (result.problem.bound < np.inf), "partial_correlation"]
    found = result.to_networkx(partial_correlations=True).edges(data=True)
    lines = [[guarded(a), guarded(b), *(data[key] for key in columns)] for a, b, data in found]
    rows(path, [["source", "target", *columns], *lines])


def graphml(path: Path, result: Result) -> None:
    import networkx as nx

    for label in result.labels:
        if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", str(label)):
            raise ValueError(f"GraphML cannot hold the control character in the name {label!r}")
    nx.write_graphml(result.to_networkx(partial_correlations=True), path)
