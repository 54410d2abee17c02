"""A tour that needs no files."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import cvxgraph as cg

from ..saving import write_all
from .terminal import finish, show


def demo(
    out: Annotated[Path, Option(help="Where to save the picture.")] = Path("cvxgraph-demo.png"),
) -> None:
    """Learn a known graph, check the fast path against the references, decompose a covariance."""
    import matplotlib.pyplot as plt

    from ..files import write

    write.check_targets([(out, write.PICTURES)], [])
    truth = cg.generators.laplacian(cg.generators.graph("grid", 25, seed=0))
    X = cg.generators.sample_lgmrf(truth, 1000, seed=0)
    S = cg.covariance(X)
    mle, learned = cg.mle(S), cg.select(X, "alpe")
    score = cg.metrics.f_score(learned.result, truth)
    show(f"1. A 5 x 5 grid, learned by ALPE from 1,000 observations. F-score {score:.2f}.\n")
    show(learned)

    show("\n2. The maximum-likelihood Laplacian, by the fast path and by the CVXPY references.\n")
    table = cg.crosscheck(mle.problem, show=False)
    show(table)

    model = cg.generators.decomposition_model(5, seed=0)
    split = cg.decompose(
        cg.covariance(cg.generators.sample_gaussian(model.covariance, 50_000, 0)), 0.016, 0.2
    )
    show("\n3. A covariance, decomposed into a Markov part and a residual.\n")
    show(split)

    grid = {k: (k % 5, -(k // 5)) for k in range(25)}
    panels = {
        "The true graph": truth,
        f"MLE: {len(mle.edges())} edges": mle,
        f"ALPE: F-score {score:.2f}": learned.result,
    }
    axes = plt.subplots(1, 4, figsize=(11, 3.6), layout="constrained")[1]
    plain: dict[str, Any] = {"positions": grid, "groups": False, "names": False}
    cg.plots.side_by_side(panels, axes=axes[:3], **plain)
    split.plot(ax=axes[3], **plain).set_title("Markov part and residual")
    write_all({out: lambda path: cg.plots.save(axes[0], path)})
    show(f"\nwrote {out}")
    findings = learned.result.certificate, table, split.certificate
    finish(all(each.passed for each in findings), "not every answer is certified")
