"""Each variable's group or position in a picture, from a table that is matched by name."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..files import Grid, Layout, blaming, load
from ..models.sample import Sample
from ..problem import inputs
from ..problem.inputs import Labels
from .data import locate
from .terminal import say_read

_LONGITUDE, _LATITUDE = ("lon", "long", "lng", "longitude"), ("lat", "latitude")


def look(
    sample: Sample, groups: str | None, column: str | None, positions: str | None, encoding: str
) -> dict[str, Any]:
    """The plot's arguments, from the files that were named."""
    S = sample.S[0] if inputs.is_stack(sample.S) else sample.S
    labels, found, grids = inputs.labels_of(S) or [*range(len(S))], dict[str, Any](), {}
    for name in filter(None, {groups, positions}):
        path, sheet = locate(name)
        grids[name] = load(path, Layout(encoding=encoding, sheet=sheet), as_text=True)
    if groups:
        found["groups"] = _groups(grids[groups], labels, column)
    if positions:
        found["positions"] = _positions(grids[positions], labels)
    return found


def _groups(grid: Grid, labels: Labels, column: str | None) -> dict[Hashable, str]:
    """From the named column, or else the first after the variables' names."""
    with blaming(grid.path):
        rows, others = _matched(grid, labels)
        j = others[inputs.choice(column or next(iter(others)), "column", others)]
        text = grid.text(j)
        found = {label: text[i] for label, i in rows.items()}
        if blank := [k for k, label in enumerate(labels) if not found[label]]:
            raise ValueError(f"column {j + 1} has no group for {inputs.name_all(labels, blank)}")
        count = len({*found.values()})
        if count == len(labels) and len(others) > 1 and not column:
            raise ValueError(
                f"column {j + 1} gives each variable a group of its own: pass --group-column, "
                f"with one of {', '.join(map(repr, others))}"
            )
    say_read(f"{grid.path}: {count} groups, from {_title(grid, j, rows)}")
    return found


def _positions(grid: Grid, labels: Labels) -> dict[Hashable, tuple[float, float]]:
    """From the columns x and y, or longitude and latitude, or else the only two."""
    with blaming(grid.path):
        rows, others = _matched(grid, labels)
        named = {name.lower(): j for name, j in others.items()}
        plane = [named[name] for name in "xy" if name in named]
        globe = [named[name] for name in (*_LONGITUDE, *_LATITUDE) if name in named]
        columns = next((each for each in (plane, globe, others.values()) if len(each) == 2), None)
        if columns is None:
            raise ValueError("name its columns of positions x and y, or lon and lat")
        x, y = columns
        points = grid.values[np.ix_([*rows.values()], [x, y])]
        for k, axis in np.argwhere(~np.isfinite(points))[:1]:
            row, j = grid.rows[rows[labels[k]]], (x, y)[axis]
            raise ValueError(f"row {row}, column {j + 1}: {grid.cell(row, j)!r} is not a number")
    if columns is globe:  # degrees of longitude shorten towards the poles
        points[:, 0] *= math.cos(math.radians(points[:, 1].mean()))
    say_read(f"{grid.path}: positions, from {_title(grid, x, rows)} and {_title(grid, y, rows)}")
    return dict(zip(labels, map(tuple, points.tolist()), strict=True))


def _matched(grid: Grid, labels: Labels) -> tuple[dict[Hashable, int], dict[str, int]]:
    """Each variable's row, and the columns after that of the names, by their headers."""
    wanted, columns = {str(label) for label in labels}, [*map(grid.text, grid.rest.columns)]
    key = max(range(len(columns)), key=lambda j: len(wanted.intersection(columns[j])))
    where: dict[str, int] = {}
    for i, name in enumerate(columns[key]):
        earlier = where.setdefault(name, i)
        if name in wanted and any(column[i] != column[earlier] for column in columns[key:]):
            raise ValueError(f"rows {grid.rows[earlier]} and {grid.rows[i]} differ on {name!r}")
    if absent := [k for k, label in enumerate(labels) if str(label) not in where]:
        raise ValueError(
            f"its rows are matched by name, but lack {inputs.name_all(labels, absent)}"
        )
    later = [j for j in range(key + 1, len(columns)) if any(columns[j])]
    if not later:
        raise ValueError("it has no column after the variables' names")
    headed = columns[key][0] not in wanted
    others = {(headed and columns[j][0]) or str(j + 1): j for j in later}
    return {label: where[str(label)] for label in labels}, others


def _title(grid: Grid, j: int, rows: dict[Hashable, int]) -> str:
    return f"column {j + 1}" + ("" if 0 in rows.values() else f" ({grid.first[j]!r})")
