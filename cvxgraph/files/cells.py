"""What one cell of a table holds: a number in some notation, a missing value, or a name."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "None", "-", "?", "."]
_WORDS = {"true": 1.0, "false": 0.0} | {word.lower(): math.nan for word in MISSING}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _notation(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping} '’\u00a0\u202f]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?", re.I | re.A)


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


def value(cell: Any, decimal: str) -> float:
    """The cell's number, NaN if it is missing, or infinity if it is any other text."""
    if isinstance(cell, int | float):
        return float(cell)
    written = str(cell).strip().replace("−", "-")
    if not _NOTATIONS[decimal].fullmatch(written):
        return _WORDS.get(written.lower(), math.inf)
    return float(re.sub(rf"[^\deE+\-{decimal}]", "", written).replace(",", "."))


def is_number(cell: Any) -> bool:
    return any(math.isfinite(value(cell, decimal)) for decimal in _NOTATIONS)


def decimal_mark(cells: Iterable[Any]) -> str:
    """The mark under which more of these cells are numbers."""
    marked = [cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)]
    dot, comma = ({c for c in marked if math.isfinite(value(c, mark))} for mark in ".,")
    if dot == comma and (doubtful := [cell for cell in marked if cell in dot and "," in cell]):
        raise ValueError(
            f"the comma in {doubtful[0]!r} may mark decimals or thousands: "
            "pass --decimal , or --decimal ."
        )
    return "," if len(comma) > len(dot) else "."


def guarded(cell: Any) -> Any:
    """Text that a spreadsheet shows as text, not as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def name(cell: Any) -> str:
    """The cell as text: the inverse of ``guarded``."""
    if isinstance(cell, float) and (cell.is_integer() or math.isnan(cell)):
        cell = "" if math.isnan(cell) else int(cell)
    written = unicodedata.normalize("NFC", str(cell).strip())
    return written[1:] if written.startswith("'") and _FORMULA.match(written) else written
