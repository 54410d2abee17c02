"""A graph as nodes and edges."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .canvas import BLUE, GREY, NAMED, RED, Result, axes_for


def graph(
    result: Result,
    ax: Axes | None = None,
    positions: Mapping[Any, Any] | None = None,
    groups: Mapping[Any, str] | None = None,
    names: bool | None = None,
) -> Axes:
    """Edges are solid, blue if Θᵢⱼ < 0 and red if not, and residual edges dotted.

    ``groups`` colours the nodes.
    """
    ax, G = axes_for(ax, (7, 7)), result if isinstance(result, nx.Graph) else result.to_networkx()
    positions = positions or layout(G)
    for key, style in ("weight", "solid"), ("residual", "dotted"):
        drawn = [(a, b, value) for a, b, value in G.edges(data=key, default=0) if value]
        if drawn:
            values, solid = np.array([edge[2] for edge in drawn]), key == "weight"
            lines = LineCollection(
                [_arc(positions[a], positions[b], 0 if solid else 0.25) for a, b, _ in drawn],
                linewidths=0.3 + 2 * np.abs(values) / np.abs(values).max() if solid else 1.2,
                colors=np.where(values > 0, BLUE, RED).tolist() if solid else "black",
                linestyles=style,
                alpha=0.6,
                zorder=1,
            )
            ax.add_collection(lines)
    group_of = {node: (groups or {}).get(node, "") for node in G}
    for k, group in enumerate(sorted(set(group_of.values()))):
        x, y = np.array([positions[node] for node in G if group_of[node] == group]).T
        colour = f"C{k + 1}" if groups else GREY
        ax.scatter(x, y, min(60, 3000 / len(G)), colour, edgecolors="white", label=group, zorder=2)
    if groups:
        for text in ax.legend(frameon=False, fontsize=8).get_texts():
            text.set_parse_math(False)
    for node in G if (len(G) <= NAMED if names is None else names) else ():
        offset: dict[str, Any] = {"xytext": (3, 3), "textcoords": "offset points"}
        ax.annotate(str(node), positions[node], fontsize=7, parse_math=False, **offset)
    ax.set_axis_off()
    return ax


def layout(G: nx.Graph) -> Any:
    """Springs, with the strongest forest pulling hardest so that dense graphs keep their shape."""
    springs = nx.Graph()
    springs.add_nodes_from(G)
    springs.add_weighted_edges_from((a, b, abs(w)) for a, b, w in G.edges(data="weight", default=1))
    if not 2 < len(G) <= 300:
        return nx.spring_layout(springs, weight=None, seed=0)
    nx.set_edge_attributes(springs, 4.0, "length")
    springs.add_edges_from(nx.maximum_spanning_tree(springs).edges, length=1.0)
    hub = max(springs, key=springs.degree)
    for part in list(nx.connected_components(springs)):
        if hub not in part:  # a loose tether keeps each component in the picture
            springs.add_edge(hub, max((n for n in G if n in part), key=springs.degree), length=8.0)
    return nx.kamada_kawai_layout(springs, weight="length")


def _arc(start: Any, end: Any, bend: float) -> Any:
    """Bent so that a residual edge shows beside the Markov edge on the same pair."""
    s, step = np.linspace(0, 1, 9 if bend else 2)[:, None], np.subtract(end, start)
    return start + s * step + 2 * bend * s * (1 - s) * np.array([-step[1], step[0]])
