"""A path of penalties."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from ..numerics.sparse import Pairs
from .canvas import BLUE, RED, Path, axes_for


def path(solved: Path, ax: Axes | None = None) -> Axes:
    """Each weight −Θᵢⱼ along a path; with two parameters, along the first curve of its grid."""
    ax, (name, *others) = axes_for(ax), solved[0].parameters
    first = solved[0].parameters
    alike = [p for p in solved if all(p.parameters[k] == first[k] for k in others)]
    if len(alike) == 1:  # the other parameters move with the first
        ratios = [[p.parameters[k] / (p.parameters[name] or 1) for k in others] for p in solved]
        alike = [p for p, own in zip(solved, ratios, strict=True) if np.allclose(own, ratios[0])]
    found = [(point.parameters[name], point.result) for point in alike if point.result]
    found.sort(key=lambda each: each[0])
    if not found:
        raise ValueError("no point of the path has a solution")
    keys = np.unique(np.concatenate([result.graph_matrix.pairs.keys for _, result in found]))
    pairs, x = Pairs(found[0][1].problem.p, keys), [value for value, _ in found]
    ax.plot(
        x, [-result.graph_matrix.at(pairs) for _, result in found], color=BLUE, lw=0.6, alpha=0.5
    )
    ax.set(xlabel=name, ylabel="weight −Θᵢⱼ", xscale="log" if x[0] > 0 else "linear")
    right = ax.twinx()
    right.plot(x, [result.edge_count for _, result in found], "--", color=RED)
    right.set_ylabel("edges", color=RED)
    return ax
