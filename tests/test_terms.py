"""Terms and constraints that users write, against programs stated directly in CVXPY."""

import pickle

import cvxpy as cp
import numpy as np
import pytest

import cvxgraph as cg
from cvxgraph.numerics.packing import Semidefinite, packing
from cvxgraph.problem.terms.cones import Cone
from cvxgraph.solvers.splitting.projections import Projection
from instances import connected_mask, correlation, near, observations, off, optimal, symmetric

P = 7
ONE = np.ones(P)
S, UPPER, PRIOR = (
    correlation(P, 40, factors=2),
    np.triu_indices(P, 1),
    np.eye(P) - symmetric(P) / 20,
)


def l1(T):
    return cp.sum(cp.abs(cg.offdiagonal(T)))


def latent(T):
    L = cp.Variable((P, P), PSD=True, name="L")
    return 0.1 * l1(T + L) + 0.2 * cp.trace(L)


def hubs(T):
    V = cg.offdiagonal(cp.Variable((P, P)))
    return 0.3 * l1(T - V - V.T) + 0.1 * l1(V) + 0.4 * cp.sum(cp.norm(V, axis=0))


def diagonal_variable(T):
    return 0.2 * cp.normNuc(T - cp.Variable((P, P), diag=True))


def perspective(T):
    """At this weight a row is zero, and so is its denominator."""
    y, rows = cp.Variable(P), cg.offdiagonal(T)
    return 1.2 * sum(cp.quad_over_lin(rows[i], y[i]) + y[i] for i in range(P)) / 2


# Each has a structure, a term and constraints.
PROGRAMS = {
    "rows": ("precision", lambda T: 0.5 * cp.sum(cp.norm(cg.offdiagonal(T), axis=1)), None),
    "latent": ("precision", latent, None),
    "hubs": ("precision", hubs, None),
    "sorted": ("m-matrix", lambda T: 0.3 * cp.sum_largest(cp.abs(T[UPPER]), 4) + 1, None),
    "prior": ("precision", lambda T: cp.sum_squares(T - PRIOR) + 0.1 * l1(T), None),
    "nuclear": ("precision", lambda T: 0.3 * cp.normNuc(T - PRIOR), None),
    "exclusive": ("precision", lambda T: 0.1 * cp.sum_squares(cp.sum(cp.abs(T), axis=1)), None),
    "log-degree": ("laplacian", lambda T: -cp.sum(cp.log(cp.diag(T))), None),
    "entropy": ("laplacian", lambda T: -0.3 * cp.sum(cp.entr(-T[UPPER])), None),
    "three halves": ("precision", lambda T: 0.3 * cp.sum(cp.abs(T[UPPER]) ** 1.5), None),
    "diagonal variable": ("precision", diagonal_variable, None),
    "perspective": ("precision", perspective, None),
    "second-order cone": ("precision", None, lambda T: [cp.SOC(cp.diag(T) / 5, cg.offdiagonal(T))]),
    "exponential cone": ("precision", None, lambda T: [cp.ExpCone(cp.diag(T), ONE, 3 * ONE)]),
    "n-fold power cone": (
        "precision",
        None,
        lambda T: [cp.PowConeND(cp.diag(T), 4 + T[0, 1], ONE / P)],
    ),
    "degrees": ("laplacian", None, lambda T: [cp.diag(T) == 1]),
    "budget": ("precision", None, lambda T: [l1(T) <= 3, cp.sum_squares(cp.diag(T)) <= 9]),
    "spectrum": ("m-matrix", None, lambda T: [T >> 0.6 * np.eye(P), cp.lambda_max(T) <= 2]),
    "power cone": ("precision", None, lambda T: [cp.PowCone3D(T[0, 0], T[1, 1], 4 + T[2, 3], 0.3)]),
}
every_program = pytest.mark.parametrize(
    ("structure", "term", "constraints"), PROGRAMS.values(), ids=PROGRAMS
)


