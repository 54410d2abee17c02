"""The graphical lasso against its peers."""

import time
import tracemalloc
from statistics import geometric_mean

import numpy as np

import cvxgraph as cg

from . import instances, peers
from .bench import Bench, Rows
from .timing import TOL, certified


def lasso(bench: Bench) -> Rows:
    names = list(peers.PEERS)[: bench.pick(-1, None)]
    yield [
        "data",
        "p",
        "γ",
        "edges",
        "ours, seconds",
        *names,
        "decomposition / ours",
        "M-matrix / ours",
    ]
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
        cells = [race.against(ours) for race in races.values()]
        yield [
            name,
            len(S),
            gamma,
            len(result.matrix.pairs),
            f"{ours:.3f}",
            *cells,
            f"{bounded / ours:.2f}",
            f"{certified(cg.m_matrix, S, gamma)[0] / ours:.2f}",
        ]
    if ratios:
        yield [
            "geometric mean",
            "",
            "",
            "",
            "",
            f"{geometric_mean(ratios):.2f}×",
            *[""] * (len(names) + 1),
        ]


def large(bench: Bench) -> Rows:
    yield ["p", "edges", "ours, seconds", "peak, in p × p arrays with S", "glassoFast"]
    for p in bench.pick([4000, 20_000], [100]):
        S, gamma = instances.large_grid(p, n := min(p // 2, 2000)), 1.2 * (np.log(p) / n) ** 0.5
        tracemalloc.start()
        began = time.perf_counter()
        result = cg.glasso(S, gamma, tol=TOL)
        assert result.certificate.passed and result.precision.size
        seconds, peak = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        race = peers.Race(failure="not run")
        if p < 5000:
            seconds = certified(cg.glasso, S, gamma)[0]
            race = peers.race("glassoFast", result.problem, 3 * bench.limit)
        yield [
            p,
            result.edge_count,
            f"{seconds:.2f}",
            f"{1 + peak / S.nbytes:.1f}",
            race.against(seconds),
        ]


def ill_conditioned(bench: Bench) -> Rows:
    yield ["data", "p", "γ", "edges", "ours, seconds", "glassoFast"]
    for p in bench.pick([200, 500], [20]):
        for name, S, gamma in instances.ill_conditioned(p):
            ours, result = certified(cg.glasso, S, gamma)
            race = (
                peers.race("glassoFast", result.problem, bench.limit / 2)
                if p < 500
                else peers.Race(failure="not run")
            )
            yield [name, p, gamma, result.edge_count, f"{ours:.2f}", race.against(ours)]
