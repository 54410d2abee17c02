"""``certify`` on other people's answers."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import squareform

import cvxgraph as cg
from instances import (
    connected_mask,
    correlation,
    costs,
    laplacian_covariance,
    laplacian_objective,
    near,
    observations,
    off,
    precision_objective,
    symmetric,
)

S = cg.covariance(observations(8, 50))
GLE, GLASSO = cg.Problem(S, "laplacian", cg.L1(0.03)), cg.Problem(S, "precision", cg.L1(0.1))
BOUNDED, MASKED = GLASSO.replace(bound=0.1), GLE.replace(mask=connected_mask(8))


def answer(problem):
    return cg.solve(problem, tol=1e-16).precision


@pytest.mark.parametrize("noise", [1e-9, 1e-6, 1e-4, 1e-2, 1])
@pytest.mark.parametrize("model", ["gle", "glasso"])
def test_the_gap_is_within_a_percent_of_the_truth_without_exact_zeros(model, noise):
    S, parameters, optimum, _ = cg.planted(model, 15)
    (weight,) = parameters.values()
    candidate = optimum + noise * cg.generators.laplacian(symmetric(15))
    structure, objective = (
        ("laplacian", laplacian_objective) if model == "gle" else ("precision", precision_objective)
    )
    problem = cg.Problem(S, structure, cg.L1(weight))
    truth = objective(S, candidate, weight) - objective(S, optimum, weight)
    proof = cg.certify(problem, candidate)
    assert truth - 1e-13 <= proof.gap <= 1.01 * truth + 15e-10
    assert near(candidate, optimum, proof.distance)
    for checked in proof, cg.certify(problem, candidate, polish=False):
        assert checked.gap >= truth - 1e-13
        assert not (checked.support.present & (optimum == 0)).any()
        assert not (checked.support.absent & (optimum != 0)).any()
    assert not proof.support.undecided.any()


def test_the_dual_point_is_feasible_and_gives_the_lower_bound():
    for candidate in answer(GLASSO), np.eye(8):
        proof = cg.certify(GLASSO, candidate)
        assert np.abs(proof.dual - S).max() <= 0.1 + 1e-14
        np.testing.assert_allclose(np.diag(proof.dual), np.diag(S))
        assert np.linalg.slogdet(proof.dual)[1] + 8 == pytest.approx(proof.lower_bound, abs=1e-8)
    proof = cg.certify(GLE, 2 * answer(GLE), polish=False)
    assert (costs(proof.dual) <= costs(S) + 0.03 + 1e-12).all()
    assert np.linalg.slogdet(proof.dual + 1 / 8)[1] + 7 == pytest.approx(
        proof.lower_bound, abs=1e-8
    )


def test_a_given_dual_point_helps_if_good_and_never_misleads():
    candidate = answer(GLASSO) + 0.02 * np.eye(8) + 0.001
    truth, best = cg.certify(GLASSO, candidate).gap, np.linalg.inv(answer(GLASSO))
    assert cg.certify(GLASSO, candidate, dual=best).gap == pytest.approx(truth, rel=1e-4)
    for wrong in np.linalg.inv(candidate), 5 * S, -S:
        assert cg.certify(GLASSO, candidate, dual=wrong).gap >= truth * 0.999


@pytest.mark.parametrize(
    ("problem", "change", "name", "place"),
    [
        (GLE, {(2, 5): 1}, "symmetric", "(2, 5)"),
        (GLE, {(3, 3): 1}, "rows sum", "row 3"),
        (cg.Problem(np.eye(8), "m-matrix"), {(1, 4): 1, (4, 1): 1}, "at most zero", "(1, 4)"),
        (GLASSO.replace(bound=0), {(0, 6): 1, (6, 0): 1}, "bound", "(0, 6)"),
        (GLASSO.replace(mask=np.eye(8)), {(0, 6): 1, (6, 0): 1}, "mask", "(0, 6)"),
    ],
)
def test_slight_violations_are_repaired_and_large_ones_are_not(problem, change, name, place):
    for size, verdict, status in (1e-8, "optimal", "repaired"), (0.05, "infeasible", "violated"):
        candidate = answer(problem)
        for cell, amount in change.items():
            candidate[cell] += size * amount
        proof = cg.certify(problem, candidate)
        (check,) = (check for check in proof.constraints if name in check.name)
        assert (proof.verdict, check.status) == (verdict, status)
        assert place in check.detail


def test_singular_and_non_finite_candidates_are_infeasible():
    halves = cg.generators.laplacian(np.kron(np.eye(2), 1 - np.eye(4)))
    for problem, candidate in (
        (GLE, halves),
        (GLASSO, -np.eye(8)),
        (GLASSO, S * np.nan),
        (GLE, 0 * S),
    ):
        assert cg.certify(problem, candidate).verdict == "infeasible"


@pytest.mark.parametrize(
    ("problem", "candidate", "hint"),
    [
        (GLE, cg.gle(S, 0.06), "optimal for λ = 0.06, twice the λ given"),
        (GLE, cg.gle(S, 0.06, method="scs"), "λ = 0.06"),
        (GLE, cg.mle(S), "no penalty"),
        (GLASSO, cg.glasso(S, 0.137), "γ = 0.137"),
        (GLASSO, cg.glasso(S + 0.1 * np.eye(8), 0.1), "penalised diagonal"),
        (GLASSO, cg.glasso(S + 0.05 * np.eye(8), 0.05), "and for γ = 0.05, half"),
        (GLASSO, cg.glasso(S * 50 / 49, 0.1), "n − 1 in place of n with n = 50"),
        (GLE, cg.gle(S * 50 / 49, 0.03), "n − 1 in place of n with n = 50"),
        (GLASSO, cg.glasso(correlation(8, 50), 0.1), "correlation"),
        (BOUNDED, answer(GLASSO), "bound 0.1 is ignored"),
        (MASKED, answer(GLE), "mask is ignored"),
        (GLASSO, np.linalg.inv(answer(GLASSO)), "covariance"),
        (GLE, np.linalg.pinv(answer(GLE), 1e-10), "covariance"),
        (GLE, -off(answer(GLE)), "adjacency"),
        (
            GLASSO,
            answer(GLASSO) * (1 + 0.02 * symmetric(8)),
            "no cause was found. It passes at tol",
        ),
    ],
)
def test_hints_name_the_program_that_was_solved(problem, candidate, hint):
    assert hint in " ".join(cg.certify(problem, candidate).hints)


def test_no_hint_is_given_without_a_certificate_behind_it():
    assert cg.certify(GLASSO, np.eye(8) * 3 + symmetric(8, 1, -0.4, 0.4)).hints == []
    assert cg.certify(GLASSO, answer(GLASSO)).hints == []


def test_every_form_of_candidate_is_read():
    names = list("abcdefgh")
    problem = cg.Problem(pd.DataFrame(laplacian_covariance(8), names, names))
    result = cg.solve(problem)
    theta, turned = result.precision, result.to_frame().iloc[::-1, ::-1]
    graph = nx.Graph()
    graph.add_weighted_edges_from(reversed(result.edges()))
    weights = squareform(-off(theta))
    for form in (
        theta.tolist(),
        sp.csr_array(theta),
        turned,
        weights,
        weights[:, None],
        graph,
        result,
    ):
        assert cg.certify(problem, form).verdict == "optimal"
    assert cg.certify(GLASSO, cg.solve(GLASSO).to_networkx()).verdict == "optimal"
    with pytest.raises(ValueError, match="shape"):
        cg.certify(problem, np.eye(3))


def test_a_dual_pair_is_judged_as_a_whole():
    program = cg.reference.decomposition_dual(S, 0.1, 0.1)
    program.solve("CLARABEL")
    markov, residual = (program.var_dict[name].value for name in ("Sigma_M", "Sigma_R"))
    assert cg.certify(BOUNDED, (markov, residual)).verdict == "optimal"
    flipped = cg.certify(BOUNDED, (markov, -residual))
    assert flipped.verdict == "infeasible" and "negated" in flipped.hints[0]
    wasteful = cg.certify(BOUNDED, (markov, off(S - markov)))
    surplus = 0.1 * (np.abs(off(S - markov)).sum() - np.abs(residual).sum())
    assert (wasteful.verdict, wasteful.gap) == ("suboptimal", pytest.approx(surplus, rel=1e-3))


def test_a_certificate_prints_and_converts_to_strict_json():
    problem, candidate = cg.Problem(np.eye(2), "precision", labels=["<b>", "y"]), [[1, 0.5], [0, 1]]
    proof = cg.certify(problem, candidate)
    assert "'<b>'" in str(proof) and "<b>" not in proof._repr_html_()
    assert json.loads(proof.to_json(), parse_constant=pytest.fail)["gap"] is None
