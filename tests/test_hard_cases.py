"""Kinds of input that trip similar tools."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cvxgraph as cg
from cvxgraph.solvers.newton import interior
from instances import (
    METHODS,
    connected_mask,
    correlation,
    costs,
    laplacian_covariance,
    near,
    observations,
    off,
    optimal,
)

every_method = pytest.mark.parametrize("method", METHODS)
INDEFINITE = np.array([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]])


def test_the_identity_is_not_optimal_though_a_popular_gap_formula_says_so():
    proof = cg.certify(cg.Problem([[1, 0.8], [0.8, 1]], "precision", cg.L1(0.1)), np.eye(2))
    assert (proof.verdict, proof.gap) == ("suboptimal", pytest.approx(-np.log(0.51)))


@every_method
@pytest.mark.parametrize("p", [1, 2, 3])
def test_diagonal_and_tiny_problems(method, p):
    variances = np.array([1, 2, 4.0])[:p]
    assert near(
        optimal(cg.glasso(np.diag(variances), 0.1, method=method)).precision,
        np.diag(1 / variances),
        1e-4,
    )
    assert optimal(cg.mle(np.diag(variances), method=method)).covariance.shape == (p, p)


@every_method
def test_a_variance_that_is_not_positive_is_named(method):
    with pytest.raises(cg.NoSolutionError, match="variable 1 "):
        cg.glasso([[5, 1], [1, -2]], 0.1, method=method)
    X = observations(4)
    X[:, 2] = 0.1
    with pytest.raises(cg.NoSolutionError, match="variable 2 "):
        cg.decompose(cg.covariance(X), 0.1, 1, method=method)


@every_method
def test_an_indefinite_matrix(method):
    for gamma in 0, 0.1, 0.39, 0.3999, 0.4:
        with pytest.raises(cg.NoSolutionError, match="0, 1 and 2"):
            cg.glasso(INDEFINITE, gamma, method=method)
    assert optimal(cg.glasso(INDEFINITE, 0.5, method=method)).objective == pytest.approx(
        2.0635066, abs=2e-7
    )
    assert optimal(cg.decompose(INDEFINITE, 0.1, 0.5, method=method)).objective == pytest.approx(
        1.1127462, abs=2e-7
    )


@every_method
@pytest.mark.parametrize("shift", [0, 3, 1e6])
def test_a_column_that_is_another_plus_a_constant(method, shift):
    X = observations(5)
    X[:, 3] = X[:, 1] + shift
    with pytest.raises(cg.NoSolutionError, match=r"1 and 3.*gle"):
        cg.mle(cg.covariance(X), method=method)
    optimal(cg.gle(cg.covariance(X), 0.1, method=method))


@every_method
def test_a_disconnecting_mask_names_the_parts(method):
    with pytest.raises(cg.NoSolutionError, match=r"\{0 and 1\}, \{2 and 3\}"):
        cg.mle(correlation(4), mask=np.kron(np.eye(2), np.ones((2, 2))), method=method)


def test_unpenalised_singular_cliques_have_no_solution():
    S, mask = correlation(12, 4), connected_mask(12)
    mask[:5, :5] = True
    for options in {"gamma": 0, "mask": mask}, {"gamma": 0.1, "weights": 1.0 - mask}:
        with pytest.raises(cg.NoSolutionError):
            cg.glasso(S, **options)


@every_method
@pytest.mark.parametrize("c", [1e-12, 1e-6, 1e6, 1e12])
def test_units_change_nothing(method, c):
    S = correlation(8)
    for structure, bound in ("laplacian", np.inf), ("precision", 0.2):
        plain = cg.solve(cg.Problem(S, structure, cg.L1(0.1), bound=bound))
        scaled = optimal(
            cg.solve(cg.Problem(c * S, structure, cg.L1(0.1 * c), bound=bound / c), method)
        )
        assert near(scaled.precision * c, plain.precision, 1e-3)
        assert np.array_equal(scaled.precision != 0, plain.precision != 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("share", [1e-1, 1e-2, 1e-3, 1e-4])
def test_strong_factors_few_observations_and_wild_scales(share, seed):
    S = cg.covariance(observations(40, 15, seed, factors=2, noise=0.01) * np.logspace(-2, 2, 40))
    optimal(cg.glasso(S, share * np.abs(off(S)).max()))


@pytest.mark.parametrize("structure", ["laplacian", "precision", "m-matrix"])
def test_variances_over_ten_orders_and_a_condition_number_of_1e14(structure):
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((30, 30)))[0]
    graded = cg.covariance(observations(30, 100) * np.logspace(-2.5, 2.5, 30))
    for S in graded, (rotation * np.logspace(0, -14, 30)) @ rotation.T:
        optimal(cg.solve(cg.Problem(S, structure, cg.L1(1e-3 * np.median(np.diag(S))))))


def test_several_nearly_duplicate_columns():
    X = observations(12, 100)
    X[:, 1::4] = X[:, 0::4] + 3e-7 * X[:, 1::4]
    S = cg.covariance(X)
    assert np.linalg.cond(S) > 1e13
    assert -optimal(cg.mle(S)).precision[4, 5] == pytest.approx(1 / costs(S)[4, 5], rel=0.01)


def test_slight_asymmetry_is_accepted_and_gross_asymmetry_named():
    S = correlation().astype(np.float32)
    S[2, 5] += 1e-7
    optimal(cg.glasso(S, 0.1))
    S[2, 5] += 0.1
    with pytest.raises(ValueError, match=r"not symmetric: entry \(2, 5\)"):
        cg.glasso(S, 0.1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda S: cg.mle(observations()), "observations"),
        (lambda S: cg.mle(observations(5, 5)), "observations"),
        (lambda S: cg.mle(S * [1, np.nan, 1]), "NaN in row 0, column 1"),
        (lambda S: cg.glasso(S + np.diag([0, 0, np.inf]), 0.1), "infinity"),
        (lambda S: cg.mle(S + 1j), "real"),
        (lambda S: cg.gle(S, -1), "non-negative"),
        (lambda S: cg.gle(S, np.nan), "non-negative"),
        (lambda S: cg.decompose(S, 0.1, -1), "bound"),
        (lambda S: cg.gle(S, 1, weights=-np.ones((3, 3))), "negative"),
        (lambda S: cg.mle(S, mask=np.ones((2, 2))), "shape"),
        (lambda S: cg.mle(S, mask=np.triu(np.ones((3, 3)))), "symmetric"),
        (lambda S: cg.mle(S, method="fats"), "'fats'.*'fast'"),
        (lambda S: cg.mle(S, tolerance=1), "'tolerance'.*'tol'"),
        (lambda S: cg.mle(S, tol=0), "tol"),
        (lambda S: cg.Problem(S, "laplace"), "'laplacian'"),
        (lambda S: cg.Problem(S, "precision", 0.1), "L1"),
        (lambda S: cg.select(S), "covariance.*n="),
        (lambda S: cg.ngl(S, 0.1, "mpc"), "'mcp'"),
        (lambda S: cg.covariance(np.zeros((2, 200_000))), "GB.*transpose"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(correlation(3))


@every_method
@pytest.mark.parametrize("n", [6, 2, 1])
def test_very_few_observations(method, n):
    X = observations(6, n, seed=3)
    result = optimal(cg.mle(cg.covariance(X, center=n > 1), method=method))
    assert len(result.edges()) >= 5


def test_a_path_down_to_no_solution_keeps_the_rest():
    solved = cg.path(correlation(25, 6), "glasso", [*np.geomspace(1, 1e-4, 9), 0])
    assert [optimal(point.result).problem.penalty.lam for point in solved[:-1]] == list(
        np.geomspace(1, 1e-4, 9)
    )
    assert solved[-1].result is None and "no solution" in solved[-1].error


@every_method
@pytest.mark.parametrize("model", [cg.gle, cg.glasso])
def test_a_distant_warm_start_changes_nothing(method, model):
    S = correlation(6, 3)
    warm = optimal(model(S, 0.03, warm_start=model(S, 3.0), method=method))
    assert near(warm.precision, model(S, 0.03).precision, 1e-3)


@every_method
def test_a_weak_edge_is_found(method):
    weights = np.diag([1, 1, 1e-4, 1, 1], 1)
    truth = cg.generators.laplacian(weights + weights.T)
    result = optimal(cg.mle(np.linalg.pinv(truth, hermitian=True), method=method))
    assert result.precision[2, 3] == pytest.approx(-1e-4, rel=0.02)


@every_method
@pytest.mark.parametrize("structure", ["laplacian", "precision"])
def test_symmetry_inverse_and_permutation(method, structure):
    S, order = correlation(), np.ix_(*[np.random.default_rng(0).permutation(10)] * 2)
    result, permuted = (
        cg.solve(cg.Problem(M, structure, cg.L1(0.1)), method) for M in (S, S[order])
    )
    for matrix in result.precision, result.covariance:
        assert np.array_equal(matrix, matrix.T)
    assert near(result.covariance, np.linalg.pinv(result.precision, 1e-12), 1e-10)
    assert near(permuted.precision, result.precision[order], 1e-3)


@every_method
@pytest.mark.parametrize("model", [cg.gle, cg.glasso])
def test_one_heavily_weighted_pair(method, model):
    S, weights = correlation(), np.ones((10, 10))
    i, j, _ = max(model(S, 0.05).edges(), key=lambda edge: edge[2])
    weights[i, j] = weights[j, i] = 100
    result = optimal(model(S, 0.05, weights=weights, method=method))
    assert result.precision[i, j] == 0
    assert near(result.precision, model(S, 0.05, weights=weights).precision, 1e-3)


@every_method
@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"time_limit": 1e-9}])
@pytest.mark.parametrize("structure", ["laplacian", "precision"])
def test_a_limit_gives_a_feasible_iterate_with_a_true_gap(method, limit, structure):
    problem = cg.Problem(correlation(20, 15, factors=2), structure, cg.L1(0.02))
    with pytest.warns(cg.ConvergenceWarning, match=next(iter(limit))):
        result = cg.solve(problem, method, **limit)
    assert (
        result.certificate.verdict == cg.certify(problem, result.precision).verdict == "suboptimal"
    )
    assert result.objective - cg.solve(problem).objective <= result.certificate.gap < np.inf


def test_clarabel_refuses_what_would_not_fit():
    with pytest.raises(cg.TooLargeError, match=r"GB.*'fast'"):
        cg.mle(np.eye(300), method="clarabel")


def test_unstandardised_returns_and_levels():
    rng = np.random.default_rng(0)
    returns = observations(42, 365) * np.where(np.arange(42) < 6, 1e-4, 0.03)
    levels = np.exp(np.cumsum(0.02 * rng.standard_normal((340, 19)), axis=0)) * np.logspace(
        0, 3, 19
    )
    for S in map(cg.covariance, (returns, levels)):
        optimal(cg.mle(S))
        optimal(cg.glasso(S, 1e-3 * np.median(np.abs(S))))


@pytest.mark.parametrize("bound", [np.inf, 100])
@pytest.mark.parametrize("gamma", [1e-4, 1e-6, 1e-8])
def test_nearly_singular_covariances_with_tiny_penalties(gamma, bound):
    x = np.linspace(0, 1, 20)
    smooth = np.exp(-20 * np.subtract.outer(x, x) ** 2) + 1e-13 * np.eye(20)
    for S in smooth, cg.covariance(observations(20, 10) * np.logspace(-1, 1, 20)):
        result = optimal(cg.decompose(S, gamma, bound))
        dual = result.certificate.dual
        assert np.linalg.slogdet(dual)[1] + 20 >= result.objective - 1e-5
        assert bound < np.inf or np.abs(dual - S).max() <= gamma + 1e-13


def hard_observations(kind, p):
    rng = np.random.default_rng(0)
    if kind == "clusters":
        centres = np.repeat(rng.standard_normal((200, 5)), p // 5, axis=1)
        return 10 * centres + 0.1 * rng.standard_normal((200, p))
    if kind == "loud column":
        return observations(p, 200) * np.where(np.arange(p) == 3, 1e3, 1)
    if kind == "smooth field":
        x = rng.random((p, 2))
        kernel = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / 0.08) + 1e-8 * np.eye(p)
        return rng.standard_normal((400, p)) @ np.linalg.cholesky(kernel).T
    theta = np.eye(p) - 0.49 * (np.eye(p, k=1) + np.eye(p, k=-1))
    X = cg.generators.sample_gaussian(np.linalg.inv(theta), p // 4, rng)
    return X * 10 ** rng.uniform(-2, 2, p) if kind == "wild scales" else X / X.std(axis=0)


def proved(result, folder):
    """Whether the stand-alone checker, which shares no code with the library, accepts it."""
    result.save(folder / "fit.npz")
    script = Path(__file__).parents[1] / "reference" / "check_proof.py"
    return subprocess.run([sys.executable, script, folder / "fit.npz"], check=False).returncode == 0


@pytest.mark.parametrize(
    ("kind", "gamma"),
    [("wild scales", 0.1), ("few rows", 0.003), ("clusters", 0.054), ("smooth field", 0.0084)],
)
def test_ill_conditioned_lassos(kind, gamma, tmp_path):
    assert proved(optimal(cg.glasso(cg.covariance(hard_observations(kind, 60)), gamma)), tmp_path)


@pytest.mark.parametrize("lam", [0.3, 12.76, 1000])
@pytest.mark.parametrize("kind", ["clusters", "loud column", "smooth field"])
def test_reweighting_across_weak_cuts(kind, lam):
    S = cg.covariance(hard_observations(kind, 60))
    result = cg.alpe(S, lam)
    assert [each.certificate.verdict for each in result.rounds] == ["optimal"] * 5
    # Foster's theorem: at the optimum, weights times costs add up to p − 1.
    edges, before = -off(result.precision), -off(result.rounds[-2].precision)
    eps = 1e-4 / np.median(np.sort(costs(S), axis=1)[:, 1])
    assert (edges * (costs(S) + lam / (before + eps) ** 2)).sum() / 2 == pytest.approx(59, rel=1e-3)
    for penalty in "mcp", "scad":
        assert cg.ngl(S, lam, penalty).certificate.verdict == "stationary"


@pytest.mark.parametrize("lam", [1, 3, 30])
def test_alpe_with_a_penalty_that_nearly_cuts_nodes_off(lam):
    result = cg.alpe(laplacian_covariance(40, 20, family="tree"), lam)
    assert [each.certificate.verdict for each in result.rounds] == ["optimal"] * 5


def test_infinite_weights_that_disconnect_a_laplacian_name_the_parts():
    weights = np.where(np.kron(np.eye(2), np.ones((2, 2))), 1, np.inf)
    with pytest.raises(cg.NoSolutionError, match=r"in 2 parts: \{0 and 1\}, \{2 and 3\}"):
        cg.gle(correlation(4), 0.1, weights=weights)


def test_near_duplicates_cut_apart_are_solved_by_the_barrier(monkeypatch):
    calls, minimise = [], interior.minimise
    monkeypatch.setattr(interior, "minimise", lambda *given: calls.append(1) or minimise(*given))
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 40)).repeat(2, axis=1) + 0.01 * rng.standard_normal((150, 80))
    S = cg.covariance(X)
    unit = 1 / np.median(np.sort(costs(S), axis=1)[:, 1])
    result = optimal(cg.alpe(S, 3 * unit))
    assert calls
    # No effective resistance exceeds its cost, and every edge's equals it.
    C = costs(S) + 3 * unit / (1e-4 * unit - off(result.rounds[-2].precision)) ** 2
    ratios = off(costs(np.linalg.inv(result.precision + 1 / 80)) / C)
    assert ratios.max() < 1 + 1e-4
    assert ratios[off(result.precision) < 0].min() > 1 - 1e-4
