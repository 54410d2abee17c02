"""The methods against each other and against planted optima."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits

import cvxgraph as cg
from cvxgraph.numerics import threads
from instances import (
    METHODS,
    connected_mask,
    correlation,
    laplacian_covariance,
    near,
    observations,
    off,
    optimal,
    precision_objective,
    symmetric,
)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("structure", ["laplacian", "precision", "m-matrix"])
@pytest.mark.parametrize("method", METHODS[1:])
def test_fast_agrees_with_each_method(method, structure, seed):
    options = [{}, {"mask": connected_mask(10)}, {"bound": 0.2}][seed]
    problem = cg.Problem(correlation(seed=seed), structure, cg.L1(0.05, symmetric(10)), **options)
    fast, other = optimal(cg.solve(problem)), optimal(cg.solve(problem, method))
    assert other.objective == pytest.approx(fast.objective, abs=1e-6)
    assert near(other.precision, fast.precision, 1e-3)
    assert np.array_equal(other.precision != 0, fast.precision != 0)


@pytest.mark.parametrize("p", [30, 300])
@pytest.mark.parametrize("model", ["mle", "gle", "glasso", "decompose"])
def test_planted_optima_are_found_within_the_certified_distance(model, p):
    S, parameters, optimum, _ = cg.planted(model, p, seed=1)
    result = optimal(getattr(cg, model)(S, **parameters, tol=1e-15))
    assert near(result.precision, optimum, result.certificate.distance + 1e-10)
    assert np.array_equal(result.precision != 0, optimum != 0)


def test_independent_blocks_give_the_answers_of_the_blocks():
    blocks = [correlation(p, 60, seed=p, factors=2) for p in (150, 40, 1, 70, 3)]
    order = np.ix_(*[np.random.default_rng(0).permutation(264)] * 2)
    S = scipy.linalg.block_diag(*blocks)[order]
    expected = scipy.linalg.block_diag(*(cg.decompose(b, 0.2, 0.3).precision for b in blocks))
    result = optimal(cg.decompose(S, 0.2, 0.3))
    assert near(result.precision, expected[order], 1e-4)
    alone = cg.certify(result.problem, result.precision, polish=False)
    assert (alone.objective, alone.gap) == pytest.approx(
        (result.objective, result.certificate.gap), abs=1e-9
    )


def test_a_weak_link_between_crowded_blocks_is_not_missed():
    S = scipy.linalg.block_diag(*[0.5 * np.eye(100) + 0.5 + symmetric(100, 0, 0, 0.02)] * 2)
    S[3, 150] = S[150, 3] = 0.12
    assert optimal(cg.glasso(S, 0.1)).precision[3, 150] < 0


def test_history_descends_and_brackets_the_optimum():
    result = cg.mle(laplacian_covariance(20), method="pgd")
    objectives = [step.objective for step in result.history]
    assert (np.diff(objectives) < 1e-12).all()
    assert all(-np.inf < step.lower_bound <= result.objective for step in result.history)


def test_no_step_is_lost_on_leaving_single_precision():
    """On a long grid, a draft's objective is below the exact one by more than a late step gains."""
    truth = cg.generators.laplacian(3 * nx.to_numpy_array(nx.grid_2d_graph(8, 150)))
    steps = optimal(cg.mle(cg.covariance(cg.generators.sample_lgmrf(truth, 600, 0)))).history
    assert all(before.matrix is not after.matrix for before, after in pairwise(steps))


def test_a_warm_start_at_the_answer_takes_no_step():
    S = correlation()
    cold = cg.glasso(S, 0.1)
    assert cold.iterations > 0 == cg.glasso(S, 0.1, warm_start=cold.precision).iterations


def test_results_keep_names_and_convert_to_networkx():
    frame = pd.DataFrame(observations(4), columns=list("wxyz"))
    result = cg.decompose(cg.covariance(frame), 0.01, 0.1)
    graph = result.to_networkx()
    assert result.labels == list(graph) == list("wxyz")
    assert graph.edges["w", "x"] == {
        "weight": -result.precision[0, 1],
        "residual": result.residual[0, 1],
    }


def test_masks_and_weights_are_matched_by_name():
    names, turned = list("abcdef"), list("fcaedb")
    S, A, mask = (
        pd.DataFrame(m, names, names) for m in (correlation(6), symmetric(6), connected_mask(6))
    )
    expected = cg.glasso(S, 0.1, weights=A.to_numpy(), mask=mask.to_numpy())
    result = cg.glasso(S, 0.1, weights=A.loc[turned, turned], mask=mask.loc[names, turned])
    assert np.array_equal(result.precision, expected.precision)
    with pytest.raises(ValueError, match="lacks 'a'"):
        cg.glasso(S, 0.1, mask=mask.rename(columns={"a": "q"}))


