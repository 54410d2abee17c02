"""The conformance suite passes right solvers and catches subtly wrong ones."""

import shlex
import sys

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
    recipe = report.failures[0].reproduce
    assert recipe in str(report)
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

    failures = cg.verify(solver, "mle").failures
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
