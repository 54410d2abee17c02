"""Traces, users' solvers in the crosscheck, and comparisons of methods."""

import itertools
import re

import cvxpy as cp
import joblib
import networkx as nx
import numpy as np
import pytest
from numpy.linalg import inv
from scipy.stats import ttest_rel

import cvxgraph as cg

S = cg.planted("glasso", 5).S
FREE, BEST = cg.Problem(S, "precision", cg.L1(0.0)), np.linalg.inv(S)


def test_trace_matches_the_closed_form():
    c = np.array([3, 1.5, 1.01, 1])
    traced = cg.trace(FREE, [-BEST, *(each * BEST for each in c)], seconds=range(5))
    assert traced.gaps == pytest.approx([np.inf, *5 * (c - 1 - np.log(c))], abs=1e-8)
    assert list(traced.to_frame()["feasible"]) == [False, True, True, True, True]
    assert traced.plot("seconds").get_xlabel() == "seconds"
    with pytest.raises(ValueError, match="1 iterates, but 2 times"):
        cg.trace(FREE, [BEST], [0, 1])


def test_trace_with_a_term():
    problem, c = cg.Problem(S, "precision", term=lambda T: cp.trace(T)), np.array([2, 1.1])
    best = np.linalg.inv(S + np.eye(5))
    gaps = cg.trace(problem, {"a": [each * best for each in c], "b": [best]}).runs["a"]
    assert gaps == pytest.approx(5 * (c - 1 - np.log(c)), rel=0.02)


def test_an_exception_fails_only_its_row():
    solvers = {"broken": lambda _: 1 / 0, "right": lambda _: BEST, "twice": lambda _: 2 * BEST}
    report = cg.crosscheck(FREE, solvers=solvers, show=False)
    table = report.to_frame().set_index("method").loc[list(solvers)]
    assert list(table["verdict"]) == ["error", "optimal", "suboptimal"]
    assert table["distance"]["twice"] == pytest.approx(1, rel=1e-3)
    assert not report.passed and "ZeroDivisionError" in repr(report)


def test_compare_tunes_on_draws_that_it_does_not_report():
    seen = {0.5: set(), 1.0: set(), 2.0: set()}

    def scaled(S, lam):
        seen[lam].add(S[0, 0])
        return lam * BEST

    options = {"ns": [20], "grids": {"m": seen}, "draws": 3, "tuning_draws": 2, "threshold": 0}
    (row,) = cg.compare({"m": scaled}, BEST, **options).to_frame().itertuples()
    assert (row.lam, row.relative_error, row.f_score) == (1, 0, 1)
    assert [len(each) for each in seen.values()] == [2, 5, 2]


def test_each_way_to_state_a_method_scores_as_a_direct_solve():
    methods = {
        "name": "gle",
        "penalty": cg.L1(1.0),
        "function": lambda lam: cg.L1(lam),
        "problem": lambda S, lam: cg.Problem(S, "laplacian", cg.L1(lam)),
    }
    found = cg.compare(methods, "tree", 6, ns=[30], grids={k: [0.1] for k in methods}, draws=1)
    truth = cg.generators.laplacian(cg.generators.graph("tree", 6, 0))
    X = cg.generators.sample_lgmrf(truth, 30, (0, 30))
    error = np.linalg.norm(cg.gle(X.T @ X / 30, 0.1).precision - truth) / np.linalg.norm(truth)
    assert list(found.to_frame()["relative_error"]) == pytest.approx([error] * 4, rel=1e-3)


def test_noise_is_not_silently_counted_as_edges():
    truth = np.eye(4) + np.eye(4, k=1)
    with pytest.warns(UserWarning, match="3 entries count"):
        assert cg.metrics.f_score(truth + 1e-9, truth) == pytest.approx(2 / 3)
    assert cg.metrics.f_score(truth + 1e-9, truth, threshold=1e-6) == 1


def test_a_latent_result_is_scored_by_its_sparse_part():
    result = cg.latent_glasso(np.eye(5) + 1, 10.0, 0.1)
    assert result.rank == 1 and cg.metrics.fpr(result, np.eye(5)) == 0


def test_a_path_converts_to_a_frame():
    table = cg.path(S, "glasso", [100.0, 0.0]).to_frame()
    assert table["objective"][1] == pytest.approx(5 + np.linalg.slogdet(S)[1], abs=1e-5)
    assert table["edges"][0] == 0


