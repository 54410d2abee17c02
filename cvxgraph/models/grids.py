"""Default grids. Each runs from the strongest penalty down, in units taken from the data."""

from typing import Any

import numpy as np
import scipy.linalg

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


def low_rank(base: Problem, points: int, **_: Any) -> Grid:
    """1/λ caps the Markov covariance's eigenvalues, so it runs from above S's largest downward."""
    largest, typical = scipy.linalg.eigvalsh(base.S)[-1], np.median(base.S.diagonal())
    floors = [0.0, *np.geomspace(1.5 / largest, 0.5 / min(typical, largest / 3), 3).tolist()]
    return [each | {"lam": lam} for each in lasso(base, (points + 1) // 2) for lam in floors]


def latent(base: Problem, points: int, **_: Any) -> Grid:
    """A factor pays once the slack has an eigenvalue below −μ. Noise alone gives about γ√p."""
    ratios = base.p**0.5 * np.array([2, 1, 0.5])
    gammas = lasso(base, (points + 1) // 2)
    return [each | {"mu": float(ratio * each["gamma"])} for each in gammas for ratio in ratios]


def joint(base: Problem, points: int, penalty: str = "group", **_: Any) -> Grid:
    """Each strength is shared out between sparsity and coupling in three ways."""
    scale = len(base.sizes) ** 0.5 if penalty == "group" else 1
    return [
        {"gamma": (1 - share) * each["gamma"], "lam": share * scale * each["gamma"]}
        for each in lasso(base, (points + 1) // 2)
        for share in ((0.1, 0.5, 0.9) if penalty == "group" else (0.1, 0.35, 0.6))
    ]