def by_hand(structure, term, constraints, base=None, held=None):
    if base is None:
        base = {"laplacian": cg.reference.mle, "m-matrix": cg.reference.m_matrix}.get(
            structure, lambda S: cg.reference.glasso(S, 0)
        )(S)
    (T,) = base.variables()
    own = constraints(T) if constraints else []
    whole = base + cp.Problem(
        cp.Minimize(term(T) if term else 0), own if held is None else [held == T]
    )
    return whole.solve("CLARABEL"), T.value, own


@every_program
def test_each_program_matches_cvxpy(structure, term, constraints):
    problem = cg.Problem(S, structure, term=term, constraints=constraints)
    result, (expected, theta, own) = (
        optimal(cg.solve(problem)),
        by_hand(structure, term, constraints),
    )
    assert result.objective == pytest.approx(expected, abs=2e-6)
    assert result.certificate.lower_bound <= expected + 2e-7
    assert near(result.precision, theta, 1e-3)
    if term is not PROGRAMS["entropy"][1]:  # whose weights are tiny, but never zero
        assert not result.precision[np.abs(theta) < 1e-8].any()
    for ours, theirs in zip(result.multipliers, own, strict=True):
        listed = isinstance(ours, list)  # an explicit cone has a multiplier for each argument
        pairs = zip(ours, theirs.dual_value, strict=True) if listed else [(ours, theirs.dual_value)]
        for a, b in pairs:
            np.testing.assert_allclose(a, b, atol=2e-3)
    assert cg.certify(problem, theta).verdict == "optimal"


@every_program
def test_crosscheck_agrees(structure, term, constraints):
    problem = cg.Problem(S, structure, term=term, constraints=constraints)
    report = cg.crosscheck(problem, show=False)
    assert report.passed and [entry.method for entry in report.entries] == [
        "fast",
        "scs",
        "clarabel",
    ]


@every_program
@pytest.mark.parametrize("c", [1e-9, 1e9])
def test_units_change_nothing(structure, term, constraints, c):
    plain = cg.solve(cg.Problem(S, structure, term=term, constraints=constraints))
    scaled = [f and (lambda T, f=f: f(c * T)) for f in (term, constraints)]
    result = optimal(cg.solve(cg.Problem(c * S, structure, term=scaled[0], constraints=scaled[1])))
    assert near(c * result.precision, plain.precision, 1e-3)


@pytest.mark.parametrize(
    "name", ["rows", "latent", "hubs", "sorted", "prior", "log-degree", "entropy"]
)
@pytest.mark.parametrize("noise", [1e-3, 1e-1])
def test_certify_is_within_a_percent_of_the_truth(name, noise):
    structure, term, _ = PROGRAMS[name]
    optimum, theta, _ = by_hand(structure, term, None)
    candidate = theta + noise * cg.generators.laplacian(symmetric(P))
    found = cg.certify(cg.Problem(S, structure, term=term), candidate)
    truth = by_hand(structure, term, None, held=candidate)[0] - optimum
    assert truth - 3e-7 <= found.gap <= 1.01 * truth + 3e-7
    assert near(candidate, theta, found.distance) and not found.support.absent.any()


@pytest.mark.parametrize("penalty", [cg.L1(0.05, symmetric(P)), cg.ElasticNet(0.05, 1)], ids=repr)
def test_a_term_goes_beside_a_penalty_a_mask_and_a_bound(penalty):
    rows, mask, weights = (
        PROGRAMS["rows"][1],
        connected_mask(P),
        np.ones((P, P)) * (1 if penalty.weights is None else penalty.weights),
    )

    def whole(T):
        return rows(T) / 5 + 2 * weights[UPPER] @ penalty.expression(cp.abs(T[UPPER]))

    problem = cg.Problem(S, "precision", penalty, bound=0.2, mask=mask, term=lambda T: rows(T) / 5)
    base = cg.reference.decomposition_primal(S, 0, 0.2, mask)
    result = optimal(cg.solve(problem))
    assert result.objective == pytest.approx(by_hand("", whole, None, base)[0], abs=2e-6)
    assert np.abs(off(result.precision)).max() == 0.2 and result.residual.any()


