"""Ying, Cardoso and Palomar's Figures 1 to 4, on Barabási–Albert graphs of 100 nodes."""

from __future__ import annotations

from itertools import product
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from .. import generators, metrics, plots
from ..models.paths import path
from ..models.selection import select
from ..numerics.linalg import Array
from ..verification.comparison import compare
from . import verdicts
from .harness import Outcome, Records, Setup, certified, panels, summary
from .laplacian import DEGREES, P, draw
from .verdicts import USUALLY, Finding, Interval

ALPE, GLE, NGL = "ALPE", "ℓ1 GLE", ["NGL-MCP", "NGL-SCAD"]
METHODS = {GLE: "gle", NGL[0]: "mcp", NGL[1]: "scad", ALPE: "alpe"}
RIVALS, AUTOMATIC = [GLE, *NGL], "ALPE, automatic λ"
GRIDS = {
    "gle": [0.0, 1e-4, 1e-3, 1e-2, 1e-1],
    "mcp": [0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3, 1.7, 2.2],
    "scad": [0.03, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0],
    "alpe": [1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 4e-3, 7e-3, 0.012, 0.025, 0.05, 0.1, 0.2, 0.4],
}
LOW_RATES = [0.0003, 0.001, 0.003, 0.01]  # about 1, 5, 14 and 48 false edges, beside 196 true ones


def graphs(setup: Setup) -> Outcome:
    """The two kinds of true graph: Barabási–Albert, of degree one and two."""
    axes, tables = panels(2, 4.8), []
    for ax, (family, degree) in zip(axes, DEGREES.items(), strict=True):
        graph = nx.from_numpy_array(generators.graph(family, P, 0))
        plots.graph(graph, ax=ax, names=False, groups=False)
        ax.set_title(f"Barabási–Albert, {degree}: {graph.size()} edges")
        tables.append(nx.to_pandas_edgelist(graph).assign(graph=degree))
    counts = " and ".join(str(len(table)) for table in tables)
    return Outcome(pd.concat(tables), axes[0], [Finding("None", f"{counts} edges on {P} nodes")])


def degree_one(setup: Setup) -> Outcome:
    """Relative error and F-score against n/p, on trees."""
    sizes = setup.pick([25, 50, 100, 200, 400, 800, 1600], [50, 200, 800])
    return _against_sample_size(setup, "tree", sizes)


def degree_two(setup: Setup) -> Outcome:
    """Relative error and F-score against n/p, on graphs of degree two."""
    sizes = setup.pick([100, 200, 400, 800, 1600, 3200, 6400], [200, 800, 3200])
    return _against_sample_size(setup, "ba2", sizes)


def _automatic(S: Array, n: int) -> Any:
    return select(S, "alpe", n=n, progress=False)


def _against_sample_size(setup: Setup, family: str, sizes: list[int]) -> Outcome:
    found = compare(
        METHODS | {AUTOMATIC: _automatic}, family, P, ns=sizes,
        grids={name: GRIDS[model] for name, model in METHODS.items()},
        draws=len(setup.seeds), tuning_draws=setup.pick(8, 2), n_jobs=setup.n_jobs,
    )  # fmt: skip
    if found.uncertified:
        raise RuntimeError(f"{found.uncertified} of an experiment's solves were not certified")
    table, records = found.to_frame(), pd.DataFrame(found.records)
    table.insert(1, "n/p", table.pop("n") / P)
    # Every method sees the same draws in the same order, so their scores pair up.
    records["seed"] = records.groupby(["method", "n"]).cumcount()
    errors, scores = (
        records.pivot_table(measure, "seed", ["method", "n"])
        for measure in ("relative_error", "f_score")
    )
    axes = panels(3)
    plots.comparison(table, "n/p", axes[:2])
    _draw_excess(axes[2], axes[0], excess_errors(errors))
    findings = [*error_findings(errors), *recovery_findings(scores)]
    findings += [
        Finding("None", f"{name}'s λ ends its grid at n = {n}") for name, n in found.at_edge
    ]
    return Outcome(table, axes[0], findings)


def excess_errors(errors: pd.DataFrame) -> dict[str, dict[int, Interval]]:
    """How far each rival's error is above ALPE's on the same data, at each n, as a share of it."""
    ours = errors[ALPE]
    excess = {rival: (errors[rival] - ours) / ours.mean() for rival in RIVALS}
    return {
        rival: {n: verdicts.mean(each[n], ours.shape[1]) for n in ours}
        for rival, each in excess.items()
    }


def error_findings(errors: pd.DataFrame) -> list[Finding]:
    """``errors`` has a row for each draw, and a column for each method and n."""
    findings = []
    for rival, excess in excess_errors(errors).items():
        least, *_, most = sorted(excess, key=lambda n: excess[n].value)
        wins, losses = (
            sum(side(0, [each]) == verdicts.YES for each in excess.values())
            for side in (verdicts.above, verdicts.below)
        )
        measured = (
            f"ALPE's is lower at {wins} of {len(excess)} sizes, and higher at {losses}. "
            f"The excess of {rival} is from {excess[least]:+.1%} at n = {least:,} "
            f"to {excess[most]:+.1%} at n = {most:,}"
        )
        claim = f"ALPE's error is below that of {rival} at every n"
        findings.append(Finding(claim, measured, verdicts.above(0, excess.values())))
    return findings


