"""Inputs that invite a false verdict. The truth comes from closed forms and 50-digit searches."""

import copy
import dataclasses
import pickle

import cvxpy as cp
import mpmath as mp
import numpy as np
import pytest
import scipy.linalg

import cvxgraph as cg
from cvxgraph.problem.structures import Laplacian
from cvxgraph.verification import crosscheck
from instances import correlation, laplacian_covariance, observations, off, optimal, symmetric
from oracles import ATOMS, EXACT, S2, STRUCTURES, exact_objective, pair_matrix, pair_optimum

IDENTITY = np.eye(2)
NO_GRADIENT_AT_ZERO = {
    "a cubed hinge": lambda m: lambda t: 0.1 * t + m.power(m.pos(t - 0.5), 3),
    "a power of huber": lambda m: lambda t: m.power(m.huber(t, 0.5), 1.5),
    "an irrational power": lambda m: lambda t: 0.2 * m.power(t, 2**0.5),
    "a norm at its tip": lambda m: lambda t: 0.1 * m.norm([t, m.pos(t - 0.2)], 2),
    "0/0": lambda m: lambda t: 0.1 * (m.rel_entr(t, 2 * t) + t),
}


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("penalty", NO_GRADIENT_AT_ZERO.values(), ids=NO_GRADIENT_AT_ZERO)
def test_a_missing_gradient_is_no_infinite_slope(penalty, structure):
    problem = cg.Problem(S2, structure, cg.Penalty(penalty(ATOMS)))
    optimum = float(pair_optimum(S2, structure, penalty(EXACT))[0])
    assert optimal(cg.solve(problem)).objective == pytest.approx(optimum, abs=2e-8)
    if structure != "laplacian":
        assert cg.certify(problem, IDENTITY).gap == pytest.approx(2 - optimum, abs=1e-7)


@pytest.mark.parametrize(
    "penalty",
    [
        lambda: cg.Penalty(lambda t: -0.1 * cp.rel_entr(t, 2 * t)),
        lambda: cg.Penalty.from_functions(lambda t: 0.1 * t, lambda t: 0.1 * t / np.abs(t)),
        lambda: cg.Penalty.from_functions(lambda t: 0.1 * t, lambda t: np.where(t, 0.1, 100)),
    ],
)
def test_zero_is_not_stationary_for_want_of_a_slope(penalty):
    """Each is ℓ1 with a weight of at most 0.1."""
    problem = cg.Problem(S2, "precision", penalty())
    assert cg.certify(problem, IDENTITY).verdict == "suboptimal"
    z = 0.8 - problem.penalty.value(np.ones(1))[0]
    assert cg.solve(problem).precision[0, 1] == pytest.approx(-z / (1 - z * z), abs=1e-4)


@pytest.mark.parametrize(
    "expression", [cp.entr, lambda t: cp.sqrt(t) - t**2, lambda t: 0.3 * t + cp.log(4 - t)]
)
def test_a_concave_penalty_that_falls_late_is_refused(expression):
    with pytest.raises(ValueError, match="must not decrease"):
        cg.Penalty(expression)


@pytest.mark.parametrize("power", [1e-4, 0.9999, 1.0001])
def test_a_power_is_not_mistaken_for_a_line(power):
    try:
        penalty = cg.Penalty(lambda t: t**power)
    except ValueError as error:  # CVXPY rounds such powers from version 1.10
        assert "misreads its curvature" in str(error)
    else:
        assert (penalty.convex, penalty.concave) == (power > 1, power < 1)


BARRIERS = {
    "inv_pos": lambda m: lambda t: 0.1 * m.inv_pos(1 - t),
    "log": lambda m: lambda t: -0.01 * m.log(1 - t),
    "a power": lambda m: lambda t: 0.1 * m.power(m.inv_pos(1 - t), 2),
}


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("penalty", BARRIERS.values(), ids=BARRIERS)
def test_a_penalty_has_a_domain(penalty, structure):
    problem = cg.Problem(S2, structure, cg.Penalty(penalty(ATOMS)))
    for t in 1, 1.001, 30:
        assert cg.certify(problem, pair_matrix(structure, t)).verdict == "infeasible"
    result, optimum = optimal(cg.solve(problem)), pair_optimum(S2, structure, penalty(EXACT))[0]
    assert result.objective == pytest.approx(float(optimum), abs=2e-8)
    assert abs(result.precision[0, 1]) < 1


def assert_has_weight(problem, gamma):
    """The closed form of the lasso on S2."""
    Z = np.eye(2) + max(0.8 - gamma, 0) * (1 - np.eye(2))
    np.testing.assert_allclose(optimal(cg.solve(problem)).covariance, Z, atol=1e-5)
    assert cg.certify(problem, IDENTITY).passed == (gamma > 0.8)


