"""A picture chosen by its name, of one result or of several."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
from matplotlib.axes import Axes

from ..problem import inputs
from .canvas import Result
from .graphs import graph, layout
from .matrices import matrix
from .solving import convergence, slackness


def draw(result: Result, kind: str, **options: Any) -> Axes:
    kinds: dict[str, Any] = {f.__name__: f for f in (graph, matrix, convergence, slackness)}
    return kinds[inputs.choice(kind, "plot", kinds)](result, **options)


def side_by_side(results: list[Result], kind: str, **options: Any) -> Any:
    """A panel for each result. Graphs share one layout."""
    if "ax" in options:
        raise ValueError("a joint result draws a panel for each group: use result[k].plot(ax=ax)")
    size = 4.8 * len(results), 4.8
    axes = plt.subplots(1, len(results), figsize=size, layout="constrained", squeeze=False)[1][0]
    if kind == "graph" and "positions" not in options:
        options["positions"] = layout(nx.compose_all([each.to_networkx() for each in results]))
    for k, (result, ax) in enumerate(zip(results, axes, strict=True)):
        draw(result, kind, ax=ax, **options).set_title(f"group {k}")
    return axes
