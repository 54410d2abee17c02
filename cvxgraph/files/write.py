"""Write results: every file or none, with exact numbers, and with names that stay text."""

from __future__ import annotations

import csv
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..problem.inputs import Labels
from ..solvers.result import Result
from .cells import guarded

Writer = Callable[[Path], Any]

TEXT = (".csv", ".tsv", ".txt", "")
MATRICES = (*TEXT, ".npy", ".mat")
PICTURES = (".png", ".pdf", ".svg", ".jpg")


def check_targets(
    targets: Iterable[tuple[Path | None, Sequence[str]]], sources: Iterable[Path]
) -> None:
    """Fail before the work, not after it. Each target comes with the endings it may have."""
    taken = {source.resolve() for source in sources}
    for path, endings in targets:
        if path is None:
            continue
        if endings and path.suffix.lower() not in endings:
            raise ValueError(
                f"cannot write {path}: end its name in {', '.join(filter(None, endings))}"
            )
        if path.resolve() in taken:
            raise ValueError(f"cannot write {path}: it is also an input or another output")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"cannot write {path}: its folder does not exist")
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {path}: it is not a regular file")
        taken.add(path.resolve())


def write_all(writers: Mapping[Path | None, Writer]) -> None:
    """Write beside each target, and move the files into place only once all are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, write in writers.items():
            if path is not None:
                target = path.resolve()
                drafts[target] = target.with_name(
                    f".{os.getpid()}-{len(drafts)}{path.suffix.lower()}"
                )
                write(drafts[target])
                if target.exists():
                    shutil.copymode(target, drafts[target])
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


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


def edges(path: Path, result: Result) -> None:
    columns = ["weight", "residual"][: 1 + (result.problem.bound < np.inf)]
    found = result.to_networkx().edges(data=True)
    lines = [[guarded(a), guarded(b), *(data[key] for key in columns)] for a, b, data in found]
    rows(path, [["source", "target", *columns], *lines])


def graphml(path: Path, result: Result) -> None:
    import networkx as nx

    for label in result.labels:
        if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", str(label)):
            raise ValueError(f"GraphML cannot hold the control character in the name {label!r}")
    nx.write_graphml(result.to_networkx(), path)
