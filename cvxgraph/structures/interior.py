"""An interior-point method on the dual, for precision matrices that defeat Newton's active sets.

When S is nearly singular and the penalty tiny, the primal Hessian's condition number is that of Θ
squared. The dual, max log det(S + U) over a box, is then tame: the box is as small as Θ is large.
Each step factorises a matrix of order p²/2, so this is a last resort.

Per pair and sign σ, the part x of Θ with that sign pairs with the slack s = γ − σu + r, and the
room λ − x with the residual r.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..numerics import linalg
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..solvers.newton.hessians import kronecker

if TYPE_CHECKING:
    from ..problem.problem import Problem

LARGEST = 120  # variables; a step then takes a second or two, and 0.8 GB


def iterates(problem: Problem, start: Array) -> Iterator[tuple[float, SparseSymmetric, Array]]:
    """Estimates of the gap, of Θ and of the dual slack, from a slack that makes S definite."""
    p, everything, bounded = problem.p, Pairs.all(problem.p), problem.bound < np.inf
    deviations = np.sqrt(problem.S.diagonal())
    scale, S = np.outer(deviations, deviations), linalg.correlation(problem.S)
    threshold = problem.threshold(slice(None)) / scale
    sigma = np.array([[-1.0], [1.0]])[: 1 + problem.structure.positive]
    # With no penalty, sign or bound, a pair's dual variable is simply zero.
    pairs = everything[(everything.of(threshold) > 0) | bounded | (sigma.size == 1)]
    free = problem.allowed(pairs)  # elsewhere Θ is zero, and u has no constraint
    gamma, lam = pairs.of(threshold)[free], problem.bound * pairs.of(scale)[free]

    u = pairs.of(start / scale)
    margin = np.maximum(gamma, np.abs(u).max(initial=1e-12) * (gamma == 0) + 2 * bounded / lam)
    r = bounded * (margin + np.abs(u[free])) * np.ones_like(sigma)
    s = np.maximum(gamma - sigma * u[free] + r, margin / 2)
    x = np.minimum(1 / s, lam / 2)
    room, length, stretch = np.where(bounded, lam - x, 1.0), 0.5, 0.0
    for _ in range(100):
        U = pairs.fill(np.zeros((p, p)), u, 0)
        factor = linalg.cholesky(S + U)
        if factor is None or not s.size:
            return
        theta, gap = linalg.invert(factor), float((x * s + room * r).sum())
        # Hold the barrier while S + U is still changing by large factors.
        keep = 0.7 if stretch > 0.8 else max((1 - length) ** 2, 0.05)
        mu = keep * gap / (s.size * (1 + bounded))

        # Eliminating s and r leaves dx = stiffness · σ du + push.
        stiffness = 1 / (s / x + r / room)
        push = stiffness * (mu / x - bounded * mu / room - gamma + sigma * u[free])
        H, force = kronecker(theta, pairs), pairs.of(theta)
        H.reshape(-1)[:: len(H) + 1][free] += stiffness.sum(axis=0)
        force[free] -= (sigma * (x + push)).sum(axis=0)
        du = linalg.cholesky_solve(linalg.jittered_cholesky(H.copy), force)
        del H
        dx = stiffness * sigma * du[free] + push
        ds, dr = (mu - s * dx) / x - s, bounded * (mu + r * dx) / room - r

        # Θ to first order, which unlike the inverse itself has zeros that are zero.
        dU = pairs.fill(np.zeros((p, p)), du, 0)
        estimate = theta - linalg.gemm(linalg.gemm(theta, dU), theta)
        part = np.where(x * gamma.clip(min=1e-12) < s / margin, 0, x + dx)
        part = np.where(bounded & (room / lam < r / margin), lam, part)
        entries = np.zeros(len(pairs))
        entries[free] = (sigma * np.where(gamma > 0, part, np.where(x < s, 0, x + dx))).sum(axis=0)
        estimate = pairs.fill(estimate, entries, estimate.diagonal().copy()) / scale
        values = problem.clip(everything.of(estimate))
        yield 2 * gap, SparseSymmetric(everything, values, estimate.diagonal().copy()), U * scale

        shrinking = [-dx / x, -ds / s, *([dx / room, -dr / r] if bounded else [])]
        stretch = np.abs(linalg.product_spectrum(dU, theta)[0]).max()
        length = 1 / max(1, stretch / 0.8, *(each.max() / 0.99 for each in shrinking))
        u, x, s, r = u + length * du, x + length * dx, s + length * ds, r + length * dr
        room = room - bounded * length * dx
