"""A problem as the sum of two functions whose proximal maps are cheap.

The *spectral* one acts on each matrix's eigenvalues. The *linking* one acts entry by entry, and
so gives exact zeros. A state is a flat vector, which here holds one packed matrix after another.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...checker.points import Dual, Primal
from ...numerics.linalg import Array
from ...problem.problem import Problem
from .frame import Frame

Map = Callable[[Array], Array]


class Iterate(NamedTuple):
    linked: Array
    dual: Array  # a subgradient of the linking function there
    spectral: Array
    rho: float  # the step size's reciprocal
    length: float  # of the step, for each variable


class Split:
    """No term: the likelihoods against the penalty."""

    linear_gap = False  # whether the gap falls only as the step does, and not as its square

    def __init__(self, problem: Problem, root: Array, aim: float, held: Array | None) -> None:
        self.problem, self.aim, self.held = problem, aim, held
        self.term: Any = problem.term
        self.count = len(problem.sizes)
        self.first_root = root
        self.set_frame(root)

    def set_frame(self, root: Array) -> None:
        self.frame = Frame(self.problem, root, self.held)

    def first_rho(self) -> float:
        return 1.0

    def restrained(self, rho: float, primal: Array, dual: Array) -> float:
        """The ρ to use in place of one that tuning proposes."""
        return rho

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
        found = self.blocks(at.spectral)[: self.count, self.frame.packing.diagonal].mean(axis=0)
        return np.where(found > 0, found, 1)  # the Laplacian of one node is zero

    def growth(self) -> float:
        """The factor by which some diagonal entry has grown or shrunk since the start."""
        ratio = (self.frame.root / self.first_root) ** 2
        return float(max(ratio.max(), 1 / ratio.min()))

    def rescale(self, at: Iterate) -> tuple[Map, Map]:
        """Move to the frame that suits an iterate. Returns the maps of primal and dual vectors."""
        old = self.frame
        self.set_frame(old.root * np.sqrt(self.diagonal(at)))
        ratio = np.resize(old.scale / self.frame.scale, at.linked.size)
        return lambda x: x * ratio, lambda y: y / ratio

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
