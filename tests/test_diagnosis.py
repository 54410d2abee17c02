"""Solvers with planted bugs get their cause or their place, and no solver gets a false cause."""

import re
from functools import partial

import cvxpy as cp
import numpy as np
import pytest

import cvxgraph as cg
from cvxgraph.verification import suite
from cvxgraph.verification.outcomes import Case
from instances import correlation, off
from planted_bugs import BUGS, BUGS_WITH_TERMS, MODELS, MODELS_WITH_TERMS, grouped
from student_solvers import admm, edge_descent, edited, group_admm, projected_gradient

CAUSE = "optimal (for|if|with)|it is (nearly )?(the|minus|\\S+ times the) |the slack is"
CAUSE += "|Check the adjoint|entries differently|leaves its start|is judged with"
PLACE = (
    "worst violation|most of the violation|absolute|another order|handled wrongly|only the pairs"
)
# What else is true of some bugs, besides the pattern that they must get.
ALSO = {
    "half the penalty": "slack is 0.5 times",
    "no threshold": "γ = \\S+e-05",
}


def notes(solver, model):
    """Without the sentence about the worst entry, which every failure has."""
    found = cg.verify(solver, model, weights=True, sizes=[8]).notes()
    return [re.sub(" (The worst:|Likewise|Reproduce).*", "", note) for note in found]


@pytest.mark.parametrize(("name", "bug"), BUGS.items(), ids=BUGS)
@pytest.mark.slow
def test_a_bug_gets_its_cause_or_place_and_no_other_cause(name, bug):
    said = notes(edited(bug.solver, bug.edit), MODELS[bug.solver])
    assert any(re.search(bug.found or "gap|violated", note) for note in said)
    true = "|".join(filter(None, [bug.found, ALSO.get(name)])) or "$^"
    assert not [note for note in said if re.search(CAUSE, note) and not re.search(true, note)]


@pytest.mark.parametrize("bug", BUGS_WITH_TERMS.values(), ids=BUGS_WITH_TERMS)
def test_a_bug_in_a_term_gets_its_cause_or_place(bug):
    solver, model = edited(bug.solver, bug.edit), MODELS_WITH_TERMS[bug.solver]
    S, parameters, *_ = cg.planted("glasso" if callable(model) else model, 8, (0, 8))
    if callable(model):
        case = Case("planted-8", model, S, {})
    else:
        case = Case("planted-8", model, S, parameters)
    report = suite.run(solver, [case], 1e-6)
    said = " ".join(report.notes())
    assert re.search(bug.found, said) if bug.found else not re.search(CAUSE, said)


@pytest.mark.parametrize("steps", [3, 10, 40])
@pytest.mark.parametrize(("solver", "model"), MODELS.items())
@pytest.mark.slow
def test_a_slow_solver_gets_its_accuracy_and_no_cause(solver, model, steps):
    said = notes(partial(solver, steps=steps), model)
    assert not [note for note in said if re.search(f"{CAUSE}|{PLACE}", note)]
    assert any("gap" in note for note in said)


@pytest.mark.parametrize("steps", [3, 10])
@pytest.mark.parametrize(("solver", "model"), MODELS_WITH_TERMS.items())
def test_a_slow_solver_for_a_term_gets_no_cause(solver, model, steps):
    outcome = cg.case(model, "planted-8").run(partial(solver, steps=steps))
    assert outcome.verdict == "suboptimal" and not re.search(CAUSE, " ".join(outcome.hints))


def test_one_hint_is_told_once():
    said = notes(edited(admm, "penalty / rho -> 2 * penalty / rho"), "glasso")
    assert " ".join(said).count("twice the γ") == 1


def probed(solver, model, *names):
    return " ".join(suite.run(solver, [cg.case(model, name) for name in names], 1e-6).probes)


def test_an_unexplained_failure_is_shown_on_a_case_to_follow_by_hand():
    solver = edited(projected_gradient, BUGS["identity for J"].edit)
    said = probed(solver, "gle", "two-variables", "planted-8")
    assert "returns [[1.5, -1.5], [-1.5, 1.5]], and the optimum is [[2, -2], [-2, 2]]" in said


def test_dependence_on_the_order_is_told_unless_noise_explains_it():
    rng = np.random.default_rng(0)
    mixed = edited(
        projected_gradient, "A[i, j] = A[j, i] = w -> A[np.tril_indices(p, -1)] = w; A += A.T"
    )
    assert "renumbered" in probed(mixed, "gle", "planted-8")
    for solver in (
        lambda S, gamma: admm(S, gamma) + np.diag(rng.random(8)),
        lambda S, gamma: admm(S, gamma) + 1e21 * np.eye(8),
    ):
        assert "The answer to" not in probed(solver, "glasso", "planted-8")


@pytest.mark.parametrize(("q", "rounds", "said"), [(1, 4, "q = 1"), (2, 1, "rounds = 1")])
def test_alpe_with_another_setting_is_named(q, rounds, said):
    def solver(S, lam, eps):
        L = projected_gradient(S, 0)
        for _ in range(rounds):
            L = edge_descent(S, lam, (np.abs(L) + eps) ** -q, steps=400)
        return L

    assert probed(solver, "alpe", "planted-8").endswith(f"judged with {said}.")


