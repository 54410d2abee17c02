"""How good the default choice of a penalty is, and how long it takes on awkward data."""

import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np

import cvxgraph as cg
from cvxgraph.metrics import f_score
from cvxgraph.problem.units import typical_entry

from .bench import Bench, Rows
from .timing import TOL, best, certified

SEEDS = 5
PATIENCE = 30  # seconds
_ROWS_PER_VARIABLE = 0.5, 1, 2, 10, 50


def _banded(p: int, *bands: float) -> Any:
    return np.eye(p) + sum(b * (np.eye(p, k=k) + np.eye(p, k=-k)) for k, b in enumerate(bands, 1))


def _signed(graph: Any, rng: np.random.Generator) -> Any:
    """Entries of ±(0.5 to 1) on the edges, and a least eigenvalue of 0.3."""
    edges = nx.to_numpy_array(graph) if isinstance(graph, nx.Graph) else graph != 0
    upper = np.triu(edges * rng.uniform(0.5, 1, edges.shape) * rng.choice([-1, 1], edges.shape), 1)
    return upper + upper.T + (0.3 - np.linalg.eigvalsh(upper + upper.T)[0]) * np.eye(len(upper))


def _blocks(p: int, block: Callable[[], nx.Graph]) -> nx.Graph:
    return nx.disjoint_union_all(block() for _ in range(p // 10))


_FAMILIES: dict[str, Callable[[int, Any], Any]] = {
    "strong chain": lambda p, _: _banded(p, -0.49),
    "weak chain": lambda p, _: _banded(p, -0.3),
    "two bands": lambda p, _: _banded(p, 0.5, 0.25),
    "small world": lambda p, rng: _signed(nx.watts_strogatz_graph(p, 4, 0.1, rng), rng),
    "hubs": lambda p, rng: _signed(_blocks(p, lambda: nx.star_graph(9)), rng),
    "clusters": lambda p, rng: _signed(_blocks(p, lambda: nx.gnp_random_graph(10, 0.35, rng)), rng),
    "random": lambda p, rng: _signed(nx.gnp_random_graph(p, 3 / p, rng), rng),
    "grid": lambda p, rng: _signed(cg.generators.graph("grid", p, rng), rng),
    "tree": lambda p, rng: _signed(cg.generators.graph("tree", p, rng), rng),
    "ba2": lambda p, rng: _signed(cg.generators.graph("ba2", p, rng), rng),
}


def _lasso_scores(family: str, p: int, n: int, seed: int) -> tuple[float, float]:
    truth = _FAMILIES[family](p, rng := np.random.default_rng((seed, n, 7)))
    X = cg.generators.sample_gaussian(np.linalg.inv(truth), n, rng)
    path = cg.path(np.corrcoef(X.T), "glasso", np.geomspace(1, n**-0.5, 60), tol=1e-6)
    return _chosen_and_best(cg.select(X, "glasso"), path, truth)


def _alpe_scores(family: str, p: int, n: int, seed: int) -> tuple[float, float]:
    truth = cg.generators.laplacian(cg.generators.graph(family, p, seed))
    X = cg.generators.sample_lgmrf(truth, n, seed)
    return _chosen_and_best(cg.select(X), cg.path(cg.covariance(X), "alpe", points=30), truth)


def _chosen_and_best(chosen: Any, path: Any, truth: Any) -> tuple[float, float]:
    scores = [f_score(result, truth) for result in (chosen.result, *path.results)]
    return scores[0], max(scores)


def accuracy(bench: Bench) -> Rows:
    (p, small), seeds = bench.pick((100, 30), (20, 10)), range(bench.pick(SEEDS, 1))
    ratios = bench.pick(_ROWS_PER_VARIABLE, [2])
    yield ["Model", "Graph", "p", *(f"n = {ratio:g}p" for ratio in ratios)]
    rows = [("glasso", _lasso_scores, family, k) for k in (p, small) for family in _FAMILIES]
    rows += [("alpe", _alpe_scores, family, p) for family in ("tree", "grid", "ba2")]
    for model, scores, family, k in rows:
        means = [np.mean([scores(family, k, int(k * r), s) for s in seeds], axis=0) for r in ratios]
        yield [model, family, k, *(f"{chosen:.2f} / {ideal:.2f}" for chosen, ideal in means)]
    sizes = [int(p * ratio) for ratio in ratios]
    noise = np.random.default_rng(0).standard_normal
    tries = bench.pick(100, 1)
    found = [
        sum(cg.select(noise((n, p)), "glasso").result.edge_count > 0 for _ in range(tries))
        for n in sizes
    ]
    yield ["glasso", "none: samples given any edge", p, *(f"{k} of {tries}" for k in found)]


def _awkward(p: int, n: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    X = cg.generators.sample_gaussian(np.linalg.inv(_FAMILIES["ba2"](p, rng)), n, rng)
    places, common, twins = rng.uniform(size=(p, 2)), rng.standard_normal((n, 1)), X.copy()
    kernel = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 0.08) + 1e-10 * np.eye(p)
    twins[:, 1::2] = X[:, ::2] + 1e-4 * X[:, 1::2]
    return {
        "ordinary": X,
        "clusters": 10 * X[:, :5].repeat(p // 5, axis=1) + 0.1 * rng.standard_normal((n, p)),
        "smooth field": cg.generators.sample_gaussian(kernel, n, rng),
        "near-duplicates": twins,
        "heavy tails": X / np.sqrt(rng.chisquare(2, (n, 1))),
        "log counts": np.log1p(rng.poisson(np.exp(X + common))),
        "price levels": np.exp(0.02 * (X + common).cumsum(axis=0)) * 10 ** rng.uniform(0, 2, p),
        "n = 10": X[:10],
    }


def awkward_data(bench: Bench) -> Rows:
    models = bench.pick(["glasso", "m-matrix", "decompose", "alpe", "gle", "mcp"], ["glasso"])
    yield ["Data", "p", *models]
    small, large = bench.pick((200, 700), (10, 20))
    tables = itertools.chain(
        _awkward(small, 150).items(), [("clusters", _awkward(large, 150)["clusters"])]
    )
    for name, X in tables:
        cells = []
        for model in models:
            began = time.perf_counter()
            passed = cg.select(X, model, time_limit=PATIENCE).result.certificate.passed
            seconds = time.perf_counter() - began
            shown = f"{seconds:.2f}" if seconds < PATIENCE else f"> {PATIENCE}"
            cells.append(shown + ", uncertified" * (not passed))
        yield [name, X.shape[1], *cells]


def any_penalty(bench: Bench) -> Rows:
    yield ["Data", "MLE, seconds", "ALPE / MLE", "MCP / MLE", "SCAD / MLE", "uncertified"]
    tables, multiples = _awkward(bench.pick(200, 10), 150), bench.pick(np.logspace(-2, 3, 6), [1])
    for name in "ordinary", "clusters", "smooth field", "near-duplicates":
        mle, result = certified(cg.mle, S := cg.covariance(tables[name]))
        unit, options = typical_entry(result.problem), {"tol": TOL, "time_limit": PATIENCE}
        cells, failures = [], 0
        for solve, scale in (
            (cg.alpe, unit),
            (partial(cg.ngl, penalty="mcp", unit=unit), 1 / unit),
            (partial(cg.ngl, penalty="scad", unit=unit), 1 / unit),
        ):
            runs = [best(partial(solve, S, k * scale, **options), 0.1) for k in multiples]
            ratios = [seconds / mle for seconds, _ in runs]
            cells.append(f"{np.median(ratios):.0f}, {max(ratios):.0f}")
            failures += sum(not each.certificate.passed for _, each in runs)
        yield [name, f"{mle:.3f}", *cells, failures]
