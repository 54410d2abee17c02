"""Splits for the named terms, whose proximal maps have closed forms."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from ...checker.points import Dual, Primal
from ...errors import NoSolutionError
from ...numerics.linalg import Array, dot
from ...numerics.packing import Semidefinite
from ...numerics.symmetric import is_definite
from ...problem.terms.named import Group, LowRankResidual, SparseMinusLowRank
from ...problem.weights import weighted
from .splits import Iterate, Split


def _inside(term: SparseMinusLowRank) -> Array | None:
    """A gradient G within reach, with G + price definite: the price shrunk to its diagonal."""
    price = term.price
    off = price - np.diag(price.diagonal())
    G = -off * np.min(term.reach[off != 0] / np.abs(off[off != 0]), initial=1)
    return G if is_definite(G + price) else None


def strictly_feasible(term: SparseMinusLowRank, G: Array, aim: float) -> Array:
    """G, moved towards the inside of the feasible gradients as far as is needed."""
    inside, price, G = _inside(term), term.price, G.clip(-term.reach, term.reach)
    if inside is None:
        return G
    least = scipy.linalg.eigvalsh(G + price, inside + price, subset_by_index=[0, 0])[0]
    share = max(min(aim / 100, 1e-10) + 1e-14 * len(G) - least, 0)
    return (G + share * inside) / (1 + share)


class _WithCone(Split):
    linear_gap = True

    @cached_property
    def _semidefinite(self) -> Semidefinite:
        return Semidefinite(self.problem.p)


class LatentSplit(_WithCone):
    """The state is (Θ, L). L's semidefinite cone is spectral, and ‖Θ + L‖₁ links the two."""

    term: SparseMinusLowRank

    def set_frame(self, root: Array) -> None:
        super().set_frame(root)
        frame, pack = self.frame, self.frame.packing
        self._reach = pack.entries(self.term.reach) * frame.scale * pack.stretch
        self._price = self.pack([self.term.price], dual=True)
        if _inside(self.term) is None:  # aiming a little above the floor makes iterates feasible
            self._price[pack.diagonal] -= self.aim / 4

    def start(
        self, thetas: Array, slacks: Array, primal: Primal, multipliers: Any
    ) -> tuple[Array, Array]:
        L = primal.variables.get("L", 0 * thetas[0])
        G = 0 * L if multipliers is None else multipliers[0]
        return self.pack([thetas[0], L]), self.pack([slacks[0] + G, G], dual=True)

    def spectral(self, state: Array, rho: float, single: bool) -> Array:
        theta, L = self.blocks(state)
        low_rank = self._semidefinite(L - self._price / rho, single)
        return np.concatenate([self.frame.likelihood(0, theta, rho, single), low_rank])

    def linking(self, state: Array, rho: float) -> Array:
        (theta, L), reach = self.blocks(state), self._reach / rho
        theta = self.frame.elementwise(theta - ((theta + L) / 2).clip(-reach, reach), rho)
        total = theta + L
        return np.concatenate([theta, total - total.clip(-reach, reach) - theta])

    def diagonal(self, at: Iterate) -> Array:
        # Rescaling follows an L that grows for ever, and would overflow before the next check.
        self._require_bounded(
            self.frame.packing.matrix(self.blocks(at.spectral)[1] * self.frame.unit)
        )
        return self.blocks(at.spectral)[:, self.frame.packing.diagonal].sum(axis=0)

    def offers(self, at: Iterate, stalled: bool) -> Iterator[tuple[Primal, Dual]]:
        frame = self.frame
        theta, linked_L = self.blocks(at.linked)
        both, G = self.blocks(at.dual)
        entries = self.blocks(at.spectral)[1] * frame.unit
        L = frame.packing.matrix(entries)
        self._require_bounded(L)
        # Where Θ is free, it gives way so that Θ + L has exact zeros.
        matrix = (
            frame.theta(theta)
            if frame.boxed
            else frame.sparse((theta + linked_L) * frame.unit - entries)
        )
        dual = Dual(
            [frame.slack(0, both - G)],
            strictly_feasible(self.term, frame.gradient(G), self.aim)[None],
        )
        yield Primal([matrix], {"L": L}), dual

    def _require_bounded(self, L: Array) -> None:
        price = self.term.price
        slope = dot(price, L) + weighted(self.term.reach, np.abs(L)).sum()
        sizes = L.diagonal() * self.problem.S.diagonal()
        if slope < -1e-9 * sizes.sum():  # then L can grow for ever
            raise NoSolutionError(
                "no solution: no matrix within gamma of S is above the floor on variables "
                f"{self.problem.name(np.flatnonzero(sizes >= sizes.max() / 10))}. "
                "Lower the floor or raise gamma."
            )


