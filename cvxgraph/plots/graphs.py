"""Graphs as nodes and edges."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from ..numerics.linalg import Array
from ..problem import inputs
from . import grouping, layouts, matching
from .canvas import BLUE, RED, Entries, extent, key
from .names import Names
from .networks import Network, ties

# A node's room is the side of its share of the axes, in points.
_ROOM_FOR_NAMES = 28
_ROOM_FOR_A_HUB = 40
_MOST_HUBS = 30
_THINNEST = 0.4  # points
_INK = 1.2  # widest lines to a node, beyond which all lines are thinned
_MOST_LINES = 20_000  # more only fill the page, slowly
_RESIDUAL: dict[str, Any] = {"color": "black", "linestyle": (0, (1, 1.6)), "linewidth": 0.9}


def graph(
    result: Any,
    ax: Axes | None = None,
    positions: Any = None,
    groups: Any = None,
    names: bool | Iterable[Hashable] | None = None,
    *,
    scale: float | None = None,
    legend: bool = True,
) -> Axes:
    """Draw a result, a matrix or a networkx graph. docs/plots.md explains the picture.

    ``positions`` and ``groups`` are dicts or pandas tables by name, or sequences in order. Without
    ``groups`` nodes are coloured by community, and with False not at all. ``names`` is True, False
    or the names to show. ``scale`` is the weight that gets the widest line.
    """
    axes = None if ax is None else [ax]
    return panels([Network.of(result)], axes, False, positions, groups, names, scale, legend)[0]


def layout(*results: Any) -> dict[Hashable, Array]:
    """The positions that ``graph`` would choose, by name. Several graphs are laid out as one."""
    networks = matching.alike(results)
    return dict(zip(networks[0].labels, layouts.arrange(ties(networks)), strict=True))


def panels(
    networks: Sequence[Network],
    axes: Any,
    pooled: bool,
    positions: Any = None,
    groups: Any = None,
    names: Any = None,
    scale: float | None = None,
    legend: bool = True,
) -> Any:
    """Graphs on the same variables, with the same positions, colours, widths and legend."""
    first, guides = networks[0], networks if pooled else networks[:1]
    points = (
        layouts.arrange(ties(guides)) if positions is None else matching.positions(positions, first)
    )
    coloured, listed = grouping.find(guides, groups), _listed(names, first)
    if scale is None:
        scale = max(each.scale for each in networks)
    else:
        scale = inputs.number(scale, "scale", positive=True)
    spans = np.ptp(points, axis=0)
    # Coordinates of like extent are a map. Others may be in different units, and fill the axes.
    to_scale = positions is None or spans.max() < 5 * spans.min()
    if axes is None:
        shape = (spans[1] + 0.15 * spans.max()) / (1.15 * spans[0] or 1) if to_scale else 0.7
        axes = _new_axes(len(networks), first, np.clip(shape, 0.35, 1.2), len(coloured))
    area = extent(axes[0]).prod()
    room = (area / first.p) ** 0.5
    radius, widest = np.clip(room / 10, 2.2, 5.5), np.clip(room / 15, 1.5, 3.5)
    ink = (
        max((np.abs(each.weights) / (scale or 1)).clip(max=1).sum() for each in networks) / first.p
    )
    widest /= np.clip(ink / _INK, 1, 4) ** 0.5
    notes = list(dict.fromkeys(each.note for each in networks if each.note))
    if any(len(each.pairs) > _MOST_LINES for each in networks):
        notes.append(f"drawn: the {_MOST_LINES:,} strongest edges")
    if listed is None and room < _ROOM_FOR_NAMES:
        listed = [] if first.numbered else _hubs(first, points, _ROOM_FOR_A_HUB / area**0.5)
        notes += ["named: most edges nearby"] * bool(listed)
    shown, size = range(first.p) if listed is None else listed, np.clip(round(room / 6.5), 7, 10)
    rims = np.full(first.p, radius / 10)
    if len(shown) < first.p:  # among unnamed nodes, a heavy rim says whose name it is
        rims[list(shown)] = 1.2
    for network, ax in zip(networks, axes, strict=True):
        _edges(ax, network, points, scale, widest)
        for group in coloured:
            style = {
                "marker": group.marker,
                "edgecolors": "0.25",
                "linewidths": rims[group.members],
            }
            ax.scatter(*points[group.members].T, 4 * radius**2, group.colour, zorder=2, **style)
        ax.add_artist(_Frame(radius + (2 * size if shown else 6), to_scale))
        ax.set_axis_off()
        Names(ax, points, first.labels, shown, radius, size, insist=names is not None)
    for ax in axes:  # residual arcs reach beyond the nodes, and all panels get one view
        ax.update_datalim(np.vstack([each.dataLim.get_points() for each in axes]))
    if legend:
        nodes = [group.entry() for group in coloured if group.name]
        remarks = [(Line2D([], [], linestyle=""), note) for note in notes]
        key(axes, nodes, [*_edge_entries(networks, scale, widest), *remarks])
    return axes


class _Frame(Artist):
    """Fits the view to the nodes whenever the axes are drawn, until the user sets a limit.

    Matplotlib's own equal aspect shrinks the axes, or else lets the view grow with every layout.
    """

    zorder = -np.inf

    def __init__(self, margin: float, to_scale: bool) -> None:
        super().__init__()
        self._margin, self._to_scale = margin, to_scale
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        box, data = ax.bbox.size, ax.dataLim
        inner = np.maximum(box - 2 * renderer.points_to_pixels(self._margin), box / 2)
        per_pixel = np.where(data.size, data.size, data.size.max() or 1) / inner
        half = box / 2 * (per_pixel.max() if self._to_scale else per_pixel)
        view = data.get_points().mean(axis=0) + np.array([-half, half])
        if ax.get_autoscale_on() and not np.array_equal(view, ax.viewLim.get_points()):
            ax.set_xlim(view[:, 0], auto=None)
            ax.set_ylim(view[:, 1], auto=None)


def _new_axes(count: int, network: Network, shape: float, groups: int) -> Any:
    """Larger for more nodes, with ``shape`` as each panel's height over its width."""
    width = np.clip(3.6 + 0.42 * network.p**0.5, 5, 8) / min(shape, 1) ** 0.3
    width = width if count == 1 else min(0.7 * width, 16 / count)
    size = count * width, shape * width + 0.6 + 0.2 * groups / (count * width / 1.3)
    return plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0]


