"""The conformance suite's instances."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import generators
from ..checker.certificate import Certificate, Constraint
from ..models.family import Family
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from .certify import certify
from .planted import Planted, planted, suite_model

Solver = Callable[..., Any]
SIZES = (8, 24)


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """One call of a solver. ``optimum`` is the exact answer, where a formula gives it."""

    name: str
    model: str
    S: Array
    parameters: dict[str, float]
    optimum: Array | None = None
    weights: Array | None = None
    recipe: str = ""  # how to run this case alone

    @property
    def problem(self) -> Problem:
        weighted = {} if self.weights is None else {"weights": self.weights}
        return Family.checked(self.S, self.model, **weighted).problem(self.parameters)

    def call(self, solver: Solver) -> Any:
        """The solver's answer. It gets copies, so it may overwrite them."""
        extra = {} if self.weights is None else {"weights": self.weights.copy()}
        return solver(self.S.copy(), *self.parameters.values(), **extra)

    def run(self, solver: Solver, tol: float = 1e-6) -> Outcome:
        inputs.number(tol, "tol", positive=True)
        began, seconds = time.perf_counter(), None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # only the answer counts
                answer = self.call(solver)
            seconds = time.perf_counter() - began
            return Outcome(self, certify(self.problem, answer, tol), None, seconds)
        except (Exception, SystemExit) as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            return Outcome(self, None, reason, seconds or time.perf_counter() - began)

    def check(self, solver: Solver, tol: float = 1e-6) -> None:
        """Raise ``AssertionError`` unless the solver passes. For ``pytest.mark.parametrize``."""
        __tracebackhide__ = True
        if not (outcome := self.run(solver, tol)).passed:
            raise AssertionError(f"{self.name}: {outcome.reason} Reproduce: {outcome.reproduce}")

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Outcome:
    case: Case
    certificate: Certificate | None
    error: str | None  # what the solver raised, or why its answer could not be read
    seconds: float

    @property
    def passed(self) -> bool:
        return self.certificate is not None and self.certificate.passed

    @property
    def verdict(self) -> str:
        return "error" if self.certificate is None else self.certificate.verdict

    @property
    def reason(self) -> str:
        if self.certificate is None:
            return f"{self.error}."
        found = self.certificate
        broken = [f"{check}." for check in found.constraints if check.status == "violated"]
        return " ".join([*(broken or [f"gap {found.gap:.3g}."]), *found.hints])

    @property
    def repair(self) -> Constraint | None:
        """The largest repair that the answer needed before it was judged."""
        checks = self.certificate.constraints if self.certificate else ()
        repaired = (check for check in checks if check.status == "repaired")
        return max(repaired, key=lambda check: check.violation, default=None)

    @property
    def reproduce(self) -> str:
        return self.case.recipe


def cases(
    model: str, *, weights: bool = False, sizes: Sequence[int] = SIZES, seed: int = 0
) -> list[Case]:
    """The suite for "mle", "gle", "glasso" or "decompose", with a planted case of each size.

    ``weights`` adds cases that pass the solver a matrix of per-pair weights as ``weights=``.
    """
    suite_model(model)
    found = [*_closed_forms(model), *_planted(model, weights, sizes, seed), *_sampled(model, seed)]
    seeded = f", seed={seed}" * bool(seed)
    return [
        replace(each, recipe=f"cvxgraph.case({model!r}, {each.name!r}{seeded}).run(solver)")
        for each in found
    ]


def case(model: str, name: str, seed: int = 0) -> Case:
    """One case, by the name that a report gives it."""
    sizes = list(SIZES)
    with contextlib.suppress(ValueError):
        sizes.append(int(name.removeprefix("planted-")))
    named = {each.name: each for each in cases(model, weights=True, sizes=sizes, seed=seed)}
    return named[inputs.choice(name, "case", named)]


def _parameters(model: str, weight: float, bound: float) -> dict[str, float]:
    return dict(zip(suite_model(model).parameters, (weight, bound), strict=False))


