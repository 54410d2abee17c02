"""Solve a model over a grid of its parameters, each point starting from the one before."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..display import Tabular
from ..errors import NoSolutionError
from ..numerics.linalg import Array
from ..progress import bar
from ..solvers.result import Result, announce
from .family import Family, Solver
from .grids import Parameters


@dataclass(frozen=True, eq=False)
class PathPoint:
    """A point's result or, if its program has no solution, the reason."""

    parameters: Parameters
    result: Result | None
    error: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Path(Tabular):
    """A selection's path also has its criterion's name, its scores, and the chosen index."""

    points: list[PathPoint]
    criterion: str | None = None
    scores: Array | None = None
    chosen: int | None = None

    def __iter__(self) -> Iterator[PathPoint]:
        return iter(self.points)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: int) -> PathPoint:
        return self.points[index]

    @property
    def results(self) -> list[Result | None]:
        return [point.result for point in self.points]

    def plot(self, **options: Any) -> Any:
        from .. import plots

        return plots.path(self, **options)

    def to_frame(self) -> Any:
        import pandas as pd

        records = []
        for point in self.points:
            cells: dict[str, Any] = {"verdict": "no solution"}
            if (result := point.result) is not None:
                found = result.certificate
                cells = {"edges": result.edge_count, "objective": found.objective}
                cells |= {"gap": found.gap, "verdict": found.verdict}
            records.append(point.parameters | cells)
        return pd.DataFrame(records, columns=self.rows()[0])

    def rows(self) -> list[list[str]]:
        rows = [[*self.points[0].parameters, "edges", "objective", "gap", "verdict"]]
        for point in self.points:
            cells = ["", "", "", "no solution"]
            if (result := point.result) is not None:
                found, edges = result.certificate, result.edge_count
                cells = [str(edges), f"{found.objective:.8g}", f"{found.gap:.1e}", found.verdict]
            rows.append([*(f"{value:.4g}" for value in point.parameters.values()), *cells])
        return rows


def walk(solve: Solver, grid: Sequence[Parameters], progress: bool | None) -> list[PathPoint]:
    points = []
    with bar("path", len(grid), progress) as advance:
        for parameters in grid:
            try:
                points.append(PathPoint(parameters, solve(parameters)))
            except NoSolutionError as error:
                points.append(PathPoint(parameters, None, str(error)))
            advance("")
    return points


def path(
    S: Any,
    model: Any = None,
    grid: Iterable[Any] | None = None,
    *,
    points: int = 20,
    progress: bool | None = None,
    **options: Any,
) -> Path:
    """Solve a model at each value of a grid, in the order given, with a certificate for each.

    ``model`` is a name as in docs/data.md. With two parameters the grid holds pairs. With a
    ``Problem`` in place of S, the grid multiplies its penalty and its term.
    The default grid follows the data's units. Other options are those of the model's function.
    """
    family = Family.checked(S, model, **options)
    solved = Path(walk(family.solver(), family.grid(grid, points), progress))
    for result in filter(None, solved.results):
        announce(result)
    return solved
