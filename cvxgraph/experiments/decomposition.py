"""Janzamin and Anandkumar's experiments and limiting cases."""

from __future__ import annotations

from itertools import islice, product

import numpy as np
import pandas as pd
import scipy.stats

from .. import generators, metrics, plots
from ..files import read_table
from ..models.named import decompose, glasso
from ..numerics.linalg import Array
from . import verdicts
from .belief import propagate, walk_summability
from .harness import EXACT, Outcome, Records, Setup, certified, panels, summary
from .verdicts import Finding

SIDE, LAM = 8, 0.2  # the talk's grid, and the largest entry of the true Markov part
GAMMA = 2.08  # times the rate: just above 2, about the largest of p²/2 errors of unit variance
SIZES = [500 * 2**k for k in range(8)], [1000, 8000, 64_000]  # in full, and for a quick run
TRIED = [0, 0.06, 0.125, 0.25, 0.35, 0.5, 0.75, 1, GAMMA]  # γ over the rate, to find the best
SWEEPS = 30


def rate(p: int, n: int) -> float:
    return float(np.sqrt(np.log(p) / n))


def instance(n: int, seed: int, side: int = SIDE) -> tuple[generators.DecompositionModel, Array]:
    """A true model, and a sample covariance from Wishart's law, as cheap at any n."""
    model, rng = generators.decomposition_model(side, seed=seed), np.random.default_rng((seed, n))
    return model, scipy.stats.wishart.rvs(n, model.covariance / n, random_state=rng)


def _precision_trial(n: int, seed: int) -> Records:
    (model, S), records = instance(n, seed), []
    overall = np.linalg.inv(model.covariance)
    for multiple in TRIED:
        gamma = multiple * rate(SIDE**2, n)
        split, plain = certified(decompose(S, gamma, LAM)), certified(glasso(S, gamma))
        fits = {"decomposition": np.linalg.inv(split.overall_covariance), "graphical lasso": plain}
        records += [
            {"curve": name, "n": n, "multiple": multiple, "seed": seed}
            | {"relative_error": metrics.relative_error(fit, overall)}
            for name, fit in fits.items()
        ]
    return records


def precision_error(setup: Setup) -> Outcome:
    """The error in the overall precision, beside the graphical lasso's."""
    sizes = setup.pick(*SIZES)
    records = setup.repeat(_precision_trial, product(sizes, setup.seeds))
    means = records.groupby(["curve", "n", "multiple"])["relative_error"].transform("mean")
    choices = {
        f"both at γ = {GAMMA} r": records["multiple"] == GAMMA,
        "each at its best γ": means
        == means.groupby([records["curve"], records["n"]]).transform("min"),
    }
    axes, tables, findings = panels(2, sharey=True), [], []
    for ax, (choice, chosen) in zip(axes, choices.items(), strict=True):
        tables.append(summary(records[chosen], ["curve", "n", "multiple"]).assign(choice=choice))
        names = {"xlabel": "observations n", "ylabel": "relative error of the overall precision"}
        plots.bands(ax, tables[-1], "n", "relative_error", "curve", xscale="log", **names)
        ax.set_title(choice.capitalize().replace(" r", " √(log p / n)"))
        errors = records[chosen].pivot_table("relative_error", "seed", ["curve", "n"])
        ours, theirs = errors["decomposition"], errors["graphical lasso"]
        leads = {n: verdicts.mean(1 - ours[n] / theirs[n], len(sizes)) for n in sizes}
        ends = (f"{leads[n]:+.1%} at n = {n:,}" for n in (sizes[0], sizes[-1]))
        claim = f"The overall precision errs less than the graphical lasso's at every n, {choice}"
        measured = f"Its error is lower by {', and '.join(ends)}"
        findings.append(Finding(claim, measured, verdicts.above(0, leads.values())))
    return Outcome(pd.concat(tables), axes[0], findings)


def limits(setup: Setup) -> Outcome:
    """λ → 0 gives soft thresholding, and λ → ∞ the graphical lasso."""
    S, gamma = instance(4000, 0)[1], GAMMA * rate(SIDE**2, 4000)
    thresholded = S - (S - np.diag(S.diagonal())).clip(-gamma, gamma)
    lasso = certified(glasso(S, gamma)).covariance
    ends, records = {"soft thresholding": thresholded, "graphical lasso": lasso}, []
    for lam in np.linspace(0, 0.5, 26):
        total = certified(decompose(S, gamma, lam)).overall_covariance
        records.append(
            {"lam": lam} | {k: metrics.relative_error(total, v) for k, v in ends.items()}
        )
    table, (ax,) = pd.DataFrame(records), panels(1)
    for name in ends:
        ax.plot(table["lam"], table[name], ".-", label=f"from {name}")
    ax.set(xlabel="λ", ylabel="relative distance of the overall covariance")
    ax.legend(frameon=False)
    findings = [
        Finding(
            claim,
            f"At λ = {end['lam']:g}, the relative distance from {name} is {end[name]:.0e}",
            verdicts.holds(end[name] < EXACT),
        )
        for claim, name, end in [
            ("λ → 0 gives a threshold estimator", "soft thresholding", records[0]),
            ("λ → ∞ gives the graphical lasso", "graphical lasso", records[-1]),
        ]
    ]
    return Outcome(table, ax, findings)


