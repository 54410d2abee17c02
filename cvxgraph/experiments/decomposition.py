"""Janzamin and Anandkumar: an 8 × 8 grid with mixed signs, λ = 0.2 and γ = 2.08·√(log p / n)."""

from __future__ import annotations

from itertools import islice, product

import numpy as np
import pandas as pd

from .. import generators, metrics, plots
from ..files import read_table
from ..models.named import decompose, glasso
from ..numerics.linalg import Array
from ..plots import bands
from ..problem.covariances import covariance
from .belief import propagate, walk_summability
from .harness import Outcome, Records, Setup, certified, panels, summary

SIDE, LAM = 8, 0.2


def _gamma(n: int) -> float:
    return 2.08 * float(np.sqrt(np.log(SIDE**2) / n))


def _instance(n: int, seed: int) -> tuple[generators.DecompositionModel, Array]:
    model = generators.decomposition_model(SIDE, seed=seed)
    return model, covariance(generators.sample_gaussian(model.covariance, n, (seed, n)), False)


def _exact_trial(seed: int) -> Records:
    model = generators.decomposition_model(SIDE, seed=seed)
    result = certified(decompose(model.covariance, 0, LAM, tol=1e-18))
    markov, residual = result.precision - model.markov, result.residual - model.residual
    return [{"seed": seed, "markov": np.abs(markov).max(), "residual": np.abs(residual).max()}]


def exact_recovery(setup: Setup) -> Outcome:
    """Both parts recovered from exact statistics, with γ = 0."""
    table, (left, right) = setup.repeat(_exact_trial, product(setup.seeds)), panels(2, 4.2)
    model = generators.decomposition_model(SIDE, seed=0)
    result = certified(decompose(model.covariance, 0, LAM))
    upper = np.triu_indices(SIDE**2, 1)
    left.plot(model.markov[upper], result.precision[upper], "o", markersize=4, label="J_M")
    left.plot(model.residual[upper], result.residual[upper], "x", label="Σ_R")
    left.set(xlabel="true entry", ylabel="recovered entry")
    for part, marker, label in ("markov", "o", "J_M"), ("residual", "x", "Σ_R"):
        right.semilogy(table["seed"], table[part], marker, markersize=4, label=label)
    right.set(xlabel="realisation", ylabel="largest error in an entry")
    left.legend(frameon=False)
    return table, left


def _sample_trial(n: int, seed: int) -> Records:
    model, S = _instance(n, seed)
    split, plain = certified(decompose(S, _gamma(n), LAM)), certified(glasso(S, _gamma(n)))
    overall = np.linalg.inv(model.covariance)
    estimates = {"decomposition": np.linalg.inv(split.overall_covariance), "graphical lasso": plain}
    parts = {"Markov": (split, model.markov), "residual": (split.residual, model.residual)}
    errors = {name: metrics.relative_error(each, overall) for name, each in estimates.items()}
    return [
        *(
            {"n": n, "curve": name, "f_score": metrics.f_score(*pair, threshold=0)}
            for name, pair in parts.items()
        ),
        *({"n": n, "curve": name, "relative_error": error} for name, error in errors.items()),
    ]


def _against_sample_size(setup: Setup, measure: str, label: str) -> Outcome:
    sizes = setup.pick([500, 1000, 2000, 4000, 8000, 16000, 32000, 64000], [1000, 8000, 64000])
    records = setup.repeat(_sample_trial, product(sizes, setup.seeds))
    table, (ax,) = summary(records[["curve", "n", measure]].dropna(), ["curve", "n"]), panels(1)
    bands(ax, table, "n", measure, "curve", xscale="log", ylabel=label)
    return table, ax


def support_recovery(setup: Setup) -> Outcome:
    """The F-score of each part's support against n."""
    return _against_sample_size(setup, "f_score", "F-score of the support")


def precision_error(setup: Setup) -> Outcome:
    """The error in the overall precision, beside the graphical lasso's."""
    return _against_sample_size(setup, "relative_error", "relative error of the overall precision")


def limits(setup: Setup) -> Outcome:
    """λ → 0 gives soft thresholding, and λ → ∞ the graphical lasso."""
    S, gamma = _instance(4000, 0)[1], _gamma(4000)
    thresholded = S - (S - np.diag(S.diagonal())).clip(-gamma, gamma)
    ends = {"soft thresholding": thresholded, "graphical lasso": glasso(S, gamma).covariance}
    records = []
    for lam in np.linspace(0, 0.5, 26):
        total = certified(decompose(S, gamma, lam)).overall_covariance
        records.append(
            {"lam": lam} | {k: metrics.relative_error(total, v) for k, v in ends.items()}
        )
    table, (ax,) = pd.DataFrame(records), panels(1)
    for name in ends:
        ax.plot(table["lam"], table[name], ".-", label=f"from {name}")
    ax.set(xlabel="λ", ylabel="relative distance of Σ_M + Σ_R")
    ax.legend(frameon=False)
    return table, ax


def _belief_trial(seed: int) -> Records:
    model = generators.decomposition_model(SIDE, share=0.5, seed=seed)
    result, records = certified(decompose(model.covariance, 0, LAM)), []
    mean = np.random.default_rng(seed).uniform(0, 1, SIDE**2)
    overall = np.linalg.inv(result.overall_covariance)
    for name, J in ("J_M", result.precision), ("overall precision", overall):
        variance, radius = np.linalg.inv(J).diagonal(), walk_summability(J)
        records += [
            {
                "model": name,
                "iteration": k,
                "mean_error": np.abs(means - mean).mean(),
                "variance_error": np.abs(variances - variance).mean(),
                "walk_summability": radius,
            }
            for k, (means, variances) in enumerate(islice(propagate(J, J @ mean), 31))
        ]
    return records


def belief_propagation(setup: Setup) -> Outcome:
    """Loopy belief propagation on J_M and on the overall precision. Medians and quartiles."""
    groups = setup.repeat(_belief_trial, product(setup.seeds)).groupby(["model", "iteration"])
    table = groups.median().join(groups.quantile(0.25).add_suffix("_q1"))
    table, axes = table.join(groups.quantile(0.75).add_suffix("_q3")).reset_index(), panels(2)
    for ax, error in zip(axes, ["mean_error", "variance_error"], strict=True):
        for name, rows in table.groupby("model"):
            label = f"{name}: walk-summability {rows['walk_summability'].iloc[0]:.2f}"
            ax.semilogy(rows["iteration"], rows[error], ".-", label=label)
            ax.fill_between(rows["iteration"], rows[f"{error}_q1"], rows[f"{error}_q3"], alpha=0.15)
        ax.set(xlabel="iteration", ylabel=error.replace("_", " "))
    axes[0].legend(frameon=False, fontsize=8)
    return table, axes[0]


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
    return table, plots.graph(result, groups=None if sectors is None else dict(sectors), names=True)
