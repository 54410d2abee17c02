"""Any term that CVXPY can state. Its plane comes from the multipliers of its cone program."""

from __future__ import annotations

import copy
import threading
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...numerics.linalg import Array, dot
from ...numerics.packing import packing
from ...numerics.symmetric import scales
from ..inputs import Labels
from . import breaches
from .breaches import dense
from .capture import Captured, capture
from .cones import ConeProgram
from .term import Evaluation, Minorant, Term, Variables

ROUNDING = 1e-12  # the largest relative residual in the dual's equations that counts as rounding
_NUDGE = 1e-6  # of each entry's scale, to find the scale of a constraint
_TINY = 1e-300
_evaluating = threading.RLock()  # CVXPY keeps values inside its variables


def as_term(term: Any, constraints: Any) -> Term | None:
    if constraints is None and isinstance(term, Term | None):
        return term
    return Written(term, constraints)


class Written(Term):
    """Its multipliers are z, one for each row of the cone program, and then a point v."""

    spares_diagonal, parameters = False, ("multiple",)
    multiple = 1.0
    shape: tuple[int, ...] = ()
    captured: Captured
    _source: tuple[Any, Any] | None
    _compiled: list[Any]  # filled on first use, and shared with the term's multiples

    def __init__(self, term: Any, constraints: Any) -> None:
        self._set(_source=(term, constraints))

    def on(self, S: Array, labels: Labels) -> Written:
        if self._source is None:
            if S.shape != self.shape:
                raise ValueError(f"this term was built for covariances of shape {self.shape}")
            return self
        term, constraints = self._source
        if isinstance(term, Term):  # a ready-made term, with further constraints
            stated: list[Any] = []
            ready, further = term.on(S, labels), constraints

            def term(*thetas: Any) -> Any:
                stated.extend(ready.statement(*thetas))
                return stated[0]

            def constraints(*thetas: Any) -> Any:
                given = further(*thetas) if further else []
                return [*(given if isinstance(given, list | tuple) else [given]), *stated[1]]

        captured = capture(term, constraints, len(S), S.shape[-1])
        return copy.copy(self)._set(
            _source=None,
            _compiled=[],
            captured=captured,
            shape=S.shape,
            variables={name: each.shape for name, each in captured.variables.items()},
        )

    def __copy__(self) -> Written:
        return object.__new__(Written)._set(**vars(self))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy takes new ids from this process's CVXPY, where the old ones may be in use.
        self._set(**copy.deepcopy(state))

    def detached(self) -> Written:
        """With CVXPY variables of its own."""
        return copy.deepcopy(self)

    def times(self, multiple: float) -> Written:
        return copy.copy(self)._set(multiple=self.multiple * multiple)

    def statement(self, *thetas: Any) -> tuple[Any, list[Any]]:
        expression, constraints = self.captured.on(thetas)
        return self.multiple * expression, constraints

    @property
    def program(self) -> ConeProgram:
        """Its unknown x holds each matrix's upper triangle, by rows."""
        with _evaluating:
            if not self._compiled:
                x, thetas = _unknowns(*self.shape[:2])
                expression, constraints = self.captured.on(thetas)
                program = ConeProgram(expression, constraints, x)
                self._compiled.extend([program, [each.id for each in constraints]])
        return self._compiled[0]

    def variables_at(self, v: Array) -> dict[str, Array]:
        """The extra variables at a point of the cone program."""
        variables = self.captured.variables
        found = self.program.solution(v, 0 * self.program.b).primal_vars if variables else {}
        return self.admitted({name: dense(found[each.id]) for name, each in variables.items()})

    def admitted(self, variables: Variables) -> dict[str, Array]:
        return {
            name: dense(each.project(np.reshape(variables[name], each.shape, order="F")))
            for name, each in self.captured.variables.items()
        }

    def prices(self, multipliers: Array) -> list[Array]:
        """Each constraint's multiplier, with CVXPY's shape and sign."""
        z, v = np.split(multipliers, [self.program.b.size])
        found = self.program.solution(v, z).dual_vars
        pairs = zip(self._compiled[1], self.captured.constraints, strict=True)
        return [_shaped(found.get(key), each) for key, each in pairs]

    def fits(self, multipliers: Any) -> bool:
        return (
            np.shape(multipliers) == (sum(self.program.A.shape),) and np.isfinite(multipliers).all()
        )

    def _assign(self, thetas: Array, variables: Variables) -> None:
        for variable, theta in zip(self.captured.thetas, thetas, strict=True):
            variable.save_value(theta)
        for name, variable in self.captured.variables.items():
            variable.project_and_assign(np.reshape(variables[name], variable.shape))

    def _scales(self, thetas: Array, variables: Variables) -> list[list[Array]]:
        """Each side of each constraint: its size, plus its change if the unknowns doubled.

        A side that should be zero has no size of its own, so small random changes find one.
        """
        rng, constraints = np.random.default_rng(0), self.captured.constraints
        self._assign(thetas, variables)
        here = [*map(breaches.sides, constraints)]
        found = [[np.abs(side) for side in each] for each in here]
        for _ in range(2):
            noise = rng.uniform(0, _NUDGE, thetas.shape) * [*map(scales, thetas)]
            nudged = {
                name: x + rng.uniform(0, 2 * _NUDGE, x.shape) * np.abs(x).max(initial=0)
                for name, x in variables.items()
            }
            self._assign(thetas + noise + noise.swapaxes(1, 2), nudged)
            for sizes, old, constraint in zip(found, here, constraints, strict=True):
                for k, side in enumerate(breaches.sides(constraint)):
                    sizes[k] = sizes[k] + np.nan_to_num(np.abs(side - old[k]), posinf=0) / _NUDGE
        return found

    def _value(self, thetas: Array, variables: Variables) -> float:
        """Infinite outside the domain. It leaves the point in the term's variables."""
        expression, constraints = self.captured.expression, self.captured.constraints
        domain = [
            d for e in (expression, *(a for c in constraints for a in c.args)) for d in e.domain
        ]
        self._assign(thetas, variables)
        if any(breaches.outside(each, ROUNDING) for each in domain if each.variables()):
            return np.inf
        if np.isnan(value := float(expression.value)):  # x²/y at 0/0, where its limit is meant
            self._assign(thetas, {name: x + _TINY * (x == 0) for name, x in variables.items()})
            value = float(expression.value)
        return self.multiple * value

    @np.errstate(all="ignore")
    def evaluate(self, thetas: Array, variables: Variables, multipliers: Array) -> Evaluation:
        constraints = self.captured.constraints
        with _evaluating:
            if not (value := self._value(thetas, variables)) < np.inf:
                return Evaluation(np.inf, {"inside the term's domain": np.inf})
            if not constraints:
                return Evaluation(value)
            found, sizes = [*map(breaches.breaches, constraints)], self._scales(thetas, variables)
        shares = enumerate(map(breaches.relative, found, sizes))
        prices = self.prices(multipliers) if self.fits(multipliers) else []
        charge = sum(map(breaches.charge, found, prices))
        return Evaluation(value, {f"constraint {k}": share for k, share in shares}, charge)

    def minorant(self, multipliers: Array) -> Minorant | None:
        """For z in the dual cone and any v₀, the value is at least (Aᵀz + Pv₀ + c)ᵀv + a constant.

        That is a plane in Θ alone if the coefficients of y vanish.
        """
        if not self.fits(multipliers):
            return None
        program, (count, p, _) = self.program, self.shape
        z, v = np.split(multipliers, [program.b.size])
        z, c, Pv = program.into_dual(z), self.multiple * program.c, self.multiple * (program.P @ v)
        slope = program.A.T @ z + Pv + c
        size = (
            abs(program.A).T @ program.sizes(z)
            + self.multiple * (abs(program.P) @ np.abs(v))
            + np.abs(c)
        )
        pack, leftover = packing(p), np.abs(slope)
        leftover[program.columns] = 0
        worst, largest = (np.maximum.reduceat(each, program.starts) for each in (leftover, size))
        error = float(np.max(worst / np.maximum(largest, 1e-300)))
        if not error <= ROUNDING:
            return None
        gradient = [
            pack.matrix(each / pack.stretch**2)
            for each in slope[program.columns].reshape(count, -1)
        ]
        terms = np.concatenate([-program.b * z, [self.multiple * program.offset, -dot(v, Pv) / 2]])
        return Minorant(np.array(gradient), float(terms.sum()), float(np.abs(terms).sum()), error)

    def __repr__(self) -> str:
        return "Term(…)"


