"""Matrices as grids of coloured cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from ..numerics.linalg import Array
from ..problem import inputs
from . import grouping
from .canvas import BLUE, POINTS, RED, Certificate, axes_for, extent, key, literal, shortened
from .networks import Network

_SMALLEST = 4  # points, for a name
_MOST_CELLS = 300  # along a side: with more, a lone entry would be too small to see
# Both halves begin at a tint, so that the weakest edge differs from none.
_SIGNED = LinearSegmentedColormap.from_list(
    "signed",
    [(0, "#12355f"), (0.2, BLUE), (0.5, "#cfe0f3"), (0.5, "#f8d7d2"), (0.8, RED), (1, "#6b1414")],
)


def matrix(
    result: Any,
    ax: Axes | None = None,
    groups: Any = None,
    names: bool | None = None,
    *,
    scale: float | None = None,
    legend: bool = True,
) -> Axes:
    """The off-diagonal entries of Θ, ordered by group. White is zero.

    The arguments are those of ``graph``. ``groups=False`` keeps the variables in their order.
    """
    axes = None if ax is None else [ax]
    return panels([Network.of(result)], axes, False, groups, names, scale, legend)[0]


def panels(
    networks: Sequence[Network],
    axes: Any,
    pooled: bool,
    groups: Any = None,
    names: bool | None = None,
    scale: float | None = None,
    legend: bool = True,
) -> Any:
    """Matrices on the same variables, in the same order and colours."""
    first, count = networks[0], len(networks)
    blocks = grouping.find(networks if pooled else networks[:1], groups)
    order = np.concatenate([block.members for block in blocks])
    names = None if names is None else inputs.flag(names, "names")
    if scale is None:
        scale = max(each.scale for each in networks) or 1
    else:
        scale = inputs.number(scale, "scale", positive=True)
    aspect = "auto" if axes is None else 1  # a fixed one can make the layout clip the names
    if axes is None:
        side = min(np.clip(3.5 + first.p / 16, 4.5, 8.5 if first.p <= 130 else 7), 18 / count)
        longest = max(len(shortened(label)) for label in first.labels)
        side += longest * min(0.07, 3 / first.p)  # inches to a letter
        size = count * side + 1, side + 0.2 + 0.2 * len(blocks) / (count * side / 1.3)
        axes = plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0]
    weighted = all(each.adjacency for each in networks)
    entries = [each.weights if weighted else -each.weights for each in networks]
    low, high = (extreme(np.concatenate([[0], *entries])) for extreme in (np.min, np.max))
    for network, values, ax in zip(networks, entries, axes, strict=True):
        place = order.argsort()
        cells = _cells(first.p, place[network.pairs.rows], place[network.pairs.cols], values)
        colours = _SIGNED.reversed() if weighted else _SIGNED
        image = _show(ax, cells, first.p, cmap=colours, vmin=-scale, vmax=scale, aspect=aspect)
        _mark(ax, blocks, first.p)
        below = _name_axes(ax, [first.labels[k] for k in order], names, ordered=len(blocks) == 1)
    if legend:
        label = "Θᵢⱼ / √(ΘᵢᵢΘⱼⱼ)" if first.unitless else "weight" if weighted else "Θᵢⱼ"
        extend = ["neither", "min", "max", "both"][int(low < -scale) + 2 * int(high > scale)]
        bar = ax.figure.colorbar(
            image, ax.inset_axes((1.03, 0.2, 0.035, 0.6)), label=label, extend=extend
        )
        bar.ax.set_ylim(-scale if low < 0 or not high else 0, scale if high > 0 else 0)
        bar.ax.tick_params(labelsize=8)
        key(axes, [block.entry() for block in blocks if block.name], below=below)
    return axes


def _cells(p: int, i: Array, j: Array, values: Array) -> Array:
    """The symmetric matrix, or the largest entry of each small square in it."""
    step = -(-p // _MOST_CELLS)
    side, order = -(-p // step), np.abs(values).argsort(kind="stable")
    low, high = np.sort([i[order] // step, j[order] // step], axis=0)
    cells = np.zeros((side, side))
    cells[low, high] = cells[high, low] = values[order]  # the last of repeated cells stays
    return np.ma.masked_equal(cells, 0)


def _show(ax: Axes, cells: Array, p: int, **colours: Any) -> Any:
    end = len(cells) * -(-p // _MOST_CELLS) - 0.5
    image = ax.imshow(cells, interpolation="none", extent=(-0.5, end, end, -0.5), **colours)
    ax.set(xlim=(-0.5, p - 0.5), ylim=(p - 0.5, -0.5))
    ax.grid(False)
    return image


def _mark(ax: Axes, blocks: Sequence[grouping.Group], p: int) -> None:
    """A square around each group, and its colour along the top."""
    start = -0.5
    for block in (block for block in blocks if block.name):
        size = len(block.members)
        ax.add_patch(plt.Rectangle((start, start), size, size, fill=False, color="0.35", lw=0.6))
        above: Any = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.add_patch(plt.Rectangle((start, 1.008), size, 0.018, fc=block.colour, **above))
        if block.marker != "o":  # its colour is another group's too
            ax.plot(
                start + size / 2,
                1.017,
                block.marker,
                ms=3,
                color="white",
                mec="0.25",
                mew=0.4,
                **above,
            )
        start += size


def _name_axes(ax: Axes, labels: Any, names: bool | None = None, ordered: bool = True) -> float:
    """Name the rows and columns if there is room. Returns the points taken below the axes."""
    size = min(0.95 * extent(ax).min() / len(labels), 9)
    if size >= _SMALLEST if names is None else names:
        words = [shortened(label) for label in labels]
        style: Any = literal(words) | {"fontsize": max(size, 1)}
        ax.set_xticks(range(len(words)), words, rotation=90 * (max(map(len, words)) > 1), **style)
        ax.set_yticks(range(len(words)), words, **style)
        ax.tick_params(length=0, pad=2)
    elif not ordered or names is False:  # numbers would be taken for the variables' own
        ax.set(xticks=[], yticks=[])
    heights = [text.get_window_extent().height for text in ax.get_xticklabels()]
    return max(heights, default=0) * POINTS / ax.figure.dpi + 4


def violations(certificate: Certificate, ax: Axes | None = None) -> Axes:
    """How far each entry is from its first-order condition. White meets it."""
    if not certificate.violations:
        raise ValueError("it lists no violations: certify finds them in a suboptimal matrix")
    ax, labels = axes_for(ax, (6.4, 5.4)), certificate.problem.labels
    place = {label: k for k, label in enumerate(labels)}
    i, j = np.array([[place[name] for name in each.pair] for each in certificate.violations]).T
    cells = _cells(len(labels), i, j, np.array([each.size for each in certificate.violations]))
    image = _show(ax, cells, len(labels), cmap="Reds", vmin=0)
    ax.figure.colorbar(image, ax=ax, label="violation, relative to the entry's scale")
    _name_axes(ax, labels)
    return ax
