"""Learn graphs by convex optimisation, with a proof for every answer."""

from importlib import import_module
from typing import Any

from . import generators, metrics
from .checker.certificate import Certificate
from .errors import ConvergenceWarning, NoFeasiblePointError, NoSolutionError, TooLargeError
from .models.named import (
    alpe,
    decompose,
    glasso,
    gle,
    joint_glasso,
    latent_glasso,
    m_matrix,
    mle,
    ngl,
    problem_for,
)
from .models.paths import Path, path
from .models.selection import Selection, select
from .models.stability import Stability, stability
from .problem.builtin import MCP, SCAD, ElasticNet, LogSum
from .problem.covariances import covariance
from .problem.inputs import from_distances
from .problem.penalties import L1, Penalty
from .problem.problem import Problem
from .problem.terms.capture import offdiagonal
from .solvers.loading import load
from .solvers.result import Result
from .solvers.solve import solve
from .verification.cases import case, cases
from .verification.certify import certify
from .verification.comparison import compare
from .verification.crosscheck import crosscheck
from .verification.planted import planted
from .verification.suite import assert_conforms, verify
from .verification.tracing import trace

__version__ = "0.1.0"

__all__ = [
    "L1", "MCP", "SCAD", "Certificate", "ConvergenceWarning", "ElasticNet", "LogSum",
    "NoFeasiblePointError", "NoSolutionError", "Path", "Penalty", "Problem", "Result", "Selection",
    "Stability", "TooLargeError", "alpe", "assert_conforms", "case", "cases", "certify", "compare",
    "covariance", "crosscheck", "decompose", "from_distances", "generators", "glasso", "gle",
    "joint_glasso", "latent_glasso", "load", "m_matrix", "metrics", "mle", "ngl", "offdiagonal",
    "path", "planted", "problem_for", "select", "solve", "stability", "trace", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """These modules load CVXPY, scikit-learn or matplotlib, so they wait until they are used."""
    if name in ("reference", "estimators", "plots"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