def _belief_trial(share: float, seed: int) -> Records:
    model = generators.decomposition_model(SIDE, share, seed)
    result, records = certified(decompose(model.covariance, 0, LAM)), []
    mean = np.random.default_rng(seed).uniform(0, 1, SIDE**2)
    overall = np.linalg.inv(result.overall_covariance)
    for name, J in ("Markov part", result.precision), ("overall precision", overall):
        variance, radius = np.linalg.inv(J).diagonal(), walk_summability(J)
        records += [
            {"model": name, "share": share, "iteration": k, "seed": seed}
            | {
                "mean_error": np.abs(means - mean).mean(),
                "variance_error": np.abs(variances - variance).mean(),
                "walk_summability": radius,
            }
            for k, (means, variances) in enumerate(islice(propagate(J, J @ mean), SWEEPS + 1))
        ]
    return records


def belief_propagation(setup: Setup) -> Outcome:
    """Loopy belief propagation on the Markov part and on the overall precision."""
    records = setup.repeat(_belief_trial, product([0.2, 0.5], setup.seeds))
    groups = records.drop(columns="seed").groupby(["model", "share", "iteration"])
    table = groups.median().join(groups.quantile(0.25).add_suffix("_q1"))
    table, axes = table.join(groups.quantile(0.75).add_suffix("_q3")).reset_index(), panels(2)
    errors = {"mean_error": "means", "variance_error": "variances"}
    for ax, (error, quantity) in zip(axes, errors.items(), strict=True):
        for (name, share), rows in table.groupby(["model", "share"]):
            label = f"{name}, residuals on {share:.0%} of edges"
            ax.semilogy(rows["iteration"], rows[error], ".-", label=label)
            ax.fill_between(rows["iteration"], rows[f"{error}_q1"], rows[f"{error}_q3"], alpha=0.15)
        ax.set(xlabel="sweep", ylabel=f"mean absolute error of the {quantity}")
    below = {"loc": "outside lower center", "ncols": 2, "frameon": False, "fontsize": 8}
    axes[0].figure.legend(handles=list(axes[0].lines), **below)
    findings = []
    for share, rows in records[records["iteration"] == SWEEPS].groupby("share"):
        markov, overall = (each.set_index("seed") for _, each in rows.groupby("model"))
        better = verdicts.share((markov[list(errors)] < overall[list(errors)]).all(axis=1))
        a, b = (each.median(numeric_only=True) for each in (markov, overall))
        measured = (
            f"In {better:.0%}. Median errors after {SWEEPS} sweeps are "
            f"{a['mean_error']:.0e} against {b['mean_error']:.0e} in the means, and "
            f"{a['variance_error']:.2g} against {b['variance_error']:.2g} in the variances. "
            "Walk-summability is "
            f"{a['walk_summability']:.2f} against {b['walk_summability']:.2f}"
        )
        claim = f"Belief propagation errs less on the Markov part ({share:.0%} with residuals)"
        findings.append(Finding(claim, measured, verdicts.above(verdicts.USUALLY, [better])))
    return Outcome(table, axes[0], findings)


def stocks(setup: Setup) -> Outcome:
    """Stock returns from --data: Markov edges solid, residual edges dotted, nodes by sector."""
    if setup.data is None:
        raise ValueError("'stocks' needs --data, a file of prices with one column for each stock")
    prices, sectors = read_table(setup.data), None
    if (prices <= 0).any(axis=None):
        raise ValueError(f"{setup.data} must hold prices, which are positive")
    beside = setup.data.with_name(setup.data.name.replace("prices", "labels"))
    if labels := setup.labels or (beside if beside != setup.data and beside.exists() else None):
        sectors = pd.read_csv(labels, index_col=0, dtype=str, keep_default_na=False).iloc[:, 0]
    result = certified(decompose(np.log(prices).diff().corr(), gamma=0.4, lam=0.12))
    table = pd.DataFrame(
        {"source": a, "target": b, **data} for a, b, data in result.to_networkx().edges(data=True)
    )
    ax = plots.graph(result, groups=None if sectors is None else dict(sectors), names=True)
    counts = []
    for kind, column in ("Markov", "weight"), ("residual", "residual"):
        edges = table[table[column] != 0] if len(table) else table
        counts.append(f"{len(edges)} {kind} edges")
        if sectors is not None and len(edges):
            within = edges["source"].map(sectors) == edges["target"].map(sectors)
            counts[-1] += f", {within.mean():.0%} within a sector"
    return Outcome(table, ax, [Finding("None", "; ".join(counts))])
