"""Every allowance for rounding error that a verdict rests on.

They follow the usual first-order model, with a safety factor. S and a penalty's values are taken
as exact. reference/check_proof.py gives a rigorous bound in their place.
"""

from typing import Any

import numpy as np

from ..numerics.linalg import EPS


def of_sum(p: int, size: Any) -> Any:
    """For a sum over a p × p matrix, or a factorisation of one, with terms of this total size.

    With size = Σ ΘᵢᵢZᵢᵢ, a condition number that ignores units, it covers the eigenvalues of ZΘ.
    """
    return 4 * p**0.5 * EPS * size


def of_terms(*terms: Any) -> Any:
    """For a few operations on these numbers, entry by entry."""
    return 8 * EPS * sum(map(np.abs, terms))


def of_elimination(p: int) -> float:
    """Relative, for a resistance or a determinant that was found without a subtraction."""
    return 16 * p * EPS


def of_trace(p: int, size: float) -> float:
    """For tr(ΘGΘG), whose terms may cancel, with size = Σ Gᵢⱼ²ΘᵢᵢΘⱼⱼ."""
    return 16 * p * EPS * size


def repairable(tol: float) -> float:
    """The relative violation of a constraint that may be put right: 1e-4 at tol = 1e-6.

    A gap of tol leaves entries uncertain by about √tol, so this hides nothing that tol would see.
    """
    return min(0.1 * tol**0.5, 1e-4)
