"""Each variable's lasso on its few neighbours, for many variables at once."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...numerics.linalg import Array

_WIDTHS = np.array([7, 20, 40, *2 ** np.arange(6, 32)])  # systems up to each are padded and stacked
_PASSES = 6  # of changing which coefficients are free: two is usual, and the next sweep goes on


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
        stacked = _Stack(
            M, targets[cells], near.signs[cells] * real, signed[cells], variances[rows]
        )
        x, fixed, left[rows] = _active_set(stacked, real, None, bound, _PASSES)
        beta[own] = x[real]
        if fixed is not None:
            held[own] = fixed[real]
    return beta, held, left


class _Stack(NamedTuple):
    """Padded systems Mx = y. The padding has no sign."""

    M: Array
    y: Array
    signs: Array
    signed: Array
    variances: Array


def _active_set(
    stack: _Stack, free: Array, held: Array | None, bound: float, passes: int
) -> tuple[Array, Array | None, Array]:
    """Solve for the free coefficients, and again wherever that changes which are free."""
    M, y, signs, signed, variances = stack
    system = np.where(free[:, :, None] & free[:, None], M, _identity(y.shape[1]))
    x = _solve(system, y * free)
    left = variances - np.vecdot(x, y)
    if held is not None:
        # Held coefficients are bound × τ, so the variance left, τ, solves a quadratic.
        ends = bound * signs * held
        ends -= _solve(system, np.vecdot(M, ends[:, None]) * free)
        curve = np.vecdot(ends, np.vecdot(M, ends[:, None]))
        left = 2 * left / (1 + np.sqrt(1 + 4 * curve * left))
        x += left[:, None] * ends
    changed = wrong = (x * signs < 0) & signed
    if passes < _PASSES:  # those at zero or at the bound are freed if they pull away from it
        pulls = (y - np.vecdot(M, x[:, None])) * signs > 0
        changed = wrong | (~free & (pulls if held is None else pulls != held))
        held = None if held is None else held & ~changed
    if (
        bound < np.inf
        and (beyond := (np.abs(x) > bound * np.abs(left[:, None])) & free & ~wrong).any()
    ):
        stack = stack._replace(signs=np.where(beyond, np.sign(x), signs))
        changed, held = changed | beyond, beyond if held is None else held | beyond
    if passes == 1:
        return x * ~wrong, held, left
    if (k := np.flatnonzero(changed.any(axis=1))).size:
        rest, own = _Stack(*(each[k] for each in stack)), None if held is None else held[k]
        x[k], own, left[k] = _active_set(rest, free[k] ^ changed[k], own, bound, passes - 1)
        if own is not None:
            held = np.zeros_like(free) if held is None else held
            held[k] = own
    return x, held, left


_identity = lru_cache(64)(np.eye)


def _solve(systems: Array, sides: Array) -> Array:
    return np.linalg.solve(systems, sides[..., None])[..., 0]
