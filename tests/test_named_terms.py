"""Latent, joint and low-rank models, and a penalised diagonal, through every interface."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.utils.estimator_checks import parametrize_with_checks

import cvxgraph as cg
from cvxgraph.cli import run
from cvxgraph.estimators import CovarianceDecomposition, JointGraphicalLasso, LatentGraphicalLasso
from instances import connected_mask, correlation, near, observations, off, optimal, symmetric

S = correlation(8, 60, factors=2)
GROUPS = [correlation(8, 30, seed, factors=2) for seed in range(3)]
SIZES = [10, 40, 25]
PROGRAMS = {
    "latent": (cg.latent_glasso, cg.reference.latent_glasso, (S, 0.1, 0.2)),
    "group": (cg.joint_glasso, cg.reference.joint_glasso, (GROUPS, 0.05, 0.1)),
    "fused": (cg.joint_glasso, cg.reference.joint_glasso, (GROUPS, 0.05, 0.1, "fused")),
    "group with sizes": (
        lambda *given, **options: cg.joint_glasso(*given[:4], sizes=SIZES, **options),
        cg.reference.joint_glasso,
        (GROUPS, 0.05, 0.1, "group", SIZES),
    ),
    "fused with sizes": (
        lambda *given, **options: cg.joint_glasso(*given[:4], sizes=SIZES, **options),
        cg.reference.joint_glasso,
        (GROUPS, 0.05, 0.1, "fused", SIZES),
    ),
    "low-rank": (
        lambda *given, **options: cg.decompose(*given, residual="low-rank", **options),
        cg.reference.low_rank_decomposition,
        (S, 0.05, 0.6),
    ),
}
VARIANTS = {
    "latent": ("latent_glasso", {}),
    "group": ("joint_glasso", {}),
    "fused": ("joint_glasso", {"penalty": "fused"}),
    "low-rank": ("decompose", {"residual": "low-rank"}),
}
every_variant = pytest.mark.parametrize(("model", "variant"), VARIANTS.values(), ids=VARIANTS)


@pytest.mark.parametrize("method", ["fast", "scs", "clarabel"])
@pytest.mark.parametrize(("solve", "reference", "given"), PROGRAMS.values(), ids=PROGRAMS)
def test_each_model_matches_its_reference(solve, reference, given, method):
    result, expected = optimal(solve(*given, method=method)), reference(*given).solve("CLARABEL")
    assert result.objective == pytest.approx(expected, abs=1e-5)
    assert result.certificate.lower_bound <= expected + 1e-7


@every_variant
@pytest.mark.parametrize("p", [12, 90])
def test_planted_optima_are_found_with_their_zeros(model, variant, p):
    S, parameters, optimum, _ = cg.planted(model, p, seed=1, **variant)
    result = optimal(getattr(cg, model)(S, **parameters, **variant, tol=1e-10))
    assert near(result.precision, optimum, result.certificate.distance)
    if model == "latent_glasso":
        assert (result.rank, result.edge_count) == (1, 2 * (p - 2))
        np.testing.assert_allclose(result.sparse - result.low_rank, result.precision, atol=1e-14)
    else:
        assert np.array_equal(result.precision != 0, optimum != 0)
    if variant.get("penalty"):
        fused = np.diff(result.precision, axis=0)[..., ~np.eye(p, dtype=bool)] == 0
        assert np.array_equal(fused, np.diff(optimum, axis=0)[..., ~np.eye(p, dtype=bool)] == 0)


@every_variant
def test_the_suite_passes_our_solver_and_catches_a_wrong_one(model, variant):
    solve = getattr(cg, model)
    for case in cg.cases(model, weights=True, **variant):
        answer = optimal(case.call(lambda *a, **k: solve(*a, **k, **variant, tol=1e-11)))
        assert case.optimum is None or near(answer.precision, case.optimum, 1e-4), case
        case.check(lambda *a, answer=answer, **k: answer.precision)
    report = cg.verify(lambda S, a, b: solve(S, a, 1.2 * b, **variant), model, **variant)
    assert "planted-8" in [outcome.case.name for outcome in report.failures]


@every_variant
@pytest.mark.parametrize("noise", [1e-5, 1e-2])
def test_certify_is_within_a_percent_of_the_reference(model, variant, noise):
    S, parameters, optimum, _ = cg.planted(model, 7, **variant)
    problem = cg.problem_for(S, model, **parameters, **variant)
    candidate = optimum + noise * (symmetric(7, 1, -1, 1) + 7 * np.eye(7))
    found = cg.certify(problem, candidate)
    reference = {
        "latent_glasso": cg.reference.latent_glasso,
        "joint_glasso": cg.reference.joint_glasso,
    }
    state = reference.get(model, cg.reference.low_rank_decomposition)

    def value(theta):
        program = state(
            S, *parameters.values(), *[variant["penalty"]] * 1 if "penalty" in variant else []
        )
        named = program.var_dict
        matrices = [named["K"] - named["L"]] if "K" in named else list(named.values())
        held = [a == b for a, b in zip(matrices, theta.reshape(-1, 7, 7), strict=True)]
        accuracy = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-9)
        return type(program)(program.objective, held).solve("CLARABEL", **accuracy)

    truth = value(candidate) - value(optimum)
    assert truth - 1e-7 <= found.gap <= 1.01 * truth + 1e-7
    assert near(candidate, optimum, found.distance)


def test_a_latent_candidate_may_be_its_two_parts():
    result = cg.latent_glasso(S, 0.1, 0.2)
    assert cg.certify(result.problem, (result.sparse, result.low_rank)).passed
    wasteful = cg.certify(result.problem, (result.sparse + np.eye(8), result.low_rank + np.eye(8)))
    assert wasteful.gap == pytest.approx(8 * 0.2, rel=1e-5)


def test_a_latent_mask_is_the_sparse_parts():
    result = optimal(cg.latent_glasso(S, 0.01, 0.1, mask=connected_mask(8)))
    assert (
        not off(result.sparse)[~connected_mask(8)].any()
        and off(result.precision)[~connected_mask(8)].any()
    )


def test_the_low_rank_residual_finds_the_factors():
    rng, chain = np.random.default_rng(0), np.eye(40) - 0.3 * (np.eye(40, k=1) + np.eye(40, k=-1))
    loadings = rng.standard_normal((40, 2)) / 2
    X = cg.generators.sample_gaussian(np.linalg.inv(chain) + loadings @ loadings.T, 2000, rng)
    result = optimal(cg.decompose(cg.covariance(X), 0.05, 0.3, residual="low-rank"))
    values, vectors = np.linalg.eigh(result.residual)
    assert result.rank == 2 and np.abs(values[:-2]).max() < 1e-12
    assert np.linalg.svd(vectors[:, -2:].T @ np.linalg.qr(loadings)[0])[1].min() > 0.98
    assert np.abs(result.overall_covariance - cg.covariance(X)).max() < 0.05 + 1e-5


def test_a_joint_result_is_a_result_for_each_group():
    names = list("abcdefgh")
    frames = [pd.DataFrame(each, names, names) for each in GROUPS]
    result = cg.joint_glasso([frames[0], frames[1].iloc[::-1, ::-1], frames[2]], 0.1, 0)
    for own, each in zip(result, frames, strict=True):
        assert near(own.to_frame(), cg.glasso(each, 0.1).to_frame(), 1e-3)
        assert own.certificate is result.certificate
    assert len(result.plot()) == 3


def test_the_floor_is_a_program_that_certify_covers():
    S = correlation(16, 5, factors=3)
    result, plain = cg.decompose(S, 0.05, 0.02, floor=0.01), cg.decompose(S, 0.05, 0.02)
    problem = cg.problem_for(S, "decompose", gamma=0.05, lam=0.02, floor=0.01)
    expected = cg.reference.decomposition_dual(S, 0.05, 0.02, floor=0.01).solve("CLARABEL") + 16
    assert cg.certify(problem, result.precision).verdict == "optimal"
    wrong = cg.certify(problem, plain.precision)
    assert not wrong.passed and wrong.lower_bound == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("model", "given"),
    [
        ("glasso", (S, 0.1)),
        ("decompose", (S, 0.1, 0.2)),
        ("latent_glasso", (S, 0.1, 0.2)),
        ("joint_glasso", (GROUPS, 0.1, 0.1)),
    ],
)
def test_a_penalised_diagonal_is_one_more_term(model, given):
    program = getattr(cg.reference, model, cg.reference.decomposition_primal)(*given)
    traces = sum(v[i, i] for name, v in program.var_dict.items() if name != "L" for i in range(8))
    expected = type(program)(
        type(program.objective)(program.objective.expr + 0.1 * traces), program.constraints
    )
    result = optimal(getattr(cg, model)(*given, penalise_diagonal=True))
    assert result.objective == pytest.approx(expected.solve("CLARABEL"), abs=1e-5)


def test_a_solver_with_rs_convention_passes_its_suite():
    def solver(S, gamma, weights=1):
        return cg.glasso(
            S + gamma * np.eye(len(S)) * weights, gamma, weights=np.ones_like(S) * weights
        )

    cg.assert_conforms(solver, "glasso", penalise_diagonal=True)
    assert not cg.verify(solver, "glasso").passed


@every_variant
@pytest.mark.parametrize("criterion", ["ebic", "cv"])
def test_selected_parameters_give_the_result_again(model, variant, criterion):
    X = [observations(6, n, n) for n in (80, 50)] if "joint" in model else observations(6, 80)
    chosen = cg.select(X, model, criterion=criterion, points=4, folds=2, **variant)
    S = [cg.covariance(each) for each in X] if "joint" in model else cg.covariance(X)
    assert near(
        getattr(cg, model)(S, **chosen.parameters).precision, optimal(chosen.result).precision, 1e-3
    )
    assert chosen.path.plot().lines


@parametrize_with_checks(
    [LatentGraphicalLasso(0.1, 1.0), CovarianceDecomposition(0.1, 0.1, residual="low-rank")]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_joint_estimator_takes_groups_as_y():
    X, y = observations(5, 90), np.repeat(["b", "a", "b"], 30)
    fitted, parts = JointGraphicalLasso(0.1, 0.05).fit(X, y), [X[y == "a"], X[y == "b"]]
    expected = cg.joint_glasso([*map(cg.covariance, parts)], 0.1, 0.05, sizes=[30, 60])
    assert fitted.groups_ == ["a", "b"] and near(fitted.precision_, expected.precision, 1e-6)
    likelihoods = [
        multivariate_normal(part.mean(axis=0), own.covariance).logpdf(part)
        for part, own in zip(parts, expected, strict=True)
    ]
    assert fitted.score(X, y) == pytest.approx(np.concatenate(likelihoods).mean())


@pytest.mark.parametrize(
    ("files", "model", "answers"),
    [
        ("a.csv", "latent --gamma 0.1 --mu 0.3", "T.csv"),
        ("a.csv", "low-rank --gamma 0.1 --lam 0.5", "T.csv"),
        ("a.csv", "decompose --gamma 0.3 --lam 0.02 --floor 0.5", "T.csv"),
        ("a.csv", "glasso --gamma 0.1 --penalise-diagonal", "T.csv"),
        ("a.csv b.csv", "joint --gamma 0.1 --lam 0.1 --penalty fused", "T-1.csv T-2.csv"),
        ("a.csv b.csv", "joint", "T-1.csv T-2.csv"),
    ],
)
def test_certify_and_load_pass_what_fit_wrote(tmp_path, monkeypatch, capsys, files, model, answers):
    monkeypatch.chdir(tmp_path)
    for name, n in ("a.csv", 60), ("b.csv", 40):
        pd.DataFrame(observations(5, n, n), columns=list("vwxyz")).to_csv(name, index=False)
    outputs = "--out T.csv --residual R.csv --edges e.csv --plot g.png --proof p.npz --json"
    assert run(f"fit {files} --model {model} {outputs}".split()) == 0
    printed, loaded = json.loads(capsys.readouterr().out), optimal(cg.load("p.npz"))
    assert (loaded.objective, loaded.edge_count) == pytest.approx(
        (printed["objective"], printed["edges"])
    )
    assert run(f"certify {files} {answers} --model {model}".split()) == 0
    if "--gamma" in model:
        assert run(f"certify {files} {answers} --model {model} --gamma 0.4".split()) == 1
