"""Problems on variables scaled to unit variance, whose matrices still come and go in any units.

Such a problem's S is the correlation matrix, and the checker sees nothing else. Its ``units`` are
the standard deviations, which the edges of the library put back.
"""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..numerics.linalg import Array, read_only
from ..numerics.sparse import SparseSymmetric
from . import existence
from .problem import Problem


def standardised(problem: Problem) -> Problem:
    """Several groups share their pooled units, so that their entries stay comparable."""
    existence.require_data(problem.replace(term=None))
    variances = problem.S.reshape(-1, problem.p, problem.p).diagonal(0, 1, 2)
    units = np.sqrt(np.average(variances, axis=0, weights=problem.sizes))
    return with_units(problem.on(problem.S / np.outer(units, units)), units)


def with_units(problem: Problem, units: Array | None) -> Problem:
    return copy.copy(problem)._set(units=None if units is None else read_only(units.copy()))


def on(problem: Problem, S: Any) -> Problem:
    """The same program on other data, standardised if this one is."""
    return problem.on(S) if problem.units is None else standardised(problem.on(S))


def factor(problem: Problem) -> Any:
    """To reach the data's units, a covariance is multiplied by this, and a precision divided."""
    return 1.0 if problem.units is None else np.outer(problem.units, problem.units)


def in_units(problem: Problem, theta: SparseSymmetric) -> SparseSymmetric:
    if (u := problem.units) is None:
        return theta
    values = theta.values / (u[theta.pairs.rows] * u[theta.pairs.cols])
    return replace(theta, values=values, diagonal=theta.diagonal / (u * u))
