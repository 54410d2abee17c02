"""Choose a model's parameters by extended BIC or by cross-validated likelihood."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..display import Tabular
from ..errors import NoSolutionError
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from ..solvers.result import Result
from ..solvers.solve import announce
from .family import Family
from .grids import Parameters, emptying
from .paths import Path, PathPoint, walk
from .sample import Sample
from .scores import parameter_count, total_deviance

_EXTENSIONS = 3  # times that a default grid grows past an end that was chosen


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """The chosen point of a path. Lower ``scores`` are better; ∞ marks an unusable point."""

    result: Result
    parameters: Parameters
    criterion: str
    path: Path
    scores: Array
    at_edge: bool  # the choice is an end of the grid, so a better one may lie beyond

    def rows(self) -> list[tuple[str, str]]:
        chosen = ", ".join(f"{name} = {value}" for name, value in self.parameters.items())
        edge = ", at the end of the grid" * self.at_edge
        return [("selected", f"{chosen} by {self.criterion}{edge}"), *self.result.rows()]


def extended_bic(result: Result, S: Array, sizes: Array, sparsity: float = 0.5) -> float:
    """n × deviance + (log n + 4 × sparsity × log p) × edges + log n × low-rank parameters."""
    p, rank, log_n = result.problem.p, result.rank, np.log(sizes.sum())
    price = (log_n + 4 * sparsity * np.log(p)) * parameter_count(result)
    return total_deviance(result, S, sizes) + price + log_n * rank * (p - (rank - 1) / 2)


def _scored(points: Sequence[PathPoint], score: Any) -> Array:
    """Each point is scored on a copy, so that the dense matrices it needs are not kept."""
    usable = [(point.result and point.result.certificate.passed, point.result) for point in points]
    return np.array([score(replace(result)) if ok and result else np.inf for ok, result in usable])


def _held_out(
    family: Family, grid: Sequence[Parameters], trained: Any, S: Array, sizes: Array
) -> Array:
    points = walk(family.on(trained).solver(), grid, progress=False)
    return _scored(points, lambda result: total_deviance(result, S, sizes))


def select(
    X: Any,
    model: Any = "alpe",
    grid: Iterable[Any] | None = None,
    *,
    criterion: str = "ebic",
    n: Any = None,
    center: bool = True,
    folds: int = 5,
    n_jobs: int | None = None,
    points: int = 20,
    fixed: Parameters | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Selection:
    """Solve a ``path`` and pick its best point.

    X holds observations or, if their number ``n`` is given, their covariance. ``criterion`` is
    "ebic" or "cv", which needs observations and runs its contiguous ``folds`` through joblib.
    ``fixed`` pins one parameter of the decomposition. A default grid grows if its end is chosen.
    """
    how = criterion, n, center, folds, n_jobs, points, fixed, progress
    selection = choose(X, model, grid, *how, **options)
    announce(selection.result)
    return selection


def choose(
    X: Any,
    model: Any = "alpe",
    grid: Iterable[Any] | None = None,
    criterion: str = "ebic",
    n: Any = None,
    center: bool = True,
    folds: int = 5,
    n_jobs: int | None = None,
    points: int = 20,
    fixed: Parameters | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Selection:
    """``select`` without its warning."""
    inputs.choice(criterion, "criterion", ("ebic", "cv"))
    if isinstance(X, Problem):
        X, model = X.S, X
    sample = Sample.checked(X, n, center)
    sizes, splits = np.array(sample.sizes), list(sample.folds(folds)) if criterion == "cv" else []
    if isinstance(model, str) and len(sizes) > 1:
        options.setdefault("sizes", sample.sizes)
    family = Family.checked(sample.S, model, **options)
    shown = {
        k: v
        for k, v in options.items()
        if k in ("penalty", "residual", "penalise_diagonal", "sizes")
    }
    solve, weight, pinned = family.solver(), family.model.parameters[0], fixed or {}
    for name in pinned:
        inputs.choice(name, "parameter", family.model.parameters)

    def evaluate(wanted: Iterable[Parameters]) -> tuple[list[PathPoint], Array]:
        distinct = {tuple((each | pinned).values()): each | pinned for each in wanted}
        solved = walk(solve, list(distinct.values()), progress)
        if criterion == "ebic":
            return solved, _scored(
                solved, lambda result: extended_bic(result, family.base.S, sizes)
            )
        from joblib import Parallel, delayed

        by_fold = Parallel(n_jobs)(
            delayed(_held_out)(family, list(distinct.values()), *split) for split in splits
        )
        valid = (
            _scored(solved, lambda result: total_deviance(result, family.base.S, sizes)) < np.inf
        )
        return solved, np.where(valid, sum(by_fold) / sizes.sum(), np.inf)

    solved, scores = evaluate(family.grid(grid, points))
    for attempts_left in range(_EXTENSIONS * (grid is None), -1, -1):
        best = _first_best(scores)
        direction = 0 if weight in pinned else _open_end(family, solved, scores, best)
        if not (direction and attempts_left):
            break
        chosen = solved[best].parameters
        beyond = (chosen | {weight: chosen[weight] * 2.0 ** (direction * k)} for k in (1, 2, 3))
        more, more_scores = evaluate(beyond)
        solved, scores = solved + more, np.concatenate([scores, more_scores])

    result = solved[best].result or next((point.result for point in solved if point.result), None)
    if result is None:
        raise NoSolutionError(solved[0].error)
    if scores[best] == np.inf and result.certificate.passed:
        raise ValueError(
            f"no point of the grid can be scored by {criterion}: each lacks a solution on some "
            "fold, or a positive definite covariance. Try a stronger penalty."
        )
    parameters = next(point.parameters for point in solved if point.result is result)
    return Selection(result, parameters | shown, criterion, Path(solved), scores, bool(direction))


def _first_best(scores: Array) -> int:
    """Scores equal up to the solver's accuracy count as tied, and the earliest wins."""
    finite = scores[np.isfinite(scores)]
    return int(np.argmax(scores <= scores.min() + 1e-7 * np.ptp(finite))) if finite.size else 0


def _open_end(family: Family, solved: Sequence[PathPoint], scores: Array, best: int) -> int:
    """+1 or −1 if the best point has the largest or least weight and one beyond could differ."""
    weights = np.array([point.parameters[family.model.parameters[0]] for point in solved])
    if scores[best] == np.inf or family.base.p < 2:
        return 0
    if weights[best] == weights.max() and weights[best] < emptying(family.base):
        return 1
    return -1 if 0 < weights[best] == weights.min() else 0
