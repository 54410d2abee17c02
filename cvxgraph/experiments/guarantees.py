"""Janzamin and Anandkumar's guarantees, on grids with mixed signs. The rate is √(log p / n)."""

from __future__ import annotations

from dataclasses import astuple
from itertools import product

import numpy as np
import pandas as pd

from .. import generators, metrics
from ..models.named import decompose
from ..plots import bands
from ..problem.covariances import covariance
from . import verdicts
from .decomposition import GAMMA, LAM, SIDE, SIZES, instance, rate
from .harness import EXACT, Outcome, Records, Setup, certified, panels, rate_panel, summary
from .verdicts import USUALLY, Finding

PARTS = {"markov": "Markov part", "residual": "residual"}
# The theorem names no constant for γ, so the signs are tried at several multiples of the rate.
MULTIPLES = [GAMMA, 4, 6]


def _exact_trial(seed: int) -> Records:
    model = generators.decomposition_model(SIDE, seed=seed)
    result = certified(decompose(model.covariance, 0, LAM, tol=1e-18))
    markov, residual = result.precision - model.markov, result.residual - model.residual
    return [{"seed": seed, "markov": np.abs(markov).max(), "residual": np.abs(residual).max()}]


def exact_recovery(setup: Setup) -> Outcome:
    """Both parts recovered from the true covariance, with γ = 0."""
    table, (left, right) = setup.repeat(_exact_trial, product(setup.seeds)), panels(2)
    model = generators.decomposition_model(SIDE, seed=0)
    result, upper = certified(decompose(model.covariance, 0, LAM)), np.triu_indices(SIDE**2, 1)
    found = {"markov": result.precision, "residual": result.residual}
    for (part, label), marker in zip(PARTS.items(), "ox", strict=True):
        style = {"marker": marker, "linestyle": "", "markersize": 4, "label": label}
        left.plot(getattr(model, part)[upper], found[part][upper], **style)
        right.semilogy(table["seed"], table[part], **style)
    left.set(xlabel="true entry", ylabel="recovered entry", title="One realisation")
    right.set(xlabel="realisation", ylabel="largest error in an entry", title="All of them")
    left.locator_params(nbins=5)
    left.legend(frameon=False)
    worst = table[list(PARTS)].max(axis=None)
    claim = "The true covariance determines both parts"
    finding = Finding(claim, f"The largest error is {worst:.0e}", verdicts.holds(worst < EXACT))
    return Outcome(table, left, [finding])


def _trial(side: int, n: int, multiple: float, margin: float, seed: int) -> Records:
    """Each part's scores, at γ = multiple · rate and λ = the largest true entry + margin · rate."""
    (model, S), r = instance(n, seed, side), rate(side**2, n)
    result = certified(decompose(S, multiple * r, LAM + margin * r))
    pairs = (result.precision, model.markov), (result.residual, model.residual)
    return [
        {"part": part, "p": side**2, "n": n, "rate": r, "multiple": multiple, "seed": seed}
        | {
            "f_score": metrics.f_score(found, true, threshold=0),
            "wrong_signs": np.triu(np.sign(found) != np.sign(true)).sum(),
            "largest_error": np.abs(found - true).max(),
        }
        for part, (found, true) in zip(PARTS.values(), pairs, strict=True)
    ]


def support_recovery(setup: Setup) -> Outcome:
    """The F-score of each part's support against n, with λ at the largest true entry."""
    sizes = setup.pick(*SIZES)
    records = setup.repeat(_trial, product([SIDE], sizes, [GAMMA], [0], setup.seeds))
    table, (ax,) = summary(records[["part", "n", "seed", "f_score"]], ["part", "n"]), panels(1)
    names = {"xlabel": "observations n", "ylabel": "F-score of the support"}
    bands(ax, table, "n", "f_score", "part", xscale="log", **names)
    findings = []
    for part, scores in records[records["n"] == sizes[-1]].groupby("part")["f_score"]:
        exact = verdicts.share(scores == 1)
        measured = (
            f"At n = {sizes[-1]:,}: exact in {exact:.0%}, with a mean F of {scores.mean():.3f}"
        )
        claim = f"The {part}'s support is recovered, at γ = {GAMMA} r"
        findings.append(Finding(claim, measured, verdicts.above(USUALLY, [exact])))
    return Outcome(table, ax, findings)