def _closed_forms(model: str) -> Iterator[Case]:
    S, parameters = np.array([[1, 0.8], [0.8, 1]]), _parameters(model, 0.1, 1.0)
    if suite_model(model).structure == LAPLACIAN:
        lam = parameters.get("lam", 0)
        yield Case(
            "two-variables", model, S, parameters, np.array([[1, -1], [-1, 1]]) / (0.4 + lam)
        )
        complete = (5 * np.eye(5) - 1) * 2 / (5 * (2 + lam))
        yield Case("complete-graph", model, np.eye(5), parameters, complete)
        chain = generators.laplacian(
            np.diag([1, 1, 1e-4, 1, 1.0], 1) + np.diag([1, 1, 1e-4, 1, 1], -1)
        )
        exact = np.linalg.pinv(chain, hermitian=True)
        yield Case("weak-edge", model, exact, _parameters(model, 0.0, 0), chain)
        return
    x = min(0.7 / 0.51, parameters.get("lam", np.inf))
    diagonal = (1 + np.sqrt(1 + 4 * x * x)) / 2
    yield Case("two-variables", model, S, parameters, np.array([[diagonal, -x], [-x, diagonal]]))
    yield Case("diagonal", model, np.diag([1, 2, 4.0]), parameters, np.diag([1, 0.5, 0.25]))
    S = 0.5 ** np.abs(np.subtract.outer(range(5), range(5)))
    yield Case("no-penalty", model, S, _parameters(model, 0.0, 10.0), np.linalg.inv(S))
    yield Case("large-penalty", model, S, _parameters(model, 0.6, 1.0), np.eye(5))
    if len(parameters) > 1:
        yield Case("zero-bound", model, S, _parameters(model, 0.1, 0.0), np.eye(5))


def _planted(model: str, weights: bool, sizes: Sequence[int], seed: int) -> Iterator[Case]:
    def named(name: str, instance: Planted) -> Case:
        return Case(name, model, *instance)

    for p in sizes:
        yield named(f"planted-{p}", planted(model, p, (seed, p)))
    yield named("degenerate", planted(model, 12, (seed, 1), degenerate=True))
    yield named("ill-conditioned", planted(model, 10, (seed, 2), spread=300))
    if weights and "weights" in suite_model(model).options:
        yield named("weighted", planted(model, 12, (seed, 3), weighted=True))
        yield named(
            "weighted-degenerate", planted(model, 9, (seed, 4), weighted=True, degenerate=True)
        )
    S, parameters, optimum, _ = planted(model, 10, (seed, 5))
    order = np.ix_(*[np.random.default_rng(seed).permutation(10)] * 2)
    yield Case("unpermuted", model, S, parameters, optimum)
    yield Case("permuted", model, S[order], parameters, optimum[order])
    for name, c in ("small-units", 1e-8), ("large-units", 1e8):
        weight, bound = next(iter(parameters.values()), 0), parameters.get("lam", 0)
        yield Case(name, model, c * S, _parameters(model, c * weight, bound / c), optimum / c)


def _sampled(model: str, seed: int) -> Iterator[Case]:
    rng, p = np.random.default_rng(seed), 12
    mixing = np.eye(p) + 0.6 * np.eye(p, k=1) - 0.4 * np.eye(p, k=3)
    for name, n in ("many-observations", 10 * p), ("n-equals-p", p), ("n-below-p", p // 2):
        S = inputs.covariance(rng.standard_normal((n, p)) @ mixing)
        yield Case(name, model, S, _parameters(model, 0.15, 0.25))
    x = rng.permutation(np.cumsum(rng.uniform(0.1, 0.2, 8)) + 0.5) * (-1) ** np.arange(8)
    path = np.zeros((8, 8))
    path[x.argsort()[1:], x.argsort()[:-1]] = np.diff(np.sort(x)) ** -2
    optimum = generators.laplacian(path + path.T) if model == "mle" else None
    yield Case("one-observation", model, np.outer(x, x), _parameters(model, 0.15, 0.25), optimum)
