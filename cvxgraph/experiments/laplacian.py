"""Ying, Cardoso and Palomar's theorems, and their remark that ℓ1 adds edges."""

from __future__ import annotations

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd

from .. import generators
from ..models.named import alpe, gle, mle
from ..numerics.linalg import Array
from ..plots import bands
from ..problem.covariances import covariance
from . import verdicts
from .harness import EXACT, Outcome, Records, Setup, certified, panels, rate_panel, summary
from .verdicts import Finding

P = 100
DEGREES = {"tree": "degree one", "ba2": "degree two"}


def draw(family: str, n: int, seed: int) -> tuple[Array, Array]:
    """A true Laplacian and a sample covariance. The mean is known to be zero."""
    truth = generators.laplacian(generators.graph(family, P, seed))
    return truth, covariance(generators.sample_lgmrf(truth, n, (seed, n)), center=False)


def one_observation(setup: Setup) -> Outcome:
    """Theorem 1: the maximum-likelihood Laplacian exists from one observation."""
    truth = generators.laplacian(generators.graph("ba2", P, 0))
    x = np.sort(generators.sample_lgmrf(truth, 1, 0)[0])
    result = certified(mle(np.outer(x, x)))
    table = pd.DataFrame(result.edges(), columns=["rank_i", "rank_j", "weight"])
    table["formula"] = (x[table["rank_i"]] - x[table["rank_j"]]) ** -2.0
    left, right = panels(2)
    left.plot(table["rank_i"], table["rank_j"], ".")
    left.set(xlabel="rank of xᵢ", ylabel="rank of xⱼ", title=f"The MLE's {len(table)} edges")
    right.loglog(table["formula"], table["weight"], ".")
    right.set(xlabel="1/(xᵢ − xⱼ)²", ylabel="the MLE's weight", title="Their weights")
    steps = (table["rank_j"] - table["rank_i"] == 1).sum()
    miss = (table["weight"] / table["formula"] - 1).abs().max()
    finding = Finding(
        "The MLE exists from one observation",
        f"It is certified. Of its {len(table)} edges, {steps} join neighbours among the sorted "
        f"values, with weights 1/(xᵢ − xⱼ)² to a relative {miss:.0e}",
        verdicts.holds(steps == len(table) == P - 1 and miss < EXACT),
    )
    return Outcome(table, left, [finding])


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
    keys = {"graphs": f"d = {d}, p = {p}", "p": p, "n": n, "seed": seed}
    return [keys | {"rate": d * np.log(p) / n, "error": error}]


def rate(setup: Setup) -> Outcome:
    """Theorem 2: ALPE's squared error against d·log p / n."""
    orders, sizes = setup.pick([50, 100, 200], [50, 100]), [1000, 2000, 4000, 8000, 16000]
    records = setup.repeat(_rate_trial, product([3, 6], orders, sizes, setup.seeds[:20]))
    table, (ax,) = summary(records, ["graphs", "p", "n", "rate"]), panels(1)
    names = {"xlabel": "d · log p / n", "ylabel": "squared Frobenius error / p"}
    rate_panel(ax, table, "error", "graphs", **names)
    claim = "ALPE's squared error over p is at most of order d · log p / n"
    return Outcome(table, ax, [verdicts.rate(claim, records, "error")])


def _density_trial(family: str, seed: int) -> Records:
    S, keys = draw(family, 800, seed)[1], {"graphs": DEGREES[family], "seed": seed}
    return [
        keys | {"lam": lam, "edges": certified(gle(S, lam)).edge_count}
        for lam in np.geomspace(1e-4, 100, 13)
    ]


def density(setup: Setup) -> Outcome:
    """The edge count rising with the ℓ1 weight, up to the complete graph."""
    records = setup.repeat(_density_trial, product(DEGREES, setup.seeds))
    table, (ax,), pairs = summary(records, ["graphs", "lam"]), panels(1), P * (P - 1) // 2
    ax.axhline(pairs, color="black", linestyle="--", linewidth=0.8, label="all pairs")
    bands(ax, table, "lam", "edges", "graphs", xscale="log", xlabel="λ", ylim=(0, None))
    findings = []
    for name, rows in records.groupby("graphs"):
        edges = rows.pivot_table("edges", "seed", "lam")
        first, last = edges.iloc[:, 0], edges.iloc[:, -1]
        rising = verdicts.share((edges.diff(axis=1).min(axis=1) >= 0) & (last == pairs))
        measured = (
            f"From a mean of {first.mean():,.0f} edges at λ = {first.name:g} to {last.mean():,.0f} "
            f"at λ = {last.name:g}. The count never falls, and ends at every pair, in {rising:.0%}"
        )
        claim = f"A larger ℓ1 weight gives more edges, and in the end all ({name})"
        findings.append(Finding(claim, measured, verdicts.above(verdicts.USUALLY, [rising])))
    return Outcome(table, ax, findings)
