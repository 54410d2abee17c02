"""Ying, Cardoso and Palomar: Barabási–Albert graphs on 100 nodes, with weights from U(2, 5)."""

from __future__ import annotations

from itertools import product
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from .. import generators, plots
from ..models.named import alpe, gle, mle
from ..models.paths import path
from ..models.selection import select
from ..numerics.linalg import Array
from ..plots import bands
from ..problem.covariances import covariance
from ..verification.comparison import Source, compare, scores, trial
from .harness import Outcome, Records, Setup, certified, panels, summary

P = 100
METHODS = {"ℓ1 GLE": "gle", "NGL-MCP": "mcp", "NGL-SCAD": "scad", "ALPE": "alpe"}
AUTOMATIC = "ALPE, automatic λ"
GRIDS = {
    "gle": [0.0, 1e-4, 1e-3, 1e-2, 1e-1],
    "mcp": [0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3, 1.7, 2.2],
    "scad": [0.03, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0],
    "alpe": [1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 4e-3, 7e-3, 0.012, 0.025, 0.05, 0.1, 0.2, 0.4],
}


def _automatic(S: Array, n: int) -> Any:
    return select(S, "alpe", n=n, progress=False)


def _compared(setup: Setup, family: str, sizes: list[int], draws: int, **more: Any) -> pd.DataFrame:
    grids = {name: GRIDS[model] for name, model in METHODS.items()}
    found = compare(
        METHODS | more, family, P, ns=sizes, grids=grids, draws=draws,
        tuning_draws=setup.pick(8, 2), n_jobs=setup.n_jobs,
    )  # fmt: skip
    _require_certified(found.uncertified)
    return found.to_frame()


def _require_certified(failures: int) -> None:
    if failures:
        raise RuntimeError(f"{failures} of an experiment's solves were not certified")


def graphs(setup: Setup) -> Outcome:
    """A tree, and what each method learns from n = 200 observations."""
    truth, S = Source("tree", P).draw(200, 0)
    best = _compared(setup, "tree", [200], 1).set_index("method")["lam"]
    true_graph = nx.from_numpy_array(-np.triu(truth, 1))
    axes, records = panels(4), []
    positions = nx.kamada_kawai_layout(true_graph, weight=None)
    plots.graph(true_graph, axes[0], positions).set_title("The true graph")
    for ax, method in zip(axes[1:], ["ℓ1 GLE", "NGL-MCP", "ALPE"], strict=True):
        (point,) = path(S, METHODS[method], [best[method]])
        found = scores(certified(point.result), truth)
        title = f"{method}: F = {found['f_score']:.2f}, error {found['relative_error']:.2f}"
        plots.graph(certified(point.result), ax, positions).set_title(title)
        records.append({"method": method, **point.parameters, **found})
    return pd.DataFrame(records), axes[0]


def _against_sample_size(setup: Setup, family: str, sizes: list[int]) -> Outcome:
    table = _compared(setup, family, sizes, len(setup.seeds), **{AUTOMATIC: _automatic})
    table.insert(1, "n/p", table.pop("n") / P)
    return table, plots.comparison(table, "n/p")[0]


def degree_one(setup: Setup) -> Outcome:
    """Relative error and F-score against n/p, on trees."""
    sizes = setup.pick([25, 50, 100, 200, 400, 800, 1600], [50, 200, 800])
    return _against_sample_size(setup, "tree", sizes)


def degree_two(setup: Setup) -> Outcome:
    """Relative error and F-score against n/p, on graphs of degree two."""
    sizes = setup.pick([100, 200, 400, 800, 1600, 3200, 6400], [200, 800, 3200])
    return _against_sample_size(setup, "ba2", sizes)


