"""``select``: choose a model's parameters from the data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..display import Tabular
from ..errors import NoSolutionError
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from ..progress import bar
from ..solvers.result import Result, announce
from . import criteria
from .family import Family
from .grids import Parameters, emptying
from .paths import Path
from .sample import Sample
from .search import Search

CRITERIA = "auto", "ebic", "bic", "cv", "stars"


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """The chosen point of a path. Lower ``scores`` are better; ∞ marks an unusable point.

    ``parameters``, passed to the model's function, give ``result`` again.
    """

    result: Result
    parameters: Parameters
    criterion: str
    path: Path
    scores: Array
    at_edge: bool  # the choice is an end of the grid, so a better one may lie beyond
    only_noise: bool = False  # the correlations are as independent variables would give
    fold_scores: Array | None = None  # of cross-validation: a row for each point

    def refit(self, prune: bool | float = False) -> Result:
        return self.result.refit(prune)

    def plot(self, **options: Any) -> Any:
        """Draw the criterion and the choice, above the path's weights unless ``ax`` is given."""
        from .. import plots

        return (plots.criterion if options.get("ax") else plots.path)(self.path, **options)

    def rows(self) -> list[tuple[str, str]]:
        chosen = ", ".join(f"{name} = {value}" for name, value in self.parameters.items())
        edge = ", at the end of the grid" * self.at_edge
        return [("selected", f"{chosen} by {self.criterion}{edge}"), *self.result.rows()]

    def notes(self) -> list[str]:
        return ["No edges: the correlations are no larger than noise would give."] * self.only_noise


@dataclass(frozen=True)
class Choice:
    """How to choose. The fields are ``select``'s arguments."""

    criterion: str = "auto"
    grid: Iterable[Any] | None = None
    ebic_gamma: float | None = None
    folds: Any = 5
    edges: int | None = None
    instability: float = 0.05
    resamples: int = 20
    seed: Any = 0
    n_jobs: int | None = None
    points: int = 20
    fixed: Parameters = field(default_factory=dict)
    progress: bool | None = None

    def judge(self, family: Family, sample: Sample) -> criteria.Criterion:
        name, gamma = inputs.choice(self.criterion, "criterion", CRITERIA), self.ebic_gamma
        if gamma is not None and (name not in ("auto", "ebic") or self.edges is not None):
            raise ValueError("ebic_gamma goes with criterion 'ebic'")
        if self.edges is not None:
            if name != "auto":
                raise ValueError(f"edges= takes the place of a criterion: leave out {name!r}")
            return criteria.EdgeTarget(family, sample, inputs.count(self.edges, "edges"))
        if name == "cv":
            return criteria.CrossValidation(family, sample, self.folds, self.n_jobs)
        if name == "stars":
            limit = inputs.number(self.instability, "instability")
            count = inputs.count(self.resamples, "resamples", 2)
            return criteria.Stars(family, sample, limit, count, self.seed, self.n_jobs)
        if not sample.sizes:
            raise ValueError("choosing from a covariance needs n, its number of observations")
        gamma = (
            0.0 if name == "bic" else gamma if gamma is None else inputs.number(gamma, "ebic_gamma")
        )
        return criteria.Information(family, sample, gamma, automatic=name == "auto")


def select(
    X: Any,
    model: Any = "alpe",
    grid: Iterable[Any] | None = None,
    *,
    criterion: str = "auto",
    n: Any = None,
    ebic_gamma: float | None = None,
    folds: Any = 5,
    cv: Any = None,
    edges: int | None = None,
    instability: float = 0.05,
    resamples: int = 20,
    seed: Any = 0,
    center: bool = True,
    covariance: str = "pearson",
    missing: str = "error",
    sample_weight: Any = None,
    n_jobs: int | None = None,
    points: int = 20,
    fixed: Parameters | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Selection:
    """Walk along a model's penalty, and pick the best point. docs/selection.md has the methods.

    X holds observations or, if their number ``n`` is given, their covariance. ``model`` is a name,
    a ``Penalty`` (with ``structure=``), a ``Problem``, or a function from S to one. ``criterion``
    is "auto", "ebic", "bic", "cv" or "stars", or ``edges`` asks for that many. ``folds``, or
    ``cv``, is a number or a scikit-learn splitter. ``fixed`` pins one of two parameters.
    ``covariance``, ``missing`` and ``sample_weight`` say how S is formed, as for ``covariance``.
    """
    if isinstance(X, Problem):
        sample, model = Sample.of_covariance(X.S, n), X
    elif n is not None:
        sample = Sample.of_covariance(X, n)
    else:
        sample = Sample.of_observations(X, center, covariance, missing, sample_weight)
    if cv is not None:
        criterion, folds = "cv" if criterion == "auto" else criterion, cv
    how = criterion, grid, ebic_gamma, folds, edges, instability, resamples, seed, n_jobs, points
    selection = choose(sample, model, Choice(*how, fixed or {}, progress), **options)
    announce(selection.result)
    return selection


def choose(sample: Sample, model: Any, how: Choice, **options: Any) -> Selection:
    """``select`` without its warning. Penalties are scaled, unless the caller gave some."""
    family = Family.for_sample(sample, model, how.grid is None and not how.fixed, **options)
    for name in how.fixed:
        inputs.choice(name, "parameter", family.model.parameters)
    span, criterion = family.range(), how.judge(family, sample)
    with bar("select", show=how.progress) as advance:
        search = Search(family, criterion, how.fixed, advance)
        if how.grid is None:
            search.run(span, inputs.count(how.points, "points", 1))
        else:
            grid = family.grid(how.grid, how.points)
            search.visit(0, [each[family.model.parameters[0]] for each in grid], grid)
    best, scores, solved = search.best(), search.scores(), [visit.point for visit in search.visits]

    point = (
        best.point if best.point.result else next((each for each in solved if each.result), None)
    )
    if point is None or point.result is None:
        raise NoSolutionError(solved[0].error)
    if scores.min() == np.inf and point.result.certificate.passed:
        raise ValueError(
            f"no point can be scored by {criterion.name}: each lacks a solution on some of the "
            "rows, or a positive definite covariance. Try a stronger penalty."
        )
    ends = search.open_ends
    if how.grid is not None:
        strengths = [visit.strength for visit in search.visits]
        ends = {s for s in (min(strengths), max(strengths)) if 0 < s < emptying(family.base)}
    by_fold = getattr(criterion, "by_fold", None)
    return Selection(
        replace(point.result, n=sample.n or None),
        family.arguments(point.parameters),
        criterion.name,
        Path(solved, criterion.name, scores, solved.index(point)),
        scores,
        at_edge=best.strength in ends,
        only_noise=criterion.least_strength == np.inf and not point.result.edge_count,
        fold_scores=by_fold and np.array([by_fold[*each.parameters.values()] for each in solved]),
    )
