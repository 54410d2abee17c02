"""Where a table's numbers are: below which title and header, and beside which labels.

Whatever cannot be told from the file itself is an error that names the option to settle it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from . import cells

Row = Sequence[Any]

_LABEL_NAMES = re.compile(
    r"(.*[ _.])?(date|datum|time|datetime|timestamp|year|month|week|day|period|id|index|idx|row|"
    r"obs|no|nr|number|name|sample|#)\.?",
    re.I,
)


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file. None leaves a choice to the file."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None  # of a workbook, or the variable of a .mat file
    skip_rows: int = 0
    last_row: int | None = None
    header: bool | None = None
    index: bool | None = None
    transpose: bool = False
    drop: Sequence[str] = ()
    drop_row: Sequence[int] = ()
    missing: str | None = None  # a number that stands for a missing cell, or "none"
    pairwise: bool = False  # missing cells stay, as NaN
    drop_missing: bool = False


def first_row(rows: Sequence[Row]) -> int:
    """The first row that is neither blank nor a title: a short row with words."""
    filled = [[cell for cell in row if str(cell).strip()] for row in rows]
    counts = Counter(len(row) for row in filled if any(map(cells.is_number, row[:20])))
    width = max(counts, key=lambda count: (counts[count], count), default=2)
    for position, row in enumerate(filled):
        short = len(row) < width - 1 or (len(row) == 1 and width == 2 != len(rows[position]))
        if row and (not short or cells.is_number(row[0]) or sum(map(cells.is_number, row)) > 1):
            return position
    raise ValueError("it is empty")


def has_header(corner: str, values: Array, square: bool) -> bool:
    """Whether the first row holds names. ``square`` values are a whole square matrix."""
    first, labels, later = values[0], values[1:, 0], values[1:21, 1:]
    rest, numbers = first[1:][~np.isnan(first[1:])], first[np.isfinite(first)]
    if np.isinf(rest if rest.size else first[0]).mean() >= 0.5 or _LABEL_NAMES.fullmatch(corner):
        return True
    if not corner and not np.isnan(labels[:1]).all():  # numeric names, beside an empty corner
        named = square or not np.isfinite(labels).all() or bool((np.diff(labels) > 0).all())
        doubtful = _like_codes(labels[np.isfinite(labels)])
    else:
        fractional = 2 * np.count_nonzero(later[np.isfinite(later)] % 1) > np.isfinite(later).sum()
        named = len(labels) == numbers.size > 1 if square else fractional and _counts(numbers)
        doubtful = not square and ((fractional and _like_codes(numbers)) or _even(numbers, 4))
    if doubtful and not named:
        raise ValueError("its first row may be names or numbers: pass --header or --no-header")
    return bool(named)


def label_columns(
    table: Any, columns: list[int], names: list[str] | None, told: bool | None, square: bool
) -> list[int]:
    """The leading ones among these columns that name the rows."""
    found: list[int] = []
    for j in columns[:-1] if len(table) and told is not False else []:
        name, values = names[j] if names else None, table[j].to_numpy()
        spare = len(columns) - len(found) > len(table) > 1
        plain = name in ("", "Unnamed: 0") or np.isinf(values).mean() > 0.5
        if (told and found) or not (plain or (spare if square else told or _orders(name, values))):
            break
        found.append(j)
    return found


def _orders(name: str | None, values: Array) -> bool:
    values, named = values[np.isfinite(values)], _LABEL_NAMES.fullmatch(name or "")
    steps, whole = np.diff(values), not (values % 1).any()
    ordered = values.size > 2 and ((steps > 0).all() or (steps < 0).all())
    if (named and (ordered or (steps >= 0).all())) or (values.size > 4 and _counts(values)):
        return True
    regular = _counts(values) or (whole and values.size > 5) or _even(values, 6)
    if (named and whole) or (ordered and regular):
        called, advice = f" {name!r}" if name else "", "pass --index or --no-index"
        raise ValueError(f"its first column{called} may number the rows or be a variable: {advice}")
    return False


def _counts(values: Array) -> bool:
    return bool(values.size > 1 and values[0] in (0, 1) and (np.diff(values) == 1).all())


def _like_codes(values: Array) -> bool:
    return not (values % 1).any() and np.unique(values).size == values.size > 1


def _even(values: Array, fewest: int) -> bool:
    return values.size >= fewest and np.ptp(steps := np.diff(values)) < 0.03 * abs(steps[0])
