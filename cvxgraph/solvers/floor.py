"""The decomposition with Σ_M + Σ_R ⪰ εI.

The constraint couples all entries, so Newton's working sets do not apply and ADMM solves it.
With a multiplier P ⪰ 0, the primal becomes

    min −log det J + ⟨S, J + P⟩ + γ‖J + P‖₁,off − ε tr P   subject to ‖J‖∞,off ≤ λ,

and the gap is this value at a feasible (J, P) minus the dual's at a feasible (Σ_M, Σ_R).
"""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
import scipy.linalg

from .. import progress
from ..checker.certificate import Certificate, verdict_for
from ..errors import NoSolutionError
from ..numerics import linalg
from ..numerics.linalg import EPS, Array
from ..numerics.sparse import SparseSymmetric
from ..problem import inputs
from ..problem.problem import Problem
from .result import Result
from .run import Run, Settings

_MEMORY = 10  # iterates that Anderson acceleration combines


def with_floor(plain: Result, floor: float, settings: Settings) -> Result:
    """Add the constraint to a solved decomposition, which is returned as it is if it meets it."""
    problem, floor = plain.problem, inputs.number(floor, "floor", positive=True)
    if problem.mask is not None:
        raise ValueError("floor cannot be combined with a mask")
    if linalg.cholesky(plain.covariance + plain.residual - floor * np.eye(problem.p)) is not None:
        return plain
    program, enough = _Program(problem, floor), settings.tol * problem.p
    with progress.bar("floor") as advance:
        run = Run(problem, settings, advance)
        state = program.first_state(plain)
        accelerator = _Anderson()
        for iteration in itertools.count():
            result = program.step(state, margin=settings.tol / 4)
            stop = run.must_stop(iteration, 20_000)
            if iteration % 10 == 0 or stop:
                J, markov, total, upper, lower = program.bounds(result)
                point = problem.structure.at(SparseSymmetric.from_dense(J))
                run.record(iteration, point, upper)
                del run.history[:-1]  # the iterates are dense
                if upper - lower <= enough or stop:
                    break
            state = accelerator.next(state, result)

    verdict = verdict_for(problem, upper - lower, settings.tol)
    certificate = Certificate(
        verdict,
        *(upper - lower, upper, lower, settings.tol, problem),
        slack=markov - problem.S if lower > -np.inf else None,
        hints=[] if verdict == "optimal" else [f"Stopped at {run.limit_reached}."],
    )
    vars(run.history[-1])["certificate"] = certificate  # it covers the floor too
    return replace(
        plain,
        matrix=point.matrix,
        certificate=certificate,
        method="admm",
        history=run.history,
        known_residual=total - markov,
    )