def recovery_findings(scores: pd.DataFrame) -> list[Finding]:
    """``scores`` has the F-scores, laid out as the errors are."""
    exact, sparse = scores == 1, [*NGL, ALPE]
    # λ is tuned for the error, so a method that has reached F = 1 may leave it at a larger n.
    best = {name: exact[name].mean().idxmax() for name in METHODS}
    among = len(METHODS) * exact[ALPE].shape[1]
    shares = {name: verdicts.share(exact[name, n], among) for name, n in best.items()}
    overall = {name: exact[name].mean(axis=1) for name in sparse}
    leads = {name: verdicts.mean(overall[ALPE] - overall[name], len(NGL)) for name in NGL}
    return [
        Finding(
            "ALPE and both NGLs find the exact graph, given enough data",
            "At best, " + ", ".join(f"{k} in {shares[k]:.0%} at n = {best[k]:,}" for k in sparse),
            verdicts.above(USUALLY, [shares[name] for name in sparse]),
        ),
        Finding(
            "ALPE needs fewer observations for that",
            f"Over all n, {overall[ALPE].mean():.0%} of its graphs are exact. Its lead is "
            + " and ".join(f"{lead:+.1%} over {name}" for name, lead in leads.items()),
            verdicts.above(0, leads.values()),
        ),
        Finding(
            f"{GLE} does not find it",
            f"At best in {shares[GLE]:.0%}. Its mean F is at most {scores[GLE].mean().max():.2f}",
            verdicts.below(1 - USUALLY, [shares[GLE]]),
        ),
    ]


def _draw_excess(ax: Any, like: Any, excess: dict[str, dict[int, Interval]]) -> None:
    """The differences that are too small to see in the panel ``like``."""
    colours = {line.get_label(): line.get_color() for line in like.lines}
    for name, shift in zip(NGL, [0.96, 1.04], strict=True):  # apart, so that both bars show
        x = np.array(list(excess[name])) / P
        y, reach = np.transpose([(e.value, e.high - e.value) for e in excess[name].values()]) * 100
        style = {"color": colours[name], "markersize": 3.5, "capsize": 2}
        ax.errorbar(x * shift, y, reach, fmt="o-", label=name, **style)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(xscale="log", xlabel="n/p", ylabel="error above ALPE's, %")
    ax.set_xticks(x, [f"{tick:g}" for tick in x])
    ax.minorticks_off()
    ax.legend(frameon=False, fontsize=8, title="with 95% intervals", title_fontsize=8)


def _roc_trial(grid: list[float], seed: int) -> Records:
    truth, S = draw("ba2", 800, seed)
    return [
        {"method": name, "lam": lam, "seed": seed}
        | {rate.__name__: rate(certified(fit), truth) for rate in (metrics.tpr, metrics.fpr)}
        for name, model in METHODS.items()
        for lam, fit in zip(grid, path(S, model, grid, progress=False).results, strict=True)
    ]


def roc(setup: Setup) -> Outcome:
    """True against false positive rates for degree two at n = 800, with λ from 0 to 1."""
    # ALPE's curve bends at small λ and the NGLs' at large, so each half of the grid is fine.
    small, large = np.geomspace(1e-5, 0.1, setup.pick(41, 5)), setup.pick(18, 3)
    grid = [0.0, *small, *np.linspace(0.15, 1, large)]
    records = setup.repeat(_roc_trial, product([grid], setup.seeds))
    table, (whole, corner) = summary(records, ["method", "lam"]), panels(2)
    names = {"xlabel": "false positive rate", "ylabel": "true positive rate"}
    plots.bands(whole, table, "fpr", "tpr", "method", title="All λ from 0 to 1", **names)
    whole.set_xscale("symlog", linthresh=1e-4)  # logarithmic, but with room for a rate of 0
    whole.set_xlim(-2e-5, 1)
    view = {"xlim": (-3e-4, 1.1 * max(LOW_RATES)), "ylim": (0.94, 1.003)}
    plots.bands(corner, table, "fpr", "tpr", "method", title="The top left corner", **view, **names)
    for level in LOW_RATES:
        corner.axvline(level, color="grey", linestyle=":", linewidth=0.8)
    return Outcome(table, whole, roc_findings(records))


def _heights(records: pd.DataFrame) -> Array:
    """The mean curve's true positive rate at each low rate, or 0 if it never gets that low."""
    curve = records.groupby("lam")[["fpr", "tpr"]].mean().sort_values(["fpr", "tpr"])
    return np.asarray(np.interp(LOW_RATES, curve["fpr"], curve["tpr"].cummax(), left=0))


def roc_findings(records: pd.DataFrame) -> list[Finding]:
    """The verdict at each low rate, then at all of them."""
    heights = {
        name: verdicts.jackknife(_heights, rows).T for name, rows in records.groupby("method")
    }
    among, findings = len(RIVALS) * len(LOW_RATES), []
    for k, level in enumerate(LOW_RATES):
        ours = heights[ALPE][k]
        leads = {name: verdicts.mean(ours - heights[name][k], among) for name in RIVALS}
        near = [f"{leads[name]:+.2%} over {name}" for name in RIVALS if heights[name][k].any()]
        far = [name for name in RIVALS if not heights[name][k].any()]
        measured = f"It is {ours.mean():.1%}" + f", a lead of {' and '.join(near)}" * bool(near)
        measured += f". No λ takes {' or '.join(far)} that low" * bool(far)
        claim = f"ALPE's true positive rate is the highest at a false positive rate of {level}"
        findings.append(Finding(claim, measured, verdicts.above(0, leads.values())))
    each = [finding.verdict for finding in findings]
    measured = f"Shown at {each.count(verdicts.YES)} of {len(each)}"
    return [
        *findings,
        Finding("It is the highest at all of them", measured, verdicts.jointly(each)),
    ]