def test_a_concave_penalty_beside_constraints_ends_stationary():
    degrees = PROGRAMS["degrees"][2]
    result = cg.solve(cg.Problem(S, "laplacian", cg.LogSum(0.05, 0.1), constraints=degrees))
    slopes = 0.05 / (0.1 + np.abs(result.precision))
    base = cg.reference.alpe_matrix(S, 1, slopes)
    assert result.certificate.verdict == "stationary"
    assert near(result.precision, by_hand("", None, degrees, base)[1], 2e-3)


def test_several_matrices_and_extra_variables_come_back():
    groups = [S, correlation(P, 30, 1)]
    problem = cg.Problem(groups, "precision", cg.L1(0.05), term=lambda A, B: 0.1 * l1(A - B))
    expected = cg.reference.joint_glasso(groups, 0.05, 0.1, "fused").solve("CLARABEL")
    assert optimal(cg.solve(problem)).objective == pytest.approx(expected, abs=2e-6)
    program = cg.reference.latent_glasso(S, 0.1, 0.2)
    program.solve("CLARABEL")
    assert near(
        cg.solve(cg.Problem(S, "precision", term=latent)).variables["L"],
        program.var_dict["L"].value,
        1e-3,
    )


def test_given_variables_are_judged_as_they_are():
    problem = cg.Problem(S, "precision", term=latent)
    result = cg.solve(problem)
    worse = cg.certify(
        problem, result.precision, variables={"L": result.variables["L"] + np.eye(P)}
    )
    assert worse.gap == pytest.approx(0.2 * P, rel=1e-5)
    with pytest.raises(ValueError, match=r"\['L'\]"):
        cg.certify(problem, result.precision, variables={"M": S})


def test_variables_that_break_a_constraint_are_not_taken_for_the_best():
    y = cp.Variable((P, P))
    problem = cg.Problem(
        S,
        "precision",
        term=lambda T: 0.1 * cp.sum(y),
        constraints=lambda T: [cg.offdiagonal(T) <= y, -y <= cg.offdiagonal(T)],
    )
    lasso = cg.glasso(S, 0.1)
    candidate = lasso.precision + 1e-6 * symmetric(P)
    expected = cg.certify(lasso.problem, candidate).gap
    assert cg.certify(problem, candidate).gap == pytest.approx(expected, rel=0.01)


SPREAD = np.geomspace(1e-2, 1e1, P)  # of the columns' units


@pytest.mark.parametrize(
    "term",
    [
        lambda T: -0.5 * cp.log_det(T + np.eye(P)),
        lambda T: 0.2 * cp.normNuc(cg.offdiagonal(T)),
        lambda T: cp.dotsort(cp.abs(T[UPPER]), np.linspace(0.6, 0.05, len(UPPER[0]))),
        lambda T: cp.lambda_max(T),
    ],
    ids=["log det", "nuclear", "sorted", "largest eigenvalue"],
)
def test_columns_may_have_very_different_units(term):
    problem = cg.Problem(S * np.outer(SPREAD, SPREAD), "precision", cg.L1(0.1), term=term)
    optimal(cg.solve(problem, max_iter=2000))


def test_iterates_that_diverge_do_not_prove_a_program_unbounded(monkeypatch):
    monkeypatch.setattr("cvxgraph.solvers.splitting.iteration._DIVERGED", 1e3)
    problem = cg.Problem(S, "precision", constraints=lambda T: [cp.diag(T) == 1e5])
    with pytest.warns(cg.ConvergenceWarning):
        assert not cg.solve(problem).certificate.passed


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("structure", ["precision", "laplacian"])
def test_one_or_two_variables_are_enough(p, structure):
    if p == 1 and cp.__version__.startswith("1.6."):
        pytest.skip("this CVXPY has no empty expressions")

    def term(T):
        return 0.1 * cp.sum(cp.abs(T[np.triu_indices(p, 1)] - 1)) + 0.1 * cp.trace(T)

    problem = cg.Problem(S[:p, :p], structure, term=term, constraints=lambda T: [T[1:, 1:] <= 9])
    optimal(cg.solve(problem))


