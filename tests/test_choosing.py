"""What the default choice of a penalty finds, and the other criteria."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold, TimeSeriesSplit

import cvxgraph as cg
from cvxgraph.estimators import (
    CovarianceDecomposition,
    GraphicalLasso,
    LaplacianGraph,
    PenalisedGraph,
)
from cvxgraph.metrics import f_score
from instances import chain, lgmrf, near, optimal

PRECISION_MODELS = ["glasso", "m-matrix", "decompose"]


def edges(result):
    return np.triu(result.sparse, 1) != 0


@pytest.mark.parametrize("model", PRECISION_MODELS)
def test_a_chain_is_found_from_fewer_rows_than_variables(model):
    truth, X = chain(100, 50, 0.49)
    assert f_score(optimal(cg.select(X, model).result), truth) >= 0.8


@pytest.mark.parametrize("model", PRECISION_MODELS)
@pytest.mark.slow
def test_tight_clusters_keep_more_edges_than_variables(model):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((200, 3)).repeat(40, axis=1) + 0.1 * rng.standard_normal((200, 120))
        i, j = np.nonzero(edges(cg.select(X, model).result))
        assert i.size > 120 and (i // 40 == j // 40).all()


def test_the_search_goes_on_while_a_weaker_penalty_drops_edges():
    """A smooth field's lasso path is nearly complete at strong penalties, and then thins."""
    for seed in range(6):
        rng = np.random.default_rng(seed)
        places = rng.uniform(size=(24, 2))
        sigma = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 6)
        X = cg.generators.sample_gaussian(sigma + np.diag(rng.uniform(0.002, 0.02, 24)), 800, rng)
        assert cg.select(X, "glasso").result.edge_count < 2 / 3 * (24 * 23 / 2)


@pytest.mark.parametrize("n", [30, 300, 3000])
@pytest.mark.slow
def test_the_choice_is_nearly_the_best_of_the_path(n):
    shortfalls = []
    for seed in range(4):
        truth, X = chain(30, n, 0.45, seed)
        path = cg.path(np.corrcoef(X.T), "glasso", points=40)
        best = max(f_score(result, truth) for result in path.results)
        shortfalls.append(best - f_score(cg.select(X, "glasso").result, truth))
    assert np.mean(shortfalls) <= 0.05


@pytest.mark.parametrize("shape", [(50, 100), (10, 200), (1000, 20)])
@pytest.mark.parametrize("model", PRECISION_MODELS)
def test_noise_gives_no_edges_and_says_so(model, shape):
    chosen = cg.select(np.random.default_rng(0).standard_normal(shape), model)
    assert chosen.result.edge_count == 0
    assert chosen.only_noise
    assert "noise" in str(chosen)


@pytest.mark.parametrize("model", [*PRECISION_MODELS, "latent"])
def test_one_columns_units_change_no_precision_graph(model):
    truth, X = chain(12, 2000, 0.4)
    units = np.where(np.isin(range(12), [3, 7]), 1000, 1)
    plain, rescaled = (cg.select(each, model).result for each in (X, X * units))
    assert f_score(rescaled.sparse, truth) > 0.9
    assert near(rescaled.precision * np.outer(units, units), plain.precision, 1e-3)


@pytest.mark.parametrize("model", ["glasso", "alpe"])
def test_a_wild_cell_spoils_only_its_own_variable(model):
    X = chain(40, 200, 0.4)[1] if model == "glasso" else lgmrf(40, 200)[1]
    wild, others = X.copy(), np.ix_(*[np.delete(range(40), 7)] * 2)
    wild[5, 7] = 9999
    without, spoiled = (cg.select(each, model).result for each in (np.delete(X, 7, axis=1), wild))
    assert f_score(spoiled.precision[others], without.precision) > 0.9


@pytest.mark.parametrize("seed", range(8))
def test_an_indefinite_pairwise_correlation_gives_about_the_chain(seed):
    truth, X = chain(30, 120, 0.4, seed)
    X[np.random.default_rng(seed).uniform(size=X.shape) < 0.3] = np.nan
    R = pd.DataFrame(X).corr()
    assert np.linalg.eigvalsh(R)[0] < 0
    for chosen in cg.select(R, "glasso", n=120), cg.select(X, "glasso", missing="pairwise"):
        assert f_score(chosen.result, truth) > 0.7


@pytest.mark.parametrize("model", ["alpe", "gle", "mcp", "latent", *PRECISION_MODELS])
def test_the_chosen_parameters_give_the_graph_again(model):
    X = lgmrf(12, 200)[1] * 7 + chain(12, 200, 0.4)[1] * np.arange(1, 13) / 4
    chosen, S = cg.select(X, model), cg.covariance(X)
    function = {"mcp": "ngl", "latent": "latent_glasso"}.get(model, model.replace("-", "_"))
    again = getattr(cg, function)(S, **chosen.parameters)
    assert near(again.precision, chosen.result.precision, 1e-3)


