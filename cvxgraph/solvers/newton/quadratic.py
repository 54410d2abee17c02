"""The Newton subproblem: minimise gᵀu + ½uᵀHu over a box that contains zero."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...numerics import linalg, symmetric
from ...numerics.linalg import Array, dot
from .hessians import Hessian


@dataclass
class Quadratic:
    hessian: Hessian
    curvature: Array | float  # the penalty's, on the diagonal
    gradient: Array
    lower: Array
    upper: Array

    @cached_property
    def diagonal(self) -> Array:
        return self.hessian.diagonal + self.curvature

    def multiply(self, u: Array) -> Array:
        return self.hessian(u) + self.curvature * u

    def clip(self, u: Array) -> Array:
        return np.minimum(np.maximum(u, self.lower), self.upper)

    def movable(self, u: Array, residual: Array) -> Array:
        """The coordinates that the residual, −gradient at u, does not press against the box."""
        return ((u > self.lower) | (residual > 0)) & ((u < self.upper) | (residual < 0))

    def value(self, u: Array, residual: Array) -> float:
        return (dot(u, self.gradient) - dot(u, residual)) / 2

    def cauchy(self) -> Array:
        """A scaled projected-gradient step, which descends whatever the Hessian is."""
        return self.clip(-self.gradient / self.diagonal)


def iterate(
    model: Quadratic, accuracy: float, budget: int, careful: bool, go_on: Callable[[], bool]
) -> tuple[Array, bool]:
    """Conjugate gradients on the free coordinates, fixing those that leave the box.

    Returns a descent step, and whether it met the relative ``accuracy`` within ``budget``
    products. ``careful`` keeps revising which coordinates are fixed, however small the gain looks.
    """
    u, residual, value = np.zeros_like(model.gradient), -model.gradient, 0.0
    free = model.movable(u, residual)
    best, lowest, deepest, releases = None, 0.0, 0.0, 30 if careful else 3
    while budget > 0 and go_on():
        precondition = model.hessian.preconditioner(free.astype(float), model.curvature)
        direction = precondition(residual)
        size, done, clipped, loss, negligible = dot(direction, residual), True, u, 0.0, 0.0
        for steps in itertools.count(1):
            if not (size > 0 and budget > 0 and go_on()):
                break
            product = model.multiply(direction)
            budget, bend = budget - 1, dot(direction, product)
            if not bend > 0:  # rounding has taken over
                budget, done = 0, False
                break
            length = size / bend
            u, residual = u + length * direction, residual - length * product
            value -= length * size / 2
            deepest = min(deepest, value)
            negligible = accuracy**2 * max(-value, -0.02 * deepest)
            scaled = precondition(residual)
            previous, size = size, dot(scaled, residual)
            next_gain = max(length, 1) * size / 2
            clipped = model.clip(u)
            outside = clipped - u
            loss, done = dot(outside, outside * model.diagonal) / 2, next_gain <= negligible
            if done or (loss > next_gain and steps > 1):
                break
            direction = scaled + size / previous * direction

        # A coordinate may have been fixed only because of others that have since been fixed too.
        wrongly_fixed = model.movable(clipped, residual) & ~free
        forgone = dot(residual * wrongly_fixed, residual / model.diagonal) / 2
        release = done and releases > 0 and forgone > (0 if careful else max(-value / 2, 0))
        finished = done and not release
        if (
            finished
            and loss <= negligible
            and value + loss < 0
            and dot(model.gradient, clipped) < 0
        ):
            return clipped, True
        if finished and not loss:
            break
        free = (free | (wrongly_fixed & release)) & (clipped == u)
        u, unclipped, releases = clipped, value, releases - release
        if loss:
            residual = -model.gradient - model.multiply(u)
            budget, value = budget - 1, model.value(u, residual)
        if value < lowest:
            best, lowest = u, value
            if finished and value - unclipped <= negligible:
                return u, True
    return (model.cauchy() if best is None else best), False


def factorise(model: Quadratic, go_on: Callable[[], bool]) -> Array:
    """An active-set method on the dense Hessian. It never ascends, however stiff the Hessian."""
    H = model.hessian.dense()
    H.reshape(-1)[:: len(H) + 1] += model.curvature
    u, residual, value = np.zeros_like(model.gradient), -model.gradient, 0.0
    free = model.movable(u, residual)
    for _ in range(60):
        if not (free.any() and go_on()):
            break
        factor = symmetric.jittered_cholesky(lambda: H[free][:, free].copy())  # noqa: B023
        direction = np.zeros_like(u)
        direction[free] = linalg.cholesky_solve(factor, residual[free])
        for length in 0.5 ** np.arange(50):
            target = u + length * direction
            trial = model.clip(target)
            move = trial - u
            product = symmetric.symmetric_product(H, move)
            gain = dot(move, residual) - dot(move, product) / 2
            if gain > 1e-4 * dot(move, residual) > 0:
                u, residual, value = trial, residual - product, value - gain
                break
        else:
            break
        # Those that nearly stopped the step count as having stopped it.
        beyond = u + length * direction * (length < 1)
        blocked = free & ((trial != target) | (model.clip(beyond) != beyond))
        if (trial != target).any():
            free = free & (trial == target)
        elif blocked.any():
            free = free & ~blocked
        elif gain < -1e-2 * value or np.array_equal(free, model.movable(u, residual)):
            break
        else:
            free = model.movable(u, residual)
    return u if value < 0 else model.cauchy()
