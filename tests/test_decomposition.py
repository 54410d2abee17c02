"""The facts about the precision and M-matrix programs, and their references."""

import numpy as np
import pytest
from sklearn.covariance import graphical_lasso

import cvxgraph as cg
from instances import METHODS, correlation, near, off, optimal, precision_objective, symmetric


@pytest.mark.parametrize("lam", [0, 0.15, np.inf])
def test_primal_value_is_dual_value_plus_p(lam):
    S = correlation()
    primal = cg.reference.decomposition_primal(S, 0.1, lam)
    dual = cg.reference.decomposition_dual(S, 0.1, lam)
    result = optimal(cg.decompose(S, 0.1, lam))
    assert primal.solve("CLARABEL") == pytest.approx(result.objective, abs=1e-5)
    assert dual.solve("CLARABEL") + 10 == pytest.approx(result.objective, abs=1e-5)
    assert near(dual.var_dict["Sigma_M"].value, np.linalg.inv(primal.var_dict["J"].value), 1e-3)
    if lam:  # at zero any feasible Σ_R is optimal
        np.testing.assert_allclose(dual.var_dict["Sigma_R"].value, result.residual, atol=1e-3)
    assert result.objective == pytest.approx(precision_objective(S, result.precision, 0.1))


@pytest.mark.parametrize("method", METHODS)
def test_the_residual_sits_at_the_bound_with_the_opposite_sign(method):
    S = correlation()
    result = optimal(cg.decompose(S, 0.1, 0.15, method=method))
    J, held = result.precision, np.abs(off(result.precision)) == 0.15
    assert held.any() and not held.all()
    expected = (S + 0.1 * np.sign(J) - np.linalg.inv(J)) * held
    np.testing.assert_allclose(result.residual, expected, atol=1e-12)
    assert (np.sign(result.residual[held]) == -np.sign(J[held])).all()


@pytest.mark.parametrize(("p", "gamma"), [(10, 0.05), (40, 0.3), (150, 0.45)])
def test_an_infinite_bound_is_the_graphical_lasso(p, gamma):
    S = correlation(p, 2 * p)
    peer = graphical_lasso(S, gamma, tol=1e-9, enet_tol=1e-12, max_iter=1000)[1]
    for result in cg.glasso(S, gamma, tol=1e-14), cg.decompose(S, gamma, np.inf, tol=1e-14):
        assert near(result.precision, peer, 1e-5)
        assert np.array_equal(result.precision != 0, peer != 0)


def test_a_zero_bound_soft_thresholds():
    S = correlation()
    result = cg.decompose(S, 0.2, 0)
    np.testing.assert_allclose(result.precision, np.eye(10), atol=1e-12)
    np.testing.assert_allclose(
        result.residual, np.sign(S) * (np.abs(off(S)) - 0.2).clip(min=0), atol=1e-12
    )


def test_exact_statistics_recover_both_parts():
    model = cg.generators.decomposition_model(5, seed=0)
    result = optimal(cg.decompose(model.covariance, 0, 0.2, tol=1e-18))
    np.testing.assert_allclose(result.precision, model.markov, atol=1e-8)
    np.testing.assert_allclose(result.residual, model.residual, atol=1e-8)


def test_a_finite_bound_always_has_a_solution():
    singular, indefinite = correlation(10, 4), np.array([[1, 3], [3, 1.0]])
    for S in singular, indefinite:
        optimal(cg.decompose(S, 0, 2))
        with pytest.raises(cg.NoSolutionError):
            cg.glasso(S, 0)


def test_an_indefinite_sum_is_withheld_and_the_floor_mends_it():
    S = correlation(16, 5, factors=3)
    plain = cg.decompose(S, 0.05, 0.02)
    assert np.linalg.eigvalsh(plain.covariance + plain.residual)[0] < -0.01
    with pytest.raises(ValueError, match="floor"):
        _ = plain.overall_covariance
    floored = optimal(cg.decompose(S, 0.05, 0.02, floor=0.01))
    program = cg.reference.decomposition_dual(S, 0.05, 0.02, floor=0.01)
    assert program.solve("CLARABEL") + 16 == pytest.approx(floored.objective, abs=2e-6)
    assert floored.objective < plain.objective - 1e-4
    assert np.linalg.eigvalsh(floored.overall_covariance)[0] > 0.01 - 1e-7
    assert np.abs(S - floored.overall_covariance).max() < 0.05 + 1e-7
    with pytest.raises(cg.NoSolutionError, match="floor"):
        cg.decompose(S, 0.05, 0.02, floor=0.9)


def test_m_matrix_matches_its_reference():
    S = correlation()
    result = optimal(cg.solve(cg.Problem(S, "m-matrix", cg.L1(0.05))))
    assert off(result.precision).max() == 0 < off(cg.glasso(S, 0.05).precision).max()
    assert result.objective == pytest.approx(
        cg.reference.m_matrix(S, 0.05).solve("CLARABEL"), abs=1e-5
    )


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-8])
def test_the_floor_holds_for_the_covariance_handed_out_at_any_tolerance(tol):
    S = correlation(16, 5, factors=3)
    total = optimal(cg.decompose(S, 0.05, 0.02, floor=0.01, tol=tol)).overall_covariance
    assert np.linalg.eigvalsh(total)[0] >= 0.01
    assert np.abs(off(S - total)).max() <= 0.05 + 1e-15
    np.testing.assert_allclose(np.diag(total), 1, atol=1e-14)


def test_weights_may_be_condensed_and_their_diagonal_is_not_ignored_in_silence():
    S, weights = correlation(6), symmetric(6)
    expected = cg.glasso(S, 0.1, weights=weights).precision
    assert near(cg.glasso(S, 0.1, weights=weights[np.triu_indices(6, 1)]).precision, expected)
    with pytest.warns(UserWarning, match="penalise_diagonal"):
        assert near(cg.glasso(S, 0.1, weights=weights + 100 * np.eye(6)).precision, expected)
