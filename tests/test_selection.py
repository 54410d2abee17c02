"""Paths, automatic selection and the estimators."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cvxgraph as cg
from cvxgraph.estimators import CovarianceDecomposition, GraphicalLasso, LaplacianGraph
from instances import correlation, lgmrf, near, observations, optimal

MODELS = ["gle", "alpe", "mcp", "scad", "glasso", "m-matrix", "decompose"]


@pytest.mark.parametrize("model", ["gle", "alpe", "glasso", "decompose"])
def test_each_point_of_a_path_is_the_cold_answer(model):
    S = correlation(15, 30)
    for point in cg.path(S, model, points=8):
        cold = getattr(cg, model)(S, **point.parameters)
        assert near(optimal(point.result).precision, cold.precision, 1e-3)


def test_a_path_scales_a_problems_own_penalty():
    S = correlation()
    solved = cg.path(cg.Problem(S, "precision", cg.ElasticNet(0.1, 1)), grid=[2, 0.5])
    expected = cg.solve(cg.Problem(S, "precision", cg.ElasticNet(0.05, 0.5)))
    assert near(solved[1].result.precision, expected.precision, 1e-4)


@pytest.mark.parametrize("criterion", ["ebic", "cv"])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_changing_units_changes_no_graph(model, criterion):
    X = lgmrf(8, 60)[1] + observations(8, 60) / 10
    first, second = (
        cg.select(c * X, model, criterion=criterion, points=6).result for c in (1, 1e4)
    )
    assert np.array_equal(first.precision != 0, second.precision != 0)
    assert near(second.precision * 1e8, first.precision, 1e-3)


def test_cross_validation_scores_held_out_likelihood_in_any_number_of_jobs():
    X, scores = observations(5, 30), []
    for test in np.split(np.arange(30), 3):
        train = np.delete(X, test, axis=0)
        model = multivariate_normal(
            train.mean(axis=0), cg.glasso(cg.covariance(train), 0.1).covariance
        )
        scores.append(-2 * model.logpdf(X[test]).mean() - 5 * np.log(2 * np.pi))
    for n_jobs in 1, 2:
        chosen = cg.select(X, "glasso", [0.1], criterion="cv", folds=3, n_jobs=n_jobs)
        assert chosen.scores[0] == pytest.approx(np.mean(scores))


def test_a_choice_at_the_end_extends_a_default_grid_and_is_flagged_on_a_given_one():
    X = observations(5, 20_000)
    assert len(cg.select(X, "glasso", points=5).path) > 5
    given = cg.select(X, "glasso", [0.5, 0.4])
    assert given.at_edge and "end of the grid" in str(given)
    assert not cg.select(lgmrf(20, 200)[1]).at_edge


@pytest.mark.parametrize(("family", "n", "target"), [("tree", 200, 0.98), ("ba2", 800, 0.96)])
@pytest.mark.slow
def test_the_default_estimator_finds_the_papers_graphs(family, n, target):
    samples = [lgmrf(100, n, seed, family) for seed in range(10)]
    assert (
        np.mean([cg.metrics.f_score(LaplacianGraph().fit(X).precision_, L) for L, X in samples])
        >= target
    )


@parametrize_with_checks([LaplacianGraph(), CovarianceDecomposition(), GraphicalLasso()])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [LaplacianGraph(0.01), CovarianceDecomposition(0.1, 0.2)])
def test_pipelines_frames_and_precomputed_covariances(estimator):
    X = pd.DataFrame(observations(5, 60), columns=list("abcde"))
    steps = make_pipeline(StandardScaler().set_output(transform="pandas"), estimator)
    search = GridSearchCV(steps, {f"{steps.steps[1][0]}__lam": [0.01, 0.2]}, cv=3).fit(X)
    fitted = search.best_estimator_[-1]
    assert np.isfinite(search.best_score_) and fitted.certificate_.verdict == "optimal"
    assert list(fitted.to_networkx()) == list("abcde")
    chosen = type(estimator)().fit(X)
    again = type(estimator)(covariance="precomputed", n_samples=60).fit(cg.covariance(X))
    assert near(again.precision_, chosen.precision_, 1e-6)
    with pytest.raises(ValueError, match="n_samples"):
        type(estimator)(covariance="precomputed").fit(cg.covariance(X))


def test_scores_are_gaussian_log_likelihoods():
    X = lgmrf(6, 50)[1]
    for estimator, data in (
        (LaplacianGraph(), X),
        (CovarianceDecomposition(0.1, 0.1), observations(6)),
    ):
        estimator.fit(data)
        model = multivariate_normal(estimator.location_, estimator.covariance_, allow_singular=True)
        assert estimator.score(data) == pytest.approx(model.logpdf(data).mean())


@pytest.mark.parametrize(
    "given", [{}, {"lam": 0.02}, {"gamma": 0.05}, {"gamma": 0.05, "lam": 0.02}]
)
def test_the_decomposition_always_ends_with_a_valid_covariance(given):
    fitted = CovarianceDecomposition(**given, covariance="precomputed", n_samples=5)
    fitted.fit(correlation(16, 5, factors=3))
    assert np.linalg.eigvalsh(fitted.covariance_)[0] > 0 and fitted.certificate_.passed
    np.testing.assert_allclose(fitted.precision_ @ fitted.covariance_, np.eye(16), atol=1e-8)


def test_an_uncertified_fit_warns_as_scikit_learn_does():
    with pytest.warns(ConvergenceWarning, match="gap"):
        LaplacianGraph(model="mle", max_iter=0).fit(observations())


def test_a_path_shows_progress_when_asked_and_not_otherwise(capsys):
    cg.path(correlation(), "glasso", points=3)
    assert capsys.readouterr().err == ""
    cg.path(correlation(), "glasso", points=3, progress=True)
    assert "/3" in capsys.readouterr().err


@pytest.mark.parametrize("estimator", [LaplacianGraph, GraphicalLasso, CovarianceDecomposition])
def test_a_splitter_makes_an_estimator_cross_validate(estimator):
    selection = estimator(cv=KFold(2)).fit(observations(4, 40)).selection_
    assert selection.criterion == "cv" and selection.fold_scores.shape[1] == 2


@pytest.mark.parametrize("splitter", [GroupKFold(3), StratifiedKFold(3)])
def test_a_splitter_that_needs_labels_says_how_to_give_them(splitter):
    X, labels = observations(4, 30), np.arange(30) // 10
    with pytest.raises(ValueError, match=r"cv=list\(splitter.split"):
        cg.select(X, "glasso", [0.1], cv=splitter)
    folds = list(splitter.split(X, labels, labels if isinstance(splitter, GroupKFold) else None))
    assert cg.select(X, "glasso", [0.1], cv=folds).fold_scores.shape == (1, 3)


@pytest.mark.parametrize(
    "parts",
    [
        {"penalty": cg.Penalty(lambda t: 0.1 * t + cp.huber(t, 0.5))},
        {
            "penalty": cg.Penalty.from_functions(
                lambda t: np.log1p(t) / 9, lambda t: 1 / (9 + 9 * t)
            )
        },
        {"term": lambda T: 0.1 * cp.norm1(T), "constraints": lambda T: [cp.trace(T) <= 4]},
    ],
)
def test_a_result_made_with_a_lambda_is_pickled_and_still_certifies(parts):
    result = cg.solve(cg.Problem(correlation(5, 30), "precision", **parts))
    again = pickle.loads(pickle.dumps(result))
    assert np.array_equal(again.precision, result.precision)
    assert cg.certify(again.problem, again).passed
    assert not cg.certify(again.problem, again.precision / 2).passed
