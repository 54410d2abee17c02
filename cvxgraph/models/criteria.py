"""Ways to score the points of a path. Lower is better, and ∞ marks a point that cannot be used."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import parallel
from ..numerics.linalg import Array
from ..numerics.symmetric import correlation, is_definite
from ..problem.structures import LAPLACIAN
from ..solvers import refitting
from . import noise
from .family import Family
from .grids import Grid
from .paths import PathPoint, walk
from .sample import Sample, Selected
from .scores import Refitter, groups, total_deviance, usable

_PATIENCE = 4  # worse points, each with other edges, after which a score has turned
_DECISIVE = 100  # a lead worth this many edges' price needs less patience
_USUAL_GAMMA = 0.5
# The lasso takes edges in by their marginal size, not by what they add, so they overfit less and
# can be cheaper. On a dozen families of graphs this price gave the best F-scores.
_LASSO_GAMMA = 0.125
_DOUBTFUL = 0.4  # an edge is doubtful if it adds less than this share of its price
_FORFEIT = 0.3  # of the best score's gain. Sparse graphs' choices give up less, and clusters' more


class Criterion(ABC):
    name: str
    batch = 1  # points worth scoring at once
    least_strength = 0.0  # below this a penalty lets in only noise

    def __init__(self, family: Family, sample: Sample) -> None:
        self.family, self.sample = family, sample

    @abstractmethod
    def score(self, points: Sequence[PathPoint]) -> Array: ...

    def turned(self, points: Sequence[PathPoint], scores: Array) -> bool:
        """Whether going on along this curve is unlikely to find a better point."""
        return len(scores) - 1 - int(scores.argmin()) >= _PATIENCE and scores[-1] > scores.min()

    def final(self, curves: Array, points: Sequence[PathPoint], scores: Array) -> Array:
        """The scores to choose by, once all points are known."""
        return scores


class Information(Criterion):
    """n × the refit's deviance + log n × parameters + 4γ log p × edges.

    Left to itself, it allows no edge in data that look like noise. ``automatic`` also chooses γ
    by the model, and for the lasso ends with the point nearest to the best refit's clear edges.
    """

    def __init__(
        self, family: Family, sample: Sample, gamma: float | None, automatic: bool
    ) -> None:
        base, stack = family.base, []
        if base.structure != LAPLACIAN:
            stack = [correlation(S) for S in base.S.reshape(-1, base.p, base.p)]
        if stack and gamma is None and not sample.rows:
            sample = replace(sample, sizes=tuple(map(noise.credible_size, stack, sample.sizes)))
        super().__init__(family, sample)
        self._refit = Refitter(base, sample.sizes)
        self.refines = automatic and gamma is None and family.model.thresholds
        self.name = "auto" if self.refines else "bic" if gamma == 0 else "ebic"
        constant = gamma if gamma is not None else _LASSO_GAMMA if self.refines else _USUAL_GAMMA
        self._edge_price, self._log_n = 4 * constant * np.log(base.p), np.log(max(sample.n, 2))
        self._price, self._gains = self._edge_price + self._log_n, np.zeros(base.p)
        if stack:
            strongest = np.abs(stack - np.eye(base.p)).max(axis=(0, 1))
            self._gains = -sample.n * np.log(np.maximum(1 - strongest**2, 1 / sample.n))
            least = min(map(noise.least_correlation, stack, sample.sizes)) if gamma is None else 0
            in_units = np.allclose(base.S.diagonal(0, -2, -1), 1)
            self.least_strength = least if least == np.inf or (self.refines and in_units) else 0.0

    def score(self, points: Sequence[PathPoint]) -> Array:
        return np.array([self._score(point) for point in points])

    def _score(self, point: PathPoint) -> float:
        if (result := usable(point.result)) is None:
            return np.inf
        if result.has_residual and not is_definite(result.covariance + result.residual):
            return np.inf
        refit = self._refit(result)
        return refit.deviance + self._log_n * refit.parameters + self._edge_price * refit.edges

    def turned(self, points: Sequence[PathPoint], scores: Array) -> bool:
        best, last = int(scores.argmin()), points[-1].result
        later = scores[best + 1 :]
        if last is None or not np.isfinite(scores[-1]):
            return int(np.count_nonzero(~np.isfinite(later))) >= 2
        # Under a strong common factor a weakening penalty adds edges, drops them, and adds others.
        leader = points[best].result
        if self.refines and leader and last.edge_count < leader.edge_count:
            return False
        # A variable with no edge yet may still bring what its strongest correlation promises.
        joined = sum(
            own.graph_matrix.pairs.node_sums(np.ones(own.edge_count)) for own in groups(last)
        )
        promise = (self._gains - 2 * self._price).clip(min=0)[joined == 0].sum() / 2
        excess = scores[-1] - scores[best] - promise
        worse = np.unique(later[later > scores[best]]).size
        far = excess > self._price * min(max(last.problem.p, last.edge_count) / 4, _DECISIVE)
        return excess > 3 * self._price and worse >= (2 if far else _PATIENCE)

    def final(self, curves: Array, points: Sequence[PathPoint], scores: Array) -> Array:
        """One less the F-score against the best refit's clear edges, along its own curve.

        With many observations the lasso finds its last true edges among many false ones. They
        repay all those in likelihood, but not in F-score.
        """
        best = points[int(scores.argmin())].result
        if not self.refines or best is None or scores.min() == np.inf:
            return scores
        theta = self._refit(best).thetas[0]
        adds = -self.sample.n * np.log1p(-(refitting.partial_correlations(theta) ** 2))
        clear = theta.pairs.keys[adds > _DOUBTFUL * self._price]
        alongside = (curves == curves[int(scores.argmin())]) & np.isfinite(scores)
        supports = {
            k: point.result.graph_matrix.pairs.keys
            for k, point in enumerate(points)
            if alongside[k] and point.result and point.result.rank == best.rank
        }

        def against(edges: Array) -> Array:
            losses = np.full(scores.size, np.inf)
            for k, keys in supports.items():
                total = keys.size + edges.size
                losses[k] = 1 - 2 * np.isin(keys, edges).sum() / total if total else 0
            return losses

        # In a tight cluster no edge adds much by itself, though together they hold all the gain.
        empty = self.sample.n * (1 + np.log(self.family.base.S.diagonal())).sum()
        chosen, least = int((losses := against(clear)).argmin()), scores.min()
        thinned = supports[chosen].size < best.edge_count
        if thinned and scores[chosen] - least > _FORFEIT * (empty - least):
            return against(best.graph_matrix.pairs.keys)
        return losses


def _fold_scores(
    family: Family, sample: Sample, grid: Grid, train: Selected, test: Selected
) -> Any:
    try:
        points = walk(family.on(sample.take(train).S).solver(), grid, progress=False)
    except ValueError as error:
        return np.full(len(grid), np.inf), 0, str(error)
    S, sizes = sample.held_out(train, test)
    results = [usable(point.result) for point in points]
    scores = [total_deviance(result, S, sizes) if result else np.inf for result in results]
    return np.array(scores), sizes.sum(), points[0].error


class CrossValidation(Criterion):
    """The penalised estimate's mean deviance on held-out rows. It aims at prediction."""

    name, batch = "cv", 5

    def __init__(self, family: Family, sample: Sample, folds: Any, n_jobs: int | None) -> None:
        super().__init__(family, sample)
        self._folds, self._n_jobs = sample.folds(folds), n_jobs
        self._useless: Array | None = None
        self.by_fold: dict[tuple[float, ...], Array] = {}  # by the point's parameters

    def score(self, points: Sequence[PathPoint]) -> Array:
        grid, S = [point.parameters for point in points], np.array(self.sample.S)
        jobs = ((self.family, self.sample, grid, *fold) for fold in self._folds)
        found = parallel.repeat(_fold_scores, jobs, self._n_jobs, "folds", False)
        totals, sizes = (np.array([each[k] for each in found]) for k in (0, 1))
        if self._useless is None:  # such as a fold without which a rare column is constant
            failed = np.array([each[2] is not None for each in found])
            self._useless = failed & np.isinf(totals).all(axis=1)
            if self._useless.all():
                raise ValueError(f"no fold can be fitted. Without the first: {found[0][2]}")
        totals, sizes = totals[~self._useless], sizes[~self._useless]
        with np.errstate(divide="ignore"):
            self.by_fold |= {
                (*each.values(),): own / sizes for each, own in zip(grid, totals.T, strict=True)
            }
        results = [usable(point.result) for point in points]
        valid = [
            each is not None and total_deviance(each, S, self.sample.sizes) < np.inf
            for each in results
        ]
        return np.where(valid, totals.sum(axis=0) / sizes.sum(), np.inf)


