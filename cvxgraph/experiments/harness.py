"""What every experiment shares: its settings, seeded repetition, and banded curves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.ticker import LogLocator

from .. import parallel, plots
from ..solvers.result import Result
from .verdicts import Finding

EXACT = 1e-4  # a certified gap of 1e-8 leaves entries right to about its square root
T = TypeVar("T")
Records = list[dict[str, Any]]


class Outcome(NamedTuple):
    table: pd.DataFrame
    ax: Any  # of the figure that shows the table
    findings: list[Finding]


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
    groups = records.drop(columns="seed").groupby(keys, sort=False)
    return groups.mean().join(groups.std(ddof=0).add_suffix("_sd")).reset_index()


def panels(count: int, height: float = 3.6, **shared: Any) -> Any:
    size = (4.8 * count if count < 3 else 3.9 * count), height
    return plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False, **shared)[1][0]


def rate_panel(ax: Any, table: pd.DataFrame, error: str, by: str, **names: Any) -> None:
    """An error against its claimed ``rate``, beside a line that is proportional to the rate."""
    ends, ratio = table["rate"].agg(["min", "max"]), (table[error] / table["rate"]).median()
    ax.plot(ends, ratio * ends, "k--", linewidth=0.8, label="slope 1", zorder=3)
    plots.bands(ax, table, "rate", error, by, xscale="log", yscale="log", **names)
    for axis in ax.xaxis, ax.yaxis:  # the ranges are too short for one tick a decade
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
    ax.minorticks_off()
