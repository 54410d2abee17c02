"""The two papers' experiments, each giving a figure and its numbers."""

from pathlib import Path

from .. import plots
from ..files import cells, write
from ..problem import inputs
from ..saving import write_all
from . import decomposition, laplacian
from .harness import Setup

EXPERIMENTS = {
    "figure1": laplacian.graphs,
    "figure2": laplacian.degree_one,
    "figure3": laplacian.degree_two,
    "figure4": laplacian.roc,
    "theorem1": laplacian.one_observation,
    "theorem2": laplacian.rate,
    "l1-density": laplacian.density,
    "exact-recovery": decomposition.exact_recovery,
    "support": decomposition.support_recovery,
    "precision": decomposition.precision_error,
    "limits": decomposition.limits,
    "belief": decomposition.belief_propagation,
    "stocks": decomposition.stocks,
}

__all__ = ["EXPERIMENTS", "Setup", "catalogue", "reproduce"]


def catalogue() -> dict[str, str]:
    return {name: experiment.__doc__ or "" for name, experiment in EXPERIMENTS.items()}


def reproduce(name: str, folder: Path | str, setup: Setup | None = None) -> list[Path]:
    """Write ``name``.png and ``name``.csv. Realisations run on joblib's current backend."""
    experiment = EXPERIMENTS[inputs.choice(name, "experiment", EXPERIMENTS)]
    Path(folder).mkdir(parents=True, exist_ok=True)
    picture, numbers = Path(folder, f"{name}.png"), Path(folder, f"{name}.csv")
    write.check_targets([(picture, ()), (numbers, ())], [])
    table, ax = experiment(setup or Setup())
    table = table.map(lambda cell: cells.guarded(cell) if isinstance(cell, str) else cell)
    write_all(
        {
            picture: lambda path: plots.save(ax, path),
            numbers: lambda path: table.to_csv(path, index=False),
        }
    )
    return [picture, numbers]
