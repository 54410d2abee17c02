"""What every experiment shares: its settings, seeded repetition, and banded curves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import matplotlib.pyplot as plt
import pandas as pd

from .. import parallel
from ..solvers.result import Result

T = TypeVar("T")
Records = list[dict[str, Any]]
Outcome = tuple[pd.DataFrame, Any]  # the numbers, and axes of the figure that shows them


@dataclass(frozen=True)
class Setup:
    quick: bool = False
    n_jobs: int | None = -1
    data: Path | None = None
    labels: Path | None = None

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    @property
    def seeds(self) -> range:
        return range(self.pick(50, 3))

    def repeat(
        self, trial: Callable[..., Records], jobs: Iterable[tuple[Any, ...]]
    ) -> pd.DataFrame:
        """All trials' records, through joblib's current backend."""
        found = parallel.repeat(trial, jobs, self.n_jobs, "realisations")
        return pd.DataFrame([record for records in found for record in records])


def certified(result: Result | None) -> Result:
    if result is None or not result.certificate.passed:
        raise RuntimeError(f"an experiment's solve was not certified:\n{result}")
    return result


def summary(records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each other column's mean, and its standard deviation as ``<name>_sd``."""
    groups = records.groupby(keys, sort=False)
    return groups.mean().join(groups.std(ddof=0).add_suffix("_sd")).reset_index()


def panels(count: int, height: float = 3.6) -> Any:
    size = (4.8 * count if count < 3 else 3.6 * count), height
    return plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0]
