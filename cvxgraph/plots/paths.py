"""A path of penalties, and the choice among them."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullFormatter

from ..numerics.sparse import Pairs, SparseSymmetric
from .canvas import BLUE, GREY, RED, Path, axes_for, key, legend
from .networks import Network

_SCORES = {
    "auto": "1 − F-score against\nthe clear edges",
    "ebic": "extended BIC\nabove its least",
    "bic": "BIC above its least",
    "cv": "held-out deviance",
    "stars": "instability's margin\nbelow its limit",
    "edges": "distance from\nthe edges wanted",
}
_SYMBOLS = {"lam": "λ", "gamma": "γ", "mu": "μ", "inf": "∞"}
_SLIGHT = 10  # a difference in BIC below which the axis is linear
_CHOICE: dict[str, Any] = {"color": "black", "linewidth": 0.9, "linestyle": ":"}
_PALE = "#b8c0cc"


def path(solved: Path, ax: Axes | None = None) -> Axes:
    """Each edge's weight, and the number of edges, along the penalty.

    A selection's path marks the choice and, on a new figure, has the criterion above it. With two
    parameters it follows the curve through the choice, or else the grid's first.
    """
    name, curves = _curves(solved)
    label, own = next(each for each in curves.items() if (solved.chosen or 0) in each[1])
    if not (own := [k for k in own if solved[k].result is not None]):
        raise ValueError("no point of the path has a solution")
    if ax is None and solved.scores is not None:
        how: Any = {"figsize": (6.4, 6), "height_ratios": (2, 3), "layout": "constrained"}
        above, ax = plt.subplots(2, sharex=True, **how)[1]
        criterion(solved, above).set_xlabel("")
    ax, x = axes_for(ax), np.array([solved[k].parameters[name] for k in own])
    results = [solved[k].result for k in own]
    by_point = [[*map(Network.of_edges, r if hasattr(r, "__len__") else [r])] for r in results]
    weights = np.vstack([_weights(group) for group in zip(*by_point, strict=True)])
    kinds = [(np.ones(len(weights), bool), BLUE, "an edge")]
    if solved.chosen is not None:
        kept = weights[:, own.index(solved.chosen)] != 0
        kinds = [(~kept, _PALE, "an edge left out"), (kept, BLUE, "a chosen edge")]
        ax.axvline(solved[solved.chosen].parameters[name], **_CHOICE)
    entries = []
    for rows, colour, meaning in (kind for kind in kinds if kind[0].any()):
        lines: Any = np.stack(np.broadcast_arrays(x, weights[rows]), axis=-1)
        alpha = np.clip(8 / rows.sum() ** 0.5, 0.15, 0.8)
        style: Any = {"colors": colour, "linewidths": 0.7, "rasterized": len(lines) > 2000}
        ax.add_collection(LineCollection(lines, alpha=alpha, **style))
        entries.append((Line2D([], [], color=colour, linewidth=1), meaning))
    scale = max(network.scale for networks in by_point for network in networks)
    if np.abs(weights).max(initial=0) > 2 * scale:  # a few huge weights would flatten the rest
        ax.set_yscale("symlog", linthresh=scale, linscale=1.5)
        ticks = scale * np.r_[0, 0.5, 10.0 ** np.arange(20)]
        ax.yaxis.set_major_locator(FixedLocator(np.union1d(-ticks[1:], ticks).tolist()))
        ax.yaxis.set_major_formatter("{x:g}")
    _along(ax, solved, name, f"{name}, with {label}" if label else name)
    ax.set_ylabel(by_point[0][0].measure)
    right = ax.twinx()
    (counts,) = right.plot(x, [result.edge_count for result in results], ".--", color=RED, lw=1)
    right.set_ylabel("number of edges", color=RED)
    right.set_ylim(0, 1.08 * max(result.edge_count for result in results) or 1)
    right.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    entries.append((counts, "number of edges"))
    key([ax], entries + [(line, "the choice") for line in ax.lines], below=34)
    return ax


def criterion(solved: Path, ax: Axes | None = None) -> Axes:
    """A selection's score at each point, and its choice. Crosses mark points with no score."""
    solved = getattr(solved, "path", solved)
    if solved.scores is None:
        raise ValueError("this path has no criterion: select gives one that has")
    ax, (name, curves), scores = axes_for(ax, (6.4, 3.6)), _curves(solved), solved.scores
    x, scored = np.array([point.parameters[name] for point in solved]), np.isfinite(scores)
    y = np.where(scored, scores, np.nan)
    entries: list[tuple[Line2D, str]] = []
    if solved.criterion in ("ebic", "bic") and scored.any():
        y -= scores.min()
        if np.nanmax(y) > 10 * _SLIGHT:
            ax.set_yscale("symlog", linthresh=_SLIGHT)
    unscored = []
    for label, own in curves.items():
        if solved.chosen in own or scored[own].any():
            colour = BLUE if solved.chosen in own else f"C{len(entries) % 9 + 1}"
            (line,) = ax.plot(x[own], y[own], ".-", color=colour, linewidth=1)
            entries += [(line, _in_symbols(label))] * bool(label)
            unscored += [k for k in own if not scored[k]]
    if unscored:
        top = ax.get_xaxis_transform()
        (crosses,) = ax.plot(x[unscored], [0.96] * len(unscored), "x", color=GREY, transform=top)
        entries.append((crosses, "above the limit" if solved.criterion == "stars" else "no score"))
    point = solved[solved.chosen]
    ax.axvline(x[solved.chosen], **_CHOICE)
    ax.plot(x[solved.chosen], y[solved.chosen], "o", color="black", fillstyle="none", markersize=9)
    values = ", ".join(f"{name} = {value:.3g}" for name, value in point.parameters.items())
    ax.set_title(
        f"Chosen: {_in_symbols(values)}, with {point.result.edge_count} edges", fontsize=10
    )
    _along(ax, solved, name, name)
    ax.set_ylabel(_SCORES[solved.criterion])
    if entries:
        legend(ax, entries, fontsize=8, loc="best")
    return ax


