"""The named models. Each takes ``mask`` and the options of ``solve``."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

from ..problem import inputs
from ..problem.penalties import L1, MCP, SCAD
from ..problem.problem import Problem
from ..problem.weights import Reweighted, Weights
from ..solvers.floor import with_floor
from ..solvers.result import Result
from ..solvers.run import Settings
from ..solvers.solve import announce, as_point, attempt
from ..structures import Point


class Options(TypedDict, total=False):
    method: str
    tol: float | None
    warm_start: Any
    max_iter: int | None
    time_limit: float | None


def _prepare(problem: Problem, options: Options) -> tuple[Settings, Point | None]:
    rest: dict[str, Any] = dict(options)
    for name in rest:
        inputs.choice(name, "option", [*Options.__annotations__, "mask"])
    warm = as_point(problem, rest.pop("warm_start", None))
    return Settings.checked(**rest), warm


def _solve(problem: Problem, options: Options) -> Result:
    return attempt(problem, *_prepare(problem, options))[0]


def mle(S: Any, *, mask: Any = None, **options: Unpack[Options]) -> Result:
    """The maximum-likelihood Laplacian: min −log det*(Θ) + tr(ΘS)."""
    return announce(_solve(Problem(S, "laplacian", mask=mask), options))


def gle(
    S: Any, lam: float, *, weights: Any = None, mask: Any = None, **options: Unpack[Options]
) -> Result:
    """The ℓ1 Laplacian estimator: the MLE's objective + λ Σ_{i>j} weightsᵢⱼ |Θᵢⱼ|."""
    return announce(_solve(Problem(S, "laplacian", L1(lam, weights), mask=mask), options))


def alpe(
    S: Any,
    lam: float,
    q: float = 2,
    eps: float | None = None,
    rounds: int = 4,
    *,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The MLE, then ``rounds`` of ``gle`` with weights 1/(|Θᵢⱼ| + ε)^q from the round before.

    ε defaults to 1e-4 of a typical edge weight. ``result.rounds`` holds the MLE and each round.
    The result's problem and certificate are the last round's.
    """
    problem = Problem(S, "laplacian", mask=mask)
    scheme = Adaptive.checked(problem, q, eps, rounds)
    lam = inputs.number(lam, "lam")
    settings, warm = _prepare(problem, options)
    return announce(scheme.refine(lam, settings, *attempt(problem, settings, warm)))


@dataclass(frozen=True)
class Adaptive:
    """ALPE's reweighting."""

    q: float
    eps: float
    rounds: int

    @classmethod
    def checked(
        cls, problem: Problem, q: float = 2, eps: float | None = None, rounds: int = 4
    ) -> Adaptive:
        eps = 1e-4 * problem.structure.unit(problem) if eps is None else eps
        return cls(
            inputs.number(q, "q", positive=True),
            inputs.number(eps, "eps", positive=True),
            inputs.count(rounds, "rounds"),
        )

    def refine(self, lam: float, settings: Settings, pilot: Result, point: Point) -> Result:
        rounds = [pilot]
        while len(rounds) <= self.rounds and rounds[-1].certificate.passed:
            factors = replace(point.matrix, values=(point.matrix.magnitudes + self.eps) ** -self.q)
            penalty = L1(lam, Reweighted(Weights(), factors, self.eps**-self.q))
            result, point = attempt(pilot.problem.replace(penalty=penalty), settings, point)
            rounds.append(result)
        return replace(rounds[-1], rounds=rounds)


CONCAVE = {"mcp": MCP, "scad": SCAD}


def ngl(
    S: Any,
    lam: float,
    penalty: str = "mcp",
    *,
    unit: float = 1.0,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """NGL-MCP or NGL-SCAD: a concave penalty on a Laplacian, reweighted from the MLE."""
    concave = CONCAVE[inputs.choice(penalty, "penalty", CONCAVE)](lam, unit=unit)
    problem = Problem(S, "laplacian", mask=mask)
    settings, warm = _prepare(problem, options)
    warm = warm or attempt(problem, settings)[1]
    return announce(attempt(problem.replace(penalty=concave), settings, warm)[0])


def glasso(
    S: Any, gamma: float, *, weights: Any = None, mask: Any = None, **options: Unpack[Options]
) -> Result:
    """The graphical lasso: min −log det Θ + ⟨S, Θ⟩ + γ Σ_{i≠j} weightsᵢⱼ |Θᵢⱼ|."""
    return announce(_solve(Problem(S, "precision", L1(gamma, weights), mask=mask), options))


def decompose(
    S: Any,
    gamma: float,
    lam: float,
    *,
    floor: float | None = None,
    weights: Any = None,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The graphical lasso with every off-diagonal |Θᵢⱼ| ≤ λ, which splits S into Σ_M + Σ_R.

    The result has J_M as ``precision``, Σ_M as ``covariance`` and Σ_R as ``residual``.
    ``floor`` = ε adds the constraint Σ_M + Σ_R ⪰ εI.
    """
    problem = Problem(S, "precision", L1(gamma, weights), bound=lam, mask=mask)
    settings, warm = _prepare(problem, options)
    result = attempt(problem, settings, warm)[0]
    return announce(result if floor is None else with_floor(result, floor, settings))
