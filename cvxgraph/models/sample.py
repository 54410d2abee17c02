"""The data that a model is fitted to: observations or their covariance, in one group or more."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..problem import covariances, inputs

Selected = Sequence[Array]  # some rows of each group


@dataclass(frozen=True, eq=False)
class Sample:
    S: Any  # as a Problem takes it
    sizes: tuple[float, ...] = ()  # the effective observations in each group, if known
    rows: tuple[Array, ...] = ()  # none if only covariances were given
    weights: tuple[Array | None, ...] = ()
    center: bool = True
    method: str = "pearson"
    labels: inputs.Labels | None = None
    kept: tuple[Array, ...] = ()  # which of the given rows those are

    @classmethod
    def of_covariance(cls, S: Any, n: Any = None) -> Sample:
        count = len(S) if inputs.is_stack(S) else 1
        if np.ndim(n) and len(n) != count:
            raise ValueError(f"n must give one number for each of {count} covariances")
        given = [] if n is None else n if np.ndim(n) else [n] * count
        if any(inputs.number(each, "n") < 1 for each in given):
            raise ValueError(f"n must be at least 1: got {n!r}")
        return cls(S, tuple(map(float, given)))

    @classmethod
    def of_observations(
        cls,
        X: Any,
        center: bool = True,
        method: str = "pearson",
        missing: str = "error",
        weights: Any = None,
        may_be_symmetric: bool = False,
    ) -> Sample:
        several = inputs.is_stack(X)
        groups = list(X) if several else [X]
        by_group = weights if several and weights is not None else [weights] * len(groups)
        found = [
            covariances.checked(own, missing, w) for own, w in zip(groups, by_group, strict=True)
        ]
        tables, names, weights, kept = zip(*found, strict=True)
        labels = names[0]
        rows = tuple(map(partial(_in_order, labels=labels), tables, names))
        if not may_be_symmetric and any(map(_looks_like_a_covariance, rows)):
            raise ValueError(
                "X is square and symmetric, like a covariance. To use one, give its number of "
                'observations: n=, or covariance="precomputed" and n_samples= for an estimator'
            )
        whole = cls([] if several else None, (), rows, weights, center, method, labels, kept)
        return whole.take([slice(None)] * len(rows))

    @property
    def n(self) -> float:
        return sum(self.sizes)

    def location(self, p: int) -> Array:
        """The columns' means, stacked if there are several groups. Zero unless they are removed."""
        means = np.zeros((len(self.S) if inputs.is_stack(self.S) else 1, p))
        for k, (rows, weights) in enumerate(zip(self.rows, self.weights, strict=True)):
            means[k] = _mean(rows, weights) * self.center
        return means if inputs.is_stack(self.S) else means[0]

    def take(self, selected: Sequence[Any]) -> Sample:
        rows = tuple(own[some] for own, some in zip(self.rows, selected, strict=True))
        weights = tuple(
            w if w is None else w[some] for w, some in zip(self.weights, selected, strict=True)
        )
        S = [
            inputs.labelled(
                covariances.of_rows(own, w, self.center, self.method, self.labels), self.labels
            )
            for own, w in zip(rows, weights, strict=True)
        ]
        sizes = tuple(
            covariances.effective_size(own, w, self.method)
            for own, w in zip(rows, weights, strict=True)
        )
        return replace(
            self, S=S if isinstance(self.S, list) else S[0], sizes=sizes, rows=rows, weights=weights
        )

    def require_rows(self, purpose: str) -> None:
        if not self.rows:
            raise ValueError(f"{purpose} needs observations, not a covariance")

    def folds(self, folds: Any) -> list[tuple[Selected, Selected]]:
        """Rows to train on and to hold out: contiguous folds, or a scikit-learn splitter's."""
        self.require_rows("cross-validation")
        if hasattr(folds, "split") or hasattr(folds, "__iter__"):
            listed = None if hasattr(folds, "split") else list(folds)
            by_group = [
                [[_among(kept, some) for some in fold] for fold in listed or _split(folds, kept)]
                for kept in self.kept
            ]
        else:
            if inputs.count(folds, "folds", 2) > (least := min(map(len, self.rows))):
                raise ValueError(f"{folds} folds need at least as many observations, not {least}")
            everything = [np.arange(len(own)) for own in self.rows]
            by_group = [
                [[np.delete(k, test), test] for test in np.array_split(k, folds)]
                for k in everything
            ]
        return [
            ([train for train, _ in fold], [test for _, test in fold])
            for fold in zip(*by_group, strict=True)
        ]

    def held_out(self, train: Selected, test: Selected) -> tuple[Array, Array]:
        """Each group's covariance of its test rows about its training mean, and their weight."""
        if self.method != "pearson":  # ranks have no mean to carry over
            apart = self.take(test)
            return np.array(apart.S), np.array(apart.sizes)
        S, sizes = [], []
        for own, weights, fitted, tested in zip(self.rows, self.weights, train, test, strict=True):
            w = np.ones(len(own)) if weights is None else weights
            mean = _mean(own[fitted], w[fitted]) * self.center
            S.append(
                covariances.of_rows(own[tested] - mean, w[tested], False, self.method, self.labels)
            )
            sizes.append(w[tested].sum())
        return np.array(S), np.array(sizes)

    def resamples(
        self, count: int, seed: Any, block: int, share: float | None = None
    ) -> Iterator[Selected]:
        """Runs of ``block`` rows, drawn with replacement, or a ``share`` of the rows without."""
        for rng in np.random.default_rng(seed).spawn(count):
            yield [_drawn(rng, len(own), block, share) for own in self.rows]


def _split(splitter: Any, rows: Array) -> list[Any]:
    try:
        return list(splitter.split(rows))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{type(splitter).__name__} cannot split the rows ({error}). If it needs their classes "
            "or groups, pass its folds: cv=list(splitter.split(X, y, groups))"
        ) from error


def _among(kept: Array, given: Array) -> Array:
    """Where some of the given rows are among the kept ones."""
    return (kept.cumsum() - 1)[given][kept[given]]


def _mean(rows: Array, weights: Array | None) -> Array:
    weights, gaps = np.ones(len(rows)) if weights is None else weights, np.isnan(rows)
    return weights @ (np.where(gaps, 0, rows) if gaps.any() else rows) / (weights @ ~gaps)


def _drawn(rng: np.random.Generator, n: int, block: int, share: float | None) -> Array:
    if block > n // 2:
        raise ValueError(f"block must be at most half of the {n} observations: got {block}")
    if share is None:  # runs wrap around, so that every row is as likely as any other
        return ((rng.integers(n, size=(-(-n // block), 1)) + np.arange(block)) % n).ravel()[:n]
    starts = block * rng.permutation(n // block)[: max(round(share * (n // block)), 2)]
    return (starts[:, None] + np.arange(block)).ravel()


def _in_order(rows: Array, own: inputs.Labels | None, labels: inputs.Labels | None) -> Array:
    if not (own and labels) or own == labels:
        return rows
    if set(own) != set(labels):
        raise ValueError(
            f"the groups differ in the column {min(map(str, set(own) ^ set(labels)))!r}"
        )
    return rows[:, [*map(own.index, labels)]]


def _looks_like_a_covariance(rows: Array) -> bool:
    return len(rows) == rows.shape[1] > 1 and np.allclose(rows, rows.T, atol=0)
