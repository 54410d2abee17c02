"""The data that a model is chosen from: observations or their covariance, in one group or more."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..problem import inputs


@dataclass(frozen=True, eq=False)
class Sample:
    S: Any  # as a Problem takes it
    sizes: tuple[float, ...]  # the observations in each group
    rows: tuple[Array, ...] = ()  # none if only covariances were given
    center: bool = True

    @classmethod
    def checked(cls, X: Any, n: Any, center: bool) -> Sample:
        several = inputs.is_stack(X)
        groups = list(X) if several else [X]
        if n is not None:
            if np.ndim(n) and len(n) != len(groups):
                raise ValueError(f"n must give one number for each of {len(groups)} covariances")
            counts = n if np.ndim(n) else [n] * len(groups)
            return cls(X, tuple(inputs.count(each, "n", 1) for each in counts))
        rows = inputs.matched_observations(groups)
        covariances = [inputs.covariance(each, center) for each in groups]
        return cls(covariances if several else covariances[0], (*map(len, rows),), rows, center)

    def folds(self, count: int) -> Iterator[tuple[Any, Array, Array]]:
        """For each contiguous fold: S without it, and its covariances and sizes by group."""
        if not self.rows:
            raise ValueError("cross-validation needs observations, not a covariance: use 'ebic'")
        if inputs.count(count, "folds", 2) > (least := min(self.sizes)):
            raise ValueError(f"{count} folds need at least as many observations, not {least}")
        for tests in zip(*(np.array_split(range(len(X)), count) for X in self.rows), strict=True):
            trained, held_out = [], []
            for X, test in zip(self.rows, tests, strict=True):
                train = np.delete(X, test, axis=0)
                trained.append(inputs.covariance(train, self.center))
                mean = train.mean(axis=0) if self.center else 0
                held_out.append(inputs.covariance(X[test] - mean, center=False))
            S = trained if inputs.is_stack(self.S) else trained[0]
            yield S, np.array(held_out), np.array([*map(len, tests)])
