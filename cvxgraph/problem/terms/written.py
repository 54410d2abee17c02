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
from .capture import Captured, capture
from .cones import ConeProgram
from .term import Evaluation, Minorant, Term, Variables

ROUNDING = 1e-12  # the largest relative residual in the dual's equations that counts as rounding
_NUDGE = 1e-6  # of each entry's scale, to find the scale of a constraint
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
        import cvxpy as cp

        with _evaluating:
            if not self._compiled:
                count, p, _ = self.shape
                pack = packing(p)
                n, place = (
                    pack.rows.size,
                    pack.matrix(np.arange(pack.rows.size)).astype(int).ravel(),
                )
                x = cp.Variable(count * n)
                spread = (
                    sp.csr_array(
                        (np.ones(p * p), (np.arange(p * p), place + k * n)), (p * p, x.size)
                    )
                    for k in range(count)
                )
                thetas = [
                    cp.symmetric_wrap(cp.reshape(each @ x, (p, p), order="F")) for each in spread
                ]
                expression, constraints = self.captured.on(thetas)
                # The last constraint keeps x in the program, and gives SCS the one row it needs.
                whole = cp.Problem(cp.Minimize(expression), [*constraints, 0 * x[0] >= 0])
                self._compiled.extend([ConeProgram(whole, x), [each.id for each in constraints]])
        return self._compiled[0]

    def variables_at(self, v: Array) -> dict[str, Array]:
        """The extra variables at a point of the cone program."""
        variables = self.captured.variables
        found = self.program.solution(v, 0 * self.program.b).primal_vars if variables else {}
        return {
            name: _dense(each.project(np.reshape(_dense(found[each.id]), each.shape, order="F")))
            for name, each in variables.items()
        }

    def prices(self, multipliers: Array) -> list[Array]:
        """Each constraint's multiplier, with CVXPY's shape and sign."""
        z, v = np.split(multipliers, [self.program.b.size])
        found = self.program.solution(v, z).dual_vars
        pairs = zip(self._compiled[1], self.captured.constraints, strict=True)
        return [_shaped(found.get(key, 0.0), each) for key, each in pairs]

    def fits(self, multipliers: Any) -> bool:
        return (
            np.shape(multipliers) == (sum(self.program.A.shape),) and np.isfinite(multipliers).all()
        )

    def evaluate(self, thetas: Array, variables: Variables, multipliers: Array) -> Evaluation:
        captured, constraints = self.captured, self.captured.constraints
        rng, reach = np.random.default_rng(0), [np.zeros(()) for _ in constraints]

        def assign(nudge: float) -> None:
            for variable, theta in zip(captured.thetas, thetas, strict=True):
                noise = rng.uniform(0, nudge, theta.shape) if nudge else 0 * theta
                variable.save_value(theta + (noise + noise.T) * scales(theta))
            for name, variable in captured.variables.items():
                value = np.reshape(variables[name], variable.shape)
                noise = rng.uniform(0, 2 * nudge, value.shape) * np.abs(value).max()
                variable.project_and_assign(value + noise)

        with _evaluating:
            sides = []
            for nudge in (_NUDGE, _NUDGE, 0) if constraints else (0,):
                assign(nudge)
                sides.append([[_dense(side.value) for side in each.args] for each in constraints])
            value = self.multiple * float(captured.expression.value)
            breaches = [_dense(each.violation()) for each in constraints]
            domain = [
                *captured.expression.domain,
                *(d for c in constraints for a in c.args for d in a.domain),
            ]
            if any(_outside(each) for each in domain if each.variables()):
                return Evaluation(np.inf, {"inside the term's domain": np.inf})

        violations, charge = {}, 0.0
        prices = self.prices(multipliers) if constraints and self.fits(multipliers) else reach
        for k, (breach, price) in enumerate(zip(breaches, prices, strict=True)):
            # An entry's scale: its size, plus its change if the unknowns changed by their own.
            sizes = [
                np.abs(now) + (np.abs(a - now) + np.abs(b - now)) / _NUDGE
                for a, b, now in zip(*(each[k] for each in sides), strict=True)
            ]
            scale = sum(size if size.shape == breach.shape else size.max() for size in sizes)
            violations[f"constraint {k}"] = float(np.max(np.where(breach <= 0, 0, breach / scale)))
            price = np.abs(price if np.shape(price) == breach.shape else np.abs(price).sum())
            charge += float(np.sum(price * breach))
        return Evaluation(value, violations, charge)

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
            abs(program.A).T @ np.abs(z) + self.multiple * (abs(program.P) @ np.abs(v)) + np.abs(c)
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


def _dense(value: Any) -> Array:
    return np.asarray(value.toarray() if sp.issparse(value) else value, float)


def _shaped(multiplier: Any, constraint: Any) -> Array:
    flat = (
        np.concatenate([*map(np.ravel, multiplier)])
        if isinstance(multiplier, list)
        else np.asarray(multiplier, float)
    )
    return flat.reshape(constraint.shape, order="F") if flat.size == constraint.size else flat


def _outside(constraint: Any) -> bool:
    size = max(np.abs(_dense(side.value)).max() for side in constraint.args)
    return not np.max(constraint.violation()) <= ROUNDING * size
