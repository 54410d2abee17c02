"""Pictures of results. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from .numerics.sparse import Pairs
from .problem import inputs, scaling
from .problem.structures import LAPLACIAN

# Results, paths and reports offer `plot`, so they lie above this module, which only reads them.
Result: TypeAlias = Any
Certificate: TypeAlias = Any
Path: TypeAlias = Any
Report: TypeAlias = Any
Trace: TypeAlias = Any

BLUE, RED, GREY = "#2b6cb0", "#c53030", "#718096"
_NAMED = 60  # the most variables whose names are drawn


def _axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def graph(
    result: Result,
    ax: Axes | None = None,
    positions: Mapping[Any, Any] | None = None,
    groups: Mapping[Any, str] | None = None,
    names: bool | None = None,
) -> Axes:
    """Edges are solid, blue if Θᵢⱼ < 0 and red if not, and residual edges dotted.

    ``groups`` colours the nodes.
    """
    ax, G = _axes(ax, (7, 7)), result if isinstance(result, nx.Graph) else result.to_networkx()
    positions = positions or _layout(G)
    for key, style in ("weight", "solid"), ("residual", "dotted"):
        drawn = [(a, b, value) for a, b, value in G.edges(data=key, default=0) if value]
        if drawn:
            values, solid = np.array([edge[2] for edge in drawn]), key == "weight"
            lines = LineCollection(
                [_arc(positions[a], positions[b], 0 if solid else 0.25) for a, b, _ in drawn],
                linewidths=0.3 + 2 * np.abs(values) / np.abs(values).max() if solid else 1.2,
                colors=np.where(values > 0, BLUE, RED).tolist() if solid else "black",
                linestyles=style,
                alpha=0.6,
                zorder=1,
            )
            ax.add_collection(lines)
    group_of = {node: (groups or {}).get(node, "") for node in G}
    for k, group in enumerate(sorted(set(group_of.values()))):
        x, y = np.array([positions[node] for node in G if group_of[node] == group]).T
        colour = f"C{k + 1}" if groups else GREY
        ax.scatter(x, y, min(60, 3000 / len(G)), colour, edgecolors="white", label=group, zorder=2)
    if groups:
        for text in ax.legend(frameon=False, fontsize=8).get_texts():
            text.set_parse_math(False)
    for node in G if (len(G) <= _NAMED if names is None else names) else ():
        offset: dict[str, Any] = {"xytext": (3, 3), "textcoords": "offset points"}
        ax.annotate(str(node), positions[node], fontsize=7, parse_math=False, **offset)
    ax.set_axis_off()
    return ax


def _layout(G: nx.Graph) -> Any:
    """Springs, with the strongest forest pulling hardest so that dense graphs keep their shape."""
    springs = nx.Graph()
    springs.add_nodes_from(G)
    springs.add_weighted_edges_from((a, b, abs(w)) for a, b, w in G.edges(data="weight", default=1))
    if not 2 < len(G) <= 300:
        return nx.spring_layout(springs, weight=None, seed=0)
    nx.set_edge_attributes(springs, 4.0, "length")
    springs.add_edges_from(nx.maximum_spanning_tree(springs).edges, length=1.0)
    hub = max(springs, key=springs.degree)
    for part in list(nx.connected_components(springs)):
        if hub not in part:  # a loose tether keeps each component in the picture
            springs.add_edge(hub, max((n for n in G if n in part), key=springs.degree), length=8.0)
    return nx.kamada_kawai_layout(springs, weight="length")


def _arc(start: Any, end: Any, bend: float) -> Any:
    """Bent so that a residual edge shows beside the Markov edge on the same pair."""
    s, step = np.linspace(0, 1, 9 if bend else 2)[:, None], np.subtract(end, start)
    return start + s * step + 2 * bend * s * (1 - s) * np.array([-step[1], step[0]])


def matrix(result: Result, ax: Axes | None = None) -> Axes:
    """The off-diagonal entries of Θ. White is exactly zero."""
    ax = _axes(ax, (6.4, 5.4))
    theta, limit = result.graph_matrix.dense(), result.graph_matrix.magnitudes.max(initial=0) or 1
    shown = np.ma.masked_array(theta, (theta == 0) | np.eye(len(theta), dtype=bool))
    image = ax.imshow(shown, cmap="coolwarm", vmin=-limit, vmax=limit, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Θᵢⱼ")
    return _name_axes(ax, result.labels)


def violations(certificate: Certificate, ax: Axes | None = None) -> Axes:
    """How far each entry is from its first-order condition. White meets it."""
    if not certificate.violations:
        raise ValueError("it lists no violations: certify finds them in a suboptimal matrix")
    ax, labels = _axes(ax, (6.4, 5.4)), certificate.problem.labels
    place, sizes = {label: k for k, label in enumerate(labels)}, np.zeros((len(labels),) * 2)
    for violation in certificate.violations:
        i, j = map(place.__getitem__, violation.pair)
        sizes[i, j] = sizes[j, i] = violation.size
    image = ax.imshow(np.ma.masked_equal(sizes, 0), cmap="Reds", vmin=0, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="violation, relative to the entry's scale")
    return _name_axes(ax, labels)


def _name_axes(ax: Axes, labels: Any) -> Axes:
    if len(labels) <= _NAMED:
        ticks, names = range(len(labels)), [str(label) for label in labels]
        ax.set_xticks(ticks, names, fontsize=6, rotation=90, parse_math=False)
        ax.set_yticks(ticks, names, fontsize=6, parse_math=False)
    return ax


def convergence(result: Result, ax: Axes | None = None) -> Axes:
    """The primal value and the certified dual value at each iteration, with their gap."""
    ax, steps = _axes(ax), result.history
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
    ax, problem = _axes(ax), result.linearised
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
    for chosen, colour, label in (values == 0, GREY, "no edge"), (values != 0, BLUE, "edge"):
        ax.scatter(x[chosen], y[chosen], 9, colour, linewidths=0, label=label, rasterized=True)
    ax.legend(frameon=False)
    return ax


def path(solved: Path, ax: Axes | None = None) -> Axes:
    """Each weight −Θᵢⱼ along a path; with two parameters, along the first curve of its grid."""
    ax, (name, *others) = _axes(ax), solved[0].parameters
    first = solved[0].parameters
    alike = [p for p in solved if all(p.parameters[k] == first[k] for k in others)]
    if len(alike) == 1:  # the other parameters move with the first
        ratios = [[p.parameters[k] / (p.parameters[name] or 1) for k in others] for p in solved]
        alike = [p for p, own in zip(solved, ratios, strict=True) if np.allclose(own, ratios[0])]
    found = [(point.parameters[name], point.result) for point in alike if point.result]
    found.sort(key=lambda each: each[0])
    if not found:
        raise ValueError("no point of the path has a solution")
    keys = np.unique(np.concatenate([result.graph_matrix.pairs.keys for _, result in found]))
    pairs, x = Pairs(found[0][1].problem.p, keys), [value for value, _ in found]
    ax.plot(
        x, [-result.graph_matrix.at(pairs) for _, result in found], color=BLUE, lw=0.6, alpha=0.5
    )
    ax.set(xlabel=name, ylabel="weight −Θᵢⱼ", xscale="log" if x[0] > 0 else "linear")
    right = ax.twinx()
    right.plot(x, [result.edge_count for _, result in found], "--", color=RED)
    right.set_ylabel("edges", color=RED)
    return ax


def report(verified: Report, ax: Axes | None = None) -> Axes:
    """Each case's gap per variable against the tolerance."""
    outcomes = verified.outcomes
    ax = _axes(ax, (6.4, 1 + 0.25 * len(outcomes)))
    for row, outcome in enumerate(outcomes):
        gap = outcome.certificate.gap / outcome.case.order if outcome.certificate else np.inf
        if gap < np.inf:
            ax.barh(row, max(gap, 1e-16), left=1e-17, color=BLUE if outcome.passed else RED)
        else:
            ax.text(2e-17, row, outcome.verdict, color=RED, va="center")
    ax.axvline(verified.tol, color="black", linewidth=0.8)
    ax.set_yticks(range(len(outcomes)), [outcome.case.name for outcome in outcomes])
    ax.set(xscale="log", xlabel="gap per variable", ylim=(len(outcomes) - 0.5, -0.5))
    ax.set_xlim(left=1e-17)
    return ax