def sign_consistency(setup: Setup) -> Outcome:
    """How often every entry of each part has its true sign (+, − or 0), against n."""
    sizes = setup.pick([1000 * 2**k for k in range(10)], [2000, 32_000, 512_000])
    records = setup.repeat(_trial, product([SIDE], sizes, MULTIPLES, [1], setup.seeds))
    by = ["part", "multiple", "n"]
    table = pd.DataFrame(
        dict(zip(by, keys, strict=True))
        | {"wrong_signs": wrong.mean()}
        | dict(zip(["all_right", "low", "high"], astuple(verdicts.share(wrong == 0)), strict=True))
        for keys, wrong in records.groupby(by)["wrong_signs"]
    )
    axes, findings = panels(2, sharey=True), []
    for ax, (part, curves) in zip(axes, table.groupby("part"), strict=True):
        for (multiple, rows), marker in zip(curves.groupby("multiple"), "os^", strict=True):
            label = f"γ = {multiple:g} √(log p / n)"
            ax.semilogx(rows["n"], rows["all_right"], marker=marker, markersize=3.5, label=label)
            ax.fill_between(rows["n"], rows["low"], rows["high"], alpha=0.15)
        ax.set(xlabel="observations n", title=f"The {part}")
    axes[0].set_ylabel("share with every sign right")
    axes[1].legend(frameon=False, fontsize=8, title="with 95% intervals", title_fontsize=8)
    for multiple, rows in records[records["n"] == sizes[-1]].groupby("multiple"):
        wrong = rows.groupby("seed")["wrong_signs"].sum()
        right = verdicts.share(wrong == 0)
        measured = f"At n = {sizes[-1]:,}: in {right:.0%}, with a mean of {wrong.mean():.2f} wrong"
        claim = f"Every sign in both parts is right, at γ = {multiple:g} r"
        findings.append(Finding(claim, measured, verdicts.above(USUALLY, [right])))
    return Outcome(table, axes[0], findings)


def entry_error(setup: Setup) -> Outcome:
    """Each part's largest error in an entry against √(log p / n), for several p."""
    sides = setup.pick([5, 8, 12, 20], [5, 8])
    sizes = setup.pick([4000 * 2**k for k in range(8)], [8000, 64_000, 512_000])
    records = setup.repeat(_trial, product(sides, sizes, [GAMMA], [1], setup.seeds))
    keys = ["part", "p", "n", "rate"]
    table, axes = summary(records[[*keys, "seed", "largest_error"]], keys), panels(2, sharey=True)
    findings = []
    for ax, (part, rows) in zip(axes, table.groupby("part"), strict=True):
        names = {"xlabel": "√(log p / n)", "ylabel": "largest error in an entry"}
        curves = rows.assign(p=rows["p"].map("p = {}".format))
        rate_panel(ax, curves, "largest_error", "p", title=f"The {part}", **names)
        claim, ratios = f"The {part}'s largest error is O(r)", rows["largest_error"] / rows["rate"]
        found = verdicts.rate(claim, records[records["part"] == part], "largest_error")
        sized = f"{found.measured}. Its mean is {ratios.min():.1f} r to {ratios.max():.1f} r"
        findings.append(found._replace(measured=sized))
    return Outcome(table, axes[0], findings)


def _covariance_trial(p: int, ratio: int, seed: int) -> Records:
    rng, n = np.random.default_rng((p, ratio, seed)), round(ratio * np.log(p))
    # Neighbours in a chain, below the size of 0.5 at which it could cease to be definite.
    links = np.diag(rng.choice([-1, 1], p - 1) * rng.uniform(0.4, 0.45, p - 1), 1)
    truth, r = np.eye(p) + links + links.T, rate(p, n)
    S = covariance(generators.sample_gaussian(truth, n, rng), center=False)
    found = certified(decompose(S, GAMMA * r, r)).residual
    # To first order, with unit variances, a pair joins the residual once |Sᵢⱼ| > γ + λ.
    thresholded = np.abs(S) > (GAMMA + 1) * r
    return [
        {"p": p, "n/log p": ratio, "n": n, "seed": seed}
        | {"f_score": metrics.f_score(found, truth, 0)}
        | {"thresholding_f_score": metrics.f_score(thresholded, truth, 0)}
    ]


def sparse_covariance(setup: Setup) -> Outcome:
    """A sparse covariance's support, found by the residual at λ = √(log p / n), for several p."""
    orders = setup.pick([50, 200, 800], [50, 100])
    ratios = setup.pick([25, 35, 50, 70, 100, 140, 200, 280, 400], [25, 100, 400])
    records = setup.repeat(_covariance_trial, product(orders, ratios, setup.seeds))
    table, axes = summary(records, ["p", "n/log p", "n"]), panels(2, sharey=True)
    curves = table.assign(p=table["p"].map("p = {}".format))
    titles = {"f_score": "The residual", "thresholding_f_score": "S, thresholded at γ + λ"}
    for ax, (measure, title) in zip(axes, titles.items(), strict=True):
        names = {"xlabel": "n / log p", "ylabel": "F-score of the support", "title": title}
        bands(ax, curves, "n/log p", measure, "p", xscale="log", **names)
        ax.set_xticks(ratios[::2], ratios[::2])
        ax.minorticks_off()
    last = records[records["n/log p"] == ratios[-1]].groupby("p")["f_score"]
    exact = {p: verdicts.share(scores == 1, len(orders)) for p, scores in last}
    apart = (table["f_score"] - table["thresholding_f_score"]).abs().max()
    finding = Finding(
        "With λ of order r, a sparse covariance's support is recovered from n of order log p",
        f"At n = {ratios[-1]} log p: exact in "
        + ", ".join(f"{share:.0%} for p = {p}" for p, share in exact.items())
        + f". At every n, the mean F is within {apart:.2f} of thresholding's",
        verdicts.above(USUALLY, exact.values()),
    )
    return Outcome(table, axes[0], [finding])
