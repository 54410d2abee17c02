"""Means and spreads over repeated experiments."""

from __future__ import annotations

from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt

from .canvas import legend


def bands(ax: Any, table: Any, x: str, y: str, by: str, **settings: Any) -> None:
    """One curve for each value of ``by``, in a band of one standard deviation."""
    for (name, rows), marker in zip(table.groupby(by, sort=False), cycle("os^vDxP"), strict=False):
        (line,) = ax.plot(rows[x], rows[y], marker=marker, markersize=3.5, label=name)
        low, high = rows[y] - rows[f"{y}_sd"], rows[y] + rows[f"{y}_sd"]
        ax.fill_between(rows[x], low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.set(**{"xlabel": x, "ylabel": y.replace("_", " ")} | settings)
    legend(ax, fontsize=8)


def comparison(table: Any, x: str, axes: Any = None) -> Any:
    """Each method's relative error and F-score against the sample size, on two axes."""
    if axes is None:
        axes = plt.subplots(1, 2, figsize=(9.6, 3.6), layout="constrained")[1]
    table, ticks = table.sort_values(x, kind="stable"), table[x].unique()
    bands(axes[0], table, x, "relative_error", "method", xscale="log")
    bands(axes[1], table, x, "f_score", "method", xscale="log", ylabel="F-score")
    for ax in axes:
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
    return axes
