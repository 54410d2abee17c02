"""What in a table of observations would mislead a model."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..problem.inputs import name_all

_FEWEST_ROWS = 20  # with fewer, any of these happens by chance
_SPREAD = 10  # in standard deviations. A Laplacian then joins the columns by scale, not by likeness
_PERSISTENT = 0.95  # the correlation of a row with the next
_WALK = 10  # n(1 − that correlation) is near 4 for a random walk, and near n for independent rows
_BEYOND_CHANCE = 0.7  # for that correlation, in the fewest rows
_CODED = 3  # cells. Fewer may be typing slips, which get a note


def place(table: Any, i: int, j: int) -> str:
    """Where a cell is in its file, whose rows are the variables if it was transposed."""
    observation, variable = ("column", "row") if table.index.name == "column" else ("row", "column")
    return f"{observation} {table.index[i]}, {variable} {table.columns.tolist()[j]!r}"


def refuse_codes(table: Any, source: Any) -> None:
    """Raise if a number such as −99.99 seems to stand for a missing value."""
    found = Counter(code for values in table.to_numpy().T for code in _far_nines(values))
    for code, count in found.most_common(1):
        if count >= _CODED:
            raise ValueError(
                f"{source}: {count} cells hold {code:g}, far from their columns' other values. If "
                f"it stands for a missing value, pass --missing={code:g}; if not, --missing=none"
            )


def _far_nines(values: Array) -> Iterator[float]:
    """Each cell with an extreme made of nines, if it is farther from the rest than they span."""
    for end in np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan):
        if re.fullmatch(r"-?99+(\.9+)?", f"{end:.10g}"):
            rest = values[np.isfinite(values) & (values != end)]
            if rest.size and 0 < np.ptp(rest) < np.abs(rest - end).min():
                yield from values[values == end]


def find(table: Any, laplacian: bool, ranks: bool, refuse_trends: bool) -> Iterator[str]:
    """A sentence for each. ``table`` is a DataFrame whose index numbers the rows of a file."""
    values, names = table.to_numpy(), table.columns.tolist()
    errors = values - values.mean(axis=0)
    if np.isnan(errors[0]).any():
        errors = np.nan_to_num(values - np.nanmean(values, axis=0), copy=False)
    totals = np.einsum("ij,ij->j", errors, errors)
    varying = np.flatnonzero(totals > 0)
    if len(values) < _FEWEST_ROWS or not varying.size:
        return
    successive = np.einsum("ij,ij->j", errors[1:], errors[:-1])
    ends = (errors[0] ** 2 + errors[-1] ** 2) / 2
    persistence = np.median((successive + ends)[varying] / totals[varying])
    alike = f"each row is nearly the one before (correlation {persistence:.3f})"
    trending = persistence > max(1 - _WALK / len(values), _BEYOND_CHANCE)
    if trending and refuse_trends:
        returns = "--log-returns for prices, " * bool(np.nanmin(values) > 0)
        raise ValueError(
            f"{alike}, and the columns drift as price levels do, so chance trends would look like "
            f"edges. Pass {returns}--differences for the changes from row to row, or --levels to "
            "fit the rows as they are"
        )
    if trending or persistence > _PERSISTENT:
        yield (
            f"{alike}, so they count for far fewer than {len(values):,} independent observations, "
            "and a chosen graph may have too many edges. See --differences"
        )
    if ranks:  # neither one cell nor the columns' units sway them
        return

    shares = np.maximum(errors.max(axis=0), -errors.min(axis=0))[varying] ** 2 / totals[varying]
    heavy = varying[np.argsort(-shares)][: np.count_nonzero(shares > 0.5)]
    for j in heavy[:3]:
        i = np.abs(errors[:, j]).argmax()
        yield (
            f"{place(table, i, j)}: this one cell carries {errors[i, j] ** 2 / totals[j]:.0%} "
            "of the column's variance. Check it, or use ranks with --correlation spearman"
        )
    if heavy.size > 3:
        yield f"one cell also carries most of the variance of {name_all(names, heavy[3:])}"

    widest, narrowest = varying[totals[varying].argmax()], varying[totals[varying].argmin()]
    ratio = np.sqrt(totals[widest] / totals[narrowest])
    if laplacian and ratio > _SPREAD:
        yield (
            f"column {names[widest]!r} varies {ratio:,.0f} times as much as {names[narrowest]!r}. "
            "A Laplacian model compares columns by their differences: if their units differ, pass "
            "--standardise, or use --model glasso"
        )
