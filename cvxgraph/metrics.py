"""How near an estimate is to the truth.

An edge is an entry above the diagonal that is nonzero or, in the estimate, larger in size than
``threshold``. A latent result's edges are those of its sparse part.
"""

import warnings
from typing import Any

import numpy as np

from .numerics.linalg import Array
from .problem.inputs import number, square_array

_NOISE = 1e-6  # of the largest entry: about what a conic solver leaves in place of a zero


def _matrices(estimate: Any, truth: Any) -> tuple[Array, Array]:
    a = square_array(getattr(estimate, "precision", estimate), "the estimate")
    b = square_array(truth, "the truth")
    if a.shape != b.shape:
        raise ValueError(f"the estimate has shape {a.shape}, but the truth {b.shape}")
    return a, b


def _edges(estimate: Any, truth: Any, threshold: float | None) -> tuple[Array, Array]:
    exact = hasattr(estimate, "graph_matrix")  # a result's zeros are exact
    a, b = _matrices(estimate.sparse if exact else estimate, truth)
    upper = np.triu_indices(len(a), 1)
    sizes, level = np.abs(a[upper]), _NOISE * np.abs(a).max()
    if threshold is None and not exact and (faint := ((sizes > 0) & (sizes < level)).sum()):
        message = (
            f"{faint} entries below {level:.1e} count as edges, but may be a solver's noise: "
            "pass threshold= to drop them, or threshold=0 to keep them"
        )
        warnings.warn(message, stacklevel=3)
    return ~(sizes <= (0 if threshold is None else number(threshold, "threshold"))), b[upper] != 0


def relative_error(estimate: Any, truth: Any) -> float:
    """‖estimate − truth‖_F / ‖truth‖_F."""
    a, b = _matrices(estimate, truth)
    return float(np.sqrt(((a - b) ** 2).sum() / (b**2).sum()))


def f_score(estimate: Any, truth: Any, threshold: float | None = None) -> float:
    """2tp / (2tp + fp + fn). It is 1 if neither has an edge."""
    found, real = _edges(estimate, truth, threshold)
    total = found.sum() + real.sum()
    return float(2 * (found & real).sum() / total) if total else 1.0


def tpr(estimate: Any, truth: Any, threshold: float | None = None) -> float:
    """The share of true edges that were found."""
    found, real = _edges(estimate, truth, threshold)
    return float(found[real].mean()) if real.any() else 1.0


def fpr(estimate: Any, truth: Any, threshold: float | None = None) -> float:
    """The share of true non-edges that were given an edge."""
    found, real = _edges(estimate, truth, threshold)
    return 0.0 if real.all() else float(found[~real].mean())
