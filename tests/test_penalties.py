"""Penalties as one CVXPY expression."""

import warnings

import cvxpy as cp
import mpmath as mp
import numpy as np
import pytest

import cvxgraph as cg
import oracles
from instances import METHODS, correlation, laplacian_covariance, near, off, optimal, symmetric
from oracles import S2, STRUCTURES, by_hand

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
    expected, theta = by_hand(S, structure, expression, A)
    problem = cg.Problem(S, structure, cg.Penalty(expression, weights=A))
    for method in METHODS:
        assert optimal(cg.solve(problem, method)).objective == pytest.approx(expected, abs=1e-5)
    wrong = cg.certify(problem, 1.1 * theta)
    assert wrong.gap == pytest.approx(wrong.objective - expected, abs=1e-5)
    assert cg.certify(problem, 1.1 * theta, dual=wrong.dual).gap == pytest.approx(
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


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("structure", STRUCTURES)
def test_entries_sit_exactly_on_kinks(structure, method):
    def expression(t):
        return 0.02 * t + cp.pos(t - 0.1) + 0.05 * cp.abs(t - 0.04) + 0.05 * t

    S = correlation(6)
    result = optimal(cg.solve(cg.Problem(S, structure, cg.Penalty(expression)), method))
    assert result.objective == pytest.approx(by_hand(S, structure, expression)[0], abs=1e-5)
    assert (np.abs(result.precision) == 0.1).any()


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (lambda t: cp.sqrt(t) + cp.square(t), "unknown curvature"),
        (cp.norm2, "not elementwise"),
        (lambda t: t / t.size, "not elementwise"),
        (cp.cumsum, "not elementwise"),
        (lambda t: t + cp.sum(t), "not elementwise"),
        (lambda t: -cp.square(t), "must not decrease"),
        (cp.log, "finite"),
        (np.sqrt, "CVXPY expression"),
    ],
)
def test_unsuitable_expressions_are_refused(expression, cause):
    with pytest.raises(ValueError, match=cause):
        cg.Penalty(expression)


FALLING = {
    "towards a target": lambda t: cp.square(t - 0.3),
    "entropy": lambda t: -0.2 * cp.entr(t),
    "a kinked well": lambda t: 0.2 * cp.abs(t - 0.15),
    "a reward": lambda t: -0.02 * t,
}


@pytest.mark.parametrize("structure", ["laplacian", "m-matrix"])
@pytest.mark.parametrize("expression", FALLING.values(), ids=FALLING)
def test_a_convex_penalty_may_fall_where_entries_have_one_sign(expression, structure):
    S = correlation(8)
    problem, expected = (
        cg.Problem(S, structure, cg.Penalty(expression)),
        by_hand(S, structure, expression)[0],
    )
    for method in "fast", "clarabel":
        assert optimal(cg.solve(problem, method)).objective == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="either sign"):
        cg.Problem(S, "precision", cg.Penalty(expression))


ARCTAN = lambda t: 0.05 * np.arctan(t / 0.1), lambda t: 0.005 / (0.01 + t**2)
SELO = (
    lambda t: 0.03 * np.log2(t / (t + 0.1) + 1),
    lambda t: 0.003 / np.log(2) / (2 * t + 0.1) / (t + 0.1),
)
QUARTIC = lambda t: 0.1 * t + t**4, lambda t: 0.1 + 4 * t**3


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("functions", [ARCTAN, SELO, QUARTIC], ids=["arctan", "SELO", "quartic"])
def test_numpy_functions_end_at_a_fixed_point_of_reweighting(functions, structure):
    S = correlation(8)
    result = cg.solve(cg.Problem(S, structure, cg.Penalty.from_functions(*functions)), tol=1e-11)
    assert result.certificate.verdict == "stationary"
    slopes = functions[1](np.abs(result.precision))
    tangent = cg.solve(cg.Problem(S, structure, cg.L1(1, off(slopes))), "clarabel")
    assert near(result.precision, tangent.precision, 1e-3)


def test_numpy_functions_must_agree_and_stay_as_they_were():
    with pytest.raises(ValueError, match="not the derivative"):
        cg.Penalty.from_functions(np.arctan, lambda t: 1 / (1 + t))
    weight = [0.9]
    penalty = cg.Penalty.from_functions(lambda t: weight[0] * t, lambda t: weight[0] + 0 * t)
    weight[0] = 0.1
    with pytest.raises(ValueError, match="changed"):
        cg.solve(cg.Problem(correlation(), "precision", penalty))


@pytest.mark.parametrize("seed", range(2 * len(oracles.CONVEX)))
def test_a_random_convex_penalty_against_fifty_digits(seed):
    expression, exact = oracles.random_penalty(oracles.CONVEX, seed)
    structure, bound = STRUCTURES[seed % 3], 0.3 if seed % 5 == 0 else np.inf
    problem = cg.Problem(S2, structure, cg.Penalty(expression), bound=bound)
    optimum, t = oracles.pair_optimum(S2, structure, exact, bound)
    result = optimal(cg.solve(problem))
    assert result.objective == pytest.approx(float(optimum), abs=2e-8)
    shares = 0.1 if structure == "laplacian" else 0, 0.999
    for theta in result.precision, *(oracles.pair_matrix(structure, c * t) for c in shares):
        truth = oracles.exact_objective(S2, structure, exact, theta) - optimum
        tight, quick = (cg.certify(problem, theta, polish=k, hints=False) for k in (True, False))
        for proof in tight, quick:
            # The checker takes the penalty's values, each rounded once or twice, as exact.
            assert proof.gap >= truth - 1e-15 and proof.lower_bound <= optimum
        assert tight.gap <= 1.01 * truth + 1e-9


@pytest.mark.parametrize("seed", range(100, 100 + len(oracles.CONVEX)))
def test_a_random_convex_penalty_against_a_program_written_by_hand(seed):
    expression, structure = oracles.random_penalty(oracles.CONVEX, seed)[0], STRUCTURES[seed % 3]
    S, A = correlation(4, 20, seed), symmetric(4, seed)
    with warnings.catch_warnings(action="ignore"):  # CVXPY's, about its rational powers
        expected = by_hand(S, structure, expression, A)[0]
    result = optimal(cg.solve(cg.Problem(S, structure, cg.Penalty(expression, A))))
    assert result.objective == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(3 * len(oracles.CONCAVE)))
def test_a_random_concave_penalty_is_stationary_only_where_nothing_descends(seed):
    expression, exact = oracles.random_penalty(oracles.CONCAVE, seed)
    structure = STRUCTURES[seed // len(oracles.CONCAVE)]
    problem, h = cg.Problem(S2, structure, cg.Penalty(expression)), mp.mpf(10) ** -25
    profile, result = oracles.pair_profile(S2, structure, exact), cg.solve(problem)
    assert result.certificate.verdict == "stationary"
    for t in abs(result.precision[0, 1]), 0.1 if structure == "laplacian" else 0, 0.7:
        descent = max(profile(mp.mpf(t)) - profile(abs(t + step)) for step in (h, -h)) / h
        proof = cg.certify(problem, oracles.pair_matrix(structure, t), 1e-8)
        assert proof.passed == (descent < 1e-3)
