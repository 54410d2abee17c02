"""Verdicts on the papers' claims follow the data, whichever way it is planted."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from cvxgraph.experiments import figures, verdicts
from cvxgraph.experiments.decomposition import instance

SAMPLE = np.random.default_rng(0).standard_normal(50)


def verdicts_of(findings):
    return [finding.verdict for finding in findings]


def test_intervals_are_the_textbook_ones():
    found, expected = verdicts.mean(SAMPLE, 5), scipy.stats.ttest_1samp(SAMPLE, 0)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(0.99))
    assert verdicts.share([True] * 50).low == pytest.approx(0.025 ** (1 / 50))


def test_the_jackknife_of_a_mean_gives_back_the_sample():
    records = pd.DataFrame({"seed": range(50), "x": SAMPLE})
    np.testing.assert_allclose(verdicts.jackknife(lambda rows: rows["x"].mean(), records), SAMPLE)


@pytest.mark.parametrize(
    ("of_rate", "of_p", "noise", "expected"),
    [(1, 0, 0.05, "yes"), (0.5, 0, 0.05, "no"), (1, 0.5, 0.05, "no"), (1, 0, 5, "undecided")],
)
def test_a_rate_is_judged_in_n_and_in_p(of_rate, of_p, noise, expected):
    rows = product([25, 100, 400], [1e3, 1e4, 1e5], range(20))
    t = pd.DataFrame(rows, columns=["p", "n", "seed"]).eval("rate = sqrt(log(p) / n)")
    scatter = np.random.default_rng(0).lognormal(0, noise, len(t))
    t["error"] = t["rate"] ** of_rate * t["p"] ** of_p * scatter
    assert verdicts.rate("", t, "error").verdict == expected


def by_method(columns):
    return pd.DataFrame(
        {(name, n): x for name, pair in columns.items() for n, x in zip([1, 2], pair, strict=True)}
    )


def test_errors_are_compared_draw_by_draw_and_at_every_n():
    ours, noise = 1 + 0.2 * SAMPLE, 1e-3 * (SAMPLE[::-1] - SAMPLE.mean())
    errors = {
        "ALPE": [ours, ours],
        "ℓ1 GLE": [ours + 0.01 + noise] * 2,  # far less than the spread between draws
        "NGL-MCP": [ours + 0.1 + noise, ours - 0.01 + noise],
        "NGL-SCAD": [ours + 0.1 + noise, ours + noise],
    }
    assert verdicts_of(figures.error_findings(by_method(errors))) == ["yes", "no", "undecided"]


def test_exact_recovery_is_judged_both_ways():
    exact, near = np.ones(50), np.full(50, 0.99)
    late = {"NGL-MCP": [near, exact], "NGL-SCAD": [near, exact]}
    for ours, plain, expected in (exact, near, "yes"), (near, exact, "no"):
        scores = by_method(late | {"ALPE": [ours] * 2, "ℓ1 GLE": [plain] * 2})
        assert verdicts_of(figures.recovery_findings(scores)) == [expected] * 3


@pytest.mark.parametrize(("lead", "expected"), [(0.02, "yes"), (-0.02, "no"), (0, "undecided")])
def test_roc_curves_are_compared_at_equal_false_positive_rates(lead, expected):
    # Every curve is the same line, but for ALPE's lead. Each method has other points on it.
    rates = {"ALPE": [0, 0.02], "NGL-MCP": [0, 0.04], "NGL-SCAD": [0, 0.012], "ℓ1 GLE": [0.1, 0.11]}
    records = pd.DataFrame(
        {"method": name, "lam": lam, "seed": seed, "fpr": fpr}
        | {"tpr": 0.8 + fpr + (name == "ALPE") * (lead + 0.005 * (-1) ** seed)}
        for name, seed in product(rates, range(10))
        for lam, fpr in enumerate(rates[name])
    )
    assert verdicts_of(figures.roc_findings(records)) == [expected] * 5


def test_roc_curves_that_cross_get_a_verdict_on_each_side():
    lines = dict.fromkeys(figures.RIVALS, (0.88, 10)) | {"ALPE": (0.9, 0)}  # equal at 0.002
    records = pd.DataFrame(
        {"method": name, "lam": -fpr, "seed": seed, "fpr": fpr, "tpr": start + slope * fpr}
        for (name, (start, slope)), seed, fpr in product(lines.items(), range(3), [0, 0.011])
    )
    assert verdicts_of(figures.roc_findings(records)) == ["yes", "yes", "no", "no", "no"]


def test_a_drawn_covariance_has_the_spread_of_n_observations():
    model, S = instance(10_000, 0)
    true = model.covariance
    deviations = np.sqrt((np.outer(true.diagonal(), true.diagonal()) + true**2) / 10_000)
    assert ((S - true) / deviations).std() == pytest.approx(1, abs=0.1)
