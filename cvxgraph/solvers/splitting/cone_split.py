"""The split for any term that CVXPY compiles.

A state holds each matrix, a copy of it if there is a penalty or a sign rule, and the cone
program's slacks. The spectral step treats each of those alone. The linking step returns to the
affine set on which they all come from one point v.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...checker.points import Dual, Primal
from ...numerics.linalg import Array
from ...problem.problem import Problem
from ...problem.terms.named import SparseMinusLowRank
from ...problem.terms.written import ROUNDING, Written
from . import row_scales
from .anderson import Anderson
from .frame import Frame
from .least_squares import NormalEquations
from .named_splits import strictly_feasible
from .projections import Projection
from .splits import Iterate, Map, Split

_ZERO = 100  # an entry within this many step lengths of zero is taken to be zero
_DRIFT = 0.2  # a change in the log of a scale that is worth a new factorisation
_FIRST_STEP = 10  # the farthest that the term alone may move each variable at first
_RHO_BELOW, _RHO_ABOVE = 30, 1000  # how far ρ may lie from the ratio of dual to primal sizes
_MOST_SWEEPS = 200  # of the multipliers' repair


class ConeSplit(Split):
    linear_gap = True

    def __init__(
        self, problem: Problem, root: Array, aim: float, held: Array | None, term: Written
    ) -> None:
        self.written, self.program = term, term.program
        self._projections = [Projection(cone) for cone in self.program.cones]
        self._weights = [row_scales.Weights(cone) for cone in self.program.cones]
        self._c, self._P = term.multiple * self.program.c, term.multiple * self.program.P
        self._v = np.zeros(self._c.size)
        self._rest = np.setdiff1d(np.arange(self._c.size), self.program.columns, assume_unique=True)
        super().__init__(problem, root, aim, held)

    def set_frame(self, root: Array) -> None:
        self.frame = frame = Frame(self.problem, root, self.held)
        unit = np.tile(frame.unit, self.count)
        self._rows, self._columns = row_scales.magnitudes(self.program, unit, self.written.multiple)
        cells = np.arange(unit.size), self.program.columns
        matrices = sp.csr_array((1 / unit, cells), (unit.size, self._c.size))
        self._top = sp.vstack([matrices] * (1 + (frame.boxed or frame.penalised)), format="csr")
        self._set_rows()

    def _wanted_scales(self) -> Array:
        scales = 1 / self._rows
        for each in self._weights:
            scales[each.cone.rows] *= each.factors()
        return scales

    def _set_rows(self) -> None:
        self._scales = self._wanted_scales()
        self._T = row_scales.transform(self.program, self._scales)
        self._M = sp.vstack([self._top, -(self._T @ self.program.A)], format="csr")
        self._Mt, self._cut = self._M.T.tocsr(), self._top.shape[0]
        self._shift = np.concatenate([np.zeros(self._cut), self._T @ self.program.b])
        self._linked = self._shift + self._M @ self._v
        self._equations: tuple[float, NormalEquations] | None = None

    def first_rho(self) -> float:
        """Large enough that a term far stronger than S does not throw the first step away."""
        pull = (np.abs(self._c) + abs(self._P) @ self._columns) * self._columns
        return max(1.0, float(np.linalg.norm(pull)) / self.problem.order**0.5 / _FIRST_STEP)

    def restrained(self, rho: float, primal: Array, dual: Array) -> float:
        """Unknowns and multipliers that are not unique drift, and tuning would chase them."""
        floor = self.problem.order**0.5
        usual = (np.linalg.norm(dual) + floor) / max(np.linalg.norm(primal), floor)
        return float(np.clip(rho, usual / _RHO_BELOW, usual * _RHO_ABOVE))

    def blocks(self, state: Array) -> Array:
        return super().blocks(state[: self._cut])

    def start(
        self, thetas: Array, slacks: Array, primal: Primal, multipliers: Any
    ) -> tuple[Array, Array]:
        z = np.zeros(self.program.b.size)
        if self.term is self.written and self.written.fits(multipliers):
            z, self._v = np.split(multipliers.copy(), [z.size])
        self._v[self.program.columns] = np.concatenate([*map(self.frame.packing.entries, thetas)])
        self._linked = self._shift + self._M @ self._v
        slack = self.pack(slacks, dual=True)
        gradient = (self.program.A.T @ z + self._P @ self._v + self._c)[self.program.columns]
        gradient *= np.tile(self.frame.unit, self.count) * z.any()
        top = np.concatenate([gradient + slack, -slack])[: self._cut]
        back = row_scales.transform(self.program, self._scales, inverse=True)
        return self._linked, np.concatenate([top, back.T @ z])

    def linking(self, state: Array, rho: float) -> Array:
        if self._equations is None or (self._P.nnz and self._equations[0] != rho):
            ridge = sp.diags_array(1e-12 / self._columns**2)  # for unknowns that no row holds
            self._equations = rho, NormalEquations(self._M, self._P / rho + ridge)
        gradient = self._c + self._P @ self._v if self._P.nnz else self._c
        self._v = self._v + self._equations[1].solve(
            self._Mt @ (state - self._linked) - gradient / rho
        )
        self._linked = self._shift + self._M @ self._v
        return self._linked

    def _project(self, slacks: Array, single: bool = False) -> Array:
        result = np.empty_like(slacks)
        for each in self._projections:
            result[each.cone.rows] = each(slacks[each.cone.rows], single)
        return result

    def spectral(self, state: Array, rho: float, single: bool) -> Array:
        blocks = self.blocks(state)
        own = [self.frame.likelihood(k, blocks[k], rho, single) for k in range(self.count)]
        copies = [self.frame.elementwise(each, rho) for each in blocks[self.count :]]
        return np.concatenate([*own, *copies, self._project(state[self._cut :], single)])

    def _multipliers(self, at: Iterate) -> Array:
        """Minus a subgradient of the spectral function, so in the dual cones."""
        return at.dual + at.rho * (at.spectral - at.linked)

    def rescale(self, at: Iterate) -> tuple[Map, Map]:
        old, cut, scales = self.frame, self._cut, self._scales
        slack, multiplier = at.spectral[cut:], self._multipliers(at)[cut:] / at.rho
        for each in self._weights:
            each.balance(slack[each.cone.rows], multiplier[each.cone.rows])
        diagonal = self.diagonal(at)
        if np.abs(np.log(diagonal)).max() > _DRIFT:
            self.set_frame(old.root * np.sqrt(diagonal))
        elif np.abs(np.log(self._wanted_scales() / scales)).max() > _DRIFT:
            self._set_rows()
        ratio, change = np.resize(old.scale / self.frame.scale, cut), self._scales / scales
        forward, back = (row_scales.transform(self.program, change, way) for way in (False, True))
        return (
            lambda x: np.concatenate([x[:cut] * ratio, forward @ x[cut:]]),
            lambda y: np.concatenate([y[:cut] / ratio, back.T @ y[cut:]]),
        )

    def growth(self) -> float:
        return max(super().growth(), np.abs(self._v / self._columns).max() ** 2)

    def offers(self, at: Iterate, stalled: bool) -> Iterator[tuple[Primal, Dual]]:
        frame, multipliers = self.frame, self._multipliers(at)
        z = self._T.T @ self._repaired(multipliers[self._cut :], at.length)
        has_copies = len(self.blocks(at.linked)) > self.count
        matrices = self.blocks(at.spectral)[self.count :] if has_copies else self.blocks(at.linked)
        slacks = -self.blocks(multipliers)[-self.count :] * has_copies
        proof = np.concatenate([z, self._v])
        dual = Dual([frame.slack(k, each) for k, each in enumerate(slacks)], self._proof(proof))
        for least in (_ZERO * at.length, 0)[: 1 + stalled]:
            v = self._v * (np.abs(self._v) > least * self._columns)
            variables = self.written.variables_at(v)
            kept = (np.abs(matrices) > least) | ~frame.packing.off
            yield Primal([*map(frame.theta, matrices * kept)], variables), dual

    def _proof(self, multipliers: Array) -> Any:
        """A named term takes its plane's gradient as its multipliers."""
        if self.term is self.written:
            return multipliers
        plane = self.written.minorant(multipliers)
        if plane is None or not isinstance(self.term, SparseMinusLowRank):
            return plane and plane.gradient
        return strictly_feasible(self.term, plane.gradient[0], self.aim)[None]

    def _repaired(self, z: Array, length: float) -> Array:
        """Alternate projections until z is in the dual cones and meets its equations."""
        if not self._rest.size:
            return z
        At = -self._Mt[self._rest][:, self._cut :]
        A, target = At.T.tocsr(), -(self._c + self._P @ self._v)[self._rest]
        equations, anderson = NormalEquations(A, sp.csr_array((target.size,) * 2)), Anderson(z.size)
        sizes = abs(At)
        groups = np.unique(self._rest.searchsorted(self.program.starts) % target.size)
        point = z
        for _ in range(_MOST_SWEEPS):
            z = point + self._project(-point)
            z *= np.abs(z) > 1e-3 * ROUNDING * length
            excess = At @ z - target
            worst, largest = (
                np.maximum.reduceat(each, groups)
                for each in (np.abs(excess), sizes @ self.program.sizes(z) + np.abs(target))
            )
            if (worst <= ROUNDING / 4 * largest).all():
                break
            step = z - A @ equations.solve(excess) - point
            safe = anderson.harmed(float(np.linalg.norm(step)))
            point = anderson.next(point, step) if safe is None else safe
        return z
