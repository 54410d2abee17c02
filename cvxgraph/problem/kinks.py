"""Where a convex penalty's slope jumps. Solvers stop entries there. No verdict rests on this."""

from collections.abc import Callable

import numpy as np

from ..numerics.bisection import bisect
from ..numerics.linalg import Array

Slope = Callable[[Array], Array]


def find(slope: Slope, probes: Array) -> Array:
    """Follow the larger rise in slope between each two probes, and keep what ends in a jump."""
    found, known = np.empty(0), -1
    while found.size > known:
        known, edges = found.size, np.union1d(probes, found)
        low, high = edges[:-1], np.where(np.isin(edges, found), np.nextafter(edges, 0), edges)[1:]
        with np.errstate(invalid="ignore"):
            rises = slope(high) > slope(low)
            found = np.union1d(found, _jumps(slope, low[rises], high[rises]))
    return found


def _jumps(slope: Slope, low: Array, high: Array) -> Array:
    below, above = slope(low), slope(high)

    def rises_later(t: Array) -> Array:
        nonlocal below, above
        later = above - (here := slope(t)) >= here - below
        below, above = np.where(later, here, below), np.where(later, above, here)
        return later

    points = bisect(rises_later, low, high)[1]
    smooth = slope(points * (1 + 1e-9)) - above  # the rise over a million times the step
    return points[(above - below > smooth + 1e-9 * np.abs(above)) & (above < np.inf)]
