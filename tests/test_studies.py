"""Traces, users' solvers in the crosscheck, and comparisons of methods."""

import cvxpy as cp
import numpy as np
import pytest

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
    with pytest.warns(UserWarning, match="3 entries below"):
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
