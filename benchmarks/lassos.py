"""The graphical lasso against its peers."""

from statistics import geometric_mean

import numpy as np

import cvxgraph as cg

from . import instances, peers
from .bench import Bench, Rows
from .timing import certified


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
        cells = [race.against(ours) for race in races.values()]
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