def roc(setup: Setup) -> Outcome:
    """ROC curves for degree two at n = 800, with λ from 0 to 1."""
    grid = [
        0.0,
        *np.geomspace(1e-5, 0.1, setup.pick(13, 5)),
        *np.linspace(0.2, 1, setup.pick(9, 3)),
    ]
    grids = {name: [{"lam": float(lam)} for lam in grid] for name in METHODS}
    jobs = ((Source("ba2", P), 800, seed, METHODS, grids) for seed in setup.seeds)
    records = setup.repeat(trial, jobs).rename(columns={"n": "n/p"}).assign(**{"n/p": 800 / P})
    _require_certified(records.pop("uncertified").sum())
    table, axes = summary(records, ["method", "lam"]), panels(2)
    names = {"xlabel": "false positive rate", "ylabel": "true positive rate"}
    bands(axes[0], table, "fpr", "tpr", "method", **names)
    bands(axes[1], table, "fpr", "tpr", "method", xlim=(-5e-4, 0.01), ylim=(0.9, 1.003), **names)
    return table, axes[0]


def one_observation(setup: Setup) -> Outcome:
    """Theorem 1: from one observation, the MLE is the path through the sorted values."""
    truth = generators.laplacian(generators.graph("ba2", P, 0))
    x = np.sort(generators.sample_lgmrf(truth, 1, 0)[0])
    result = certified(mle(np.outer(x, x)))
    table = pd.DataFrame(result.edges(), columns=["rank_i", "rank_j", "weight"])
    table["formula"] = (x[table["rank_i"]] - x[table["rank_j"]]) ** -2.0
    left, right = panels(2)
    left.plot(table["rank_i"], table["rank_j"], ".")
    left.set(xlabel="rank of xᵢ", ylabel="rank of xⱼ", title=f"The MLE's {len(table)} edges")
    right.loglog(table["formula"], table["weight"], ".")
    right.set(xlabel="1/(xᵢ − xⱼ)²", ylabel="the MLE's weight")
    return table, left


def _rate_trial(d: int, p: int, n: int, seed: int) -> Records:
    # Regular graphs, with weights over d, keep the spectrum bounded as the theorems ask.
    rng = np.random.default_rng((d, p, seed))
    while not nx.is_connected(regular := nx.random_regular_graph(d, p, rng)):
        pass
    upper = np.triu(nx.to_numpy_array(regular) * rng.uniform(2, 5, (p, p))) * 3 / d
    truth = generators.laplacian(upper + upper.T)
    S = covariance(generators.sample_lgmrf(truth, n, rng), center=False)
    estimate = certified(alpe(S, 0.03 * np.sqrt(np.log(p) / n))).precision
    error = ((estimate - truth) ** 2).sum() / p
    return [{"graphs": f"d = {d}, p = {p}", "n": n, "rate": d * np.log(p) / n, "error": error}]


def rate(setup: Setup) -> Outcome:
    """Theorems 2 and 3: ALPE's squared error against d·log p / n, with the fitted slope."""
    orders, sizes = setup.pick([50, 100, 200], [50, 100]), [1000, 2000, 4000, 8000, 16000]
    records = setup.repeat(_rate_trial, product([3, 6], orders, sizes, setup.seeds[:20]))
    table, (ax,) = summary(records, ["graphs", "n", "rate"]), panels(1)
    slope, intercept = np.polyfit(np.log(table["rate"]), np.log(table["error"]), 1)
    ends = np.array([table["rate"].min(), table["rate"].max()])
    ax.plot(ends, np.exp(intercept) * ends**slope, "k--", label=f"slope {slope:.2f}")
    names = {"xlabel": "d · log p / n", "ylabel": "squared Frobenius error / p"}
    bands(ax, table, "rate", "error", "graphs", xscale="log", yscale="log", **names)
    return table.assign(slope=slope), ax


def _density_trial(family: str, seed: int) -> Records:
    S, name = (
        Source(family, P).draw(800, seed)[1],
        {"tree": "degree one", "ba2": "degree two"}[family],
    )
    return [
        {"graphs": name, "lam": lam, "edges": len(certified(gle(S, lam)).matrix.pairs)}
        for lam in np.geomspace(1e-4, 100, 13)
    ]


def density(setup: Setup) -> Outcome:
    """The edge count rising with the ℓ1 weight, up to the complete graph."""
    records = setup.repeat(_density_trial, product(["tree", "ba2"], setup.seeds))
    table, (ax,) = summary(records, ["graphs", "lam"]), panels(1)
    bands(ax, table, "lam", "edges", "graphs", xscale="log", xlabel="λ")
    return table, ax
