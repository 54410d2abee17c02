"""The walk along a model's penalty: from the cheap end, until the score has turned."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..numerics.linalg import Array
from ..problem.structures import LAPLACIAN
from .criteria import Criterion, EdgeTarget, Stars
from .family import Family
from .grids import Grid, Parameters, Range
from .paths import PathPoint, walk

_OVERRUN = 3  # a walk may be this many times as long as the default grid
_PLATEAU = 12  # points in a row with the same edges, after which no change is awaited
_GROWTH = 1.4  # the most by which one step multiplies the pairs above the lasso's threshold
_LEAD = 4  # a later curve begins this many points before the first one's best


class Visit(NamedTuple):
    curve: int
    strength: float
    point: PathPoint
    score: float


class Search:
    def __init__(
        self,
        family: Family,
        criterion: Criterion,
        pinned: Parameters,
        advance: Callable[[str], None],
    ) -> None:
        self.family, self.criterion, self.pinned = family, criterion, pinned
        self.visits: list[Visit] = []
        self.open_ends: set[float] = set()  # strengths at which a walk ran out before it turned
        self._solve, self._advance = family.solver(), advance
        self._seen: set[tuple[float, ...]] = set()

    def visit(self, curve: int, strengths: Iterable[float], grid: Grid) -> list[Visit]:
        wanted = []
        for strength, parameters in zip(
            strengths, (each | self.pinned for each in grid), strict=True
        ):
            if (key := (*parameters.values(),)) not in self._seen:
                self._seen.add(key)
                wanted.append((strength, parameters))
        points = walk(self._solve, [parameters for _, parameters in wanted], progress=False)
        scores = self.criterion.score(points) if points else ()
        new = [
            Visit(curve, s, point, score)
            for (s, _), point, score in zip(wanted, points, scores, strict=True)
        ]
        self.visits += new
        self._advance("")
        return new

    def scores(self) -> Array:
        curves, _, points, scores = zip(*self.visits, strict=True)
        return self.criterion.final(np.array(curves), points, np.array(scores))

    def best(self) -> Visit:
        """Among equal scores: the earliest curve, and on it the least shrinkage."""
        scores = self.scores()
        finite = scores[np.isfinite(scores)]
        tied = scores <= scores.min() + 1e-9 * (np.ptp(finite) if finite.size else 0)
        candidates = [visit for visit, among in zip(self.visits, tied, strict=True) if among]
        return min(candidates, key=lambda visit: (visit.curve, visit.strength * bool(finite.size)))

    def run(self, span: Range, points: int) -> None:
        ratio = (span.bottom / span.top) ** (1 / max(points - 1, 1))
        single = isinstance(self.criterion, Stars | EdgeTarget)
        for k, curve in enumerate(span.curves[: 1 if single else None]):
            strengths = self._strengths(span, ratio, points)
            if k and all(
                visit.point.result and visit.point.result.problem.plain for visit in self.visits
            ):
                first = [visit for visit in self.visits if not visit.curve]
                strengths = islice(
                    strengths, max(int(np.argmin([v.score for v in first])) - _LEAD, 0), None
                )
            self._walk(k, curve, strengths)
        # The best may lie behind the start: below a Laplacian's range, or above a user's penalty.
        start, step = (span.bottom, ratio) if self._ascends else (span.top, 1 / ratio)
        begun = self.visits[0].point.result
        if self.best().score >= self.visits[0].score and (not begun or begun.edge_count):
            behind = start * step ** np.arange(1, _OVERRUN * points)
            self._walk(0, span.curves[0], iter(behind.tolist()), self.visits[:1])
        for _ in range(60 if isinstance(self.criterion, EdgeTarget) else self.criterion.batch == 1):
            if not self._refine(span):
                break

    @property
    def _ascends(self) -> bool:
        """Laplacians are cheapest under a weak penalty, precision matrices under a strong one."""
        return self.family.base.structure == LAPLACIAN

    def _strengths(self, span: Range, ratio: float, points: int) -> Iterator[float]:
        if self._ascends:
            beyond = 0 if isinstance(self.criterion, Stars) else points // 2
            yield from (span.bottom / ratio ** np.arange(points + beyond)).tolist()
            return
        base, strength, least = self.family.base, span.top, self.criterion.least_strength
        sizes = (
            np.sort(np.abs(base.S[np.triu_indices(base.p, 1)]))
            if self.family.model.thresholds
            else np.empty(0)
        )
        yield strength
        while strength > max(least, span.top * ratio ** (_OVERRUN * points)):
            # In a tight cluster all correlations are alike, and a fixed ratio takes them at once.
            above = sizes.size - sizes.searchsorted(strength, "right")
            most = int(max(_GROWTH * above, above + base.p / 4 + 1))
            crowded = sizes[-most - 1] if most < sizes.size else 0
            strength = float(max(strength * ratio, min(crowded, np.nextafter(strength, 0)), least))
            yield strength

    def _walk(
        self,
        k: int,
        curve: Callable[[float], Parameters],
        strengths: Iterator[float],
        before: Iterable[Visit] = (),
    ) -> None:
        trail, base = list(before), self.family.base
        while batch := list(islice(strengths, self.criterion.batch)):
            if not (new := self.visit(k, batch, [*map(curve, batch)])):
                return
            trail += new
            points, scores = [v.point for v in trail], np.array([v.score for v in trail])
            counts = [point.result.edge_count if point.result else -1 for point in points]
            complete = 2 * counts[-1] == base.order * (base.p - 1) and not before
            flat = len(trail) > _PLATEAU and len(set(scores[-_PLATEAU:])) == 1
            if self.criterion.least_strength == np.inf and not counts[-1]:
                return
            if self.criterion.turned(points, scores) or (flat and counts[-1] and self._ascends):
                return
            if (
                self.criterion.batch == 1
                and not self._ascends
                and (complete or (before and not counts[-1]))
            ):
                return
        if trail and trail[-1].strength > self.criterion.least_strength:
            self.open_ends.add(trail[-1].strength)

    def _refine(self, span: Range) -> bool:
        """Halve the steps beside the best point. False if there is nothing more to find there."""
        best = self.best()
        own = sorted((v for v in self.visits if v.curve == best.curve), key=lambda v: v.strength)
        k, criterion = own.index(best), self.criterion
        steps = list(zip(own[max(k - 1, 0) : k + 1], own[max(k, 1) : k + 2], strict=False))
        if isinstance(criterion, EdgeTarget):
            counts = [
                (v.point.result.edge_count if v.point.result else np.inf) - criterion.wanted
                for v in own
            ]
            steps = [
                (own[j], own[j + 1])
                for j in range(len(own) - 1)
                if counts[j] * counts[j + 1] < 0 < best.score
            ][:1]
        middles = [
            (a.strength * b.strength) ** 0.5
            for a, b in steps
            if b.strength > a.strength * (1 + 1e-12)
        ]
        return bool(self.visit(best.curve, middles, [*map(span.curves[best.curve], middles)]))
