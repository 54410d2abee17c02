"""Generators, metrics and the papers' experiments."""

import re
from itertools import islice

import joblib
import numpy as np
import pandas as pd
import pytest

import cvxgraph as cg
from cvxgraph import experiments
from cvxgraph.experiments.belief import propagate
from instances import lgmrf, near, observations


@pytest.mark.parametrize("family", cg.generators.FAMILIES)
def test_samples_have_the_pseudo_inverse_as_covariance(family):
    truth, X = lgmrf(7, 200_000, family=family)
    assert near(X.T @ X / len(X), np.linalg.pinv(truth, 1e-10), 0.02)


def test_metrics_on_a_worked_example():
    truth, estimate = np.eye(4, k=1), np.eye(4, k=2) + np.diag([1, 0, 0], 1)
    scores = [f(estimate, truth) for f in (cg.metrics.tpr, cg.metrics.fpr, cg.metrics.f_score)]
    assert scores == pytest.approx([1 / 3, 2 / 3, 1 / 3])
    assert cg.metrics.relative_error(estimate, truth) == pytest.approx((4 / 3) ** 0.5)


def test_belief_propagation_is_exact_on_a_tree():
    J = cg.generators.laplacian(cg.generators.graph("tree", 9, 0)) + np.eye(9)
    *_, (means, variances) = islice(propagate(J, np.arange(9.0)), 10)
    np.testing.assert_allclose(means, np.linalg.solve(J, np.arange(9.0)))
    np.testing.assert_allclose(variances, np.diag(np.linalg.inv(J)))


def last(table, by, column):
    return table.groupby(by)[column].last()


def slope(table, error):
    return np.polyfit(np.log(table["rate"]), np.log(table[error]), 1)[0]


CLAIMS = {
    "figure1": lambda t: t.groupby("graph").size().tolist() == [99, 2 * 98],
    "figure2": lambda t: last(t, "method", "f_score")["ALPE"] > 0.99,
    "figure3": lambda t: last(t, "method", "relative_error").idxmax() == "ℓ1 GLE",
    "figure4": lambda t: t[t["method"] == "ℓ1 GLE"]["fpr"].min() > 0.05,
    "theorem1": lambda t: np.allclose(t["weight"], t["formula"], rtol=1e-4),
    "theorem2": lambda t: abs(slope(t, "error") - 1) < 0.15,
    "l1-density": lambda t: (last(t, "graphs", "edges") == 4950).all(),
    "exact-recovery": lambda t: t[["markov", "residual"]].max(axis=None) < 1e-8,
    "support": lambda t: last(t, "part", "f_score").min() > 0.95,
    "signs": lambda t: (
        list(last(t[t["multiple"] == 6], "part", "wrong_signs")) == [0, 0]
        and t["wrong_signs"].max() > 20  # a large γ at a small n drops true edges
    ),
    "entry-error": lambda t: t["p"].nunique() > 1 and abs(slope(t, "largest_error") - 1) < 0.15,
    "covariance": lambda t: t["f_score"].min() < 0.5 and (last(t, "p", "f_score") == 1).all(),
    "precision": lambda t: last(t, "curve", "relative_error").idxmin() == "decomposition",
    "limits": lambda t: (
        t["soft thresholding"].iloc[0] < 1e-12 and t["graphical lasso"].iloc[-1] < 1e-4
    ),
    "belief": lambda t: list(last(t, "model", "mean_error") < 1e-9) == [True, False],
    "stocks": lambda t: (t["residual"] != 0).any(),
}


@pytest.mark.parametrize("name", experiments.EXPERIMENTS)
def test_each_experiment_shows_its_claim(tmp_path, name):
    prices = tmp_path / "prices.csv"
    pd.DataFrame(
        np.exp(observations(6, 99, noise=0.3).cumsum(0) / 99), columns=list("abcdef")
    ).to_csv(prices)
    picture, numbers, report = experiments.reproduce(
        name, tmp_path, experiments.Setup(quick=True, data=prices)
    )
    assert picture.stat().st_size > 10_000
    assert CLAIMS[name](pd.read_csv(numbers))
    title, _, _, _, *findings = report.read_text("utf-8").splitlines()
    assert "quick" in title
    assert findings
    assert not any(re.search(r"\bnan\b", finding) for finding in findings)


@pytest.mark.filterwarnings("ignore:::distributed", "ignore::ResourceWarning")
def test_a_dask_cluster_gives_identical_numbers(tmp_path):
    from dask.distributed import Client

    alone = experiments.reproduce(
        "theorem2", tmp_path / "a", experiments.Setup(quick=True, n_jobs=1)
    )
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**local) as client, joblib.parallel_config("dask"):
        spread = experiments.reproduce("theorem2", tmp_path / "b", experiments.Setup(quick=True))
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    assert alone[1].read_text() == spread[1].read_text()