class _Program:
    """The dual in the scale of correlations, split into spectral terms and elementwise ones.

    The state stacks what the elementwise step is applied to, for Σ_M and for T = Σ_M + Σ_R.
    """

    def __init__(self, problem: Problem, floor: float) -> None:
        deviations = np.sqrt(problem.S.diagonal())
        self.scale, self.S = np.outer(deviations, deviations), linalg.correlation(problem.S)
        self.floor, self.problem = np.diag(floor / deviations**2), problem
        self.gamma = problem.penalty.slope_at_zero * problem.weights.rows(slice(None)) / self.scale
        self.lam = problem.bound * self.scale
        np.fill_diagonal(self.gamma, 0)
        np.fill_diagonal(self.lam, np.inf)
        self.rho = 1.0

    def first_state(self, plain: Result) -> Array:
        J = plain.precision * self.scale
        self.rho = float(np.median(J.diagonal())) ** 2 / 4
        total = (plain.covariance + plain.residual) / self.scale
        return np.array([plain.covariance / self.scale + J / self.rho, total])

    def _elementwise(self, state: Array) -> Array:
        """The proximal map of λ|T − Σ_M| with T within γ of S."""
        (a, b), reach = state, self.lam / self.rho
        shift = ((a - b) / 2).clip(-reach, reach)
        total = (b + shift).clip(self.S - self.gamma, self.S + self.gamma)
        beyond = a - total
        return np.array([total + (beyond - beyond.clip(-reach, reach)), total])

    def step(self, state: Array, margin: float) -> Array:
        """One Douglas–Rachford step. Aiming a margin above the floor makes T feasible sooner."""
        inner = self._elementwise(state)
        reflected = 2 * inner - state
        values, vectors = scipy.linalg.eigh(reflected[0], driver="evd")
        markov = _assemble(vectors, (values + np.sqrt(values**2 + 4 / self.rho)) / 2)
        raised = self.floor + margin * np.eye(len(markov))
        values, vectors = scipy.linalg.eigh(raised - reflected[1], driver="evd")
        lift = _assemble(vectors, values.clip(min=0))
        self.P = self.rho * lift
        return state + np.array([markov, reflected[1] + lift]) - inner

    def bounds(self, state: Array) -> tuple[Array, Array, Array, float, float]:
        """J, Σ_M and T in the caller's units, the primal value and the dual value."""
        (markov, total), P, p = self._elementwise(state), self.P, self.problem.p

        def support(K: Array) -> float:
            return float((self.S * K + self.gamma * np.abs(K)).sum() - (self.floor * P).sum())

        if support(P) < -1e-9 * P.trace():
            culprits = np.flatnonzero(P.diagonal() >= P.diagonal().max() / 10)
            raise NoSolutionError(
                "no solution: no matrix within gamma of S is above the floor on variables "
                f"{self.problem.name(culprits)}. Lower the floor or raise gamma."
            )
        J = (self.rho * (state[0] - markov)).clip(-self.lam, self.lam)
        if linalg.cholesky(J.copy()) is None:
            J = np.eye(p)
        shift = np.log(self.scale.diagonal()).sum()
        rounding = 16 * p**0.5 * EPS * (np.abs(J).sum() + np.abs(P).sum() + abs(shift))
        upper = support(J + P) - _logdet(J) + shift
        residual = np.abs(total - markov)
        lower = _logdet(markov) + p - (self.lam[residual > 0] * residual[residual > 0]).sum()
        if _logdet(total - self.floor - p * EPS * np.eye(p)) == -np.inf:
            lower = -np.inf
        precision = self.problem.clip(J / self.scale)
        np.fill_diagonal(precision, (J / self.scale).diagonal())
        lower += shift - rounding
        return precision, markov * self.scale, total * self.scale, float(upper), float(lower)


class _Anderson:
    """Extrapolates a fixed-point iteration, and starts afresh when that does harm."""

    def __init__(self) -> None:
        self.images: list[Array] = []
        self.residuals: list[Array] = []

    def next(self, state: Array, image: Array) -> Array:
        residual = (image - state).ravel()
        if len(self.images) > 1 and _square(residual) > _square(self.residuals[-1]):
            safe, self.images, self.residuals = self.images[-1], [], []
            return safe
        self.images = [*self.images[1 - _MEMORY :], image]
        self.residuals = [*self.residuals[1 - _MEMORY :], residual]
        stack = np.array(self.residuals)
        gram = linalg.gemm(stack, stack, transpose_b=True)
        gram += (1e-10 * gram[-1, -1] + 1e-300) * np.eye(len(gram))
        weights = linalg.cholesky_solve(linalg.jittered_cholesky(gram.copy), np.ones(len(gram)))
        return sum(map(np.multiply, weights / weights.sum(), self.images), np.zeros_like(image))


def _square(vector: Array) -> float:
    return linalg.dot(vector, vector)


def _assemble(vectors: Array, values: Array) -> Array:
    root = vectors[:, values > 0] * np.sqrt(values[values > 0])
    if not root.size:
        return np.zeros(vectors.shape)
    product = linalg.gemm(root, root, transpose_b=True)
    return (product + product.T) / 2


def _logdet(matrix: Array) -> float:
    factor = linalg.cholesky(matrix.copy())
    return -np.inf if factor is None else linalg.log_determinant(factor)