def _listed(names: Any, network: Network) -> list[int] | None:
    if names is None or isinstance(names, bool | np.bool_):
        return None if names is None else list(range(network.p if names else 0))
    place = {str(label): k for k, label in enumerate(network.labels)}
    wanted = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if unknown := [k for k, name in enumerate(wanted) if str(name) not in place]:
        raise ValueError(f"names lists {inputs.name_all(wanted, unknown)}, which no variable has")
    return [place[str(name)] for name in wanted]


def _hubs(network: Network, points: Array, apart: float) -> list[int]:
    """The nodes with most edges, no two closer than this share of the picture."""
    degrees, spans = network.degrees, np.ptp(points, axis=0)
    places = points / np.where(spans, spans, 1)
    hubs: list[int] = []
    while degrees.max() > 1 and len(hubs) < _MOST_HUBS:
        hubs.append(int(degrees.argmax()))
        degrees[np.hypot(*(places - places[hubs[-1]]).T) < apart] = 0
    return hubs


def _strokes(weights: Array, scale: float, widest: float) -> tuple[Array, Array]:
    """Each line's width and colour. Weak edges are also paler, so that many do not hide a few."""
    shares = (np.abs(weights) / scale).clip(max=1)
    colours = np.where(weights[:, None] > 0, to_rgba(BLUE), to_rgba(RED))
    colours[:, 3] = 0.3 + 0.45 * shares**0.5
    return _THINNEST + (widest - _THINNEST) * shares, colours


def _edges(ax: Axes, network: Network, points: Array, scale: float, widest: float) -> None:
    if len(network.pairs):
        order = np.abs(network.weights).argsort(kind="stable")[-_MOST_LINES:]
        widths, colours = _strokes(network.weights[order], scale, widest)
        ends: Any = points[np.column_stack([network.pairs.rows, network.pairs.cols])[order]]
        style: Any = {"linewidths": widths, "colors": colours, "capstyle": "round", "zorder": 1}
        ax.add_collection(LineCollection(ends, **style))
    if pairs := network.residual:
        arcs = [_arc(points[i], points[j]) for i, j in zip(pairs.rows, pairs.cols, strict=True)]
        ax.add_collection(LineCollection(arcs, zorder=1.5, clip_on=False, **_RESIDUAL))


def _arc(start: Array, end: Array) -> Array:
    """Bent so that a residual edge shows beside the Markov edge on the same pair."""
    s, step = np.linspace(0, 1, 13)[:, None], end - start
    return start + s * step + 0.6 * s * (1 - s) * np.array([-step[1], step[0]])


def _edge_entries(networks: Sequence[Network], scale: float, widest: float) -> Entries:
    weights, entries = np.concatenate([each.weights for each in networks]), []

    def add(weight: float, label: str) -> None:
        (width,), (colour,) = _strokes(np.array([weight]), scale, widest)
        entries.append((Line2D([], [], linewidth=width, color=colour), label))

    if weights.size:
        measure, sizes = networks[0].measure, np.abs(weights)
        sign = 1 if weights.max() > 0 else -1
        samples = [scale, scale / 2] + [scale / 10] * bool(sizes.min() < scale / 4)
        samples = samples if np.ptp(sizes) else [sizes[0]] * 2
        for size in dict.fromkeys(samples):
            beyond = size == scale and sizes.max() > scale * (1 + 1e-9)
            bound = ("≥ " if sign > 0 else "≤ ") * bool(beyond)
            add(sign * size, f"{measure} {bound}{sign * size:g}".replace(" -", " −"))
        if weights.min() < 0 < weights.max():
            add(-samples[1], f"{measure} −{samples[1]:g}")
    if any(each.residual for each in networks):
        entries.append((Line2D([], [], **_RESIDUAL), "residual edge"))
    return entries
