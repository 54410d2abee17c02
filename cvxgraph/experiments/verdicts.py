"""From realisations to intervals, and from intervals to a verdict on a claim."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.stats

YES, NO, UNDECIDED = "yes", "no", "undecided"
RISK = 0.05  # that any of the intervals behind one verdict misses its true value
USUALLY = 0.8  # stands for "with high probability": 50 realisations can show little more
POWER_SLACK = 0.1  # a rate's lower-order terms still bend a fitted power at these sample sizes


class Finding(NamedTuple):
    claim: str
    measured: str
    verdict: str = ""  # none for what only illustrates


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})".replace("-", "−")


def mean(samples: Any, among: int = 1) -> Interval:
    """Student's interval, widened by Bonferroni's rule to hold for ``among`` intervals at once."""
    values = np.asarray(samples, float)
    reach = scipy.stats.t.isf(RISK / 2 / among, len(values) - 1) * scipy.stats.sem(values)
    return Interval(values.mean(), values.mean() - reach, values.mean() + reach)


def share(successes: Any, among: int = 1) -> Interval:
    """Clopper and Pearson's interval, which keeps a width when every realisation agrees."""
    test = scipy.stats.binomtest(int(np.sum(successes)), len(successes))
    return Interval(test.statistic, *test.proportion_ci(1 - RISK / among))


def jackknife(statistic: Callable[[pd.DataFrame], Any], records: pd.DataFrame) -> Any:
    """A row for each seed, with the statistic as their mean and the jackknife's standard error."""
    others = np.array([statistic(records[records["seed"] != k]) for k in records["seed"].unique()])
    return statistic(records) + (len(others) - 1) * (others.mean(axis=0) - others)


def above(level: float, intervals: Iterable[Interval]) -> str:
    """Whether every one of these quantities exceeds a level."""
    return jointly(
        YES if each.low > level else NO if each.high < level else UNDECIDED for each in intervals
    )


def below(level: float, intervals: Iterable[Interval]) -> str:
    return above(-level, (Interval(-each.value, -each.high, -each.low) for each in intervals))


def jointly(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=[NO, UNDECIDED, YES].index)


def holds(condition: Any) -> str:
    """For a claim with no sampling error."""
    return YES if condition else NO


def rate(claim: str, records: pd.DataFrame, error: str) -> Finding:
    """Whether an error is O(``rate``): it falls as fast as that, and has no other growth in p."""
    powers = [
        np.linalg.lstsq(
            np.c_[np.log(rows[["rate", "p"]]), np.ones(len(rows))], np.log(rows[error]), rcond=None
        )[0]
        for _, rows in records.groupby("seed")
    ]
    of_rate, of_p = (mean(column, 2) for column in np.transpose(powers)[:2])
    measured = f"It goes as the rate to the power {of_rate:.2f}, times p to the power {of_p:.2f}"
    verdict = jointly([above(1 - POWER_SLACK, [of_rate]), below(POWER_SLACK, [of_p])])
    return Finding(claim, measured, verdict)


def markdown(findings: Iterable[Finding]) -> str:
    rows = [("Claim", "Measured", "Reproduced?"), ("---",) * 3, *findings]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
