"""Every call ends with a true certificate, or with an error that names the cause."""

import warnings

import cvxpy as cp
import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import cvxgraph as cg
import oracles
from instances import costs, observations, off, symmetric

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def exact_objective(problem, theta):
    lam, ridge = problem.penalty.lam, getattr(problem.penalty, "ridge", 0)
    return oracles.exact_objective(
        problem.S, problem.structure.name, lambda t: lam * t + ridge * t**2 / 2, theta
    )


def exact_optimum(problem, theta):
    """Newton's method in 50 digits on the support of a good answer, for ℓ1 with no bound.

    That support is only a guess, so every optimality condition is then verified.
    """
    p, lam, laplacian = problem.p, problem.penalty.lam, problem.structure.name == "laplacian"
    cells = [(i, j) for i in range(p) for j in range(i + laplacian, p) if theta[i, j]]
    basis = []
    for i, j in cells:
        basis.append(B := mp.zeros(p))
        B[i, j] = B[j, i] = 1
        if laplacian:
            B[i, i] = B[j, j] = -1
    x, S = mp.matrix([theta[c] for c in cells]), mp.matrix(problem.S.tolist())
    slope = [(i != j) * (2 - laplacian) * lam * np.sign(theta[i, j]) for i, j in cells]

    def trace(A, B):
        return mp.fsum(A[i, j] * B[j, i] for i, j in np.ndindex(p, p))

    for _ in range(9):
        T = sum((value * B for value, B in zip(x, basis, strict=True)), mp.ones(p) * laplacian / p)
        W = T**-1
        products = [W * B for B in basis]
        gradient = mp.matrix([trace(S - W, B) + s for B, s in zip(basis, slope, strict=True)])
        value = trace(S, T - mp.ones(p) * laplacian / p) - mp.log(mp.det(T)) + mp.fdot(slope, x)
        x -= mp.lu_solve(mp.matrix([[trace(A, B) for A in products] for B in products]), gradient)
    assert min(mp.eigsy(T, eigvals_only=True)) > 0
    assert mp.norm(gradient) < 1e-25
    assert all(T[c] * theta[c] > 0 or laplacian for c in cells)
    assert all(entry < 0 or not laplacian for entry in x)
    G = W - S
    for i, j in zip(*np.nonzero(theta == 0), strict=True):
        assert (G[i, i] + G[j, j] - 2 * G[i, j] if laplacian else abs(G[i, j])) <= lam
    return value


def has_no_solution(problem, final_slope):
    """Whether the dual has no definite point, to about the precision of S."""
    S, p, structure = problem.S, problem.p, problem.structure.name
    allowed = ~np.eye(p, dtype=bool) & (True if problem.mask is None else problem.mask)
    restrained, variances = problem.bound < np.inf or final_slope == np.inf, S.diagonal()
    if structure == "laplacian":
        free = costs(S) + final_slope <= 1e-14 * np.add.outer(variances, variances)
        parts = connected_components(allowed & (problem.bound > 0))[0]
        return parts > 1 or (not restrained and (free & allowed).any())
    if variances.min() <= 0 or restrained:
        return variances.min() <= 0
    scale, Z = np.sqrt(np.outer(variances, variances)), cp.Variable((p, p), symmetric=True)
    excess, reach = S / scale - Z, np.where(allowed, np.minimum(final_slope / scale, 2), 2)
    limits = [cp.diag(Z) == 1, (cp.abs(excess) if structure == "precision" else excess) <= reach]
    with warnings.catch_warnings(action="ignore"):  # the optimum lies on the edge of the cone
        return cp.Problem(cp.Maximize(cp.lambda_min(Z)), limits).solve("CLARABEL") < 1e-7


@st.composite
def problems(draw):
    p, n, seed = draw(st.integers(1, 9)), draw(st.integers(2, 20)), draw(st.integers(0, 999))
    spread, unit = draw(st.sampled_from([0, 1, 2.5])), 10.0 ** draw(st.integers(-12, 12))
    X = observations(p, n, seed, 2, draw(st.sampled_from([1, 0.01]))) * np.logspace(
        -spread, spread, p
    )
    S = cg.covariance(X) * unit
    typical = np.median(np.diag(S))
    weight = draw(st.sampled_from([0, 1e-3, 0.1, 1])) * typical
    penalty = draw(st.sampled_from([cg.L1(weight), cg.ElasticNet(weight, 0.1 * typical**2)]))
    return cg.Problem(
        S,
        draw(st.sampled_from(["laplacian", "precision", "m-matrix"])),
        penalty,
        bound=draw(st.sampled_from([np.inf, 0, 0.3, 5])) / typical,
        mask=draw(st.sampled_from([None, symmetric(p, seed, 0, 1) > 0.4])),
    )


