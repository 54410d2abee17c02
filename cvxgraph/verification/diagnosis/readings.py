"""A candidate that is the optimum in another form, or the optimum but for some entries."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from ...numerics.linalg import Array
from ...numerics.symmetric import centre, scales
from ...problem import scaling
from ...problem.structures import LAPLACIAN
from ...problem.terms.named import Latent
from . import places
from .failure import EVIDENCE, FAR_BETTER, Failure, distinct, stacked

RATIOS = {2: "twice", 0.5: "half", 4: "four times", 0.25: "a quarter of"}
MIXED_ORDER = "order is mixed up between triu_indices and tril_indices"
_DECIMALS = 8  # rounding to more than this fails no sensible tolerance


def whole(failure: Failure) -> Iterator[str]:
    """The first reading under which the candidate is certified."""
    if failure.problem.penalty.convex:
        for text, other in _readings(failure):
            if np.isfinite(other).all() and (how := failure.solves(failure.problem, other)):
                yield f"it is {'nearly ' * (how != 'optimal')}{text}."
                return


def reordered(matrix: Array) -> Iterator[Array]:
    """Its pairs read in the order of one triangle, and written in that of the other."""
    orders = np.triu_indices(len(matrix), 1), np.tril_indices(len(matrix), -1)
    for read, written in orders, orders[::-1]:
        moved = np.zeros_like(matrix)
        moved[written] = matrix[read]
        yield moved + moved.T


def _laplacians(weights: Array) -> Array:
    identity = np.eye(weights.shape[-1])
    return identity * (weights * (1 - identity)).sum(axis=-1)[..., None] - weights * (1 - identity)


def _readings(failure: Failure) -> Iterator[tuple[str, Array]]:
    matrices, p = failure.matrices, failure.problem.p
    units = scaling.factor(failure.problem)
    symmetric = (matrices / 2 + matrices.swapaxes(1, 2) / 2) / units
    yield "minus the optimum", -matrices
    if failure.problem.structure == LAPLACIAN:
        inverses = [centre(scipy.linalg.pinvh(centre(each), rtol=1e-13)) for each in symmetric]
        yield "the optimum plus J = 11ᵀ/p: subtract that", matrices - 1 / p
        if not matrices.diagonal(0, 1, 2).any():
            yield "the adjacency matrix of the optimum: pass its Laplacian", _laplacians(symmetric)
        for moved in zip(*map(reordered, -symmetric), strict=True):
            yield f"the optimum, but its weights' {MIXED_ORDER}", _laplacians(np.array(moved))
    else:
        inverses = [scipy.linalg.pinvh(each, rtol=0) for each in symmetric]
        negated = matrices * (2 * np.eye(p) - 1)
        yield "the optimum with the signs reversed off the diagonal", negated
    yield "the covariance of the optimum: pass its inverse", np.array(inverses) * units
    if failure.optimum is None:
        return
    if isinstance(failure.problem.term, Latent) and failure.optimum.primal:
        less = matrices - failure.optimum.primal.variables["L"]
        yield "the optimum's sparse part: subtract the low-rank part", less
    own, best = matrices.diagonal(0, 1, 2), stacked(failure.optimum).diagonal(0, 1, 2)
    factor = float(np.median(own / best))
    if abs(factor - 1) > 1e-4 and (failure.may_fit or round(factor, 3) in RATIOS):
        yield f"{factor:.6g} times the optimum", matrices / factor
    if failure.may_fit:  # these fit the diagonal, and the other entries are the test
        order = own[0].argsort()[best[0].argsort().argsort()]
        yield "the optimum with its variables in another order", matrices[:, order][:, :, order]
        rescaled = matrices / [scales(np.diag(each)) for each in own / best]
        yield "the optimum with each variable rescaled, as DΘD for a diagonal D", rescaled


def in_part(failure: Failure) -> Iterator[str]:
    """Where it departs from the optimum, if the other entries agree far more closely."""
    if failure.optimum is None:
        return
    matrices, best, problem = failure.matrices, stacked(failure.optimum), failure.problem
    units = scaling.factor(problem)
    for decimals in range(_DECIMALS if failure.may_fit else 0):
        own, half = matrices / units, 0.5 * 10.0**-decimals
        rounded = np.abs(own - own.round(decimals)).max() < 1e-6 * half
        near = np.abs(own - best / units).max() < 1.2 * half  # with the solver's own error
        if rounded and near and own.round(decimals).any():
            yield f"it is the optimum rounded to {decimals} decimals."
            return
    errors = np.abs(matrices - best) / [*map(scales, best)]
    wrong = errors > errors.max() / FAR_BETTER**1.5
    if problem.structure == LAPLACIAN and np.triu(wrong | wrong.swapaxes(1, 2), 1).any():
        wrong &= ~np.eye(problem.p, dtype=bool)  # the diagonal only follows the edges
    # A block that has converged by itself is no evidence about the others.
    touched = wrong.any(axis=(0, 1)) | wrong.any(axis=(0, 2))
    right = (errors <= errors.max() / FAR_BETTER**1.5) & (touched[:, None] | touched)
    # Beside one huge error, the rest would look right however wrong they were.
    apart = errors[right].max(initial=0) * FAR_BETTER < np.median(errors[wrong]).clip(max=1)
    if distinct(best[right]) < EVIDENCE or not apart:
        return
    lopsided = (wrong != wrong.swapaxes(1, 2)).any()
    where = np.nonzero(wrong if lopsided else np.triu(wrong))
    shared = [*places.shared(problem, *where), *_relation(matrices[where], best[where])]
    count = "one entry, which is" if where[0].size == 1 else f"{where[0].size} entries, which are"
    if shared:
        yield f"it is the optimum but for {count} {' and '.join(shared)}."


def _relation(own: Array, best: Array) -> Iterator[str]:
    ratios = own / best
    if not own.any():
        yield f"zero where the optimum has up to {np.abs(best).max():.3g} in size"
    elif own.size > 1 and np.ptp(ratios) < np.abs(ratios - 1).max() / FAR_BETTER:
        yield f"{np.median(ratios):.3g} times the optimum's"
    elif own.size > 1 and np.ptp(own - best) < np.abs(own - best).max() / FAR_BETTER:
        yield f"the optimum's plus {np.median(own - best):.3g}"
