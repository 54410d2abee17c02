"""Default grids. Each runs from the strongest penalty down, in units taken from the data."""

from typing import Any

import numpy as np

from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from ..problem.units import nearest_costs, typical_entry

Parameters = dict[str, Any]
Grid = list[Parameters]


def _falling(top: float, ratio: float, count: int) -> list[float]:
    return (top * np.geomspace(1, ratio, count)).tolist()


def emptying(base: Problem) -> float:
    """The least ℓ1 weight that leaves no edge. No weight does that to a Laplacian."""
    if base.structure == LAPLACIAN:
        return np.inf
    weighted = np.abs(np.triu(base.S, 1)).reshape(len(base.sizes), -1).max(axis=1) * base.sizes
    return float(weighted.max() or base.S.max())


def multiples(base: Problem, points: int, **_: Any) -> Grid:
    return [{"multiple": value} for value in _falling(10, 0.01, points)]


def gle(base: Problem, points: int, **_: Any) -> Grid:
    return [{"lam": lam} for lam in _falling(1 / typical_entry(base), 1e-3, points)]


def alpe(base: Problem, points: int, q: float = 2, **_: Any) -> Grid:
    # A leaf of cost c keeps its edge only while λ < 1/4c, for q = 2.
    typical, weakest = (w ** (q - 1) for w in (typical_entry(base), 1 / nearest_costs(base).max()))
    top = 0.25 * min(typical, weakest)
    return [{"lam": lam} for lam in _falling(top, min(2e-4 * typical / top, 0.01), points)]


def ngl(base: Problem, points: int, **_: Any) -> Grid:
    unit = typical_entry(base)
    return [{"lam": lam, "unit": unit} for lam in _falling(0.5 / unit, 0.01, points)]


def lasso(base: Problem, points: int, **_: Any) -> Grid:
    return [{"gamma": gamma} for gamma in _falling(emptying(base), 0.03, points)]


def decomposition(base: Problem, points: int, **_: Any) -> Grid:
    bounds = [np.inf, *_falling(0.5 / float(np.median(base.S.diagonal())), 0.1, 5)]
    return [each | {"lam": lam} for each in lasso(base, (points + 1) // 2) for lam in bounds]