def test_a_penalty_keeps_the_numbers_that_it_was_built_with():
    weight, knee, closed = cp.Parameter(nonneg=True, value=0.9), cp.Parameter(pos=True), [0.9]
    knee.value, A = 0.45, np.full((2, 2), 0.9)
    penalties = [
        cg.Penalty(lambda t: weight * t),
        cg.Penalty(lambda t: closed[0] * t),
        cg.Penalty(lambda t: cp.huber(t + 1, knee)),
        cg.L1(1, A),
    ]
    problems = [cg.Problem(S2, "precision", each) for each in penalties]
    assert_has_weight(problems[0], 0.9)  # one is used before the change, and the others only after
    weight.value, closed[0], knee.value, A[:] = 0.1, 0.1, 0.05, 0.1
    for problem in problems:
        assert_has_weight(problem, 0.9)
        assert not off(optimal(cg.solve(problem, "clarabel")).precision).any()
    assert_has_weight(cg.Problem(S2, "precision", cg.Penalty(lambda t: weight * t)), 0.1)


def test_nothing_that_a_verdict_refers_to_can_be_changed():
    S, mask = correlation(4), np.ones((4, 4), bool)
    result = cg.solve(problem := cg.Problem(S, "precision", cg.L1(0.1, symmetric(4)), mask=mask))
    S[:], mask[:] = 0, False
    assert np.array_equal(problem.S, correlation(4)) and problem.mask.any()
    for owner, name in [
        *((problem, name) for name in ("S", "bound", "mask", "penalty", "structure")),
        *((result, "certificate"), (result.certificate, "verdict"), (problem.penalty, "lam")),
        *((cg.MCP(0.1), "gamma"), (pickle.loads(pickle.dumps(problem)), "bound")),
    ]:
        with pytest.raises(AttributeError):
            setattr(owner, name, 0.1)
    for array in problem.S, problem.data, problem.mask, problem.weights.matrix:
        with pytest.raises(ValueError, match="read-only"):
            array[0, 1] = 0


@pytest.mark.parametrize("constant", [-0.1, 0, 3])
@pytest.mark.parametrize("infinite_weight", [False, True])
def test_a_dual_pair_is_valued_with_its_residual_and_the_constant(constant, infinite_weight):
    """S2 and a third variable that is independent of it. At the optimum |Θ₁₂| is on its bound."""
    S, A = scipy.linalg.block_diag(S2, 1), np.ones((3, 3))
    A[0, 2] = A[2, 0] = np.inf if infinite_weight else 1
    problem = cg.Problem(S, "precision", cg.Penalty(lambda t: 0.1 * t + constant, A), bound=0.5)
    optimum = float(pair_optimum(S2, "precision", lambda t: 0.1 * t, 0.5)[0])
    best = np.linalg.inv(pair_matrix("precision", 0.5))[0, 1]
    for z, residual in (best, 0.7 - best), (best, 0.85 - best), (0, 0.8), (0.7, 0):
        pair = np.eye(3), np.zeros((3, 3))
        for matrix, value in zip(pair, (z, residual), strict=True):
            matrix[0, 1] = matrix[1, 0] = value
        truth = optimum - (np.log(1 - z * z) + 2 - 2 * 0.5 * residual)
        found = cg.certify(problem, pair)
        assert found.gap == pytest.approx(truth, abs=1e-8)
        assert found.passed == (truth < 1e-8)


def test_an_infinite_weight_adds_no_constant():
    A = np.where(np.eye(3)[::-1], np.inf, 1)
    problem = cg.Problem(scipy.linalg.block_diag(S2, 1), "precision", cg.Penalty(cp.exp, A / 10))
    optimum = pair_optimum(S2, "precision", lambda t: mp.exp(t) / 10)[0] + 1 + 2 / 10
    assert optimal(cg.solve(problem)).objective == pytest.approx(float(optimum), abs=3e-8)


@pytest.mark.parametrize(
    "expression",
    [
        lambda t: 0.01 * t + cp.pos(cp.sum(t) - 2),
        lambda t: t + cp.pos(cp.max(t) - 1e6),
        lambda t: cp.maximum(t, t[::-1]),
        lambda t: t + 1e-12 * t[0],
        lambda t: cp.multiply(np.arange(t.size), t),
        lambda t: cp.abs(t - cp.Variable(t.size)),
        lambda t: np.ones((t.size, t.size)) @ t,
        lambda t: cp.sum(cp.vstack([t] * t.size), axis=1),
    ],
)
def test_a_penalty_that_couples_entries_is_refused(expression):
    with pytest.raises(ValueError, match=r"not elementwise.*term="):
        cg.Penalty(expression)


def test_what_may_be_repaired_shrinks_with_tol():
    def lazy(S):
        theta = cg.mle(S, tol=1e-13).precision
        return theta + 9e-5 * np.diag(theta.diagonal())

    strict, loose = (cg.verify(lazy, "mle", tol, sizes=[5]) for tol in (1e-10, 1e-6))
    assert {outcome.verdict for outcome in strict.outcomes} == {"infeasible"}
    assert loose.passed and "were repaired" in str(loose)


