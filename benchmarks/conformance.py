"""python -m benchmarks.conformance: what the suite finds in other graphical lassos."""

import contextlib
import io
import shlex
import sys
from pathlib import Path

import numpy as np
from gglasso.solver.single_admm_solver import ADMM_SGL
from sklearn.covariance import graphical_lasso

import cvxgraph as cg
from cvxgraph.verification.command import Command

SCRIPT = shlex.quote(str(Path(__file__).with_name("glasso.R")))
R = f"Rscript {SCRIPT} {{S}} {{gamma}} {{weights}} {{out}}"
SOLVERS = {
    "scikit-learn": lambda S, gamma: graphical_lasso(S, gamma)[1],
    "scikit-learn, tight": lambda S, gamma: graphical_lasso(
        S, gamma, tol=1e-10, enet_tol=1e-12, max_iter=10_000
    )[1],
    "GGLasso": lambda S, gamma: ADMM_SGL(S, gamma, np.eye(len(S)))[0]["Theta"],
    "GGLasso, tight": lambda S, gamma: ADMM_SGL(
        S, gamma, np.eye(len(S)), tol=1e-10, rtol=1e-10, max_iter=10_000
    )[0]["Theta"],
    "R glasso": Command(R, "glasso", time_limit=10),
    "R glasso, tight": Command(f"{R} 1e-10", "glasso", time_limit=10),
}


def main() -> None:
    print("| solver | passes | failures, with gap / p |\n|---|---|---|")
    for name, solver in SOLVERS.items():
        with contextlib.redirect_stdout(io.StringIO()):
            report = cg.verify(solver, "glasso")
        failures = []
        for outcome in report.failures:
            gap = outcome.certificate.gap if outcome.certificate else np.inf
            size = f"{gap / len(outcome.case.S):.0e}" if gap < np.inf else outcome.verdict
            failures.append(f"{outcome.case.name} ({size})")
            print(f"{name}, {outcome.case.name}: {outcome.reason}", file=sys.stderr)
        total = len(report.outcomes)
        print(f"| {name} | {total - len(failures)} of {total} | {', '.join(failures)} |")


if __name__ == "__main__":
    main()
