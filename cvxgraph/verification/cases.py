"""The conformance suite's instances."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import generators
from ..models.catalogue import Model
from ..models.family import Family
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.covariances import covariance
from ..problem.structures import LAPLACIAN
from ..solvers.run import Settings
from ..solvers.solve import attempt
from .outcomes import Case
from .planted import planted, suite_model

SIZES = (8, 24)


def cases(
    model: Any,
    *,
    weights: bool = False,
    sizes: Sequence[int] = SIZES,
    seed: int = 0,
    **variant: Any,
) -> list[Case]:
    """The suite for a model, with a planted case of each size.

    ``weights`` adds cases that pass the solver a matrix of per-pair weights as ``weights=``.
    ``penalise_diagonal``, ``residual`` and ``penalty`` say which variant of the model it solves.
    """
    record = Family.record(model, variant)
    options = {
        key: value for key, value in variant.items() if key != "residual" and value is not False
    }
    for key in options:
        inputs.choice(key, "option", {"penalise_diagonal", "penalty"}.intersection(record.options))
    name, penalty = _lender(model, record, sizes), options.get("penalty", "group")
    weights = weights and "weights" in record.options
    found = [
        *_closed_forms(name),
        *_planted(name, weights, sizes, seed, penalty),
        *_sampled(name, seed),
    ]
    if not record.in_suite:
        found = [*_borrowed(found, record, model if callable(model) else record.name)]
    if not found:
        raise ValueError("the program has no certified answer on any of the suite's data")
    if options.get("penalise_diagonal"):
        found = [*map(_with_diagonal_penalised, found)]
    shown = "program" if callable(model) else repr(model)
    repeated = variant | ({"seed": seed} if seed else {})
    repeated |= {"sizes": [*sizes]} if callable(model) and (*sizes,) != SIZES else {}
    given = "".join(f", {k}={v!r}" for k, v in repeated.items())
    return [
        replace(
            each,
            options=options,
            recipe=f"cvxgraph.case({shown}, {each.name!r}{given}).run(solver)",
        )
        for each in found
    ]


def case(
    model: Any, name: str, seed: int = 0, sizes: Sequence[int] = SIZES, **variant: Any
) -> Case:
    """One case, by the name that a report gives it."""
    with contextlib.suppress(ValueError):
        sizes = [int(name.removeprefix("planted-"))]
    named = {c.name: c for c in cases(model, weights=True, sizes=sizes, seed=seed, **variant)}
    return named[inputs.choice(name, "case", named)]


def _lender(model: Any, record: Model, sizes: Sequence[int]) -> str:
    """The model whose data the suite uses: itself, if its optima can be planted."""
    if record.in_suite:
        return record.name
    structure = record.structure
    if not isinstance(model, str):
        if not callable(model):
            raise ValueError("model must be a name, or a function from S to a Problem")
        structure = Family.checked(np.eye(max(sizes, default=max(SIZES))), model).base.structure
    return "mle" if structure == LAPLACIAN else "glasso"


def _borrowed(lent: list[Case], record: Model, model: Any) -> Iterator[Case]:
    """Another model's data, but for those on which this one has no answer that we can certify."""
    for each in lent:
        if record.fixed_units and each.name.endswith(("-units", "-penalty")):
            continue  # it would not be the case that its name says
        parameters = {name: value(each.problem) for name, value in record.borrowed.items()}
        own = replace(each, model=model, parameters=parameters, optimum=None)
        with contextlib.suppress(ValueError, IndexError):  # a program need not suit every p
            if attempt(own.problem, Settings.checked())[0].certificate.passed:
                yield own


def _with_diagonal_penalised(each: Case) -> Case:
    """The formulas for the optimum no longer hold. The checker needs none."""
    weights = None if each.weights is None else each.weights + np.eye(len(each.weights))
    return replace(each, optimum=None, weights=weights)


