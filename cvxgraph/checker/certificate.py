"""The checker's findings, as users read them."""

from __future__ import annotations

import json
import os
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from ..display import Tabular
from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem import scaling
from ..problem.problem import Problem
from . import prooffile, support
from .explicit import dual_matrices
from .points import Dual, Primal
from .support import Support

Verdict = Literal["optimal", "suboptimal", "infeasible", "stationary"]
_SHOWN = 3  # violations


@dataclass(frozen=True)
class Constraint:
    """How a candidate meets one constraint. ``violation`` is relative to the entry's scale."""

    name: str
    status: Literal["met", "repaired", "charged", "violated"]
    violation: float = 0.0
    detail: str = ""

    @classmethod
    def judged(cls, name: str, violation: float, limit: float) -> Constraint:
        """One of a term's constraints, whose slight violations are paid for in the gap."""
        if violation <= 0:
            return cls(name, "met")
        detail = f"off by {violation:.3g} of its scale"
        return cls(name, "charged" if violation <= limit else "violated", violation, detail)

    def __str__(self) -> str:
        return f"{self.name}: {self.status}" + (f" ({self.detail})" if self.detail else "")


@dataclass(frozen=True)
class Violation:
    """An entry whose first-order condition fails. Its slack is fitted minus observed."""

    pair: tuple[Hashable, Hashable]
    size: float  # relative to the entry's scale
    detail: str

    def __str__(self) -> str:
        return f"Θ[{self.pair[0]!r}, {self.pair[1]!r}] {self.detail}"


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Tabular):
    """``objective`` − optimum ≤ ``gap``, and the verdict is "optimal" if gap ≤ ``tol`` × p.

    A penalty that is not convex has no global bound. There the gap is that of the weighted ℓ1
    problem tangent at the matrix, and a small one gives the verdict "stationary".
    """

    verdict: Verdict
    gap: float
    objective: float
    lower_bound: float
    tol: float
    problem: Problem
    primal: Primal | None = None  # what was judged, after any repair
    dual_point: Dual | None = None
    constraints: Sequence[Constraint] = ()
    backward_error: float = 0.0  # the bound is exact for a term whose weights differ by this share
    repair: float = 0.0  # how far the submitted matrix is from the one judged, as ``distance`` is
    witness: Certificate | None = None  # of a better matrix, which decides more pairs
    hints: list[str] = field(default_factory=list)
    violations: Sequence[Violation] = ()  # worst first, if ``certify`` failed it

    @property
    def passed(self) -> bool:
        return self.verdict in ("optimal", "stationary")

    @property
    def matrix(self) -> SparseSymmetric | None:
        return self.primal.matrices[0] if self.primal else None

    @property
    def _radius(self) -> float:
        problem = self.problem
        return support.distance(self.gap / min(problem.sizes)) if problem.penalty.convex else np.inf

    @property
    def distance(self) -> float:
        """ρ, with (1 − ρ)Θ* ⪯ Θ ⪯ (1 + ρ)Θ*. It bounds the relative Frobenius error."""
        return self._radius * (1 + self.repair) + self.repair

    @property
    def dual(self) -> Array | None:
        """The feasible dual point Z behind the gap, or None if none was found."""
        if self.primal is None or self.dual_point is None or self.gap == np.inf:
            return None
        Z = dual_matrices(self.problem, self.primal, self.dual_point, centred=True)
        return Z if self.problem.units is None else Z * scaling.factor(self.problem)

    @property
    def support(self) -> Support:
        """Which pairs are provably present in the optimum, provably absent, or undecided."""
        if self.witness is not None and self.witness.gap < self.gap:
            return self.witness.support
        matrices = self.primal.matrices if self.primal else [None] * len(self.problem.sizes)
        marks = zip(*(support.decide(self.problem, m, self._radius) for m in matrices), strict=True)
        return Support(*(np.reshape(each, self.problem.S.shape) for each in marks))

    def save(self, path: str | os.PathLike[str], method: str = "unknown") -> None:
        """Write the problem, the answer and the dual point as a proof file, for ``load``."""
        if self.primal is None or self.verdict == "infeasible":
            raise ValueError("an infeasible candidate has no proof to save")
        dual = self.dual_point if self.gap < np.inf else None
        prooffile.write(path, prooffile.Proof(self.problem, self.primal, dual, self.tol, method))

    def to_dict(self) -> dict[str, Any]:
        """Plain values. Infinite numbers become None, which JSON can hold."""
        names = "gap", "objective", "lower_bound", "distance", "tol"
        return {
            "verdict": self.verdict,
            **{name: _finite(getattr(self, name)) for name in names},
            "p": self.problem.p,
            "constraints": [
                asdict(check) | {"violation": _finite(check.violation)}
                for check in self.constraints
            ],
            "pairs": self.support.counts(),
            "hints": list(self.hints),
            "violations": [str(each) for each in self.violations[:_SHOWN]],
        }

    def to_json(self, indent: int | None = 2) -> str:
        return json.dumps(self.to_dict(), indent=indent)

    def rows(self) -> list[tuple[str, str]]:
        rows, is_global = [("verdict", str(self.verdict))], self.problem.penalty.convex
        if self.verdict != "infeasible":
            each = self.gap / self.problem.order
            gap = f"{self.gap:.6g} ({each:.1e} per variable, tol {self.tol:g})"
            rows.append(("objective", f"{self.objective:.12g}"))
            if is_global:
                rows += [("lower bound", f"{self.lower_bound:.12g}"), ("gap", gap)]
                rows.append(("distance", f"relative error at most {self.distance:.2g}"))
            else:
                rows.append(("gap", f"{gap} in the tangent problem; no global claim"))
            if self.backward_error:
                rows.append(("backward error", f"{self.backward_error:.1e} of the term's weights"))
            if self.constraints and is_global:
                counts = self.support.counts().items()
                rows.append(("pairs", ", ".join(f"{count} {name}" for name, count in counts)))
        rows += [("constraint", str(check)) for check in self.constraints]
        rows += [("violation", str(each)) for each in self.violations[:_SHOWN]]
        return rows + [("hint", hint) for hint in self.hints]


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
