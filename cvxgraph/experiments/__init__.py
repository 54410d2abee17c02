"""The two papers' experiments, each giving a figure, its numbers and its verdicts."""

from pathlib import Path

from .. import plots
from ..files import cells, write
from ..problem import inputs
from ..saving import write_all
from . import decomposition, figures, guarantees, laplacian, verdicts
from .harness import Setup

EXPERIMENTS = {
    "figure1": figures.graphs,
    "figure2": figures.degree_one,
    "figure3": figures.degree_two,
    "figure4": figures.roc,
    "theorem1": laplacian.one_observation,
    "theorem2": laplacian.rate,
    "l1-density": laplacian.density,
    "exact-recovery": guarantees.exact_recovery,
    "support": guarantees.support_recovery,
    "signs": guarantees.sign_consistency,
    "entry-error": guarantees.entry_error,
    "covariance": guarantees.sparse_covariance,
    "precision": decomposition.precision_error,
    "limits": decomposition.limits,
    "belief": decomposition.belief_propagation,
    "stocks": decomposition.stocks,
}

__all__ = ["EXPERIMENTS", "Setup", "catalogue", "reproduce"]


def catalogue() -> dict[str, str]:
    return {name: experiment.__doc__ or "" for name, experiment in EXPERIMENTS.items()}


def reproduce(name: str, folder: Path | str, setup: Setup | None = None) -> list[Path]:
    """Write the figure, its numbers and the verdicts as ``name``.png, .csv and .md.

    Realisations run on joblib's current backend.
    """
    experiment = EXPERIMENTS[inputs.choice(name, "experiment", EXPERIMENTS)]
    Path(folder).mkdir(parents=True, exist_ok=True)
    picture, numbers, report = (Path(folder, name + ending) for ending in (".png", ".csv", ".md"))
    write.check_targets([(picture, ()), (numbers, ()), (report, ())], [])
    table, ax, findings = experiment(setup := setup or Setup())
    table = table.map(lambda cell: cells.guarded(cell) if isinstance(cell, str) else cell)
    title = f"# {name}{', from a quick run' * setup.quick}\n\n"
    write_all(
        {
            picture: lambda path: plots.save(ax, path),
            numbers: lambda path: table.to_csv(path, index=False),
            report: lambda path: path.write_text(title + verdicts.markdown(findings), "utf-8"),
        }
    )
    return [picture, numbers, report]
