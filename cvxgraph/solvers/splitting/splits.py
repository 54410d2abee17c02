"""A problem as the sum of two functions whose proximal maps are cheap.

The *spectral* one acts on each matrix's eigenvalues. The *linking* one acts entry by entry, and
so gives exact zeros. A state is a flat vector, which here holds one packed matrix after another.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from ...checker.points import Dual, Primal
from ...errors import NoSolutionError
from ...numerics.linalg import Array, dot
from ...numerics.symmetric import is_definite
from ...problem.problem import Problem
from ...problem.terms.named import SparseMinusLowRank
from ...problem.weights import weighted
from .frame import Frame


class Iterate(NamedTuple):
    linked: Array
    dual: Array  # a subgradient of the linking function there
    spectral: Array


class Split:
    """No term: the likelihoods against the penalty."""

    def __init__(self, problem: Problem, root: Array, aim: float) -> None:
        self.problem, self.aim = problem, aim
        self.term: Any = problem.term
        self.count = len(problem.sizes)
        self.set_frame(root)

    def set_frame(self, root: Array) -> None:
        self.frame = Frame(self.problem, root)

    def blocks(self, state: Array) -> Array:
        return state.reshape(-1, self.frame.scale.size)

    def pack(self, matrices: Any, dual: bool = False) -> Array:
        frame = self.frame
        factor = frame.scale if dual else 1 / frame.scale
        return np.concatenate([frame.packing.pack(each) * factor for each in matrices])

    def start(
        self, thetas: Array, slacks: Array, primal: Primal, multipliers: Any
    ) -> tuple[Array, Array]:
        """A primal and a dual vector, from what is known of an answer."""
        return self.pack(thetas), self.pack(slacks, dual=True)

    def spectral(self, state: Array, rho: float, single: bool) -> Array:
        points = enumerate(self.blocks(state))
        return np.concatenate([self.frame.likelihood(k, each, rho, single) for k, each in points])

    def linking(self, state: Array, rho: float) -> Array:
        return self.frame.elementwise(self.blocks(state), rho).ravel()

    def diagonal(self, at: Iterate) -> Array:
        """What the next frame should bring to one."""
        return self.blocks(at.spectral)[: self.count, self.frame.packing.diagonal].mean(axis=0)

    def rescale(self, at: Iterate) -> Array:
        """Move to the frame that suits an iterate. Primal vectors change by the factor returned."""
        old = self.frame
        self.set_frame(old.root * np.sqrt(self.diagonal(at)))
        return np.resize(old.scale / self.frame.scale, at.linked.size)

    def offers(self, at: Iterate, stalled: bool) -> Iterator[tuple[Primal, Dual]]:
        """Pairs for the checker. More laborious ones follow once the iteration has ``stalled``."""
        frame, linked = self.frame, self.blocks(at.linked)
        dual = Dual([frame.slack(k, each) for k, each in enumerate(self.blocks(at.dual))])
        yield Primal([*map(frame.theta, linked)]), dual
        if stalled:
            yield (
                Primal([*map(frame.theta, map(frame.pinned, self.blocks(at.spectral), linked))]),
                dual,
            )


class LowRankSplit(Split):
    """The state is (Θ, L). L's semidefinite cone is spectral, and ‖Θ + L‖₁ links the two."""

    term: SparseMinusLowRank

    def set_frame(self, root: Array) -> None:
        super().set_frame(root)
        frame, pack = self.frame, self.frame.packing
        self._reach = pack.entries(self.term.reach) * frame.scale * pack.stretch
        self._price = self.pack([self.term.price], dual=True)
        self._inside = self._strictly_feasible()
        if self._inside is None:  # aiming a little above the floor then makes iterates feasible
            self._price[pack.diagonal] -= self.aim / 4

    def _strictly_feasible(self) -> Array | None:
        """A gradient G within reach, with G + price definite: the price shrunk to its diagonal."""
        price, reach = self.term.price, self.term.reach
        off = price - np.diag(price.diagonal())
        G = -off * np.min(reach[off != 0] / np.abs(off[off != 0]), initial=1)
        return G if is_definite(G + price) else None

    def start(
        self, thetas: Array, slacks: Array, primal: Primal, multipliers: Any
    ) -> tuple[Array, Array]:
        L = primal.variables.get("L", 0 * thetas[0])
        G = 0 * L if multipliers is None else multipliers[0]
        return self.pack([thetas[0], L]), self.pack([slacks[0] + G, G], dual=True)

    def spectral(self, state: Array, rho: float, single: bool) -> Array:
        theta, L = self.blocks(state)
        low_rank = self.frame.packing.semidefinite(L - self._price / rho, single)
        return np.concatenate([self.frame.likelihood(0, theta, rho, single), low_rank])

    def linking(self, state: Array, rho: float) -> Array:
        (theta, L), reach = self.blocks(state), self._reach / rho
        theta = self.frame.elementwise(theta - ((theta + L) / 2).clip(-reach, reach), rho)
        total = theta + L
        return np.concatenate([theta, total - total.clip(-reach, reach) - theta])

    def diagonal(self, at: Iterate) -> Array:
        return self.blocks(at.spectral)[:, self.frame.packing.diagonal].sum(axis=0)

    def offers(self, at: Iterate, stalled: bool) -> Iterator[tuple[Primal, Dual]]:
        frame, (theta, linked_L), (both, G) = (
            self.frame,
            self.blocks(at.linked),
            self.blocks(at.dual),
        )
        entries = self.blocks(at.spectral)[1] * frame.unit
        L = frame.packing.matrix(entries)
        self._require_bounded(L)
        # Where Θ is free, it gives way so that Θ + L has exact zeros.
        matrix = (
            frame.theta(theta)
            if frame.boxed
            else frame.sparse((theta + linked_L) * frame.unit - entries)
        )
        dual = Dual([frame.slack(0, both - G)], self._feasible(frame.gradient(G))[None])
        yield Primal([matrix], {"L": L}), dual

    def _feasible(self, G: Array) -> Array:
        """G, moved towards a strictly feasible gradient as far as is needed."""
        if self._inside is None:
            return G
        price = self.term.price
        least = scipy.linalg.eigvalsh(G + price, self._inside + price, subset_by_index=[0, 0])[0]
        share = max(min(self.aim / 100, 1e-10) + 1e-15 * len(G) - least, 0)
        return (G + share * self._inside) / (1 + share)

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
