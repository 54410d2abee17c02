"""Covariances, partial correlations, refits, stability, and scikit-learn's graphical lasso."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn.covariance

import cvxgraph as cg
from cvxgraph.estimators import GraphicalLasso, GraphicalLassoCV
from instances import chain, lgmrf, near, optimal

METHODS = ["pearson", "spearman", "kendall", "normal-scores"]
TRUTH, X = chain(6, 300, 0.4)
TIED = pd.DataFrame(X.round(1))
GAPPY = TIED.mask(np.random.default_rng(0).uniform(size=X.shape) < 0.2)


def test_rank_covariances_are_the_textbook_transforms():
    assert near(
        cg.covariance(TIED, method="spearman"), 2 * np.sin(np.pi / 6 * TIED.corr("spearman"))
    )
    assert near(cg.covariance(TIED, method="kendall"), np.sin(np.pi / 2 * TIED.corr("kendall")))
    scores = scipy.stats.norm.ppf((TIED.rank() - 0.5) / len(TIED))
    assert near(cg.covariance(TIED, method="normal-scores"), np.corrcoef(scores.T))


@pytest.mark.parametrize("copies", [1, 20])
def test_kendalls_tau_around_missing_cells_in_short_and_long_tables(copies):
    found = cg.covariance(pd.concat([GAPPY] * copies), method="kendall", missing="pairwise")
    assert near(found, np.sin(np.pi / 2 * GAPPY.corr("kendall")))


def test_missing_cells_are_an_error_or_left_out_by_pair_or_by_row():
    with pytest.raises(ValueError, match="pairwise"):
        cg.covariance(GAPPY)
    deviations = GAPPY.std(ddof=0)
    expected = GAPPY.corr() * np.outer(deviations, deviations)
    assert near(cg.covariance(GAPPY, missing="pairwise"), expected)
    assert near(cg.covariance(GAPPY, missing="drop"), GAPPY.dropna().cov(ddof=0))
    apart = pd.DataFrame({"a": [1, 2, None, None], "b": [None, None, 1, 2]})
    with pytest.raises(ValueError, match=r"'a'.*'b'"):
        cg.covariance(apart, missing="pairwise")


@pytest.mark.parametrize("table", [TIED, GAPPY], ids=["whole", "gappy"])
@pytest.mark.parametrize("method", METHODS)
def test_whole_weights_repeat_rows(method, table):
    counts, options = np.arange(300) % 4, {"method": method, "missing": "pairwise"}
    repeated = cg.covariance(table.loc[table.index.repeat(counts)], **options)
    assert near(cg.covariance(table, weights=counts, **options), repeated)


def test_ranks_find_a_graph_that_a_monotone_transform_hides():
    truth, normal = chain(20, 400, 0.4)
    scores = [
        cg.metrics.f_score(cg.select(np.exp(3 * normal), "glasso", covariance=m).result, truth)
        for m in METHODS
    ]
    assert scores[0] < 0.85 < min(scores[1:])


def test_partial_correlations_are_those_of_regression_residuals():
    result = cg.glasso(cg.covariance(X), 0)
    others = np.c_[X[:, 2:], np.ones(len(X))]
    residuals = X[:, :2] - others @ np.linalg.lstsq(others, X[:, :2])[0]
    expected = pytest.approx(np.corrcoef(residuals.T)[0, 1], abs=1e-5)
    assert result.partial_correlations[0, 1] == expected
    assert result.edges(partial_correlations=True)[0][-1] == expected
    graph = result.to_networkx(partial_correlations=True)
    assert nx.get_edge_attributes(graph, "partial_correlation")[0, 1] == expected


def test_a_refit_matches_the_covariance_on_its_edges_and_pruning_drops_false_ones():
    truth, rows = chain(12, 2000, 0.4)
    S = cg.covariance(rows)
    shrunk = cg.glasso(S, 0.03)
    refit, kept = optimal(shrunk.refit()), shrunk.precision != 0
    assert (refit.precision[~kept] == 0).all()
    assert near(refit.covariance[kept], S[kept], 1e-4)
    pruned = optimal(shrunk.refit(prune=True, n=2000))
    assert cg.metrics.f_score(refit, truth) < 0.8
    assert cg.metrics.f_score(pruned, truth) == 1


def test_stability_is_the_share_of_resamples_in_any_number_of_jobs():
    serial, parallel = (
        cg.stability(X, "glasso", gamma=0.25, resamples=30, n_jobs=k) for k in (1, 2)
    )
    assert (serial.frequencies == parallel.frequencies).all()
    off = ~np.eye(6, dtype=bool)
    assert serial.frequencies[off & (TRUTH != 0)].min() > 0.9
    assert serial.frequencies[0, 5] < 0.1
    first = serial.to_frame().iloc[0]
    assert first.lower < first.weight < first.upper
    other = cg.stability(X, "glasso", gamma=0.25, resamples=30, seed=1)
    assert (other.lower != serial.lower).any()


def test_intervals_have_the_width_that_theory_gives_and_blocks_allow_for_repeats():
    def width(rows, **options):
        found = cg.stability(rows, "glasso", gamma=0, resamples=200, **options)
        return (found.upper - found.lower)[0, 1]

    deviation = np.sqrt((TRUTH[0, 0] * TRUTH[1, 1] + TRUTH[0, 1] ** 2) / len(X))
    repeated = X.repeat(9, axis=0)
    assert width(X) == pytest.approx(3.92 * deviation, rel=0.3)
    assert width(repeated) == pytest.approx(3.92 * deviation / 3, rel=0.3)
    assert width(repeated, block=90) == pytest.approx(3.92 * deviation, rel=0.3)


def test_a_laplacians_stability_chooses_its_penalty_once():
    truth, rows = lgmrf(10, 300)
    found = cg.stability(rows, resamples=10)
    assert found.parameters == cg.select(rows).parameters
    assert cg.metrics.f_score(found.frequencies > 0.5, truth) > 0.9


@pytest.mark.parametrize("options", [{}, {"assume_centered": True}, {"covariance": "precomputed"}])
def test_the_graphical_lasso_stands_in_for_scikit_learns(options):
    data = cg.covariance(X) if "covariance" in options else X + 0.2
    ours = GraphicalLasso(0.1, **options).fit(data)
    theirs = sklearn.covariance.GraphicalLasso(0.1, tol=1e-10, enet_tol=1e-12, **options).fit(data)
    for name in "precision_", "covariance_", "location_":
        assert near(getattr(ours, name), getattr(theirs, name), 1e-4)
    assert ours.score(X) == pytest.approx(theirs.score(X), abs=1e-4)
    assert near(ours.mahalanobis(X), theirs.mahalanobis(X), 1e-4)
    assert ours.costs_[-1][0] == pytest.approx(theirs.costs_[-1][0])


def test_cross_validation_stands_in_for_scikit_learns():
    options = {"alphas": [0.3, 0.1, 0.03, 0.01], "cv": 3}
    # They centre held-out rows on their own mean, and we on the training mean.
    rows = np.vstack([fold - fold.mean(axis=0) for fold in np.split(X, 3)])
    ours = GraphicalLassoCV(**options).fit(rows)
    theirs = sklearn.covariance.GraphicalLassoCV(tol=1e-8, enet_tol=1e-10, **options).fit(rows)
    assert ours.alpha_ == theirs.alpha_
    assert set(ours.cv_results_) == set(theirs.cv_results_)
    for name, values in ours.cv_results_.items():
        assert near(values, theirs.cv_results_[name][:4], 1e-3)
