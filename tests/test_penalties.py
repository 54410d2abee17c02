"""Penalties as one CVXPY expression."""

import cvxpy as cp
import numpy as np
import pytest

import cvxgraph as cg
from instances import METHODS, correlation, laplacian_covariance, near, off, optimal, symmetric

STRUCTURES = ["laplacian", "precision", "m-matrix"]
CONVEX = {
    "huber": lambda t: 0.1 * t + cp.huber(t, 0.5),
    "ridge": lambda t: 0.3 * cp.square(t),
    "power": lambda t: 0.2 * t**1.5,
    "exponential": lambda t: 0.1 * cp.exp(t),
}
BUILT_IN = [
    cg.L1(0.1),
    cg.ElasticNet(0.1, 2),
    cg.LogSum(0.02, 0.1),
    cg.MCP(0.1, 3),
    cg.SCAD(0.1, 3.7),
]


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("expression", CONVEX.values(), ids=CONVEX)
def test_a_convex_penalty_matches_a_program_written_by_hand(expression, structure):
    S, A = correlation(6), symmetric(6)
    base = {"laplacian": cg.reference.mle, "m-matrix": cg.reference.m_matrix}.get(
        structure, lambda S: cg.reference.decomposition_primal(S, 0)
    )(S)
    (theta,), upper = base.variables(), np.triu_indices(6, 1)
    term = (1 + (structure != "laplacian")) * A[upper] @ expression(cp.abs(theta[upper]))
    expected = (base + cp.Problem(cp.Minimize(term))).solve("CLARABEL")
    problem = cg.Problem(S, structure, cg.Penalty(expression, weights=A))
    for method in METHODS:
        assert optimal(cg.solve(problem, method)).objective == pytest.approx(expected, abs=1e-5)
    wrong = cg.certify(problem, 1.1 * theta.value)
    assert wrong.gap == pytest.approx(wrong.objective - expected, abs=1e-5)
    assert cg.certify(problem, 1.1 * theta.value, dual=wrong.dual).gap == pytest.approx(
        wrong.gap, abs=1e-5
    )


@pytest.mark.parametrize("penalty", BUILT_IN, ids=repr)
def test_built_in_penalties_equal_their_expressions(penalty):
    t, general = np.linspace(0, 1, 101), cg.Penalty(penalty.expression)
    assert general.convex == penalty.convex
    np.testing.assert_allclose(penalty.value(t), general.value(t), atol=1e-12)
    np.testing.assert_allclose(penalty.slope(t), general.slope(t), atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(
    "penalty", [cg.MCP(0.1, 3), cg.Penalty(lambda t: 0.05 * cp.sqrt(t))], ids=repr
)
def test_a_concave_penalty_descends_to_a_stationary_point(penalty, structure, method):
    problem = cg.Problem(correlation(6), structure, penalty)
    result = cg.solve(problem, method)
    assert (
        result.certificate.verdict == cg.certify(problem, result.precision).verdict == "stationary"
    )
    assert all(each.certificate.verdict == "optimal" for each in result.rounds)
    assert (np.diff([step.objective for step in result.history]) <= 0).all()
    assert cg.certify(problem, 1.1 * result.precision).verdict == "suboptimal"


@pytest.mark.parametrize("name", ["mcp", "scad"])
def test_ngl_is_a_fixed_point_of_reweighting(name):
    S = laplacian_covariance(15, 200)
    theta = cg.ngl(S, 0.3, name, tol=1e-14).precision
    t = np.abs(off(theta))
    slopes = (0.3 - t / 1.01 if name == "mcp" else (2.01 * 0.3 - t) / 1.01).clip(0, 0.3)
    assert near(cg.gle(S, 1, weights=slopes).precision, theta, 1e-4)
    assert np.count_nonzero(theta) < np.count_nonzero(cg.mle(S).precision)


@pytest.mark.parametrize("structure", ["laplacian", "precision"])
def test_a_kink_is_refused_with_a_method_that_solves_it(structure):
    problem = cg.Problem(
        correlation(6), structure, cg.Penalty(lambda t: 0.02 * t + cp.pos(t - 0.1))
    )
    for method in "fast", "pgd":
        with pytest.raises(ValueError, match=r"kink at t = 0\.1.*'clarabel'"):
            cg.solve(problem, method)
    result = optimal(cg.solve(problem, "clarabel"))
    assert np.isclose(np.abs(result.precision), 0.1).any()
    assert cg.certify(problem, result.precision).verdict == "optimal"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (lambda t: cp.sqrt(t) + cp.square(t), "unknown curvature"),
        (cp.norm2, "not elementwise"),
        (cp.cumsum, "not elementwise"),
        (lambda t: t + cp.sum(t), "not elementwise"),
        (lambda t: cp.square(t - 1), "must not decrease"),
        (cp.log, "finite"),
        (np.sqrt, "CVXPY expression"),
    ],
)
def test_unsuitable_expressions_are_refused(expression, cause):
    with pytest.raises(ValueError, match=cause):
        cg.Penalty(expression)
