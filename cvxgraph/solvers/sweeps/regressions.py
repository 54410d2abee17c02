"""Each variable's lasso on its few neighbours, for many variables at once."""

from typing import NamedTuple

import numpy as np

from ...numerics.linalg import Array

_WIDTHS = 2 ** np.arange(2, 32)  # systems are padded to one of these, and solved as a stack
_PASSES = (
    6  # of changing which coefficients are free. Two is usual, and the next sweep does the rest
)


class Neighbours(NamedTuple):
    """The cells of a band of rows that may be nonzero, in row order."""

    rows: Array
    cols: Array
    signs: Array  # of the coefficients, which are opposite to Θ's


def regress(
    W: Array, near: Neighbours, targets: Array, signed: Array, variances: Array, bound: float
) -> tuple[Array, Array, Array]:
    """Coefficients β with Wβ = targets, whether the bound holds each, and the variances left.

    A ``signed`` coefficient that comes out with the wrong sign is zero instead.
    """
    degrees = np.bincount(near.rows, minlength=len(variances))
    starts, stacks = degrees.cumsum() - degrees, _WIDTHS.searchsorted(degrees)
    beta, held, left = np.zeros(len(targets)), np.zeros(len(targets), bool), variances.copy()
    for stack in np.flatnonzero(np.bincount(stacks[degrees > 0])):
        rows = np.flatnonzero(stacks == stack)
        places = np.arange(degrees[rows].max())
        real = places < degrees[rows, None]
        cells = (starts[rows, None] + places) * real
        cols, own = near.cols[cells], cells[real]
        M = W.take(cols[:, :, None] * len(W) + cols[:, None]).astype(float)
        x, fixed, left[rows] = _active_set(
            M, targets[cells], near.signs[cells], signed[cells], real, variances[rows], bound
        )
        beta[own], held[own] = x[real], fixed[real]
    return beta, held, left


def _active_set(
    M: Array, y: Array, signs: Array, signed: Array, real: Array, variances: Array, bound: float
) -> tuple[Array, Array, Array]:
    x, left, free, held = np.zeros_like(y), variances.copy(), real.copy(), np.zeros_like(real)
    todo, identity = np.arange(len(y)), np.eye(y.shape[1])
    for _ in range(_PASSES):
        own, f, h, target = M[todo], free[todo], held[todo], y[todo]
        system = np.where(f[:, :, None] & f[:, None], own, identity)
        found = _solve(system, target * f)
        tau = variances[todo] - np.vecdot(found, target)
        if h.any():
            # Held coefficients are bound × τ, so the variance left, τ, solves a quadratic.
            ends = bound * signs[todo] * h
            ends -= _solve(system, np.vecdot(own, ends[:, None]) * f)
            curve = np.vecdot(ends, np.vecdot(own, ends[:, None]))
            tau = 2 * tau / (1 + np.sqrt(1 + 4 * curve * tau))
            found += tau[:, None] * ends
        x[todo], left[todo] = found, tau
        wrong = (found * signs[todo] < 0) & signed[todo]
        beyond = f & ~wrong & (np.abs(found) > bound * np.abs(tau[:, None]))
        # Those at zero or at the bound are freed again if they pull away from it.
        pull = (target - np.vecdot(own, found[:, None])) * signs[todo]
        loose = real[todo] & ~f & ((pull > 0) != h)
        signs[todo] = np.where(beyond, np.sign(found), signs[todo])
        changed = wrong | beyond | loose
        free[todo], held[todo] = f ^ changed, (h & ~loose) | beyond
        if not (todo := todo[changed.any(axis=1)]).size:
            break
    return x * (free | held), held, left


def _solve(systems: Array, sides: Array) -> Array:
    return np.linalg.solve(systems, sides[..., None])[..., 0]
