"""What one cell of a table holds: a number in some notation, a missing value, or a name."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."}
_TRUTH = {"true": 1.0, "false": 0.0}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _notation(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping} '’\u00a0\u202f]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?", re.I | re.A)


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


def text(cell: Any) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(cell).strip()


def is_missing(cell: Any) -> bool:
    return text(cell).lower() in _MISSING


def number(cell: Any, decimal: str) -> float:
    """The cell's value, or NaN. Thousands may be grouped, but only in threes."""
    if isinstance(cell, int | float):
        return float(cell)
    written = text(cell).replace("−", "-")
    if not _NOTATIONS[decimal].fullmatch(written):
        return _TRUTH.get(written.lower(), math.nan)
    return float(re.sub(rf"[^\deE+\-{decimal}]", "", written).replace(",", "."))


def is_number(cell: Any) -> bool:
    return any(not math.isnan(number(cell, decimal)) for decimal in _NOTATIONS)


def is_word(cell: Any) -> bool:
    return not (is_missing(cell) or is_number(cell))


def decimal_mark(cells: Iterable[Any]) -> str:
    """The mark under which more of these cells are numbers."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or "." in cell):
            fits = [mark for mark in votes if not math.isnan(number(cell, mark))]
            if len(fits) == 1:
                votes[fits[0]] += 1
            elif fits and "," in cell:
                doubtful = doubtful or cell
    if doubtful and not any(votes.values()):
        raise ValueError(
            f"the comma in {doubtful!r} may mark decimals or thousands: "
            "pass --decimal , or --decimal ."
        )
    return max(votes, key=votes.__getitem__)


def guarded(name: Any) -> str:
    """A name that a spreadsheet shows as text, not as a formula."""
    return f"'{name}" if _FORMULA.match(str(name)) else str(name)


def name(cell: Any) -> str:
    """The inverse of ``guarded``."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    written = unicodedata.normalize("NFC", text(cell))
    return written[1:] if written.startswith("'") and _FORMULA.match(written) else written
