"""The conformance suite passes right solvers and catches subtly wrong ones."""

import re
import shlex
import sys
from functools import partial

import cvxpy as cp
import numpy as np
import pytest

import cvxgraph as cg
from cvxgraph.verification.command import Command
from instances import near

MODELS = ["mle", "gle", "glasso", "decompose"]


@pytest.mark.parametrize("model", MODELS)
def test_right_solvers_pass(model):
    cg.assert_conforms(getattr(cg, model), model)
    cg.assert_conforms(
        lambda *given: getattr(cg, model)(*given, method="clarabel"), model, sizes=[6]
    )


@pytest.mark.parametrize("case", [c for m in MODELS for c in cg.cases(m, weights=True)], ids=str)
def test_the_stated_optimum_is_the_optimum(case):
    case.check(getattr(cg, case.model))
    if case.optimum is not None:
        assert near(cg.solve(case.problem, tol=1e-13).precision, case.optimum, 1e-4)


def thresholded(theta):
    return theta * (np.abs(theta) > 1e-6)


def correlations(S):
    return S / np.sqrt(np.outer(np.diag(S), np.diag(S)))


WRONG = {
    "doubled penalty": ("gle", lambda S, lam: cg.gle(S, 2 * lam)),
    "halved penalty": ("glasso", lambda S, gamma: cg.glasso(S, gamma / 2)),
    "fixed threshold": ("glasso", lambda S, gamma: thresholded(cg.glasso(S, gamma).precision)),
    "1% bias": ("mle", lambda S: 1.01 * cg.mle(S).precision),
    "early stop": ("mle", lambda S: cg.mle(S, max_iter=2)),
    "loose tolerance": ("glasso", lambda S, gamma: cg.glasso(S, gamma, method="pgd", tol=1e-3)),
    "ignored bound": ("decompose", lambda S, gamma, lam: cg.glasso(S, gamma)),
    "swapped arguments": ("decompose", lambda S, gamma, lam: cg.decompose(S, lam, gamma)),
    "ignored weights": ("gle", lambda S, lam, weights=None: cg.gle(S, lam)),
    "penalised diagonal": ("glasso", lambda S, g: cg.glasso(S + g * np.eye(len(S)), g)),
    "fixed ridge": ("mle", lambda S: cg.mle(S + 1e-8 * np.eye(len(S)))),
    "standardised": ("glasso", lambda S, gamma: cg.glasso(correlations(S), gamma)),
    "wrong sign constraint": ("glasso", lambda S, g: cg.solve(cg.Problem(S, "m-matrix", cg.L1(g)))),
    "needs an inverse": (
        "mle",
        lambda S: cg.mle(S, warm_start=np.linalg.inv(np.linalg.cholesky(S))),
    ),
    "returns the covariance": ("glasso", lambda S, gamma: cg.glasso(S, gamma).covariance),
}


@pytest.mark.parametrize(("model", "solver"), WRONG.values(), ids=WRONG)
def test_wrong_solvers_fail_reproducibly(model, solver):
    report = cg.verify(solver, model)
    assert not report.passed
    recipe = re.search("Reproduce: (.*)", str(report))[1]
    assert not eval(recipe, {"cvxgraph": cg, "solver": solver}).passed
    with pytest.raises(AssertionError):
        report.failures[0].case.check(solver)


def test_an_exception_or_a_nan_fails_only_its_case():
    def solver(S):
        if len(S) == 2:
            raise RuntimeError("too small")
        result = cg.mle(S).precision * (np.nan if len(S) == 24 else 1)
        S[:] = 0
        return result

    report = cg.verify(solver, "mle")
    failures, table = report.failures, report.to_frame()
    assert list(table["case"][table["gap_per_variable"] > 1e-6]) == ["two-variables", "planted-24"]
    assert "too small, at line" in failures[0].error and "test_verify.py" in failures[0].error
    assert [(o.case.name, o.verdict) for o in failures] == [
        ("two-variables", "error"),
        ("planted-24", "infeasible"),
    ]


def program(folder, code, arguments=""):
    script = folder / "my solver; $HOME.py"
    script.write_text(code)
    return f"{shlex.join([sys.executable, str(script)])} {arguments}"


def test_an_outside_program_talks_through_files(tmp_path):
    code = (
        "import sys, numpy as np, cvxgraph as cg\n"
        "S, A = (np.loadtxt(name, delimiter=',') for name in sys.argv[1:3])\n"
        "np.savetxt(sys.argv[4], cg.gle(S, float(sys.argv[3]), weights=A).precision, delimiter=',')"
    )
    solver = Command(program(tmp_path, code, "{S} {weights} {lam} {out}"), "gle")
    for name in "weighted", "small-units", "two-variables":
        cg.case("gle", name).check(solver)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import time; time.sleep(99)", "time limit"),
        ("exit('broken')", "broken"),
        ("", "wrote nothing"),
    ],
)
def test_an_outside_program_that_fails_is_reported(tmp_path, code, reason):
    solver = Command(program(tmp_path, code), "mle", time_limit=2)
    assert reason in cg.case("mle", "two-variables").run(solver).error


def alpe_by_hand(S, lam, eps, rounds=4, power=2):
    theta = cg.mle(S, tol=1e-11).precision
    for _ in range(rounds):
        theta = cg.gle(S, lam, weights=(np.abs(theta) + eps) ** -power, tol=1e-11).precision
    return theta


def test_alpe_is_verified_as_a_whole():
    cg.assert_conforms(alpe_by_hand, "alpe")
    for mistake in {"rounds": 1}, {"power": 1}:
        assert len(cg.verify(partial(alpe_by_hand, **mistake), "alpe").failures) > 8


@pytest.mark.parametrize("model", ["mcp", "scad"])
def test_concave_models_are_verified_as_far_as_stationarity_goes(model):
    report = cg.verify(lambda S, lam: cg.ngl(S, lam, model), model)
    assert report.passed and "weak test" in str(report)
    assert not cg.verify(lambda S, lam: cg.gle(S, lam), model).passed


def test_m_matrices_are_verified():
    cg.assert_conforms(cg.m_matrix, "m-matrix")
    assert not cg.verify(cg.glasso, "m-matrix").passed


def test_a_users_own_program_is_verified():
    def program(S):
        return cg.Problem(S, "precision", term=lambda T: 0.1 * cp.sum_squares(T))

    def ridge(S, weight=0.1):
        values, vectors = np.linalg.eigh(S)
        return vectors * 2 / (values + np.sqrt(values**2 + 8 * weight)) @ vectors.T

    report = cg.verify(ridge, program)
    assert report.passed and len(report.outcomes) > 10
    assert not cg.case(program, "planted-8").run(partial(ridge, weight=0.2)).passed
