"""How near an estimate is to the truth.

An edge is an entry above the diagonal that is nonzero or, in the estimate, larger in size than
``threshold``. A latent result's edges are those of its sparse part.
"""

import warnings
from typing import Any

import numpy as np

from .numerics.linalg import Array
from .problem.inputs import number, square_array

# Of the largest entry: what a conic solver leaves in place of most zeros, and of the worst.
_NOISE, _LOUDEST_NOISE = 1e-6, 3e-4


def _matrix(estimate: Any) -> Array:
    return square_array(getattr(estimate, "precision", estimate), "the estimate")


def _matrices(estimate: Any, truth: Any) -> tuple[Array, Array]:
    a, b = _matrix(estimate), square_array(truth, "the truth")
    if a.shape != b.shape:
        raise ValueError(f"the estimate has shape {a.shape}, but the truth {b.shape}")
    return a, b


def _sizes(estimate: Array) -> Array:
    return np.abs(estimate[np.triu_indices(len(estimate), 1)])


def faint_edges(estimate: Any) -> int:
    """How many of a matrix's edges are at a solver's noise level. A result's zeros are exact."""
    if hasattr(estimate, "graph_matrix"):
        return 0
    matrix = _matrix(estimate)
    sizes = _sizes(matrix)
    return int(((sizes > 0) & (sizes < _NOISE * np.abs(matrix).max())).sum())


def _above_the_noise(matrix: Array) -> float:
    """The middle of the widest jump in size that could part noise from edges."""
    largest = np.abs(matrix).max()
    logs = np.log(np.unique([*_sizes(matrix), largest]).clip(min=_NOISE * largest))
    k = np.diff(logs)[logs[:-1] < np.log(_LOUDEST_NOISE * largest)].argmax()
    return float(np.exp(logs[k : k + 2].mean()))


def _edges(estimate: Any, truth: Any, threshold: float | None) -> tuple[Array, Array]:
    a, b = _matrices(estimate.sparse if hasattr(estimate, "graph_matrix") else estimate, truth)
    if threshold is None and (faint := faint_edges(estimate)):
        message = (
            f"{faint} entries count as edges, but may be a solver's noise: pass "
            f"threshold={_above_the_noise(a):.2g}, which lies in the widest jump among the small "
            "entries, or threshold=0 to keep them"
        )
        warnings.warn(message, stacklevel=3)
    return ~(_sizes(a) <= (0 if threshold is None else number(threshold, "threshold"))), _sizes(
        b
    ) != 0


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
