"""``stability``: how much a graph owes to the particular rows that were observed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import parallel
from ..display import Tabular
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem import inputs
from ..solvers.result import Result
from . import fitting
from .family import Family
from .grids import Parameters
from .sample import Sample, Selected
from .scores import groups, usable
from .selection import Choice

_SHOWN = 20  # edges in the printed table


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Tabular):
    """Arrays are shaped as Θ is. ``lower`` and ``upper`` are percentiles of each weight −Θᵢⱼ."""

    result: Result  # on all the rows
    parameters: Parameters
    frequencies: Array  # the share of resamples in which each pair is an edge
    lower: Array
    upper: Array
    level: float
    resamples: int
    failures: list[str]  # why each resample that is not counted had no certified answer

    def to_frame(self) -> Any:
        """A row for each pair that is ever an edge, the most frequent first."""
        import pandas as pd

        labels, frames = self.result.labels, []
        for k, own in enumerate(groups(self.result)):
            often, lower, upper = (
                each.reshape(-1, *each.shape[-2:])[k]
                for each in (self.frequencies, self.lower, self.upper)
            )
            pairs = Pairs.where((often > 0) | (own.sparse != 0))
            ends = {
                "source": [labels[i] for i in pairs.rows],
                "target": [labels[j] for j in pairs.cols],
            }
            numbers = {
                "frequency": often,
                "weight": 0.0 - own.sparse,
                "lower": lower,
                "upper": upper,
            }
            group = {"group": k} if self.frequencies.ndim > 2 else {}
            frames.append(
                pd.DataFrame(group | ends | {name: pairs.of(m) for name, m in numbers.items()})
            )
        return pd.concat(frames).sort_values(
            "frequency", ascending=False, kind="stable", ignore_index=True
        )

    def rows(self) -> list[list[str]]:
        frame = self.to_frame()
        cells = frame.head(_SHOWN).map(
            lambda cell: f"{cell:.3g}" if isinstance(cell, float) else str(cell)
        )
        return [list(frame.columns), *cells.to_numpy().tolist()]

    def notes(self) -> list[str]:
        often, counted = np.triu(self.frequencies, 1), self.resamples - len(self.failures)
        summary = (
            f"{np.count_nonzero(often >= 0.9)} pairs are edges in at least 90% of {counted} "
            f"resamples, and {np.count_nonzero(often)} in some. "
            f"Each interval holds {self.level:.0%} of its pair's weights."
        )
        return [
            summary,
            *(
                f"{len(self.failures)} resamples were left out, the first since: {why}"
                for why in self.failures[:1]
            ),
        ]


def stability(
    X: Any,
    model: Any = "alpe",
    *,
    resamples: int = 100,
    seed: Any = 0,
    block: int = 1,
    level: float = 0.95,
    n_jobs: int | None = None,
    progress: bool | None = None,
    criterion: str = "auto",
    center: bool = True,
    covariance: str = "pearson",
    missing: str = "error",
    sample_weight: Any = None,
    **arguments: Any,
) -> Stability:
    """Fit a model again on bootstrap resamples of the rows of X.

    ``arguments`` are the model's own, such as ``lam``. Those left out are chosen once, on all the
    rows. For a time series, ``block`` resamples runs of that many rows.
    """
    sample = Sample.of_observations(X, center, covariance, missing, sample_weight)
    names = Family.record(model, arguments).parameters
    given = {name: arguments.pop(name, None) for name in names}
    whole = fitting.fit(
        sample,
        model,
        given,
        Choice(criterion, seed=seed, n_jobs=n_jobs, progress=progress),
        **arguments,
    )
    return resample(
        sample, model, whole, resamples, seed, block, level, n_jobs, progress, **arguments
    )


def resample(
    sample: Sample,
    model: Any,
    whole: fitting.Fit,
    resamples: int = 100,
    seed: Any = 0,
    block: int = 1,
    level: float = 0.95,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Stability:
    """The stability of a fit that has been made."""
    sample.require_rows("stability")
    if not 0 < inputs.number(level, "level") < 1:
        raise ValueError(f"level must lie between 0 and 1: got {level}")
    options = options | whole.parameters
    parameters = {name: options.pop(name) for name in Family.record(model, options).parameters}
    family = Family.for_sample(sample, model, False, **options)
    draws = sample.resamples(
        inputs.count(resamples, "resamples", 2), seed, inputs.count(block, "block", 1)
    )
    jobs = ((family, parameters, sample, rows) for rows in draws)
    found = parallel.repeat(_graphs, jobs, n_jobs, "resamples", progress)
    failures = [each for each in found if isinstance(each, str)]
    if 2 * len(failures) > resamples:
        raise ValueError(f"{len(failures)} of {resamples} resamples have no answer: {failures[0]}")
    by_group = zip(*(each for each in found if not isinstance(each, str)), strict=True)
    summaries = np.array([_summary(own, level) for own in by_group]).swapaxes(0, 1)
    often, lower, upper = summaries.reshape(3, *family.base.S.shape)
    return Stability(
        whole.result, whole.parameters, often, lower, upper, level, resamples, failures
    )


def _graphs(family: Family, parameters: Parameters, sample: Sample, rows: Selected) -> Any:
    """Each group's graph, or why there is none."""
    try:
        result = usable(family.on(sample.take(rows).S).solve(parameters))
    except ValueError as error:
        return str(error)
    return [own.graph_matrix for own in groups(result)] if result else "it was not certified"


def _summary(graphs: tuple[SparseSymmetric, ...], level: float) -> list[Array]:
    p = graphs[0].pairs.p
    pairs = Pairs(p, np.unique(np.concatenate([graph.pairs.keys for graph in graphs])))
    weights = np.array([0.0 - graph.at(pairs) for graph in graphs])
    ends = np.quantile(weights, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return [pairs.fill(np.zeros((p, p)), each, 0) for each in ((weights != 0).mean(axis=0), *ends)]
