"""From a file's cells to a table of numbers, or to the row and column at fault."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..numerics.linalg import Array
from ..problem import inputs
from . import cells
from .layout import Layout, Row, holds_labels

Note = Callable[[str], None]
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average", re.I)
_CODED = 3  # cells. Fewer may be typing slips, which get a note when they are fitted


@dataclass
class _Column:
    position: int  # in the file, from one
    name: str | None  # None if the file has no header
    cells: Any  # indexed by row number
    values: Array  # NaN where a cell is not a number

    @property
    def words(self) -> int:
        return sum(map(cells.is_word, self.cells[np.isnan(self.values)]))

    def __str__(self) -> str:
        return f"column {self.position}" + (f" ({self.name!r})" if self.name else "")


def to_numbers(header: Row | None, body: Any, layout: Layout, note: Note, square: bool) -> Any:
    """Set labels aside, and turn the rest into numbers. ``body`` is indexed by row number."""
    body = body.dropna(how="all")
    columns = _columns(header, body, layout)
    labels = _pop_labels(columns, layout, note, square)
    if not square:
        _blank_codes(columns, layout.missing)
    complete = np.ones(len(body), bool)
    for column in columns:
        complete &= _check(column, layout, square)
    values = np.column_stack([column.values for column in columns])
    table = pd.DataFrame(values, _distinct(labels) if square and labels else body.index, copy=False)
    if not (complete.all() or layout.pairwise):
        note(f"left out {np.count_nonzero(~complete)} rows with missing values")
        table = table[complete]
    if header:
        names = [column.name or str(column) for column in columns]
        table.columns = pd.Index(_distinct(names))
        if list(table.columns) != names:
            note("repeated names were numbered, as in 'name (2)'")
    elif square and len(labels) == len(columns):
        table.columns = table.index
    return table


def _columns(header: Row | None, body: Any, layout: Layout) -> list[_Column]:
    """All but the dropped columns, and the blank ones without a name."""
    names = [cells.name(cell) for cell in header or ()]
    for unwanted in layout.drop:
        inputs.choice(unwanted, "column to drop", names)
    names += [""] * (body.shape[1] - len(names))
    body = body.set_axis(range(body.shape[1]), axis=1).reindex(columns=range(len(names)))
    columns = [
        _Column(k + 1, name if header else None, body[k], _values(body[k], layout.decimal or "."))
        for k, name in enumerate(names)
        if name not in layout.drop and (name or body[k].notna().any())
    ]
    if body.empty or not columns:
        raise ValueError("there are no numbers in it")
    return columns


def _pop_labels(columns: list[_Column], layout: Layout, note: Note, square: bool) -> list[str]:
    """Remove the leading columns that name the rows, and return the last one's names."""
    labels: list[str] = []
    while len(columns) > 1 and layout.index is not False and not (layout.index and labels):
        first, height = columns[0], columns[0].values.size
        if square:
            found = len(columns) > height > 1 or 2 * first.words > height or first.name == ""
        else:
            found = layout.index or holds_labels(first.name, first.values, first.words)
        if not found:
            break
        labels = [cells.name(cell) for cell in columns.pop(0).cells]
        if not square:
            if _SUMMARY.fullmatch(labels[-1]):
                raise ValueError(
                    f"row {first.cells.index[-1]} is a summary, {labels[-1]!r}: delete it"
                )
            note(f"{first} labels the rows, and is not a variable (see --no-index)")
    return labels


def _blank_codes(columns: list[_Column], missing: str | None) -> None:
    """Make the cells with this code missing. Without one, refuse what looks like a code."""
    if missing is None:
        found = sum(map(_far_nines, columns), Counter[float]())
        for code, count in found.most_common(1):
            if count >= _CODED:
                raise ValueError(
                    f"{count} cells hold {code:g}, far from their columns' other values. If it "
                    f"stands for a missing value, pass --missing={code:g}; if not, --missing=none"
                )
    elif missing != "none":
        if np.isnan(code := cells.number(missing, ".")):
            raise ValueError(f"--missing takes a number or 'none': got {missing!r}")
        for column in columns:
            coded = column.values == code
            column.cells = column.cells.mask(coded)
            column.values = np.where(coded, np.nan, column.values)


def _far_nines(column: _Column) -> Counter[float]:
    """How often an extreme such as −99.99 occurs, if it is farther from the rest than they span."""
    values, found = column.values, Counter[float]()
    for end in np.fmin.reduce(values), np.fmax.reduce(values):
        if re.fullmatch(r"-?99+(\.9+)?", f"{end:.10g}"):
            rest = values[np.isfinite(values) & (values != end)]
            if rest.size and 0 < np.ptp(rest) < np.abs(rest - end).min():
                found[float(end)] = int(np.count_nonzero(values == end))
    return found


def _check(column: _Column, layout: Layout, square: bool) -> Array:
    """Which cells are numbers. Raises for any other, unless it is missing and may be dropped."""
    finite = np.isfinite(column.values)
    if column.name and not square and column.cells.isna().all():
        raise ValueError(f"{column} is empty. Leave it out with --drop.")
    for row, cell in column.cells[~finite].items():
        place, remedy = f"row {row}, {column}", ""
        if not cells.is_missing(cell):
            if column.name and not (square or finite.any()):
                remedy = " Leave the column out with --drop."
            elif column.name is None and row == column.cells.index[0]:
                remedy = " If this row holds names, pass --header."
            raise ValueError(f"{place}: {cells.text(cell)!r} is not a finite number.{remedy}")
        if square or not (layout.drop_missing or layout.pairwise):
            remedy = (
                ""
                if square
                else " --pairwise uses the rest of such rows, and --drop-missing leaves them out."
            )
            raise ValueError(f"{place}: the value is missing.{remedy}")
    return finite


def _values(column: Any, decimal: str) -> Array:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float)
    return np.array([cells.number(cell, decimal) for cell in column.tolist()])


def _distinct(names: list[str]) -> list[str]:
    taken, seen, result = set(names), set(), []
    for name in names:
        unique, k = name, 1
        while unique in seen or (k > 1 and unique in taken):
            k += 1
            unique = f"{name} ({k})"
        seen.add(unique)
        result.append(unique)
    return result
