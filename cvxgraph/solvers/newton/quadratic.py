"""The Newton subproblem: minimise gᵀu + ½uᵀHu over a box that contains zero."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...numerics import linalg, symmetric
from ...numerics.linalg import Array, dot
from .hessians import Hessian

ARMIJO = 1e-4  # the share of the first-order gain that a step must achieve
DENSE_LIMIT = 2500  # the most pairs for which the Hessian is formed: 50 MB
_MOST_FACES = 60  # factorisations in a step: by then a fresh Hessian is worth more
_LENGTHS = 0.5 ** np.arange(50)  # down to rounding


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

    def clipping_loss(self, outside: Array) -> float:
        """About what a minimiser loses by this move."""
        if not outside.any():
            return 0.0
        return (self.hessian.energy(outside) + dot(outside, outside * self.curvature)) / 2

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
    model: Quadratic, accuracy: float, budget: int, go_on: Callable[[], bool]
) -> tuple[Array, bool]:
    """Conjugate gradients on the free coordinates, fixing those that leave the box.

    Returns a descent step, and whether it met the relative ``accuracy`` within ``budget``
    products. A fixed coordinate stays so if the rest descend: the next step can free it.
    """
    u, residual, value = np.zeros_like(model.gradient), -model.gradient, 0.0
    free, best, lowest = model.movable(u, residual), None, 0.0
    while budget > 0 and go_on():
        precondition = model.hessian.preconditioner(free.astype(float), model.curvature)
        direction = precondition(residual)
        size, done, clipped, loss, negligible = dot(direction, residual), True, u, 0.0, 0.0
        while size > 0 and budget > 0 and go_on():
            product = model.multiply(direction)
            budget, bend = budget - 1, dot(direction, product)
            if not bend > 0:  # rounding has taken over
                budget, done = 0, False
                break
            length = size / bend
            u, residual = u + length * direction, residual - length * product
            value -= length * size / 2
            scaled = precondition(residual)
            previous, size = size, dot(scaled, residual)
            # A short step met a stiff direction, and says little about the gain in the others.
            next_gain, negligible = max(length, 1) * size / 2, accuracy**2 * abs(value)
            clipped = model.clip(u)
            loss, done = model.clipping_loss(clipped - u), next_gain <= negligible
            if done or loss > next_gain:  # clipping would undo more than going on would gain
                break
            direction = scaled + size / previous * direction

        if done and loss <= negligible and value + loss < 0 and dot(model.gradient, clipped) < 0:
            return clipped, True
        if done and not loss:  # too many were fixed, and no descent is left among the others
            if not (model.movable(u, residual) & ~free).any():
                break
            free = model.movable(u, residual)
            continue
        free, u, unclipped = free & (clipped == u), clipped, value
        if loss:
            residual = -model.gradient - model.multiply(u)
            budget, value = budget - 1, model.value(u, residual)
        if value < lowest:
            best, lowest = u, value
            if done and value - unclipped <= negligible:
                return u, True
    return (model.cauchy() if best is None else best), False


def factorise(model: Quadratic, go_on: Callable[[], bool]) -> Array:
    """An active-set method on the dense Hessian. It never ascends, however stiff the Hessian."""
    H = model.hessian.dense()
    H.reshape(-1)[:: len(H) + 1] += model.curvature
    u, residual, value = np.zeros_like(model.gradient), -model.gradient, 0.0
    free = model.movable(u, residual)
    for _ in range(_MOST_FACES):
        if not (free.any() and go_on()):
            break
        factor = symmetric.jittered_cholesky(lambda: H.compress(free, 0).compress(free, 1))  # noqa: B023
        direction = np.zeros_like(u)
        direction[free] = linalg.cholesky_solve(factor, residual[free])
        for length in _LENGTHS:
            target = u + length * direction
            trial = model.clip(target)
            move = trial - u
            product = symmetric.symmetric_product(H, move)
            gain = dot(move, residual) - dot(move, product) / 2
            if gain > ARMIJO * dot(move, residual) > 0:
                u, residual, value = trial, residual - product, value - gain
                break
        else:
            break
        # Those that nearly stopped the step are fixed too, or they would jam the next one.
        beyond = u + length * direction * (length < 1)
        blocked = free & ((trial != target) | (model.clip(beyond) != beyond))
        if (trial != target).any():
            free = free & (trial == target)
        elif blocked.any():
            free = free & ~blocked
        elif np.array_equal(free, model.movable(u, residual)):
            break
        else:
            free = model.movable(u, residual)
    return u if value < 0 else model.cauchy()
