"""Where to put the nodes. Lengths are in units of the room that one node needs."""

from __future__ import annotations

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..numerics.linalg import Array

_LONGEST = 3  # a weak edge's length, in strong ones
_PIVOTS = 50  # nodes whose distances sketch a component
_MOST_REFINED = 2000  # nodes; refining takes the square of this in memory and in time a step
_CURL = 0.85  # a power of the distances that bends long chains, which would else be one thin line
_CROWD = 200  # nodes, beyond which most go unnamed
_AREA = 2.6  # a component's share of the page, for each node
_MARGIN = 1.3  # between components


def arrange(ties: sp.csr_array) -> Array:
    """Each component on its own, in rows from the largest down, and isolated nodes last."""
    count, part_of = csgraph.connected_components(ties, directed=False)
    parts = sorted((np.flatnonzero(part_of == k) for k in range(count)), key=len, reverse=True)
    shapes = [
        _component(ties[part][:, part]) if len(part) > 1 else np.zeros((1, 2)) for part in parts
    ]
    boxes = np.array([np.ptp(shape, axis=0) + _MARGIN for shape in shapes])
    width = max(boxes[:, 0].max(), 1.2 * boxes.prod(axis=1).sum() ** 0.5)
    points = np.empty((len(part_of), 2))
    free = [(0.0, 0.0, width, np.inf)]  # rectangles: left, top, width and height, with y downward
    for k in sorted(range(count), key=lambda k: (len(parts[k]) == 1, -boxes[k, 1])):
        w, h = boxes[k]
        room = min(
            (r for r in free if r[2] >= w - 1e-9 and r[3] >= h - 1e-9), key=lambda r: (r[1], r[0])
        )
        left, top, wide, high = room
        free.remove(room)
        rest = (left + w, top, wide - w, h), (left, top + h, wide, high - h)
        free += [r for r in rest if min(r[2:]) >= _MARGIN - 1e-9]
        points[parts[k]] = shapes[k] - shapes[k].min(axis=0) + (left, top)
    return points * (1, -1)


def _component(ties: sp.csr_array) -> Array:
    """Distances on the page follow those along edges, where weak or crowded edges are long."""
    if (n := ties.shape[0]) == 2:
        return np.array([[0, 0], [_MARGIN, 0]])
    (i, j, strengths), degrees = sp.find(ties), np.diff(ties.indptr)
    crowding = (np.minimum(degrees[i], degrees[j]) / 4).clip(min=1)  # more neighbours than a grid's
    lengths = sp.csr_array(((strengths**-0.5).clip(max=_LONGEST) * crowding**0.5, (i, j)))
    points = _sketch(lengths)
    if n <= _MOST_REFINED:
        points = _refined(points, csgraph.shortest_path(lengths, "D") ** _CURL)
        if n > _CROWD:
            points = _untangled(points, lengths)
    points = points - points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    turns = [
        np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]])
        for a in np.arange(-15, 16) * np.pi / 60
    ]
    points = min((points @ turn for turn in turns), key=lambda x: np.ptp(x, axis=0).prod())
    wide, high = np.ptp(points, axis=0)
    side = _AREA**0.5 * (n**0.5 - 0.7)
    points = points * side / max(wide * high, max(wide, high) ** 2 / 3) ** 0.5
    edge = np.median(np.hypot(*(points[i] - points[j]).T))
    return _spread(points * np.clip(1.1 / edge, 1, 1.7))  # a chain needs more, or it crumples


def _sketch(lengths: sp.csr_array) -> Array:
    """Classical scaling of the distances to a few nodes that lie far apart."""
    rows = [csgraph.dijkstra(lengths, indices=0)]
    for _ in range(min(_PIVOTS, lengths.shape[0]) - 1):
        rows.append(csgraph.dijkstra(lengths, indices=np.min(rows, axis=0).argmax()))
    squares = np.square(rows).T
    squares -= squares.mean(axis=0)
    vectors, sizes, _ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), False)
    points = vectors[:, :2] * np.sqrt(sizes[:2] / sizes[0])
    # Twins would otherwise stay on one spot, and a chain on one line.
    return points + np.random.default_rng(0).normal(0, 0.02 * points.std(), points.shape)


def _refined(points: Array, distances: Array) -> Array:
    """Majorise the stress Σ (‖xᵢ − xⱼ‖ / dᵢⱼ − 1)²."""
    n = len(points)
    np.fill_diagonal(distances, np.inf)
    inverse = 1 / distances
    springs = inverse**2
    factor = scipy.linalg.cho_factor(np.diag(springs.sum(axis=1)) - springs + 1 / n)
    for _ in range(300 if n <= _CROWD else 30):
        pulls = inverse / (cdist(points, points) + 1e-12)
        np.fill_diagonal(pulls, 0)
        target = pulls.sum(axis=1, keepdims=True) * points - pulls @ points
        points = scipy.linalg.cho_solve(factor, target, check_finite=False)
    return points


def _untangled(points: Array, lengths: sp.csr_array) -> Array:
    """Fruchterman and Reingold's forces. Stress alone interleaves the branches of a large graph."""
    points = points / points.std() * len(points) ** 0.5
    i, j, wanted = sp.find(lengths)
    for step in np.geomspace(0.2 * len(points) ** 0.5, 0.1, 100):
        pushes = 1 / (cdist(points, points, "sqeuclidean") + 1e-2)
        forces = pushes.sum(axis=1, keepdims=True) * points - pushes @ points
        along = points[j] - points[i]
        np.add.at(forces, i, along * (np.hypot(*along.T) / wanted**1.5)[:, None])
        points = points + forces * step / np.hypot(*forces.T).clip(step)[:, None]
    return points


def _spread(points: Array) -> Array:
    """Push apart nodes that are too close for their names. Unnamed crowds may stay closer."""
    gap = 1.0 if len(points) <= _CROWD else 0.7
    for _ in range(100):
        i, j = KDTree(points).query_pairs(0.97 * gap, output_type="ndarray").T
        if not i.size:
            break
        apart = points[i] - points[j]
        push = 0.4 * apart * (gap / np.linalg.norm(apart, axis=1, keepdims=True).clip(1e-12) - 1)
        np.add.at(points, i, push)
        np.add.at(points, j, -push)
    return points
