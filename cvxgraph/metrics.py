"""How near an estimate is to the truth. An edge is any nonzero above the diagonal."""

from typing import Any

import numpy as np

from .numerics.linalg import Array
from .problem.inputs import square_array


def _matrices(estimate: Any, truth: Any) -> tuple[Array, Array]:
    a = square_array(getattr(estimate, "precision", estimate), "the estimate")
    b = square_array(truth, "the truth")
    if a.shape != b.shape:
        raise ValueError(f"the estimate has shape {a.shape}, but the truth {b.shape}")
    return a, b


def _edges(estimate: Any, truth: Any) -> tuple[Array, Array]:
    a, b = _matrices(estimate, truth)
    upper = np.triu_indices(len(a), 1)
    return a[upper] != 0, b[upper] != 0


def relative_error(estimate: Any, truth: Any) -> float:
    """‖estimate − truth‖_F / ‖truth‖_F."""
    a, b = _matrices(estimate, truth)
    return float(np.sqrt(((a - b) ** 2).sum() / (b**2).sum()))


def f_score(estimate: Any, truth: Any) -> float:
    """2tp / (2tp + fp + fn). It is 1 if neither has an edge."""
    found, real = _edges(estimate, truth)
    total = found.sum() + real.sum()
    return float(2 * (found & real).sum() / total) if total else 1.0


def tpr(estimate: Any, truth: Any) -> float:
    """The share of true edges that were found."""
    found, real = _edges(estimate, truth)
    return float(found[real].mean()) if real.any() else 1.0


def fpr(estimate: Any, truth: Any) -> float:
    """The share of true non-edges that were given an edge."""
    found, real = _edges(estimate, truth)
    return 0.0 if real.all() else float(found[~real].mean())
