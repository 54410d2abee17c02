"""The latent and the joint models, against GGLasso and nilearn."""

import contextlib
import importlib.util
import io
from functools import partial
from typing import NamedTuple

import numpy as np

import cvxgraph as cg
from cvxgraph.numerics.linalg import Array

from . import duels, instances
from .bench import Bench, Rows
from .timing import certified

PATIENCE = 4  # twice the target, so that a lower bound can show that it is met
_ENDLESS = 10**6  # iterations: the tolerance or the clock stops a peer


class Case(NamedTuple):
    model: str
    source: str
    p: int
    count: int  # of matrices
    gamma: float
    weight: float  # μ or λ


CASES = [
    Case("latent", "stocks", 200, 1, 0.05, 1),
    Case("latent", "stocks", 452, 1, 0.1, 3),
    Case("latent", "factors", 1000, 1, 0.08, 5),
    Case("group", "stocks", 200, 3, 0.1, 0.1),
    Case("group", "stocks", 200, 3, 0, 0.3),
    Case("group", "ba2", 1000, 2, 0.07, 0.05),
    Case("fused", "stocks", 200, 3, 0.1, 0.05),
    Case("fused", "grid", 400, 3, 0.1, 0.05),
]
QUICK = [
    Case("latent", "factors", 12, 1, 0.1, 0.5),
    Case("group", "ba2", 8, 2, 0, 0.3),
    Case("fused", "grid", 12, 3, 0.2, 0.1),
]


def _ours(case: Case, stack: Array, tol: float) -> cg.Result:
    if case.model == "latent":
        return cg.latent_glasso(stack[0], case.gamma, case.weight, tol=tol)
    return cg.joint_glasso(list(stack), case.gamma, case.weight, case.model, tol=tol)


def _gglasso(case: Case, stack: Array, tol: float) -> duels.Answer:
    from gglasso.solver.admm_solver import ADMM_MGL
    from gglasso.solver.single_admm_solver import ADMM_SGL

    start = np.array([np.eye(len(S)) for S in stack])
    stop = {"tol": tol / 1000, "rtol": tol, "max_iter": _ENDLESS}
    if case.model == "latent":
        found = ADMM_SGL(stack[0], case.gamma, start[0], latent=True, mu1=case.weight, **stop)[0]
        return [found["Theta"] - found["L"]], {"L": found["L"]}
    gamma, kind = max(case.gamma, 1e-15), {"group": "GGL", "fused": "FGL"}  # it refuses γ = 0
    return ADMM_MGL(stack, gamma, case.weight, kind[case.model], start, **stop)[0]["Theta"], {}


def _nilearn(case: Case, stack: Array, tol: float) -> duels.Answer:
    from nilearn.connectome import group_sparse_covariance

    # It takes observations. These have a mean of zero and exactly our covariances.
    roots = [np.linalg.cholesky(len(S) * S).T for S in stack]
    samples, alpha = [np.vstack([root, -root]) for root in roots], case.weight / len(stack)
    precisions = group_sparse_covariance(samples, alpha, max_iter=_ENDLESS, tol=tol)[1]
    return np.moveaxis(precisions, -1, 0), {}


# Each peer's function, and its tolerances, loosest first.
PEERS = {
    "GGLasso": (_gglasso, 10.0 ** -np.arange(3, 11)),
    "nilearn": (_nilearn, 10.0 ** -np.arange(2, 11)),
}


def named_models(bench: Bench) -> Rows:
    yield ["model", "data", "p", "K", "γ", "μ or λ", "ours, seconds", *PEERS]
    ratios: dict[str, list[duels.Ratio]] = {name: [] for name in PEERS}
    for case in bench.pick(CASES, QUICK):
        if (stack := instances.groups(case.source, case.p, case.count, bench.data)) is None:
            continue
        duel, cells = duels.Duel(*certified(_ours, case, stack), PATIENCE), []
        for name, (peer, tolerances) in PEERS.items():
            if name == "nilearn" and (case.model, case.gamma) != ("group", 0):
                cells.append("")
            elif importlib.util.find_spec(name.lower()) is None:
                cells.append("missing")
            else:
                with contextlib.redirect_stdout(io.StringIO()):
                    peer(case, stack[:, :4, :4].copy(), 0.1)  # to import and compile it
                ratios[name].append(duel.against(partial(peer, case, stack), tolerances))
                cells.append(str(ratios[name][-1]))
        yield [*case, f"{duel.seconds:.2f}", *cells]
    yield ["geometric mean", *[""] * 6, *map(duels.mean, ratios.values())]