def test_a_broken_constraint_is_never_a_pass():
    problem = cg.Problem(S, "laplacian", constraints=PROGRAMS["degrees"][2])
    optimum = cg.solve(problem)
    assert cg.certify(problem, cg.mle(S).precision).verdict == "infeasible"
    for factor in 1 - 5e-5, 1 + 5e-5:  # uncharged, one of these would lie below the optimum
        found = cg.certify(problem, factor * optimum.precision, tol=1e-6)
        assert found.objective >= optimum.certificate.lower_bound and "charged" in str(found)
    assert cg.certify(problem, (1 + 5e-5) * optimum.precision, tol=1e-10).verdict == "infeasible"


def test_a_point_outside_the_terms_domain_is_infeasible():
    problem = cg.Problem(S, "precision", term=lambda T: cp.inv_pos(3 - T[0, 0]))
    assert cg.certify(problem, 4 * np.eye(P)).verdict == "infeasible"


@pytest.mark.parametrize("name", ["rows", "latent", "prior", "entropy", "degrees", "spectrum"])
def test_no_multipliers_prove_too_much(name):
    from cvxgraph.checker.check import check

    structure, term, constraints = PROGRAMS[name]
    found = cg.solve(cg.Problem(S, structure, term=term, constraints=constraints)).certificate
    optimum, true = by_hand(structure, term, constraints)[0], found.dual_point.multipliers
    rng = np.random.default_rng(0)
    for size in np.logspace(-14, 1, 30):
        for lie in true + size * rng.standard_normal(true.size), true * (1 + size), -true, true[1:]:
            dual = found.dual_point._replace(multipliers=lie)
            assert check(found.problem, found.primal, dual, 1e-6).lower_bound <= optimum + 2e-7


def test_a_term_is_frozen_pickled_and_saved(tmp_path):
    weight, prior = cp.Parameter(nonneg=True, value=0.5), PRIOR.copy()

    def term(T):
        return weight * cp.sum_squares(T - prior) + latent(T)

    problem, expected = cg.Problem(S, "precision", term=term), by_hand("precision", term, None)[0]
    cg.path(problem, grid=[2])[0].result.save(tmp_path / "doubled.npz")
    assert cg.load(tmp_path / "doubled.npz", term=term).certificate.passed
    with pytest.raises(ValueError, match="term="):
        cg.load(tmp_path / "doubled.npz")
    weight.value, prior[:] = 5, 0
    for each in problem, pickle.loads(pickle.dumps(problem)):
        assert optimal(cg.solve(each)).objective == pytest.approx(expected, abs=2e-6)
    assert not cg.load(tmp_path / "doubled.npz", term=term).certificate.passed


def test_paths_cross_validation_and_plots_take_a_term():
    X = observations(P, 60)
    problem, grid = cg.Problem(cg.covariance(X), "precision", term=l1), [0.5, 0.1, 0.02]
    for point in cg.path(problem, grid=grid):
        expected = cg.glasso(problem.S, point.parameters["multiple"]).precision
        assert np.array_equal(optimal(point.result).precision != 0, expected != 0)
    ours, lasso = (
        cg.select(X, model, grid, criterion="cv", n_jobs=2) for model in (problem, "glasso")
    )
    np.testing.assert_allclose(ours.scores, lasso.scores, rtol=1e-4)
    for kind in "graph", "matrix", "convergence", "slackness":
        assert ours.result.plot(kind).has_data()