@pytest.mark.parametrize(
    ("estimator", "names"),
    [
        (LaplacianGraph(), ["lam"]),
        (LaplacianGraph(model="mcp"), ["lam"]),
        (GraphicalLasso(), ["alpha"]),
        (CovarianceDecomposition(), ["gamma", "lam"]),
        (PenalisedGraph(cg.ElasticNet(0.1, 0.1), structure="precision"), ["multiple"]),
    ],
)
def test_an_estimators_attributes_give_the_graph_again(estimator, names):
    X = lgmrf(12, 200)[1] * 7 + chain(12, 200, 0.4)[1] * np.arange(1, 13) / 4
    first = estimator.fit(X)
    again = clone(first).set_params(**{name: getattr(first, name + "_") for name in names}).fit(X)
    assert again.selection_ is None
    assert first.result_.edge_count > 0
    assert (edges(again.result_) == edges(first.result_)).all()


def test_a_column_that_is_constant_in_one_fold_leaves_a_choice():
    truth, X = chain(10, 200, 0.4)
    rare = np.arange(200) < 3
    chosen = cg.select(np.c_[X, rare], "glasso", criterion="cv")
    assert cg.metrics.tpr(chosen.result.precision[:10, :10], truth) == 1


@pytest.mark.parametrize("estimator", [LaplacianGraph(0.1), GraphicalLasso(0.1)])
def test_a_correlation_matrix_is_not_taken_for_observations(estimator):
    with pytest.raises(ValueError, match="like a covariance"):
        estimator.fit(np.corrcoef(chain(8, 50, 0.4)[1].T))


@pytest.mark.parametrize(
    ("options", "constant"), [({"criterion": "bic"}, 0), ({"ebic_gamma": 1}, 1)]
)
def test_information_criteria_score_the_unpenalised_fit_on_each_support(options, constant):
    X = chain(10, 100, 0.4)[1]
    chosen, S = cg.select(X, "glasso", [0.5, 0.3, 0.1], **options), cg.covariance(X)
    for point, score in zip(chosen.path, chosen.scores, strict=True):
        refit = cg.glasso(S, 0, mask=point.result.precision != 0)
        price = np.log(100) + 4 * constant * np.log(10)
        assert score == pytest.approx(100 * refit.objective + price * refit.edge_count, abs=0.1)


@pytest.mark.parametrize("model", ["glasso", "alpe"])
@pytest.mark.slow
def test_stars_keeps_the_true_edges_and_is_seeded(model):
    truth, X = chain(30, 400, 0.4) if model == "glasso" else lgmrf(30, 400)
    first, second = (cg.select(X, model, criterion="stars", resamples=10) for _ in range(2))
    assert first.parameters == second.parameters
    assert cg.metrics.tpr(first.result, truth) > 0.9
    assert cg.metrics.fpr(first.result, truth) < 0.15


@pytest.mark.parametrize(
    ("model", "wanted"), [("glasso", 0), ("glasso", 7), ("glasso", 60), ("alpe", 30)]
)
def test_a_number_of_edges_can_be_asked_for(model, wanted):
    assert cg.select(chain(20, 100, 0.4)[1], model, edges=wanted).result.edge_count == wanted


def test_scikit_learns_splitters_give_the_folds():
    X = chain(8, 90, 0.4)[1]
    ours, theirs, forward = (
        cg.select(X, "glasso", [0.3, 0.1], cv=cv) for cv in (3, KFold(3), TimeSeriesSplit(4))
    )
    assert near(ours.scores, theirs.scores)
    assert forward.fold_scores.shape == (2, 4)


def test_any_penalty_or_problem_can_be_selected_over():
    truth, X = chain(10, 500, 0.4)
    penalty = cg.ElasticNet(0.1, 0.1)
    alone = cg.select(X, penalty, structure="precision")
    whole = cg.select(cg.Problem(cg.covariance(X), "precision", penalty), n=500)
    assert alone.parameters == whole.parameters
    assert f_score(alone.result, truth) > 0.9


def test_a_scaled_answer_is_stored_and_checked_in_the_datas_units(tmp_path):
    X = chain(8, 200, 0.4)[1] * np.arange(1, 9)
    S, deviations = cg.covariance(X), X.std(axis=0)
    result = cg.glasso(S, 0.2, scaled=True)
    expected = cg.glasso(np.corrcoef(X.T), 0.2).precision / np.outer(deviations, deviations)
    assert near(result.precision, expected, 1e-4)
    assert cg.certify(result.problem, expected).passed
    result.save(tmp_path / "proof.npz")
    assert near(optimal(cg.load(tmp_path / "proof.npz")).precision, result.precision)