def test_the_diagonal_is_cleared_or_blamed_only_if_that_is_so():
    S, parameters, optimum, _ = cg.planted("glasso", 10)
    problem = cg.problem_for(S, "glasso", **parameters)
    garrote = "soft(x := theta + U, (penalty / rho) ** 2 / (np.abs(x) + 1e-300))"
    shrunk = edited(admm, f"soft(theta + U, penalty / rho) -> {garrote}")(S, **parameters)
    assert "only the pairs' conditions fail" in cg.certify(problem, shrunk).hints[0]
    spiked = np.diag(optimum.diagonal() * [1e6, *[1] * 9])
    assert "the optimum but for" not in " ".join(cg.certify(problem, spiked).hints)


def test_a_solver_that_is_wrong_and_loose_is_nearly_optimal():
    S, parameters, *_ = cg.planted("gle", 10)
    problem = cg.Problem(S, "laplacian", cg.L1(parameters["lam"]))
    loose = (
        projected_gradient(S, 4 * parameters["lam"], steps=steps) for steps in range(20, 200, 10)
    )
    hints = [" ".join(cg.certify(problem, each).hints) for each in loose]
    assert any(hint.startswith("nearly optimal for λ") for hint in hints)
    assert "four times the λ given" in hints[-1]


def test_a_violation_names_its_pair_and_what_is_demanded():
    S, labels = correlation(5, 200), list("abcde")
    mask = np.ones((5, 5), bool)
    i, j = sorted(np.unravel_index(np.abs(off(S)).argmax(), S.shape))
    mask[i, j] = mask[j, i] = False
    theta = cg.glasso(S, 0.05, mask=mask, tol=1e-12).precision
    found = cg.certify(cg.Problem(S, "precision", cg.L1(0.05), labels=labels), theta)
    worst, second = found.violations[:2]
    assert worst.pair == (labels[i], labels[j])
    assert f"0.05, but it is {(np.linalg.inv(theta) - S)[i, j]:.4g}" in str(worst)
    assert second.size < 1e-4 * worst.size
    drawn = cg.plots.violations(found).images[0].get_array()
    assert drawn[i, j] == drawn.max() == worst.size


@pytest.mark.parametrize("structure", ["precision", "laplacian"])
def test_a_term_has_the_violations_of_the_same_penalty(structure):
    """The proximal step by SCS, against the formula for ℓ1."""
    S, count = correlation(6, 100), 2 if structure == "precision" else 1
    plain = cg.Problem(S, structure, cg.L1(0.05))
    written = cg.Problem(
        S, structure, term=lambda T: count * 0.05 * cp.sum(cp.abs(cp.upper_tri(T)))
    )
    theta = cg.solve(plain.replace(penalty=cg.L1(0.08))).precision
    first, second = (cg.certify(each, theta) for each in (plain, written))
    sizes = [{v.pair: v.size for v in c.violations if v.size > 1e-4} for c in (first, second)]
    assert sizes[0] and sizes[1] == pytest.approx(sizes[0], rel=1e-3)
    assert "1.6 times the term" in second.hints[0]


def test_a_broken_constraint_of_a_term_is_placed():
    S = correlation(6, 100)
    problem = cg.Problem(S, "precision", constraints=lambda T: [T[1, 4] == 0])
    found = cg.certify(problem, np.linalg.inv(S))
    assert found.verdict == "infeasible" and found.violations[0].pair == (1, 4)
    assert "constraints are ignored" in found.hints[0]


def test_a_joint_violation_names_its_matrix():
    S, parameters, optimum, _ = cg.planted("joint", 6)
    optimum[1, 2, 2] *= 1.2
    found = cg.certify(cg.problem_for(S, "joint", **parameters), optimum)
    assert found.violations[0].pair == (2, 2) and "in matrix 1" in str(found.violations[0])
    assert cg.plots.violations(found).images[0].get_array()[2, 2] == found.violations[0].size


def test_a_users_convex_penalty_is_named_when_scaled():
    S = correlation(6, 100)
    problem, twice = (cg.Problem(S, "precision", cg.ElasticNet(0.05 * c, 0.3 * c)) for c in (1, 2))
    assert cg.certify(problem, cg.solve(twice)).hints == ["optimal for twice the penalty given."]


def test_a_program_for_one_size_is_verified_at_that_size():
    def program(S):
        if len(S) != 9:
            raise ValueError("nine variables")
        return grouped(S)

    report = cg.verify(partial(group_admm, lam=0.2), program, sizes=[9])
    assert "twice the term" in str(report) and "tested at p = 9." in str(report)
    names = {"cvxgraph": cg, "program": program, "solver": group_admm}
    assert eval(report.failures[0].reproduce, names).passed


@pytest.mark.parametrize("steps", [10, 100, 1000])
@pytest.mark.parametrize("case", ["small-units", "large-units"])
def test_a_solver_that_is_slow_in_other_units_gets_no_cause(case, steps):
    start = "np.diag(1 / S.diagonal()) -> np.eye(p)"
    balanced = (
        "        U = U + theta - Z\n        if norm(theta - Z) < rho * norm(Z - before) / 10:"
    )
    balancing = f"        U = U + theta - Z -> {balanced}\n            rho, U = rho / 2, 2 * U"
    for edits in [start], [start, balancing]:
        solver = edited(admm, "0.4 * S.diagonal().mean() ** 2 -> 1.0", *edits)
        outcome = cg.case("glasso", case).run(partial(solver, steps=steps))
        assert not re.search(CAUSE, " ".join(outcome.hints))