class EigenvalueFloorSplit(_WithCone):
    """The state is Θ twice: for the likelihood, and for the constraint Θ ⪰ λI."""

    term: LowRankResidual

    def start(self, thetas: Array, slacks: Array, primal: Primal, multipliers: Any) -> Any:
        G = 0 * thetas[0] if multipliers is None else multipliers[0]
        return self.pack([thetas[0]] * 2), self.pack([slacks[0] + G, -G], dual=True)

    def _floor(self) -> Array:
        return self.term.lam * ~self.frame.packing.off / self.frame.scale

    def spectral(self, state: Array, rho: float, single: bool) -> Array:
        first, second = self.blocks(state)
        lift = self._semidefinite(self._floor() - second, single)
        return np.concatenate([self.frame.likelihood(0, first, rho, single), second + lift])

    def linking(self, state: Array, rho: float) -> Array:
        return np.tile(self.frame.elementwise(self.blocks(state).mean(axis=0), 2 * rho), 2)

    def offers(self, at: Iterate, stalled: bool) -> Iterator[tuple[Primal, Dual]]:
        frame, pack, theta = self.frame, self.frame.packing, self.blocks(at.linked)[0].copy()
        duals = self.blocks(at.dual)
        residual = pack.semidefinite(self._floor() - theta + duals[1] / at.rho) * at.rho
        short = -scipy.linalg.eigvalsh(pack.unpack(theta - self._floor()), subset_by_index=[0, 0])[
            0
        ]
        theta[pack.diagonal] += max(short + 1e-15 * pack.p, 0)
        dual = Dual([frame.slack(0, duals.sum(axis=0))], -frame.gradient(residual)[None])
        yield Primal([frame.theta(theta)]), dual


class JointSplit(Split):
    """The ℓ1 penalty's proximal map and the coupling's compose, each in its own order."""

    def start(self, thetas: Array, slacks: Array, primal: Primal, multipliers: Any) -> Any:
        G = 0 if multipliers is None else multipliers
        return self.pack(thetas), self.pack(slacks + G, dual=True)

    def _steps(self, state: Array, rho: float) -> tuple[Array, Array]:
        """The proximal point, and how far the coupling moved it."""
        frame, points = self.frame, self.blocks(state)
        reach = 2 * self.term.lam / rho * frame.unit * frame.packing.off
        if isinstance(self.term, Group):
            sparse = frame.elementwise(points, rho)
            move = sparse * (reach / np.maximum(self.term.norm(sparse), reach + 1e-300))
            return sparse - move, move
        fused = _total_variation(points, reach)
        return frame.elementwise(fused, rho), points - fused

    def linking(self, state: Array, rho: float) -> Array:
        return self._steps(state, rho)[0].ravel()

    def offers(self, at: Iterate, stalled: bool) -> Iterator[tuple[Primal, Dual]]:
        frame = self.frame
        own = at.rho * self._steps(at.linked + at.dual / at.rho, at.rho)[1]
        slacks = [frame.slack(k, each) for k, each in enumerate(self.blocks(at.dual) - own)]
        primal = Primal([*map(frame.theta, self.blocks(at.linked))])
        yield primal, Dual(slacks, np.array([*map(frame.gradient, own)]))


def _total_variation(points: Array, reach: Array) -> Array:
    """The proximal map of reach·Σ|xₖ − xₖ₋₁|, column by column. Fused entries are exactly equal.

    It follows the path from no fusing, on which neighbours move towards each other, and once
    they meet never part. Each of at most K − 1 rounds fuses the next pair that meets.
    """
    result = np.empty_like(points)
    signs, todo = np.sign(np.diff(points, axis=0)), np.arange(points.shape[1])
    # Where no partial sum strays beyond reach, all entries fuse. That is most pairs.
    mean = points.mean(axis=0)
    flat = (np.abs((points - mean).cumsum(axis=0)) <= reach).all(axis=0)
    result[:], todo = mean, todo[~flat]
    points, signs, reach = points[:, todo], signs[:, todo], reach[todo]
    while todo.size:
        start = _run_means(points, signs == 0)
        speed = _run_means(np.diff(signs, axis=0, prepend=0, append=0), signs == 0)
        closing, apart = -signs * np.diff(speed, axis=0), signs * np.diff(start, axis=0)
        meeting = np.divide(apart, closing, where=closing > 0, out=np.full(signs.shape, np.inf))
        result[:, todo] = start + reach * speed
        going = meeting.min(axis=0) < reach
        signs[meeting.argmin(axis=0), np.arange(todo.size)] = 0
        todo, points, signs, reach = todo[going], points[:, going], signs[:, going], reach[going]
    return result


def _run_means(values: Array, joined: Array) -> Array:
    """Each entry replaced by the mean of its run. ``joined`` marks neighbours in one run."""
    sums, counts = values.copy(), np.ones_like(values)
    for k in range(1, len(values)):
        sums[k] += joined[k - 1] * sums[k - 1]
        counts[k] += joined[k - 1] * counts[k - 1]
    sums /= counts
    for k in reversed(range(len(values) - 1)):
        sums[k] = np.where(joined[k], sums[k + 1], sums[k])
    return sums
