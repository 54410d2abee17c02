"""python -m benchmarks [--quick] [--data FOLDER] [--out FOLDER]"""

import argparse
import importlib.metadata
import os
import platform
import re
from pathlib import Path

import matplotlib.pyplot as plt
import threadpoolctl

from . import sections

INTRODUCTION = """# Benchmarks

This page is the output of `python -m benchmarks --data FOLDER --out docs`, run from a checkout
after `pip install ".[peers]"`. FOLDER holds `sp500_2003_2008_prices.csv`: 452 stocks, prepared by
Zhao, Liu, Roeder, Lafferty and Wasserman for the R package huge. glassoFast needs an `Rscript` on
the path that has it, such as conda-forge's `r-glassofast`. `--quick` only checks that all runs.

Our times include validation and the certificate, at `tol=1e-8` with default threads. Each is the
best of up to seven runs. An inversion is one `dpotrf` and `dpotri` of the same order, timed beside
it. A peer's time is at the loosest power of ten of its own tolerance at which `certify` finds
gap / p ≤ 1e-8. Certifying a peer, its imports and its compilation are not timed.
"""

SECTIONS = {
    "Laplacians": (
        sections.laplacian,
        "Ranges are over n = p/4 and n = 2p. At p = 100 the inversion is of order 1,000. GLE's λ "
        "is 1% of a typical cost, and ALPE's 1% of a typical weight.",
    ),
    "Large Laplacians": (sections.large, "n = p/2. The peak is what `tracemalloc` sees."),
    "Laplacian peers": (sections.laplacian_peers, "Each peer's time as a multiple of ours."),
    "Graphical lasso": (
        sections.lasso,
        "Each peer's time as a multiple of ours. Models have n = p/2. The decomposition's bound "
        "holds a tenth of the lasso's edges. SCS is left to `--quick`: it is too slow here.",
    ),
    "Features and interfaces": (sections.features, "Command times include start-up."),
}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    blas = {
        f"{pool['internal_api']} ({pool.get('architecture')})"
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    }
    wanted = {"numpy", "scipy", "cvxpy", "scs", "scikit-learn", "gglasso", "skglm"}
    versions = sorted(
        f"{d.name} {d.version}"
        for d in importlib.metadata.distributions()
        if d.name.lower() in wanted
    )
    return (
        f"Hardware: {found[1] if found else platform.processor()}, {os.cpu_count()} cores, "
        f"{', '.join(blas)}.\nPython {platform.python_version()}, {', '.join(versions)}.\n"
    )


def draw(bench: sections.Bench, target: Path) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description="Time cvxgraph and its peers.")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that all runs")
    parser.add_argument("--data", type=Path, help="the folder of real data")
    parser.add_argument("--out", type=Path, help="the folder to write the page and its picture to")
    parser.add_argument("--limit", type=float, default=10, help="seconds for one run of a peer")
    options = parser.parse_args()
    bench, page = (
        sections.Bench(options.quick, options.data, options.limit),
        [INTRODUCTION, machine()],
    )
    page.append("![Time against p, and gap against time](images/benchmarks.png)")
    for title, (measure, method) in SECTIONS.items():
        page.append(f"\n## {title}\n\n{method}\n")
        for position, row in enumerate(measure(bench)):
            page.append(f"| {' | '.join(map(str, row))} |")
            print(page[-1], flush=True)
            if position == 0:
                page.append("|---" * len(row) + "|")
    if options.out:
        (options.out / "images").mkdir(parents=True, exist_ok=True)
        draw(bench, options.out / "images" / "benchmarks.png")
        (options.out / "benchmarks.md").write_text("\n".join(page) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
