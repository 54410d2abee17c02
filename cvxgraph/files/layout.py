"""Where a table's numbers are: below which title and header, and beside which labels.

Whatever cannot be told from the file itself is an error that names the option to settle it.
"""

from __future__ import annotations

import csv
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
_NAMES_OR_NUMBERS = "its first row may be names or numbers: pass --header or --no-header"


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file. None leaves a choice to the file."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None  # of a workbook, or the variable of a .mat file
    skip_rows: int = 0
    header: bool | None = None
    index: bool | None = None
    drop: Sequence[str] = ()
    missing: str | None = None  # a number that stands for a missing cell, or "none"
    pairwise: bool = False  # missing cells stay, as NaN
    drop_missing: bool = False


def split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def find_delimiter(lines: Sequence[str]) -> str:
    """The first that splits most lines. A comma comes late, since it may be a decimal mark."""
    for delimiter in "\t;|, ":
        widths = [len(row) for row in split(lines, delimiter) if row]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return delimiter
    return ","


def _filled(row: Row) -> list[Any]:
    return [cell for cell in row if cells.text(cell)]


def first_row(rows: Sequence[Row]) -> int:
    """The first row that is neither blank nor a title or comment: a short row with words."""
    counts = Counter(len(_filled(row)) for row in rows if any(map(cells.is_number, row[:20])))
    if not counts:
        raise ValueError("there are no numbers in it. If there should be, try --delimiter")
    width = max(counts, key=lambda count: (counts[count], count))
    for position, row in enumerate(rows):
        filled = _filled(row)
        short = len(filled) < width - 1 or (len(filled) == 1 and width == 2 and len(row) != 2)
        prose = filled and cells.is_word(filled[0]) and sum(map(cells.is_number, filled)) <= 1
        comment = (
            filled and re.match(r"#[ #]|sep=$", cells.text(filled[0])) and len(filled) != width
        )
        if filled and not (short and prose) and not comment:
            return position
    return 0


def quotes_names(lines: Sequence[str], delimiter: str) -> bool:
    """R quotes the empty corner and the names, but not the numbers."""
    return (
        len(lines) > 1
        and lines[0].startswith(f'""{delimiter}"')
        and not lines[1].rstrip().endswith('"')
    )


def has_header(rows: Sequence[Row], decimal: str, square: bool) -> bool:
    """Whether the first of these rows holds names. ``square`` rows are a whole square matrix."""
    first, below = rows[0], [row for row in rows[1:] if _filled(row)]
    corner, rest = first[0], _filled(first[1:])
    if 2 * sum(map(cells.is_word, rest)) >= len(rest) > 0:
        return True
    if not below:
        return False
    if not rest:
        return cells.is_word(corner)
    # Names that look like numbers, beside a corner that is unlike the column below it.
    if not cells.text(corner) and cells.text(below[0][0]):
        labels = [cells.number(row[0], decimal) for row in below]
        if not np.isfinite(labels).all() or (np.diff(labels) > 0).all() or square:
            return True
        if len(set(labels)) == len(labels) and not np.mod(labels, 1).any():
            raise ValueError(_NAMES_OR_NUMBERS)
        return False
    if cells.is_word(corner) and _LABEL_NAMES.fullmatch(cells.text(corner)):
        return True
    numbers = np.array([cells.number(cell, decimal) for cell in _filled(first)])
    numbers = numbers[1:] if cells.is_word(corner) else numbers
    if square:
        return len(below) == numbers.size
    later = np.array([cells.number(cell, decimal) for row in below[:20] for cell in row[1:]])
    fractional = (
        np.mean(later[np.isfinite(later)] % 1 != 0) > 0.5 if np.isfinite(later).any() else False
    )
    if fractional and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
        return True
    distinct_integers = np.unique(numbers).size == numbers.size > 1 and (numbers % 1 == 0).all()
    if (distinct_integers and fractional) or (numbers.size > 3 and _evenly_spaced(numbers)):
        raise ValueError(_NAMES_OR_NUMBERS)
    return False


def holds_labels(name: str | None, values: Array, words: int) -> bool:
    """Whether a leading column names the rows. ``values`` is NaN for its ``words`` and blanks."""
    if 2 * words > values.size or (name is not None and re.fullmatch(r"|Unnamed: 0", name)):
        return True
    values = values[np.isfinite(values)]
    steps, whole = np.diff(values), (values % 1 == 0).all()
    ordered = values.size > 2 and ((steps > 0).all() or (steps < 0).all())
    named = bool(name and _LABEL_NAMES.fullmatch(name))
    if named and ((steps >= 0).all() or ordered):
        return True
    counts = ordered and values[0] in (0, 1) and (steps == 1).all()
    if counts and values.size > 4:
        return True
    if (
        counts
        or (named and whole)
        or (ordered and values.size > 5 and (whole or _evenly_spaced(values)))
    ):
        raise ValueError(
            f"its first column{f' {name!r}' if name else ''} may be dates or row numbers, or a "
            "variable: pass --index or --no-index"
        )
    return False


def _evenly_spaced(values: Array) -> bool:
    steps = np.diff(values)
    return bool(steps[0] and np.allclose(steps, steps[0], rtol=0.02, atol=0))
