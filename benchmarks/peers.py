"""Other solvers, each given the loosest tolerance at which the certifier passes its answer."""

import contextlib
import importlib.util
import io
import multiprocessing
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import cvxgraph as cg
from cvxgraph.numerics.linalg import Array

from .timing import TOL, best


def _scs(S: Array, structure: str, weight: float, tol: float) -> Array:
    laplacian = structure == "laplacian"
    program = (cg.reference.gle if laplacian else cg.reference.decomposition_primal)(S, weight)
    program.solve("SCS", eps=tol)
    return program.variables()[0].value


def _pgd(S: Array, structure: str, weight: float, tol: float) -> Array:
    return cg.solve(cg.Problem(S, structure, cg.L1(weight)), "pgd", tol).precision


def _sklearn(S: Array, structure: str, weight: float, tol: float) -> Array:
    from sklearn.covariance import graphical_lasso

    return graphical_lasso(S, weight, tol=tol, enet_tol=tol / 100)[1]


def _gglasso(S: Array, structure: str, weight: float, tol: float) -> Array:
    from gglasso.solver.single_admm_solver import block_SGL

    return block_SGL(S, weight, np.eye(len(S)), tol=tol / 1000, rtol=tol)["Theta"]


def _skglm(S: Array, structure: str, weight: float, tol: float) -> Array:
    from skglm.covariance import GraphicalLasso

    return GraphicalLasso(weight, tol=tol, inner_tol=tol).fit(S, mode="precomputed").precision_


def _pyhuge(S: Array, structure: str, weight: float, tol: float) -> Array:
    """It has no tolerance, and penalises the diagonal, which lowering that of S undoes."""
    from pyhuge import huge_glasso

    lowered = S - weight * np.eye(len(S))
    return huge_glasso(lowered, [weight], verbose=False, input_type="covariance").icov[0]


_LADDER = 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8
# Each peer's function, the module that it needs, and its tolerances, loosest first.
PEERS: dict[str, tuple[Callable[..., Array] | None, str, tuple[float, ...]]] = {
    "glassoFast": (None, "", _LADDER),
    "scikit-learn": (_sklearn, "sklearn", (1e-2, *_LADDER)),
    "GGLasso": (_gglasso, "gglasso", _LADDER[1:]),
    "skglm": (_skglm, "skglm", _LADDER),
    "pyhuge": (_pyhuge, "pyhuge", (TOL,)),
    "pgd": (_pgd, "cvxgraph", (TOL,)),
    "CVXPY + SCS": (_scs, "cvxpy", _LADDER[1:]),
}


@dataclass
class Race:
    """One peer on one problem. ``seconds`` is None unless it reached the gap."""

    attempts: list[tuple[float, float]] = field(default_factory=list)  # seconds, gap / p
    seconds: float | None = None
    failure: str = "gap not reached"

    def against(self, ours: float) -> str:
        return self.failure if self.seconds is None else f"{self.seconds / ours:.1f}×"


@cache
def present(peer: str) -> bool:
    if PEERS[peer][1]:
        return importlib.util.find_spec(PEERS[peer][1]) is not None
    probe = ["Rscript", "-e", "library(glassoFast)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(probe, capture_output=True).returncode
    )


def _timed(peer: str, *arguments: Any) -> tuple[float, Array]:
    solve: Any = PEERS[peer][0]
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        return best(lambda: solve(*arguments))


def _glassofast(S: Array, weight: float, tol: float, limit: float) -> tuple[float, Array]:
    with tempfile.TemporaryDirectory() as folder:
        S.tofile(file := Path(folder, "S"))
        words = ["Rscript", Path(__file__).with_name("glassofast.R"), file, len(S), weight, tol]
        seconds = float(subprocess.check_output(list(map(str, words)), timeout=limit))
        return seconds, np.fromfile(file).reshape(S.shape)


def race(peer: str, problem: cg.Problem, limit: float) -> Race:
    """Run in a process of its own, which can be stopped. Compiling and scoring are not timed."""
    if not present(peer):
        return Race(failure="missing")
    outcome, kind = Race(), (problem.structure.name, problem.penalty.slope_at_zero)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            if peer != "glassoFast":
                pool.apply(_timed, (peer, 0.4 * np.eye(4) + 0.6, *kind, 1e-3))
            for tol in PEERS[peer][2]:
                if peer == "glassoFast":
                    seconds, answer = _glassofast(problem.S, kind[1], tol, limit)
                else:
                    task = pool.apply_async(_timed, (peer, problem.S.copy(), *kind, tol))
                    seconds, answer = task.get(limit)
                proof = cg.certify(problem, answer, TOL, hints=False)
                outcome.attempts.append((seconds, proof.gap / problem.p))
                if proof.passed:
                    outcome.seconds = seconds
                    break
        except (multiprocessing.TimeoutError, subprocess.TimeoutExpired):
            outcome.failure = f"over {limit:g} s"
        except Exception as error:
            outcome.failure = f"raises {type(error).__name__}"
    return outcome