def _curves(solved: Path) -> tuple[str, dict[str, list[int]]]:
    """The parameter that varies, and the points along it on which the other is fixed, or in a
    fixed ratio to it."""
    grid = [point.parameters for point in solved]
    name = max(grid[0], key=lambda key: len({each[key] for each in grid}) > 1)
    others, ways = [key for key in grid[0] if key != name], []
    for in_ratio in False, True:
        curves = defaultdict(list)
        for k, each in sorted(enumerate(grid), key=lambda item: item[1][name]):
            unit, times = (each[name] or 1, f" × {name}") if in_ratio else (1, "")
            curves[", ".join(f"{key} = {each[key] / unit:.3g}{times}" for key in others)].append(k)
        ways.append(curves)
    fewest = min(ways, key=len)
    if others and len(fewest) == len(grid) > 1:  # they move together in some other way
        return name, {"": [k for own in fewest.values() for k in own]}
    return name, dict(sorted(fewest.items(), key=lambda item: min(item[1])))


def _weights(networks: Any) -> Any:
    """A row for each pair that is ever an edge, and a column for each network."""
    pairs = Pairs(networks[0].p, np.unique(np.concatenate([each.pairs.keys for each in networks])))
    held = [SparseSymmetric(each.pairs, each.weights, each.theta.diagonal) for each in networks]
    return np.column_stack([each.at(pairs) for each in held])


def _in_symbols(text: str) -> str:
    return re.sub(r"\w+", lambda word: _SYMBOLS.get(word[0], word[0]), text)


def _along(ax: Axes, solved: Path, name: str, label: str) -> None:
    values = np.array([point.parameters[name] for point in solved])
    if values.min() > 0:
        ax.set_xscale("log")
        decades = np.log10(values.max() / values.min())
        steps = (1,) if decades > 3 else (1, 2, 5) if decades > 0.7 else range(1, 10)
        ax.xaxis.set(major_locator=LogLocator(subs=steps), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
    elif values.max() > 0:
        ax.set_xscale("symlog", linthresh=values[values > 0].min())
    ax.set_xlabel(_in_symbols(label))
    ax.autoscale_view()
