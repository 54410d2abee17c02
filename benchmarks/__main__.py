"""python -m benchmarks [--quick] [--data FOLDER] [--out FOLDER] [--only SECTION...]"""

import argparse
import importlib.metadata
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import threadpoolctl

from . import features, laplacians, lassos, named_models, selection, written_terms
from .bench import Bench, Rows

INTRODUCTION = """# Benchmarks

This page is the output of `python -m benchmarks --data FOLDER --out docs`, run from a checkout
after `pip install ".[peers]"`. FOLDER holds `sp500_2003_2008_prices.csv`: 452 stocks, prepared by
Zhao, Liu, Roeder, Lafferty and Wasserman for the R package huge. glassoFast needs an `Rscript` on
the path that has it, such as conda-forge's `r-glassofast`. `--quick` only checks that all runs, and
`--only SECTION...` measures some sections and leaves the rest of the page as it is.

Our times include validation and the certificate, at `tol=1e-8` with default threads. Each is the
best of up to seven runs. An inversion is one `dpotrf` and `dpotri` of the same order, timed beside
it. A peer's time is at the loosest power of ten of its own tolerance at which `certify` finds
gap / p ≤ 1e-8. Certifying a peer, its imports and its compilation are not timed.
The machines are shared, and sections may come from different ones. Seconds vary up to twofold
between them, and ratios by about a third.
[Choose a model](data.md#choose-a-model) spells out the models' names.
"""
PICTURE = "images/benchmarks.png"


class Section(NamedTuple):
    title: str
    measure: Callable[[Bench], Rows]
    method: str


SECTIONS = {
    "laplacians": Section(
        "Laplacians",
        laplacians.laplacian,
        "Ranges are over n = p/4 and n = 2p. At p = 100 the inversion is of order 1,000. GLE's λ "
        "is 1% of a typical cost, and ALPE's 1% of a typical weight.",
    ),
    "large": Section(
        "Large Laplacians", laplacians.large, "n = p/2. The peak is what `tracemalloc` sees."
    ),
    "laplacian-peers": Section(
        "Laplacian peers", laplacians.laplacian_peers, "Each peer's time as a multiple of ours."
    ),
    "lasso": Section(
        "Graphical lasso",
        lassos.lasso,
        "Each peer's time as a multiple of ours. Models have n = p/2. The decomposition's bound "
        "holds a tenth of the lasso's edges. SCS is left to `--quick`: it is too slow here.",
    ),
    "large-lasso": Section(
        "Large lassos",
        lassos.large,
        "Grids, with n = 2,000. The peak is what `tracemalloc` sees, the dense answer included.",
    ),
    "ill-conditioned": Section(
        "Ill-conditioned lassos", lassos.ill_conditioned, "The peer's time as a multiple of ours."
    ),
    "terms": Section(
        "Written terms",
        written_terms.written_terms,
        "Both sides get the same CVXPY term, and both times include compiling it. SCS is stopped "
        f"at {written_terms.PATIENCE} times our time, and then its ratio is a lower bound (>).",
    ),
    "named": Section(
        "Latent and joint models",
        named_models.named_models,
        "Each peer's time as a multiple of ours. A peer is stopped at "
        f"{named_models.PATIENCE} times our time, and then its ratio is a lower bound (>). K is "
        "the number of matrices. nilearn minimises the mean of the likelihoods plus α times the "
        "group penalty, which is the group model with γ = 0 and λ = Kα, so it runs only there.",
    ),
    "penalties": Section(
        "Custom penalties",
        features.custom_penalties,
        "A `Penalty` from a CVXPY expression against the same one built in, at p = 30. The times "
        "include making the penalty and the problem.",
    ),
    "accuracy": Section(
        "Accuracy of the default choice",
        selection.accuracy,
        "The F-score of the edges that `select` chooses, then the best on a fine path, which needs "
        f"the truth to find. Each is a mean over {selection.SEEDS} Gaussian samples. "
        "The F-score is 2 × true edges found / (edges found + true edges).",
    ),
    "awkward": Section(
        "Choosing on awkward data",
        selection.awkward_data,
        "Seconds for one run of `select` with its defaults, at n = 150.",
    ),
    "any-penalty": Section(
        "Reweighting at any λ",
        selection.any_penalty,
        "The same data at p = 200. Each cell is the median and the greatest ratio over six "
        "values of λ, from 0.01 to 1,000 times a typical weight (ALPE) or cost (MCP and SCAD).",
    ),
    "features": Section(
        "Features and interfaces", features.features, "Command times include start-up."
    ),
}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    blas = {
        f"{pool['internal_api']} ({pool.get('architecture')})"
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    }
    wanted = {
        "numpy",
        "scipy",
        "cvxpy",
        "scs",
        "scikit-learn",
        "gglasso",
        "skglm",
        "nilearn",
        "pyhuge",
    }
    versions = sorted(
        f"{d.name} {d.version}"
        for d in importlib.metadata.distributions()
        if d.name.lower() in wanted
    )
    return (
        f"Hardware: {found[1] if found else platform.processor()}, {os.cpu_count()} cores, "
        f"{', '.join(blas)}.\nPython {platform.python_version()}, {', '.join(versions)}.\n"
    )


def draw(bench: Bench, target: Path) -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for name, times in bench.times.items():
        left.loglog(*zip(*sorted(times.items()), strict=True), "o-", markersize=3, label=name)
    for name, points in bench.gaps.items():
        right.loglog(*zip(*points, strict=True), "o-", markersize=3, label=name)
    right.axhline(1e-8, color="black", linewidth=0.6)
    left.set(xlabel="p", ylabel="seconds", title="Time against p, with n = 2p")
    right.set(xlabel="seconds", ylabel="gap / p", title="Graphical lasso: gap against time")
    for ax in left, right:
        ax.legend(frameon=False, fontsize=8)
    figure.savefig(target, dpi=110)


def measured(section: Section, bench: Bench) -> str:
    """A section's text below its title. Rows are printed as they come."""
    lines = ["", section.method, ""]
    for position, row in enumerate(section.measure(bench)):
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], flush=True)
        if position == 0:
            lines.append("|---" * len(row) + "|")
    return "\n".join(lines) + "\n"


def rewrite(page: Path, fresh: dict[str, str]) -> None:
    """Replace the sections with these titles, and keep the others."""
    old = page.read_text(encoding="utf-8") if page.exists() else ""
    texts = dict(each.split("\n", 1) for each in old.split("\n## ")[1:]) | fresh
    titles = [section.title for section in SECTIONS.values() if section.title in texts]
    head = [INTRODUCTION, machine(), f"![Time against p, and gap against time]({PICTURE})\n"]
    body = [f"## {title}\n{texts[title]}" for title in titles]
    page.write_text("\n".join(head + body), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time cvxgraph and its peers.")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that all runs")
    parser.add_argument("--data", type=Path, help="the folder of real data")
    parser.add_argument("--out", type=Path, help="the folder to write the page and its picture to")
    parser.add_argument("--limit", type=float, default=10, help="seconds for one run of a peer")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="the sections to measure")
    options = parser.parse_args()
    bench = Bench(options.quick, options.data, options.limit)
    chosen = [SECTIONS[name] for name in options.only or SECTIONS]
    fresh = {section.title: measured(section, bench) for section in chosen}
    if options.out:
        (options.out / PICTURE).parent.mkdir(parents=True, exist_ok=True)
        if bench.times and bench.gaps:  # from the sections "laplacians" and "lasso"
            draw(bench, options.out / PICTURE)
        rewrite(options.out / "benchmarks.md", fresh)


if __name__ == "__main__":
    main()