def test_a_fast_solve_loads_no_heavy_library():
    code = (
        "import sys, numpy, cvxgraph as cg; S = numpy.eye(3) + 1;"
        "cg.alpe(S, .1); cg.decompose(S, .1, .1);"
        "print({'cvxpy', 'pandas', 'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "solve", [cg.mle, lambda S: cg.alpe(S, 0.1), lambda S: cg.decompose(S, 0.02, 0.5)]
)
def test_the_peak_is_below_eight_matrices(solve):
    S = (
        laplacian_covariance(1000, 1000, family="grid")
        if solve is cg.mle
        else laplacian_covariance(1000, 1000)
    )
    tracemalloc.start()
    _ = optimal(solve(S)).precision
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + S.nbytes < 8 * S.nbytes


def sparse_correlation(p, n=400):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((p, n))
    for j in range(1, p):
        X[j] += 0.4 * X[j - 1] - 0.3 * X[rng.integers(j)]
    return np.corrcoef(X)


@pytest.mark.parametrize("kind", ["lasso", "weights", "mask", "bound", "m-matrix", "units"])
def test_sweeps_invert_nothing_and_can_give_their_dual_again(kind, monkeypatch):
    p = 300
    S, gamma, weights, mask = sparse_correlation(p), 0.15, 1 - np.eye(p), np.ones((p, p), bool)
    if kind == "weights":
        weights = symmetric(p, low=0.8)
    elif kind == "mask":
        gamma, mask = 0, np.abs(np.subtract.outer(range(p), range(p))) < 3
    elif kind == "units":
        S, gamma = 1e-40 * S * np.outer(*[np.linspace(0.7, 1.3, p)] * 2), 1e-40 * gamma
    structure = "m-matrix" if kind == "m-matrix" else "precision"
    bound = 0.2 if kind == "bound" else np.inf
    problem = cg.Problem(S, structure, cg.L1(gamma, weights), bound=bound, mask=mask)
    with monkeypatch.context() as patch:
        patch.delattr("cvxgraph.numerics.symmetric.invert")
        result = optimal(cg.solve(problem, tol=1e-8))
        slack = (Z := result.certificate.dual) - S
    theta = result.precision
    value = precision_objective(S, theta, 0) + gamma * np.abs(weights * theta).sum()
    push = -slack if kind == "m-matrix" else np.abs(slack)
    excess = (push - gamma * weights).clip(min=0) * mask
    assert kind == "bound" or excess.max() <= 1e-15 * S.max()
    lower = np.log(np.linalg.eigvalsh(Z)).sum() + p - (kind == "bound") * 0.2 * excess.sum()
    assert -1e-9 <= value - lower <= 1e-8 * p
    assert result.history[-1].objective == pytest.approx(value)
    assert (np.abs(off(theta)).max() == 0.2) == (kind == "bound")


def test_newton_goes_on_where_sweeps_stop():
    S = sparse_correlation(300)
    rough, fine = optimal(cg.glasso(S, 0.15)), optimal(cg.glasso(S, 0.15, tol=1e-15))
    assert near(rough.precision, fine.precision, rough.certificate.distance + 1e-7)
    assert cg.glasso(S, 0.15, warm_start=fine).iterations == 0
    S[0, 1] = S[1, 0] = 1.2
    with pytest.raises(cg.NoSolutionError, match="0 and 1"):
        cg.glasso(S, 0.15)


def test_a_sparse_lasso_peaks_below_four_matrices():
    S = sparse_correlation(3000)
    tracemalloc.start()
    optimal(cg.glasso(S, 0.18))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + S.nbytes < 4 * S.nbytes


def test_overlapping_solves_leave_the_threads_as_they_were():
    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        list(pool.map(cg.mle, [laplacian_covariance(p) for p in (40, 80, 60, 50)]))
        assert threadpool_info() == before


@pytest.mark.parametrize(("free", "expected"), [(0.3, 1), (2, 2), (3.9, 4), (9, 4)])
def test_a_large_solve_keeps_to_the_free_cores(free, expected, monkeypatch):
    def counts():
        return {pool["num_threads"] for pool in threads._blas().info()}

    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(threads, "time", clock)
    monkeypatch.setattr(threads, "_spare_seconds", lambda: free * clock.now + 99 * (clock.now > 1))
    with threadpool_limits(4):
        before = counts()
        with threads.suited_to(2000) as watch:
            clock.now = 1.0
            watch()
            assert max(counts()) == expected
            clock.now = 2.0  # and the other work has ended
            watch()
            assert counts() == before
            clock.now = 1.0  # so that the solve ends with a limit in force
            watch()
        assert counts() == before


def test_crosscheck_runs_every_method_and_the_dual(capsys):
    for problem in (
        cg.Problem(laplacian_covariance()),
        cg.Problem(correlation(), "precision", cg.L1(0.1), bound=0.2),
    ):
        report = cg.crosscheck(problem)
        assert report.passed
        assert [entry.method for entry in report.entries] == [*METHODS, "dual"]
        assert np.ptp([entry.objective for entry in report.entries]) < 1e-5
    assert "clarabel" in capsys.readouterr().out
    assert not cg.crosscheck(problem, time_limit=0).passed
