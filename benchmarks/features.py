"""Penalties, paths, estimators and commands."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg

import cvxgraph as cg
from cvxgraph.estimators import CovarianceDecomposition, LaplacianGraph

from . import instances
from .bench import Bench, Rows
from .timing import TOL, best, certified

_BUSY = "import numpy; A = numpy.ones((600, 600)); print(flush=True)\nwhile True: A @ A"


def features(bench: Bench) -> Rows:
    yield ["work", "seconds", "compared with", "ratio"]
    p = bench.pick(500, 30)
    L, C = instances.laplacian("ba2", p, 2 * p), instances.sparse_model("grid", p, p)

    def row(work: str, seconds: float, other: str = "", base: float = 0) -> list[str]:
        return [work, f"{seconds:.3f}", other, f"{seconds / base:.1f}" if base else ""]

    for structure, S, slope in ("laplacian", L, 0.003), ("precision", C, 0.13):
        huber = cg.Penalty(lambda t, a=slope: a * t + a * cp.huber(t, 0.5))
        own, plain = (
            certified(cg.solve, cg.Problem(S, structure, f))[0] for f in (huber, cg.L1(slope))
        )
        yield row(f"ℓ1 + Huber, {structure}, p = {p}", own, "ℓ1", plain)
    for order in p, 4 * p:
        alone = certified(cg.mle, S := instances.laplacian("ba2", order, order // 4))[0]
        with subprocess.Popen([sys.executable, "-c", _BUSY], stdout=subprocess.PIPE) as other:
            try:
                other.stdout.readline()  # it has started
                seconds = certified(cg.mle, S)[0]
            finally:
                other.kill()
        yield row(
            f"MLE beside a process that keeps BLAS busy, p = {order}", seconds, "alone", alone
        )
    F = instances.factor_model(bench.pick(300, 20), 600)
    for model, S, grid in [
        ("glasso", C, np.geomspace(0.5, 0.1, 20)),
        ("glasso", instances.sparse_model("grid", 4 * p, 2 * p), np.geomspace(0.5, 0.1, 20)),
        ("glasso", F, None),
        ("gle", L, np.geomspace(0.03, 3e-4, 20)),
        ("alpe", L, None),
    ]:
        seconds, solved = best(partial(cg.path, S, model, grid, tol=TOL, progress=False))
        cold = [
            certified(getattr(cg, model), S, *solved[k].parameters.values())[0] for k in (0, -1)
        ]
        yield row(
            f"20-point {model} path, p = {len(S)}", seconds, "its slower end, cold", max(cold)
        )
    block = instances.factor_model(bench.pick(200, 50), 400)
    whole = certified(cg.glasso, scipy.linalg.block_diag(*[block] * 10), 0.2)[0]
    yield row(
        f"10 blocks of {len(block)}",
        whole,
        "the blocks alone",
        10 * certified(cg.glasso, block, 0.2)[0],
    )
    truth = cg.generators.laplacian(cg.generators.graph("ba2", bench.pick(100, 10), instances.SEED))
    X = cg.generators.sample_lgmrf(truth, 800, instances.SEED)
    for estimator in LaplacianGraph(), CovarianceDecomposition():
        yield row(f"`{estimator}`, p = {len(truth)}", best(partial(estimator.fit, X))[0])
    once = certified(cg.alpe, cg.covariance(X), 0.002)[0]
    seconds = best(lambda: cg.stability(X, lam=0.002, resamples=20, progress=False))[0]
    yield row(f"`stability`, 20 resamples, p = {len(truth)}", seconds, "20 fits", 20 * once)
    for name, (once, result) in (
        ("Laplacian", certified(cg.mle, L)),
        ("lasso", certified(cg.glasso, C, 0.13)),
    ):
        seconds = best(partial(cg.certify, result.problem, result.precision))[0]
        yield row(f"`certify`, {name}, p = {p}", seconds, "solving", once)
    yield row("`verify(glasso)`", best(lambda: cg.verify(cg.glasso, "glasso"))[0])
    began = time.perf_counter()
    assert cg.mle(cg.covariance(X), method="scs", tol=1e-6).certificate.passed
    yield row(f'`mle(method="scs", tol=1e-6)`, p = {len(truth)}', time.perf_counter() - began)
    with tempfile.TemporaryDirectory() as folder:
        for shape, table in (
            ("800 × 30", X[:, :30]),
            *[("1,000,000 × 50", np.resize(X[:, :50], (10**6, 50)))] * (not bench.quick),
        ):
            np.savetxt(file := Path(folder, "data.csv"), table, "%.6f", ",")
            command = [sys.executable, "-m", "cvxgraph", "fit", file]
            yield row(
                f"`cvxgraph fit`, {shape}", best(partial(subprocess.check_output, command), 2)[0]
            )


def custom_penalties(bench: Bench) -> Rows:
    yield ["penalty", "structure", "built in, seconds", "custom, seconds", "ratio"]
    covariances = {
        "laplacian": instances.laplacian("ba2", 30, 60),
        "precision": instances.factor_model(30, 60),
    }
    twins = {
        "ℓ1": (lambda: cg.L1(0.05), lambda t: 0.05 * t),
        "elastic net": (lambda: cg.ElasticNet(0.05, 0.1), lambda t: 0.05 * t + 0.05 * cp.square(t)),
        "log-sum": (lambda: cg.LogSum(0.01, 0.1), lambda t: 0.01 * cp.log1p(t / 0.1)),
        "MCP": (lambda: cg.MCP(0.1, 3), lambda t: 0.1 * t - cp.huber(t, 0.3) / 6),
    }

    def solve(structure: str, make: Any, tol: float) -> cg.Result:
        return cg.solve(cg.Problem(covariances[structure], structure, make()), tol=tol)

    for (name, (built_in, expression)), structure in product(twins.items(), covariances):
        plain, expected = certified(solve, structure, built_in)
        own, result = certified(solve, structure, partial(cg.Penalty, expression))
        assert abs(result.objective - expected.objective) < 1e-5, "they are not twins"
        yield [name, structure, f"{plain:.4f}", f"{own:.4f}", f"{own / plain:.1f}"]