def _parameters(model: str, weight: float, second: float) -> dict[str, float]:
    return dict(zip(suite_model(model).parameters, (weight, second), strict=False))


def _case(
    name: str, model: str, S: Array, parameters: dict[str, float], optimum: Any = None
) -> Case:
    """A joint model gets S twice, which gives the same answer twice when there is no coupling."""
    if suite_model(model).groups:
        S, optimum = np.array([S, S]), None if optimum is None else np.array([optimum] * 2)
    return Case(name, model, S, parameters, optimum)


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
    # With these values of its second parameter, each model is the graphical lasso.
    slack, idle = {"decompose": (1.0, 10.0), "latent": (10.0, 10.0)}.get(model, (0.0, 0.0))
    x = min(0.7 / 0.51, slack if model == "decompose" else np.inf)
    diagonal, parameters = (1 + np.sqrt(1 + 4 * x * x)) / 2, _parameters(model, 0.1, slack)
    yield _case("two-variables", model, S, parameters, np.array([[diagonal, -x], [-x, diagonal]]))
    yield _case("diagonal", model, np.diag([1, 2, 4.0]), parameters, np.diag([1, 0.5, 0.25]))
    S = 0.5 ** np.abs(np.subtract.outer(range(5), range(5)))
    yield _case("no-penalty", model, S, _parameters(model, 0.0, idle), np.linalg.inv(S))
    yield _case("large-penalty", model, S, _parameters(model, 0.6, slack), np.eye(5))
    if model == "decompose":
        yield Case("zero-bound", model, S, _parameters(model, 0.1, 0.0), np.eye(5))


def _planted(
    model: str, weights: bool, sizes: Sequence[int], seed: int, penalty: str
) -> Iterator[Case]:
    def named(name: str, p: int, draw: int, **kind: Any) -> Case:
        return Case(name, model, *planted(model, p, (seed, draw), penalty=penalty, **kind))

    for p in sizes:
        yield named(f"planted-{p}", p, p)
    yield named("degenerate", 12, 1, degenerate=True)
    yield named("ill-conditioned", 10, 2, spread=300)
    if weights and "weights" in suite_model(model).options:
        yield named("weighted", 12, 3, weighted=True)
        yield named("weighted-degenerate", 9, 4, weighted=True, degenerate=True)
    yield (plain := named("unpermuted", 10, 5))
    S, optimum, limits = plain.S, np.array(plain.optimum), suite_model(model).limits
    i, j = np.ix_(*[np.random.default_rng(seed).permutation(10)] * 2)
    yield Case("permuted", model, S[..., i, j], plain.parameters, optimum[..., i, j])
    for name, c in ("small-units", 1e-8), ("large-units", 1e8):
        scaled = {k: v / c if k in limits else c * v for k, v in plain.parameters.items()}
        yield Case(name, model, c * S, scaled, optimum / c)


def _sampled(model: str, seed: int) -> Iterator[Case]:
    rng, p, parameters = np.random.default_rng(seed), 12, _parameters(model, 0.15, 0.25)
    mixing = np.eye(p) + 0.6 * np.eye(p, k=1) - 0.4 * np.eye(p, k=3)
    groups = suite_model(model).groups
    for name, n in ("many-observations", 10 * p), ("n-equals-p", p), ("n-below-p", p // 2):
        S = np.array(
            [covariance(rng.standard_normal((n, p)) @ mixing) for _ in range(1 + 3 * groups)]
        )
        yield Case(name, model, S if groups else S[0], parameters)
    x = rng.permutation(np.cumsum(rng.uniform(0.1, 0.2, 8)) + 0.5) * (-1) ** np.arange(8)
    path = np.zeros((8, 8))
    path[x.argsort()[1:], x.argsort()[:-1]] = np.diff(np.sort(x)) ** -2
    optimum = generators.laplacian(path + path.T) if model == "mle" else None
    yield _case("one-observation", model, np.outer(x, x), parameters, optimum)
