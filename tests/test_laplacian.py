"""The facts about Laplacian programs, and their references."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import cvxgraph as cg
from instances import (
    METHODS,
    costs,
    laplacian_covariance,
    laplacian_objective,
    lgmrf,
    near,
    off,
    optimal,
    symmetric,
)


@pytest.mark.parametrize("p", [2, 12, 300])
def test_one_observation_gives_the_sorted_path(p):
    x = np.sort(np.random.default_rng(p).standard_normal(p))
    result = optimal(cg.mle(np.outer(x, x)))
    assert [edge[:2] for edge in result.edges()] == [(k, k + 1) for k in range(p - 1)]
    np.testing.assert_allclose([edge[2] for edge in result.edges()], np.diff(x) ** -2, rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_on_a_tree_mask_each_weight_is_one_over_its_cost(method):
    S, tree = laplacian_covariance(), cg.generators.graph("tree", 10, 5) != 0
    result = optimal(cg.gle(S, 0.1, mask=tree, method=method))
    assert near(-off(result.precision), tree / (costs(S) + 0.1), 1e-4)


def test_l1_makes_the_graph_denser_and_its_weights_equal():
    S = laplacian_covariance(20, 200)
    counts = [len(optimal(cg.gle(S, lam)).edges()) for lam in (0, 0.1, 1, 100)]
    assert counts == sorted(set(counts))
    np.testing.assert_allclose([w for *_, w in cg.gle(S, 1e5).edges()], [2 / 20e5] * 190, rtol=1e-3)


def test_resistance_is_at_most_cost_with_equality_on_edges():
    S = laplacian_covariance(30, 40)
    theta = optimal(cg.gle(S, 0.02, tol=1e-16)).precision
    slack = off(costs(S) + 0.02 - costs(np.linalg.pinv(theta, hermitian=True)))
    assert slack.min() > -1e-7
    assert np.abs(slack[theta != 0]).max() < 1e-7


def test_alpe_error_falls_as_one_over_n():
    def squared_error(n):
        samples = [lgmrf(36, n, seed, "grid") for seed in range(6)]
        fits = [cg.alpe(cg.covariance(X), 0.03 * np.sqrt(np.log(36) / n)) for _, X in samples]
        return np.mean(
            [((f.precision - L) ** 2).sum() for f, (L, _) in zip(fits, samples, strict=True)]
        )

    assert np.log(squared_error(32_000) / squared_error(2000)) / np.log(16) == pytest.approx(
        -1, abs=0.2
    )


def test_each_alpe_round_solves_the_program_that_the_last_one_weights():
    S = laplacian_covariance()
    result = cg.alpe(S, 0.02, q=1, eps=1e-2, rounds=3)
    assert len(result.rounds) == 4
    assert near(result.rounds[0].precision, cg.mle(S).precision, 1e-12)
    for before, after in zip(result.rounds, result.rounds[1:], strict=False):
        program = cg.reference.alpe_matrix(S, 0.02, 1 / (np.abs(before.precision) + 1e-2))
        assert optimal(after).objective == pytest.approx(program.solve("CLARABEL"), abs=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_alpe_agrees_across_methods(method):
    S = laplacian_covariance(8, 300)
    assert near(
        optimal(cg.alpe(S, 0.01, method=method)).precision, cg.alpe(S, 0.01).precision, 1e-3
    )


def test_the_matrix_form_the_vector_form_and_the_dual_agree():
    S, A = laplacian_covariance(), symmetric(10)
    matrix = cg.reference.alpe_matrix(S, 0.1, A)
    vector, dual = (
        f(S, 0.1, squareform(A)) for f in (cg.reference.alpe_vector, cg.reference.laplacian_dual)
    )
    result = cg.gle(S, 0.1, weights=A)
    for program in matrix, vector, dual:
        assert program.value is None
        assert program.solve("CLARABEL") == pytest.approx(result.objective, abs=1e-5)
    weights = squareform(-off(result.precision))
    assert near(matrix.var_dict["Theta"].value, result.precision, 1e-3)
    assert near(vector.var_dict["w"].value, weights, 1e-3)
    assert near(dual.constraints[0].dual_value, weights, 1e-3)


def test_mle_and_gle_match_their_references_and_their_equations():
    S = laplacian_covariance()
    pairs = [(0, cg.mle(S), cg.reference.mle(S)), (0.3, cg.gle(S, 0.3), cg.reference.gle(S, 0.3))]
    for lam, result, program in pairs:
        assert result.objective == pytest.approx(program.solve("CLARABEL"), abs=1e-5)
        assert result.objective == pytest.approx(laplacian_objective(S, result.precision, lam))


def test_squared_distances_serve_as_input():
    X = lgmrf()[1]
    D = squareform(pdist((X - X.mean(axis=0)).T, "sqeuclidean")) / len(X)
    assert near(cg.mle(cg.from_distances(D)).precision, cg.mle(cg.covariance(X)).precision, 1e-8)
    with pytest.raises(cg.NoSolutionError, match="from_distances"):
        cg.mle(D)