def _supports(family: Family, sample: Sample, grid: Grid, rows: Selected) -> list[Array | None]:
    """Each point's edges, numbered across groups."""
    try:
        points = walk(family.on(sample.take(rows).S).solver(), grid, progress=False)
    except ValueError:
        return [None] * len(grid)
    cells = family.base.p**2
    return [
        np.concatenate(
            [own.graph_matrix.pairs.keys + k * cells for k, own in enumerate(groups(result))]
        )
        if (result := usable(point.result))
        else None
        for point in points
    ]


class Stars(Criterion):
    """Liu, Roeder and Wasserman's instability: how often two subsamples disagree on a pair.

    The choice is the densest graph at which it, and at every sparser one, is within a limit.
    """

    name, batch = "stars", 5

    def __init__(
        self,
        family: Family,
        sample: Sample,
        limit: float,
        resamples: int,
        seed: Any,
        n_jobs: int | None,
    ) -> None:
        super().__init__(family, sample)
        sample.require_rows("StARS")
        share = min(10 / min(map(len, sample.rows)) ** 0.5, 0.8)
        self._subsamples = list(sample.resamples(resamples, seed, 1, share))
        self._limit, self._n_jobs = limit, n_jobs

    def score(self, points: Sequence[PathPoint]) -> Array:
        grid, base = [point.parameters for point in points], self.family.base
        jobs = ((self.family, self.sample, grid, rows) for rows in self._subsamples)
        found, scores = parallel.repeat(_supports, jobs, self._n_jobs, "subsamples", False), []
        for point, *supports in zip(points, *found, strict=True):
            fitted = [each for each in supports if each is not None]
            if len(fitted) < 2 or not usable(point.result):
                scores.append(np.inf)
                continue
            often = np.unique(np.concatenate(fitted), return_counts=True)[1] / len(fitted)
            scores.append(4 * (often * (1 - often)).sum() / max(base.order * (base.p - 1), 1))
        return np.array(scores)

    def turned(self, points: Sequence[PathPoint], scores: Array) -> bool:
        return self.family.base.structure != LAPLACIAN and scores.max() > self._limit

    def final(self, curves: Array, points: Sequence[PathPoint], scores: Array) -> Array:
        """How far the instability so far is below the limit. ∞ beyond it, but for the sparsest."""
        counts = [point.result.edge_count if point.result else np.inf for point in points]
        order, margins = np.argsort(counts, kind="stable"), np.empty(scores.size)
        margins[order] = self._limit - np.maximum.accumulate(scores[order])
        margins[order[0]] = max(margins[order[0]], 0) if np.isfinite(scores[order[0]]) else -1
        return np.where(margins >= 0, margins, np.inf)


class EdgeTarget(Criterion):
    """How many edges a point is from the number wanted."""

    name = "edges"

    def __init__(self, family: Family, sample: Sample, wanted: int) -> None:
        super().__init__(family, sample)
        self.wanted = wanted

    def score(self, points: Sequence[PathPoint]) -> Array:
        results = [usable(point.result) for point in points]
        return np.array([abs(r.edge_count - self.wanted) if r else np.inf for r in results], float)

    def turned(self, points: Sequence[PathPoint], scores: Array) -> bool:
        sides = {point.result.edge_count > self.wanted for point in points if point.result}
        return len(sides) > 1 or scores.min() == 0 or super().turned(points, scores)
