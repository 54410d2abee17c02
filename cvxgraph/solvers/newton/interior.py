"""The Newton subproblem by a primal-dual interior-point method, for upper bounds only.

Across weak cuts the subproblem is nearly a linear program, in which parallel pairs compete for one
weight. Fixing them one face at a time jams. A barrier fixes none, and gives each its own curvature.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...numerics.linalg import Array, cholesky_solve, dot
from ...numerics.symmetric import jittered_cholesky
from .hessians import Operator
from .quadratic import DENSE_LIMIT, Quadratic

_INSIDE = 0.1  # of a typical weight: where an absent pair starts
_SHRINK = 0.1  # of the barrier's weight at each step. Less costs more in conjugate gradients
_SHORT = 0.99  # of the way to the boundary
_ACCURACY = 1e-3  # of a linear solve against the barrier's gap, and of that gap against the gain
_NEGLIGIBLE = 1e-13  # a gain at the level of the objective's rounding
_MOST_STEPS, _MOST_PRODUCTS = 40, 200  # safeguards: twenty steps of thirty products is usual


def minimise(model: Quadratic, typical: float, go_on: Callable[[], bool]) -> tuple[Array, bool]:
    """A descent step, and whether it is near the minimiser. ``typical`` is a scaled weight."""
    g, upper = model.gradient, model.upper
    push = g * model.movable(np.zeros_like(g), -g)
    weight = max(typical * np.sqrt(dot(push, push) / g.size), _NEGLIGIBLE / g.size)
    room = np.maximum(upper, weight / np.maximum(-g, weight / (_INSIDE * typical)))
    u, price, everywhere = upper - room, weight / room, np.ones_like(g)
    residual, solve = -g - model.multiply(u), _Systems(model).solve
    for _ in range(_MOST_STEPS):
        gap, barrier = dot(room, price), price / room
        aim = _SHRINK * gap / g.size / room
        du, product = solve(everywhere, barrier, residual - aim, _ACCURACY * gap / 2)
        change = aim - price + barrier * du
        closing, falling = du / room, -change / price
        length = _SHORT / max(closing.max(), _SHORT)
        u, room, residual = u + length * du, room - length * du, residual - length * product
        price = price + _SHORT / max(falling.max(), _SHORT) * change
        gain, gap = -model.value(u, residual), dot(room, price)
        if gap < max(_ACCURACY * gain, _NEGLIGIBLE) or not go_on():
            break

    # A pair whose room shrinks faster than its price ends at the bound. The rest make up for that.
    free = closing <= falling
    exact = np.where(free, u, upper)
    residual = -g - model.multiply(exact)
    exact = model.clip(exact + solve(1.0 * free, price / room, residual, _ACCURACY * gap)[0])
    if model.value(exact, -g - model.multiply(exact)) < 0:
        return exact, True
    return (u, True) if gain > 0 else (model.cauchy(), False)


class _Systems:
    """Solves (H + diag(barrier))x = residual on the free pairs, by conjugate gradients."""

    def __init__(self, model: Quadratic) -> None:
        self._model = model
        self._dense: Array | None = None  # H, once the Hessian's own preconditioner has failed

    def solve(
        self, free: Array, barrier: Array, residual: Array, enough: float
    ) -> tuple[Array, Array]:
        """x and Hx."""
        model = self._model
        precondition = self._preconditioner(free, model.curvature + barrier)
        x, moved, direction = np.zeros_like(free), np.zeros_like(free), precondition(residual)
        size = dot(direction, residual)
        for _ in range(_MOST_PRODUCTS):
            product = model.multiply(direction)
            whole = product + barrier * direction
            if not (bend := dot(direction, whole)) > 0:  # rounding has taken over
                break
            length = size / bend
            x, moved = x + length * direction, moved + length * product
            scaled = precondition(residual := residual - length * whole)
            previous, size = size, dot(scaled, residual)
            if not size > enough:
                break
            direction = scaled + size / previous * direction
        else:
            if self._dense is None and free.size <= DENSE_LIMIT:
                self._dense = model.hessian.dense()
        return x, moved

    def _preconditioner(self, free: Array, added: Array) -> Operator:
        if (H := self._dense) is None:
            return self._model.hessian.preconditioner(free, added)
        factor = jittered_cholesky(lambda: H * free * free[:, None] + np.diag(added + 1 - free))
        return lambda residual: cholesky_solve(factor, residual * free)