def trace(traced: Trace, timed: bool = False, ax: Axes | None = None) -> Axes:
    """Each solver's suboptimality. Crosses along the top mark infeasible iterates."""
    ax = _axes(ax)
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
    ax.legend(frameon=False)
    return ax


def bands(ax: Any, table: Any, x: str, y: str, by: str, **settings: Any) -> None:
    """One curve for each value of ``by``, in a band of one standard deviation."""
    for (name, rows), marker in zip(table.groupby(by, sort=False), cycle("os^vDxP"), strict=False):
        (line,) = ax.plot(rows[x], rows[y], marker=marker, markersize=3.5, label=name)
        low, high = rows[y] - rows[f"{y}_sd"], rows[y] + rows[f"{y}_sd"]
        ax.fill_between(rows[x], low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.set(**{"xlabel": x, "ylabel": y.replace("_", " ")} | settings)
    ax.legend(frameon=False, fontsize=8)


def comparison(table: Any, x: str, axes: Any = None) -> Any:
    """Each method's relative error and F-score against the sample size, on two axes."""
    if axes is None:
        axes = plt.subplots(1, 2, figsize=(9.6, 3.6), layout="constrained")[1]
    table, ticks = table.sort_values(x, kind="stable"), table[x].unique()
    bands(axes[0], table, x, "relative_error", "method", xscale="log")
    bands(axes[1], table, x, "f_score", "method", xscale="log", ylabel="F-score")
    for ax in axes:
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
    return axes


def draw(result: Result, kind: str, **options: Any) -> Axes:
    kinds: dict[str, Any] = {f.__name__: f for f in (graph, matrix, convergence, slackness)}
    return kinds[inputs.choice(kind, "plot", kinds)](result, **options)


def side_by_side(results: list[Result], kind: str, **options: Any) -> Any:
    """A panel for each result. Graphs share one layout."""
    if "ax" in options:
        raise ValueError("a joint result draws a panel for each group: use result[k].plot(ax=ax)")
    size = 4.8 * len(results), 4.8
    axes = plt.subplots(1, len(results), figsize=size, layout="constrained", squeeze=False)[1][0]
    if kind == "graph" and "positions" not in options:
        options["positions"] = _layout(nx.compose_all([each.to_networkx() for each in results]))
    for k, (result, ax) in enumerate(zip(results, axes, strict=True)):
        draw(result, kind, ax=ax, **options).set_title(f"group {k}")
    return axes


def save(ax: Any, target: Any) -> None:
    """Write the figure that holds these axes, and close it."""
    figure: Any = np.ravel(ax)[0].figure
    figure.savefig(target, dpi=130)
    plt.close(figure)