def _unknowns(count: int, p: int) -> tuple[Any, list[Any]]:
    """A CVXPY vector, and the symmetric matrices whose upper triangles it holds."""
    import cvxpy as cp

    n = p * (p + 1) // 2
    x, thetas = cp.Variable(count * n), []
    cells, place = np.arange(p * p), packing(p).matrix(np.arange(n)).astype(int).ravel()
    for k in range(count):
        spread = sp.csr_array((np.ones(p * p), (cells, place + k * n)), (p * p, x.size))
        thetas.append(cp.symmetric_wrap(cp.reshape(spread @ x, (p, p), order="F")))
    return x, thetas


def _shaped(multiplier: Any, constraint: Any) -> Any:
    """As CVXPY's ``dual_value``, which for an explicit cone is a list: one for each argument."""
    if not constraint.size or multiplier is None:
        zeros = [np.zeros(each.shape) for each in constraint.args]
        return zeros if len(constraint.dual_variables) > 1 else np.zeros(constraint.shape)
    if len(constraint.dual_variables) == 1:
        flat = np.asarray(multiplier, float)
        return flat.reshape(constraint.shape, order="F") if flat.size == constraint.size else flat
    with _evaluating:
        constraint.save_dual_value(multiplier)
        return [np.array(each, float) for each in constraint.dual_value]