@seeded
@given(problems(), st.sampled_from([0, 1, 3]), st.booleans())
def test_no_gap_is_below_the_true_suboptimality(problem, max_iter, polish):
    with warnings.catch_warnings(action="ignore", category=cg.ConvergenceWarning):
        try:
            best, early = cg.solve(problem), cg.solve(problem, max_iter=max_iter)
        except cg.NoSolutionError:
            quadratic = getattr(problem.penalty, "ridge", 0)
            assert has_no_solution(problem, np.inf if quadratic else problem.penalty.lam)
            return
    assert best.certificate.passed or "condition number" in best.certificate.hints[0]
    reached, above = (exact_objective(problem, each.precision) for each in (best, early))
    for proof in early.certificate, cg.certify(problem, early.precision, polish=polish):
        assert proof.gap >= above - reached
        assert proof.lower_bound <= reached


@seeded
@given(problems(), st.sampled_from([cg.MCP, cg.SCAD, cg.LogSum]))
def test_concave_penalties_end_stationary_or_name_a_cause(problem, kind):
    unit = 1 / np.median(np.diag(problem.S))
    penalty = kind(0.05, 0.1 * unit) if kind is cg.LogSum else kind(0.1 / unit, unit=unit)
    with warnings.catch_warnings(action="ignore", category=cg.ConvergenceWarning):
        try:
            proof = cg.solve(problem.replace(penalty=penalty)).certificate
        except cg.NoSolutionError:
            assert has_no_solution(problem, 0)
            return
    assert proof.verdict == "stationary" or "condition number" in proof.hints[0]


@pytest.mark.parametrize("structure", oracles.STRUCTURES)
def test_the_test_for_a_solution_can_tell(structure):
    twins = cg.Problem(np.ones((2, 2)), structure)
    assert has_no_solution(twins, 0) and not has_no_solution(twins, 1e-3)
    assert not has_no_solution(cg.Problem(oracles.S2, structure), 0)


def ill_conditioned():
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 5)))[0]
    for digits in 4, 9, 12, 14:
        S = (rotation * np.logspace(0, -digits, 5)) @ rotation.T
        yield cg.Problem(S, "precision")
        yield cg.Problem(S, "precision", cg.L1(1e-5))
        X = observations(6, 30, digits)
        X[:, 1::3] = X[:, 0::3] + 10 ** (0.5 - digits / 2) * X[:, 1::3]
        yield cg.Problem(cg.covariance(X))
    yield cg.Problem(
        cg.covariance(observations(6, 30) * np.logspace(-3, 3, 6)), penalty=cg.L1(1e-7)
    )


@pytest.mark.parametrize("problem", list(ill_conditioned()), ids=repr)
def test_gaps_hold_in_fifty_digits_when_ill_conditioned(problem):
    with warnings.catch_warnings(action="ignore", category=cg.ConvergenceWarning):
        result = cg.solve(problem, tol=1e-18)
    theta, optimum = result.precision, exact_optimum(problem, result.precision)
    assert result.certificate.gap >= exact_objective(problem, theta) - optimum
    for size in 0, 1e-12, 1e-8, 1e-5, 1e-2:
        candidate = theta * (1 + size)
        if problem.structure.name == "laplacian":
            candidate = cg.generators.laplacian(-off(theta) * (1 + size * symmetric(6)))
        truth = exact_objective(problem, candidate) - optimum
        for polish in True, False:
            proof = cg.certify(problem, candidate, polish=polish, hints=False)
            assert proof.verdict != "infeasible"
            assert proof.gap >= truth
            assert proof.lower_bound <= optimum


@pytest.mark.parametrize("weak", [1e-4, 1e-7, 1e-10])
@pytest.mark.parametrize("error", [1e-10, 1e-7, 1e-4])
def test_gaps_hold_across_a_weak_cut(weak, error):
    """With exact distances the truth is the optimum, so 50 digits need only evaluate both."""
    adjacency = symmetric(8) * np.kron(np.eye(2), np.ones((4, 4)))
    adjacency[1, 5] = adjacency[5, 1] = weak
    truth = cg.generators.laplacian(adjacency)
    T = mp.matrix((-adjacency).tolist()) + mp.diag([mp.fsum(row) for row in adjacency.tolist()])
    W = (T + mp.ones(8) / 8) ** -1
    D = np.array([[float(W[i, i] + W[j, j] - 2 * W[i, j]) for j in range(8)] for i in range(8)])
    problem = cg.Problem(cg.from_distances(np.maximum(D, D.T)))
    candidate = cg.generators.laplacian(adjacency * (1 + error * symmetric(8, 1, -1, 1)))
    proof = cg.certify(problem, candidate, polish=False, hints=False)
    assert (
        exact_objective(problem, candidate) - exact_objective(problem, truth)
        <= proof.gap
        < 30 * error
    )
