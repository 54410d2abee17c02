"""The two things that a solver offers. Nothing in them is believed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem.terms.term import Variables


class Primal(NamedTuple):
    matrices: Sequence[SparseSymmetric]  # Θ, or one for each covariance
    variables: Variables = {}  # noqa: RUF012


class Dual(NamedTuple):
    """For each matrix, Z as its slack adjoint(Z − S), or in one of the two forms below.

    A slack is anything that NumPy reads as a p × p array, so it may be made on demand.
    """

    slacks: Sequence[Any]
    multipliers: Any = None  # the term's. Its minorant's gradient is part of S here.


class Blocks(NamedTuple):
    """A Z that is zero between groups of variables, with each group's own slack."""

    groups: Sequence[Array]
    slacks: Sequence[Any]


class Anchored(NamedTuple):
    """Z = anchor⁺ + correction, for Laplacians too stiff for Z's entries to describe it."""

    anchor: SparseSymmetric  # a Laplacian
    correction: SparseSymmetric  # its diagonal is ignored