@pytest.mark.parametrize(
    ("structure", "term", "constraints", "cause"),
    [
        ("precision", None, lambda T: [T[0, 1] >= 1, T[0, 1] <= 0], "infeasible"),
        ("precision", None, lambda T: [cp.diag(T) == 1, T[0, 1] == 2], "infeasible"),
        ("precision", None, lambda T: [cp.diag(T) == 1, T[0, 1] == 1], "singular.* 0 and 1"),
        ("laplacian", None, lambda T: [T[0, 1] >= 0.1], "infeasible"),
        ("laplacian", None, lambda T: [T[:3, 3:] == 0], "infeasible"),
        ("precision", lambda T: -2 * cp.trace(T), None, "unbounded"),
        ("laplacian", lambda T: 10 * T[0, 1], None, "unbounded"),
        ("precision", lambda T: -cp.sum(cp.multiply(np.outer(S[0], S[0]), T)), None, "unbounded"),
        ("precision", lambda T: cp.Variable() + l1(T), None, "unbounded"),
    ],
)
def test_a_program_with_no_solution_says_which_kind(structure, term, constraints, cause):
    for method in "fast", "scs":
        with pytest.raises(cg.NoSolutionError, match=cause):
            cg.solve(cg.Problem(S, structure, term=term, constraints=constraints), method)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"term": lambda T: cp.log(T[0, 0])}, "not known to be convex: it is concave"),
        ({"term": lambda T: l1(T) + cp.sqrt(cp.abs(T[0, 1]))}, r"convex.*abs\(Θ\[0, 1\]\)"),
        ({"constraints": lambda T: [T[0, 1] <= 0, cp.norm(T[0]) == 1]}, "constraint 1"),
        ({"term": cp.abs}, "cp.sum"),
        ({"term": lambda T: np.abs(T).sum()}, "raised"),
        ({"term": lambda T: cp.Variable(boolean=True)}, "continuous"),
        ({"term": 0.1}, "function"),
        ({"constraints": lambda T: [True]}, "CVXPY constraints"),
    ],
)
def test_an_unsuitable_term_is_refused_with_its_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        cg.Problem(S, "precision", **given)


@pytest.mark.parametrize(
    "term",
    [
        lambda T: cp.sum(cp.abs(np.ones(T.shape) @ T @ np.ones(T.shape))),
        lambda T: cp.dotsort(cp.abs(T), np.arange(T.size)),
        lambda T: sum(cp.tr_inv(k * T) for k in range(1, 9)),
    ],
)
def test_a_term_too_large_is_refused_before_it_is_compiled(term):
    with pytest.raises(cg.TooLargeError, match=r"Compiling.*GB"):
        cg.Problem(np.eye(800), "precision", term=term)


@pytest.mark.parametrize("rank", [0, 2, 15, 28, 30])
def test_the_nearest_semidefinite_matrix_does_not_depend_on_the_last(rank):
    vectors, nearest = np.linalg.eigh(symmetric(30))[1], Semidefinite(30)
    for positive in rank, rank, 30 - rank:
        values = np.linspace(1, 2, 30) * np.where(np.arange(30) < positive, 1, -1)
        given, expected = (
            packing(30).pack(vectors * v @ vectors.T) for v in (values, values.clip(0))
        )
        np.testing.assert_allclose(nearest(given), expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["exponential", "power", "rotated", "second-order"])
def test_projections_meet_moreaus_conditions(kind):
    rng, alpha = np.random.default_rng(0), np.linspace(0.05, 0.95, 5000) if kind == "power" else 0.5
    points = rng.standard_normal((3, 5000)) * 10.0 ** rng.integers(-3, 3, (3, 5000))
    cone = Cone(kind, np.zeros((3, 5000), int), alpha)
    x, y, z = nearest = Projection(cone)(points)
    normal, size = nearest - points, np.linalg.norm(points, axis=0)
    e = 1e-9 * size
    inside = {
        "exponential": lambda: x - e <= (y + e) * np.log((z + e) / (y + e)) + 30 * e,
        "power": lambda: np.abs(z) <= (x + e) ** alpha * (y + e) ** (1 - alpha),
        "rotated": lambda: z**2 <= 2 * (x + e) * (y + e),
        "second-order": lambda: np.hypot(y, z) <= x + e,
    }[kind]()
    nudged = normal + e * np.array(
        [
            [-1 if kind == "exponential" else 1],
            [40 if kind == "exponential" else kind != "second-order"],
            [kind == "exponential"],
        ]
    )
    assert inside.all() and (np.abs((nearest * normal).sum(axis=0)) <= e * size).all()
    assert (np.abs(cone.into_dual(nudged) - nudged) <= e).all()
