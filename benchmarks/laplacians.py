"""Laplacian estimators, alone and against peers."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import cvxgraph as cg
from cvxgraph.problem.units import typical_entry

from . import instances, peers
from .bench import Bench, Rows
from .timing import certified, inversion

FAMILIES = "tree", "ba2", "grid", "random"


def _span(values: list[float], digits: int) -> str:
    return "–".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values))))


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
        cells = [peers.race(name, result.problem, bench.limit).against(ours) for name in names]
        yield [f"p = {p}", f"{ours:.4f}", *cells, "not run"][:4]