@pytest.mark.parametrize("fault", ["diagonal", "asymmetry", "sign", "bound"])
def test_the_distance_is_that_of_the_submitted_matrix(fault):
    model = "decompose" if fault == "bound" else "mle"
    S, parameters, optimum, _ = cg.planted(model, 8)
    scale = np.sqrt(np.outer(optimum.diagonal(), optimum.diagonal()))
    where = {
        "diagonal": np.eye(8),
        "asymmetry": np.tri(8, k=-1) * (optimum != 0) - np.tri(8, k=-1).T * (optimum != 0),
        "sign": (optimum == 0) / 2,
        "bound": off(np.sign(optimum) * (np.abs(optimum) == parameters.get("lam"))),
    }[fault]
    problem = cg.Problem(S)
    if fault == "bound":
        problem = cg.Problem(S, "precision", cg.L1(parameters["gamma"]), bound=parameters["lam"])
    submitted = optimum + 2e-5 * where * scale
    found, error = cg.certify(problem, submitted), np.linalg.norm(submitted - optimum)
    assert found.passed and "repaired" in str(found)
    assert 1e-6 < error / np.linalg.norm(optimum) <= found.distance < 1e-2


def test_crosscheck_needs_a_second_opinion(monkeypatch):
    S = correlation(6)
    monkeypatch.setattr(crosscheck, "_SIZES", dict.fromkeys(crosscheck._SIZES, 5) | {"fast": 9})
    report = cg.crosscheck(cg.Problem(S, "precision", cg.L1(0.1)), show=False)
    assert report.passed and [each.method for each in report.entries] == ["fast", "referee"]
    report = cg.crosscheck(cg.Problem(S, "precision", cg.ElasticNet(0.1, 1)), show=False)
    assert "no second opinion" in report.failure


@pytest.mark.parametrize("conic_limit", [100, 0])
def test_crosscheck_sees_a_mistake_that_our_methods_share(monkeypatch, conic_limit):
    adjoint, limits = Laplacian.adjoint, dict.fromkeys(["scs", "clarabel", "dual"], conic_limit)
    monkeypatch.setattr(crosscheck, "_SIZES", crosscheck._SIZES | limits)
    assert cg.crosscheck(cg.Problem(laplacian_covariance(5)), show=False).passed
    monkeypatch.setattr(Laplacian, "adjoint", lambda self, S: 1.1 * adjoint(self, S))
    assert not cg.crosscheck(cg.Problem(laplacian_covariance(5)), time_limit=1, show=False).passed


@pytest.mark.parametrize(
    ("penalty", "exact"),
    [
        (lambda: cg.LogSum(0.02, 0.001), lambda t: 0.02 * mp.log1p(1000 * t)),
        (lambda: cg.MCP(0.9, 0.1), lambda t: 0.0405 if t else 0),
        (lambda: cg.Penalty(lambda t: 0.01 * cp.sqrt(t)), lambda t: 0.01 * mp.sqrt(t)),
    ],
)
def test_a_concave_penalty_gets_no_global_claim(penalty, exact):
    assert exact_objective(S2, "precision", exact, np.linalg.inv(S2)) < 2  # so I is not the best
    found = cg.certify(cg.Problem(S2, "precision", penalty()), IDENTITY)
    assert (found.verdict, found.lower_bound, found.distance) == ("stationary", -np.inf, np.inf)
    assert found.support.counts() == {"present": 0, "absent": 0, "undecided": 1}
    assert not any(claim in str(found) for claim in ("relative error", "absent", "lower bound"))


@pytest.mark.parametrize("floor", [None, 0.3])
def test_editing_what_was_handed_out_changes_nothing_else(floor):
    result = cg.decompose(correlation(6), 0.05, 0.1, floor=floor)

    def handed_out():
        names = "precision", "covariance", "residual", "overall_covariance"
        support = dataclasses.astuple(result.certificate.support)
        return [*(getattr(result, name) for name in names), result.certificate.dual, *support]

    before = copy.deepcopy(first := handed_out())
    for array in first:
        array[:] = 0
    result.labels.clear()
    frame = result.to_frame()
    frame.iloc[:] = 0
    for old, new in zip(before, handed_out(), strict=True):
        np.testing.assert_array_equal(old, new)
    assert result.labels == list(range(6))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("unit", [1, 1e9])
def test_a_floor_out_of_reach_is_no_solution(seed, unit):
    """With γ = 0, Σ_M + Σ_R is S, which is singular."""
    S = unit * cg.covariance(observations(5, 2, seed))
    with pytest.raises(cg.NoSolutionError, match="Lower the floor"):
        cg.decompose(S, 0, 0.1 / unit, floor=0.3 * S.diagonal().min())
