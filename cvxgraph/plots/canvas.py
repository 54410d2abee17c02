"""What all pictures share: axes, colours, and users' words drawn as they were written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, blended_transform_factory

# Results, paths and reports offer `plot`, so they lie above this package, which only reads them.
Result: TypeAlias = Any
Certificate: TypeAlias = Any
Path: TypeAlias = Any
Report: TypeAlias = Any
Trace: TypeAlias = Any
Entries: TypeAlias = Sequence[tuple[Any, Any]]  # of a legend: a sample, and what it means

BLUE, RED, GREY = "#2b6cb0", "#c53030", "#718096"
POINTS = 72  # to an inch
_LONGEST = 28  # characters of a name
_KEY_FONT = 8


def axes_for(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def extent(ax: Axes) -> Any:
    """The width and height that the axes may fill, in points."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return np.array(box.size) * POINTS / ax.figure.dpi


def shortened(name: Any) -> str:
    """On one line. A long name loses its middle, since similar names differ at an end."""
    text, half = " ".join(str(name).split()), _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]}…{text[1 - half :]}"


def literal(texts: Iterable[Any]) -> dict[str, Any]:
    """Text properties under which these are never read as maths, in fonts that have them."""
    usual = font_manager.FontProperties()
    families = list(usual.get_family())
    missing = {ord(letter) for text in texts for letter in str(text) if letter.isprintable()}
    missing -= _letters(font_manager.findfont(usual))
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        # Last Resort has a placeholder for every letter, and would hide the fonts after it.
        plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if missing and plain and missing & _letters(font.fname):
            families.append(font.name)
            missing -= _letters(font.fname)
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _letters(file: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(file).get_charmap())
    except (OSError, RuntimeError):  # matplotlib's list of fonts outlives their files
        return frozenset()


def legend(ax: Axes, entries: Entries | None = None, kind: Any = Legend, **options: Any) -> Legend:
    """Of these entries, or of the labelled lines. Matplotlib would drop a label such as _x."""
    if entries is None:
        lines = [(line, str(line.get_label())) for line in ax.lines]
        entries = [each for each in lines if not each[1].startswith("_child")]  # those with none
    labels = [str(label) for _, label in entries]
    drawn = kind(ax, [each for each, _ in entries], ["…"] * len(labels), frameon=False, **options)
    style = literal(labels)
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set(text=label, **style)
    ax.legend_ = drawn
    return drawn


class _Key(Legend):
    """It may run under several panels, so it asks its own for height but not for width."""

    def get_tightbbox(self, renderer: Any = None) -> Bbox:
        box, middle = self.get_window_extent(renderer), np.mean(self.parent.bbox.intervalx)
        figure: Any = self.parent.figure
        if not figure.figure.get_layout_engine():
            return box
        return Bbox.from_extents(middle - 1, box.y0, middle + 1, box.y1)


def key(axes: Sequence[Axes], *sections: Entries, below: float = 0) -> None:
    """One legend under these panels, in as many columns as fit, ``below`` points down.

    Each section begins a column.
    """
    if not any(sections):
        return
    ax, figure = axes[-1], axes[-1].figure
    cells = [each.get_subplotspec() for each in axes]
    if all(cells):  # their shares of the figure, which no layout engine moves far
        edges = [
            np.divide([c.colspan.start, c.colspan.stop], c.get_geometry()[1]) for c in cells if c
        ]
    else:
        edges = [each.get_position(original=True).intervalx for each in axes]
    left, right = np.min(edges), np.max(edges)
    across = blended_transform_factory(figure.transSubfigure, ax.transAxes)
    style = {"fontsize": _KEY_FONT, "columnspacing": 1.4, "handletextpad": 0.5, "handlelength": 1.8}
    place = {"loc": "upper center", "bbox_to_anchor": ((left + right) / 2, 0)}
    blank, pad = (Line2D([], [], linestyle=""), ""), 0.5 + below / _KEY_FONT
    for rows in range(1, sum(map(len, sections)) + 1):
        entries = [each for own in sections for each in (*own, *[blank] * (-len(own) % rows))]
        if rows == sum(map(len, sections)):  # not even two columns fit
            entries = [each for own in sections for each in own]
        columns = len(entries) // rows
        drawn = legend(
            ax,
            entries,
            _Key,
            ncols=columns,
            bbox_transform=across,
            borderaxespad=pad,
            **place,
            **style,
        )
        if drawn.get_window_extent().width <= 0.96 * (right - left) * figure.bbox.width:
            break


def save(ax: Any, target: Any) -> None:
    """Write the figure that holds these axes, and close it."""
    figure: Any = np.ravel(ax)[0].figure
    figure.savefig(target, dpi=150)
    plt.close(figure)
