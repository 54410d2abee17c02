"""How a solver did: its convergence, its optimality and its report."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..numerics.sparse import Pairs
from ..problem import scaling
from ..problem.structures import LAPLACIAN
from .canvas import BLUE, GREY, RED, Report, Result, Trace, axes_for, legend, literal


def convergence(result: Result, ax: Axes | None = None) -> Axes:
    """The primal value and the certified dual value at each iteration, with their gap."""
    ax, steps = axes_for(ax), result.history
    k = [step.iteration for step in steps]
    lower = np.array([step.lower_bound for step in steps])
    ax.plot(k, [step.objective for step in steps], ".-", color=BLUE, label="primal value")
    ax.plot(k, np.where(np.isfinite(lower), lower, np.nan), ".-", color=RED, label="dual value")
    ax.set(xlabel="iteration", ylabel="objective")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    right = ax.twinx()
    gaps = np.array([step.gap for step in steps]).clip(min=1e-18)
    right.semilogy(k, np.where(np.isfinite(gaps), gaps, np.nan), "--", color=GREY, label="gap")
    right.set_ylabel("gap")
    above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
    right.legend(handles=[*ax.lines, *right.lines], frameon=False, **above)
    return ax


def slackness(result: Result, ax: Axes | None = None) -> Axes:
    """Resistance against cost: edges lie on the diagonal and all other pairs below it.

    For a precision matrix, each Θᵢⱼ against its slack (Θ⁻¹ − S)ᵢⱼ.
    """
    ax, problem = axes_for(ax), result.linearised
    pairs = Pairs.all(problem.p)
    pairs = pairs[problem.allowed(pairs)]
    values, data = result.matrix.at(pairs), pairs.of(problem.data)
    fitted = pairs.of(problem.structure.adjoint(result.covariance / scaling.factor(problem)))
    if problem.structure == LAPLACIAN:
        x, y = problem.slopes(pairs, np.abs(values)) - data, -fitted
        ends = y.min(initial=np.inf), y.max(initial=0)
        ax.loglog(ends, ends, color="black", linewidth=0.6)
        ax.set(xlabel="cost", ylabel="effective resistance")
        ax.tick_params(axis="x", which="minor", labelrotation=45)
    else:
        x, y = fitted - data, values
        ax.set(xlabel="slack (Θ⁻¹ − S)ᵢⱼ", ylabel="Θᵢⱼ")
    size = np.clip(3000 / (len(pairs) or 1), 9, 20)
    style: dict[str, Any] = {"s": size, "linewidths": 0.7, "rasterized": True}
    ax.scatter(x[values == 0], y[values == 0], c="none", edgecolors=GREY, label="no edge", **style)
    ax.scatter(x[values != 0], y[values != 0], c=BLUE, label="edge", **style)
    ax.legend(frameon=False)
    return ax


def report(verified: Report, ax: Axes | None = None) -> Axes:
    """Each case's gap per variable against the tolerance."""
    outcomes = verified.outcomes
    ax = axes_for(ax, (6.4, 1 + 0.25 * len(outcomes)))
    for row, outcome in enumerate(outcomes):
        gap = outcome.certificate.gap / outcome.case.order if outcome.certificate else np.inf
        if gap < np.inf:
            ax.barh(row, max(gap, 1e-16), left=1e-17, color=BLUE if outcome.passed else RED)
        else:
            ax.text(2e-17, row, outcome.verdict, color=RED, va="center")
    ax.axvline(verified.tol, color="black", linewidth=0.8)
    names = [outcome.case.name for outcome in outcomes]
    ax.set_yticks(range(len(outcomes)), names, **literal(names))
    ax.set(xscale="log", xlabel="gap per variable", ylim=(len(outcomes) - 0.5, -0.5))
    ax.set_xlim(left=1e-17)
    return ax


def trace(traced: Trace, timed: bool = False, ax: Axes | None = None) -> Axes:
    """Each solver's suboptimality. Crosses along the top mark infeasible iterates."""
    ax = axes_for(ax)
    for name, gaps in traced.runs.items():
        x, outside = traced.seconds[name] if timed else np.arange(gaps.size), np.isinf(gaps)
        shown = np.where(outside, np.nan, gaps.clip(min=traced.resolution))
        (line,) = ax.plot(x, shown, ".-", markersize=3, label=name)
        if outside.any():
            style: Any = {"color": line.get_color(), "transform": ax.get_xaxis_transform()}
            ax.plot(x[outside], [0.98] * outside.sum(), "x", label=f"{name}: infeasible", **style)
    ax.axhline(traced.resolution, color=GREY, linestyle=":", label="resolution")
    ax.set(xlabel="seconds" if timed else "iteration", ylabel="objective − optimum", yscale="log")
    if not timed:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax
