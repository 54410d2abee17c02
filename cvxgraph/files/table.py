"""From a grid of cells to a table of numbers, or to the row and column at fault."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..problem import inputs
from . import cells
from .formats import Grid, blaming, load
from .layout import Layout, has_header, label_columns

Tell = Callable[[str], Any]  # hears what was read, and as what
_ODD_NUMBER = re.compile(r"\W*\d[\d\W]*")  # such as (1.5): a faulty cell, not a row of text
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average", re.I)


def read_table(path: Path, layout: Layout | None = None, tell: Tell = str) -> pd.DataFrame:
    return to_table(load(path, layout or Layout()), tell)


def read_matrix(path: Path, layout: Layout | None = None, tell: Tell = str) -> Any:
    """A square matrix, as a DataFrame if it has names, or a vector of weights."""
    table = to_table(load(path, layout or Layout()), tell, square=True)
    unnamed = isinstance(table.columns, pd.RangeIndex) or table.shape[0] != table.shape[1]
    return table.to_numpy() if unnamed else table


def to_table(grid: Grid, tell: Tell = str, square: bool = False) -> pd.DataFrame:
    """The numbers, with their names if they have any. Observations keep their row numbers."""
    layout, header, names = grid.layout, grid.layout.header, [*map(cells.name, grid.first)]
    with blaming(grid.path):
        header = has_header(names[0], grid.values, square) if header is None else header
        names = names if header else [""] * len(names)
        titles = [f"column {j + 1}" + f" ({name!r})" * bool(name) for j, name in enumerate(names)]
        table = pd.DataFrame(grid.values[header:], grid.rows[header:], copy=False)
        kept = [j for j, filled in enumerate(table.notna().any()) if filled or names[j]]
        kept = [j for j in kept if names[j] not in layout.drop]
        aside = label_columns(table, kept, names if header else None, layout.index, square)
        table = table[kept := kept[len(aside) :]]
        labels = grid.text(aside[-1])[header:] if aside and (square or layout.transpose) else []
        for unwanted in layout.drop:
            inputs.choice(unwanted, "column to drop", names + labels)
        last = grid.cell(row := grid.rows[-1], aside[-1]) if aside else ""
        if _SUMMARY.fullmatch(last) and not (square and len(table) == len(kept)):
            raise ValueError(f"row {row} is a summary, {last!r}: pass --drop-row {row}")
        if layout.missing not in (None, "none") and not square:
            table = table.mask(table == cells.value(layout.missing, "."))
        _check(table, grid, titles, square)

    variables = [names[j] or titles[j] for j in kept] if header else []
    if layout.transpose:
        table, variables = table.T.set_axis(table.columns + 1).rename_axis("column"), labels
    elif labels:
        table.index, variables = _distinct(labels), variables or labels * (len(labels) == len(kept))
    table.columns = _distinct(variables) if variables else pd.RangeIndex(table.shape[1])
    table = table.drop(columns=list(layout.drop), errors="ignore")
    whole = table.dropna() if layout.drop_missing else table
    top = inputs.name_all(grid.first, range(len(names)), most=3)
    guess = f", so {top} are data (see --header)"
    said = [
        f"{len(whole):,} {table.index.name or 'row'}s of {table.shape[1]:,} variables",
        f"the header is {top}" if header else f"no header{guess * (layout.header is None)}",
        *(f"{titles[j]} is set aside as labels (see --no-index)" for j in aside),
        *(f"{name!r} is dropped" for name in layout.drop),
        *[f"{len(table) - len(whole):,} with missing values are left out"] * layout.drop_missing,
        *["repeated names are numbered, as in 'name (2)'"] * (len({*variables}) < len(variables)),
    ]
    tell(f"{grid.path}: {'; '.join(said)}")
    return whole


def _check(table: Any, grid: Grid, titles: list[str], square: bool) -> None:
    """Raise for whatever is not a number, unless it is missing and may be."""
    numbers, words = np.isfinite(table.to_numpy()), np.isinf(table.to_numpy())
    if not (numeric := numbers.any(axis=0)).any():
        raise ValueError("there are no numbers in it. If there should be, try --delimiter")
    for i in np.flatnonzero(words[:, numeric].sum(axis=1) > numbers.sum(axis=1))[:1]:
        row, above = table.index[i], table.index[:i][numbers[:i].any(axis=1)]
        if any(_ODD_NUMBER.fullmatch(grid.cell(row, j)) for j in table.columns[words[i] & numeric]):
            break
        if len(above):
            raise ValueError(
                f"row {row} is text. If a second table begins there, read the first with "
                f"--last-row {above[-1]}, or the rest with --skip-rows {above[-1]}. If it is a "
                f"note, pass --drop-row {row}"
            )
        if row > grid.rows[0]:
            raise ValueError(f"row {row} is text, like units below a header: pass --drop-row {row}")
    for j in table.columns[~(numeric | words.any(axis=0))]:
        raise ValueError(f"{titles[j]} is empty. Leave it out with --drop.")
    lenient = (grid.layout.drop_missing or grid.layout.pairwise) and not square
    for k, i in np.argwhere((words if lenient or words.any() else ~numbers).T)[:1]:
        row, j = table.index[i], table.columns[k]
        fault = f"{grid.cell(row, j)!r} is not a finite number."
        if not words[i, k]:
            remedy = " --pairwise uses the rest of such rows, and --drop-missing leaves them out."
            fault = "the value is missing." + remedy * (not square)
        elif row == grid.rows[0]:
            fault += " If this row holds names, pass --header."
        elif not (square or numeric[k]):
            fault += " Leave the column out with --drop."
        raise ValueError(f"row {row}, {titles[j]}: {fault}")


def _distinct(names: list[str]) -> list[str]:
    earlier = pd.Series(names).groupby(np.array(names, object)).cumcount()
    numbered = [f"{name} ({k + 1})" if k else name for name, k in zip(names, earlier, strict=True)]
    return _distinct(numbered) if earlier.any() else names
