"""The groups that colour a picture: the user's, or the graph's own communities."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from matplotlib.lines import Line2D
from scipy.sparse.csgraph import connected_components

from ..numerics.linalg import Array
from . import matching
from .canvas import shortened
from .networks import Network, ties

# Far apart in hue or lightness. The first six are Okabe and Ito's, for colour-blind readers.
_COLOURS = (
    *("#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#9acd32", "#882255", "#222222", "#8c6d31", "#a05cf0"),
)
_MARKERS = "os^"  # a shape for each round of the colours


class Group(NamedTuple):
    name: str  # empty if the group is everything
    members: Array
    colour: str
    marker: str = "o"

    def entry(self) -> tuple[Line2D, str]:
        style: Any = {"color": self.colour, "markeredgecolor": "0.25", "markeredgewidth": 0.4}
        return Line2D([], [], linestyle="", marker=self.marker, **style), self.name


def find(networks: Sequence[Network], given: Any) -> list[Group]:
    """Every variable is in one group. ``given`` is None for communities, and False for none."""
    p = networks[0].p
    if given is None or given is True:
        parts, rest = _communities(networks), "in no community"
        most = len(_COLOURS)
        if len(parts) == 1 and len(parts["community 1"]) == p:
            parts = {}
    else:
        names = [None] * p if given is False else matching.groups(given, networks[0])
        order: list[Any] = list(Counter(name for name in names if name is not None))
        numeric = all(isinstance(name, int | float | np.number) for name in order)
        order.sort(key=float if numeric else str)
        parts = {name: [k for k, own in enumerate(names) if own == name] for name in order}
        rest, most = "no group", len(_COLOURS) * len(_MARKERS)
    if len(parts) > most:
        largest = sorted(parts, key=lambda name: -len(parts[name]))[:most]
        parts, rest = {name: parts[name] for name in parts if name in largest}, "others"
    groups = []
    for k, (name, members) in enumerate(parts.items()):
        turn, colour = divmod(k, len(_COLOURS))
        groups.append(Group(shortened(name), np.array(members), _COLOURS[colour], _MARKERS[turn]))
    others = np.setdiff1d(np.arange(p), [k for members in parts.values() for k in members])
    return groups + [Group(rest if groups else "", others, "#c3c9d1")] * bool(others.size)


def _communities(networks: Sequence[Network]) -> dict[Any, list[int]]:
    """By the Louvain method, coarsened until no component has more of them than colours."""
    joined, parts = ties(networks), []
    graph, component = nx.from_scipy_sparse_array(joined), connected_components(joined)[1]
    for resolution in 0.5 ** np.arange(10 * bool(joined.nnz)):
        found = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
        parts = sorted(
            (sorted(part) for part in found if len(part) > 1), key=lambda x: (-len(x), x)
        )
        if np.bincount(component[[part[0] for part in parts]], minlength=1).max() <= len(_COLOURS):
            break
    return {f"community {k + 1}": part for k, part in enumerate(parts)}