def test_a_model_with_no_weight_is_not_tuned():
    methods, grids = {"mle": "mle", "gle": "gle"}, {"gle": [0]}
    first, second = cg.compare(methods, "chain", 5, ns=[30], grids=grids, draws=1).records
    assert first["relative_error"] == pytest.approx(second["relative_error"], rel=1e-3)


@pytest.mark.parametrize("solver", ["SCS", "CLARABEL"])
def test_a_conic_solvers_raw_answer_is_scored_as_its_optimum(solver):
    truth = cg.generators.laplacian(cg.generators.graph("ba2", 20, 0))
    S = cg.covariance(cg.generators.sample_lgmrf(truth, 200, 0))
    T = cp.Variable((20, 20), symmetric=True)
    objective = cp.Minimize(cp.trace(S @ T) - cp.log_det(T + 1 / 20))
    cp.Problem(objective, [cp.sum(T, axis=0) == 0, cp.upper_tri(T) <= 0]).solve(solver)
    optimal = cg.metrics.f_score(cg.mle(S), truth)
    with pytest.warns(UserWarning, match="noise") as caught:
        assert cg.metrics.f_score(T.value, truth) < optimal / 2
    advised = float(re.search("threshold=(.*?),", str(caught[0].message))[1])
    assert cg.metrics.f_score(T.value, truth, threshold=advised) == optimal


@pytest.mark.filterwarnings("ignore::cvxgraph.ConvergenceWarning")
def test_a_failed_fit_loses_only_its_own_score():
    calls = itertools.count()

    def flaky(S):
        return 1 / next(calls) and cg.mle(S)

    methods = {
        "mle": "mle",
        "flaky": flaky,
        "broken": lambda S, lam: S * np.nan,
        "unfinished": lambda S: cg.mle(S, max_iter=1),
        "fussy": lambda S, lam: cg.gle(S, lam) if lam > 0.05 else None,
    }
    options = {"ns": [30], "draws": 3, "tuning_draws": 1}
    with pytest.warns(UserWarning, match="flaky at n = 30: 1 of its reported fits failed"):
        found = cg.compare(methods, "tree", 8, grids={"fussy": [0, 0.1, 9]}, **options)
    alone = cg.compare({"mle": "mle"}, "tree", 8, **options).records
    table = found.to_frame().set_index("method")
    assert [record for record in found.records if record["method"] == "mle"] == alone
    assert table["f_score"]["flaky"] == np.mean([record["f_score"] for record in alone[1:]])
    assert np.isnan(table["f_score"]["broken"]) and table["lam"]["fussy"] == pytest.approx(0.1)
    assert "ZeroDivisionError" in str(found) and "3 of its reported fits were scored" in str(found)
    assert len(found.plot()[0].lines) == 5


def test_a_lead_is_clear_when_a_paired_t_test_says_so():
    for ridge in 0.0, 0.05, 0.1, 0.5:
        methods = {"a": lambda S: inv(S + 0.01 * np.eye(5)), "b": ridged(ridge)}
        found = cg.compare(methods, np.eye(5), ns=[200], draws=4, threshold=0)
        a, b = np.reshape([record["relative_error"] for record in found.records], (4, 2)).T
        assert ("not clearly" in found.notes()[0]) == (ttest_rel(a, b).pvalue > 0.05)


def ridged(ridge):
    return lambda S: inv(S + ridge * np.eye(len(S)))


def test_a_term_is_a_method():
    methods = {"term": lambda T, lam: lam * cp.trace(T) / 2, "gle": "gle"}
    options = {"ns": [30], "grids": {name: [0.1] for name in methods}, "draws": 2}
    with joblib.parallel_config("threading"):
        found = cg.compare(methods, nx.path_graph(5), n_jobs=2, **options).to_frame()
    assert found["relative_error"][0] == pytest.approx(found["relative_error"][1], rel=1e-3)


def test_rounding_does_not_pick_among_weights_that_tie():
    def blunt(S, lam):  # the truth is the identity
        return np.eye(5) * (3 if lam > 3 else 2 - 1e-7 * lam)

    found = cg.compare({"m": blunt}, np.eye(5), ns=[20], grids={"m": [1, 2, 3, 4]}, draws=1)
    assert found.records[0]["lam"] == 2
