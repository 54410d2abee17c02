"""The methods against each other and against planted optima."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.linalg

import cvxgraph as cg
from instances import (
    METHODS,
    connected_mask,
    correlation,
    laplacian_covariance,
    near,
    observations,
    optimal,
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
