"""The measurements. Each function returns the rows of one table."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg

import cvxgraph as cg
from cvxgraph.estimators import CovarianceDecomposition, LaplacianGraph
from cvxgraph.problem.units import typical_entry

from . import instances, peers
from .timing import TOL, best, certified, inversion

Rows = Iterator[list[Any]]
FAMILIES = "tree", "ba2", "grid", "random"


@dataclass
class Bench:
    quick: bool
    data: Path | None
    limit: float  # seconds for one run of a peer
    times: dict[str, dict[int, float]] = field(default_factory=dict)  # by curve and p
    gaps: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # seconds, gap / p

    def pick(self, full: Any, quick: Any) -> Any:
        return quick if self.quick else full


def _span(values: list[float], digits: int) -> str:
    return "–".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values))))


def _against(race: peers.Race, ours: float) -> str:
    return race.failure if race.seconds is None else f"{race.seconds / ours:.1f}×"


def laplacian(bench: Bench) -> Rows:
    yield ["graphs", "p", "MLE, seconds", "MLE, inversions", "GLE, inversions", "ALPE / MLE"]
    sizes = product(FAMILIES, bench.pick([100, 500, 1000, 2000], [20, 40]))
    groups: list[tuple[str, int, Iterator[Any]]] = []
    for family, p in sizes:
        groups.append((family, p, map(partial(instances.laplacian, family, p), (p // 4, 2 * p))))
    if (S := instances.stocks(bench.data)) is not None:
        groups.append(("stocks", len(S), iter([S])))
    for family, p, covariances in groups:
        figures = []
        for S in covariances:
            yardstick, (seconds, result) = inversion(p if p > 100 else 1000), certified(cg.mle, S)
            unit = typical_entry(result.problem)
            gle, alpe = certified(cg.gle, S, 0.01 / unit)[0], certified(cg.alpe, S, unit / 100)[0]
            figures.append((seconds, seconds / yardstick, gle / yardstick, alpe / seconds))
        bench.times.setdefault(f"MLE, {family}", {})[p] = seconds
        bench.times.setdefault("one inversion", {})[p] = inversion(p)
        digits = [3, 0, 0, 1] if p > 100 else [3, 2, 2, 1]
        yield [family, p, *map(_span, map(list, zip(*figures, strict=True)), digits)]


def large(bench: Bench) -> Rows:
    yield ["problem", "p", "seconds", "inversions", "peak, in p × p arrays with S"]
    for family, p in bench.pick([("tree", 5000), ("ba2", 5000), ("grid", 10_000)], [("grid", 200)]):
        S, yardstick = instances.laplacian(family, p, p // 2), inversion(p)
        tracemalloc.start()
        seconds, peak = certified(cg.mle, S)[0], tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [
            f"MLE, {family}",
            p,
            f"{seconds:.1f}",
            round(seconds / yardstick),
            f"{1 + peak / S.nbytes:.1f}",
        ]


def laplacian_peers(bench: Bench) -> Rows:
    yield ["MLE, ba2, n = 2p", "ours, seconds", "pgd", "CVXPY + SCS"]
    for p in bench.pick([50, 100, 500], [12]):
        ours, result = certified(cg.mle, instances.laplacian("ba2", p, 2 * p))
        names = ["pgd", "CVXPY + SCS"][: 1 + (p <= 100)]
        cells = [_against(peers.race(name, result.problem, bench.limit), ours) for name in names]
        yield [f"p = {p}", f"{ours:.4f}", *cells, "not run"][:4]


def lasso(bench: Bench) -> Rows:
    names = list(peers.PEERS)[: bench.pick(-1, None)]
    yield ["data", "p", "γ", "edges", "ours, seconds", *names, "decomposition / ours"]
    ratios = []
    for name, S, gamma in instances.lassos(bench.quick, bench.data):
        ours, result = certified(cg.glasso, S, gamma)
        bounded = certified(cg.decompose, S, gamma, np.quantile(result.matrix.magnitudes, 0.9))[0]
        races = {
            peer: peers.race(peer, result.problem, bench.limit)
            if len(S) < 2000 or peer == "glassoFast"
            else peers.Race(failure="not run")
            for peer in names
        }
        if races["glassoFast"].seconds:
            ratios.append(races["glassoFast"].seconds / ours)
        if not bench.gaps or (name, gamma) == ("stocks", 0.3):
            steps = [(step.seconds, step.gap / len(S)) for step in result.history]
            bench.gaps = {f"cvxgraph: {name}, γ = {gamma}": steps}
            bench.gaps |= {peer: race.attempts for peer, race in races.items() if race.attempts}
        cells = [_against(race, ours) for race in races.values()]
        yield [
            name,
            len(S),
            gamma,
            len(result.matrix.pairs),
            f"{ours:.3f}",
            *cells,
            f"{bounded / ours:.2f}",
        ]
    if ratios:
        yield [
            "geometric mean",
            "",
            "",
            "",
            "",
            f"{geometric_mean(ratios):.2f}×",
            *[""] * len(names),
        ]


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
    F = instances.factor_model(bench.pick(300, 20), 600)
    for model, S, grid in [
        ("glasso", C, np.geomspace(0.5, 0.1, 20)),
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
