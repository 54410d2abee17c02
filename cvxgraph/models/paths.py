"""Solve a model over a grid of its parameters, each point starting from the one before."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..display import Tabular
from ..errors import NoSolutionError
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem import inputs
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..problem.weights import Reweighted
from ..progress import bar
from ..solvers.result import Result
from ..solvers.run import Settings
from ..solvers.solve import announce, attempt
from ..structures import Point
from ..structures.laplacian import nearest_costs
from .named import CONCAVE, Adaptive

Parameters = dict[str, float]
Solver = Callable[[Parameters], Result]

STRUCTURE_OF = {
    **dict.fromkeys(["gle", "alpe", *CONCAVE], "laplacian"),
    **dict.fromkeys(["glasso", "decompose"], "precision"),
    "m-matrix": "m-matrix",
}


@dataclass(frozen=True, eq=False)
class PathPoint:
    """A point's result or, if its program has no solution, the reason."""

    parameters: Parameters
    result: Result | None
    error: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Path(Tabular):
    points: list[PathPoint]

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

    def rows(self) -> list[list[str]]:
        rows = [[*self.points[0].parameters, "edges", "objective", "gap", "verdict"]]
        for point in self.points:
            cells = ["", "", "", "no solution"]
            if (result := point.result) is not None:
                proof, edges = result.certificate, len(result.matrix.pairs)
                cells = [str(edges), f"{proof.objective:.8g}", f"{proof.gap:.1e}", proof.verdict]
            rows.append([*(f"{value:.4g}" for value in point.parameters.values()), *cells])
        return rows


@dataclass(frozen=True, eq=False)
class Family:
    """A model on given data, with its parameters left open. "problem" scales a given penalty."""

    model: str
    base: Problem
    settings: Settings
    adaptive: Adaptive | None = None

    @classmethod
    def checked(
        cls,
        S: Any,
        model: str | None,
        *,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        **alpe: Any,
    ) -> Family:
        for name in alpe:
            known = ["mask", "method", "tol", "max_iter", "time_limit"]
            inputs.choice(name, "option", known + ["q", "eps", "rounds"] * (model == "alpe"))
        settings = Settings.checked(method, tol, max_iter, time_limit)
        if isinstance(S, Problem):
            if model is not None or mask is not None:
                raise ValueError("a Problem has its own model and mask: pass only grid= with it")
            return cls("problem", S, settings)
        model = inputs.choice(model, "model", STRUCTURE_OF)
        base = Problem(S, STRUCTURE_OF[model], mask=mask)
        return cls(
            model, base, settings, Adaptive.checked(base, **alpe) if model == "alpe" else None
        )

    @property
    def names(self) -> list[str]:
        """The parameters that a grid gives, the penalty's weight first."""
        special = {"decompose": ["gamma", "lam"], "problem": ["multiple"]}
        return special.get(self.model, ["lam" if self.base.structure.nullity else "gamma"])

    def on(self, S: Any) -> Family:
        """The same model on other data."""
        base = self.base
        other = Problem(S, base.structure, mask=base.mask, labels=base.labels)
        return replace(self, base=other)

    def grid(self, values: Iterable[Any] | None, points: int) -> list[Parameters]:
        if values is None:
            return self._default_grid(inputs.count(points, "points", 1))
        grid = []
        for value in values:
            if np.size(value) != len(self.names):
                raise ValueError(f"each grid point must give {' and '.join(self.names)}: {value!r}")
            named = zip(self.names, np.ravel(value), strict=True)
            grid.append({k: inputs.number(v, k, infinite=k != self.names[0]) for k, v in named})
        if not grid:
            raise ValueError("the grid is empty")
        return grid

    def _default_grid(self, points: int) -> list[Parameters]:
        """From the strongest penalty down, in units taken from the data."""
        base = self.base
        base.structure.check(base.replace(penalty=L1(1e300)))
        unit = base.structure.unit(base)

        def falling(top: float, ratio: float, count: int = points) -> list[float]:
            return (top * np.geomspace(1, ratio, count)).tolist()

        if self.model == "problem":
            return [{"multiple": value} for value in falling(10, 0.01)]
        if self.adaptive:
            # A leaf of cost c keeps its edge only while λ < 1/4c, for q = 2.
            weakest, power = 1 / float(nearest_costs(base).max()), self.adaptive.q - 1
            top = 0.25 * min(unit**power, weakest**power)
            return [{"lam": lam} for lam in falling(top, min(2e-4 * unit**power / top, 0.01))]
        if self.model == "gle":
            return [{"lam": lam} for lam in falling(1 / unit, 1e-3)]
        if self.model in CONCAVE:
            return [{"lam": lam, "unit": unit} for lam in falling(0.5 / unit, 0.01)]
        if self.model != "decompose":
            return [{"gamma": gamma} for gamma in falling(self.emptying, 0.03)]
        bounds = [np.inf, *falling(0.5 / float(np.median(base.S.diagonal())), 0.1, 5)]
        gammas = falling(self.emptying, 0.03, (points + 1) // 2)
        return [{"gamma": gamma, "lam": lam} for gamma in gammas for lam in bounds]

    @property
    def emptying(self) -> float:
        """The least weight that leaves no edge. No weight does that to a Laplacian."""
        if self.base.structure.nullity:
            return np.inf
        return float(np.abs(np.triu(self.base.S, 1)).max() or self.base.S.max())

    def problem(self, parameters: Parameters, weights: Any = None) -> Problem:
        base, weight = self.base, parameters[self.names[0]]
        if self.model == "problem":
            penalty = copy.copy(base.penalty)
            nowhere = SparseSymmetric(Pairs(base.p), np.empty(0), np.empty(0))
            penalty.weights = Reweighted(base.weights, nowhere, weight)
            return base.replace(penalty=penalty)
        if self.model in CONCAVE:
            return base.replace(penalty=CONCAVE[self.model](weight, unit=parameters.get("unit", 1)))
        bound = parameters["lam"] if self.model == "decompose" else np.inf
        return base.replace(penalty=L1(weight, weights), bound=bound)

    def solver(self) -> Solver:
        """A function that solves one point after another, remembering what helps the next."""
        pilot: tuple[Result, Point] | None = None
        behind: dict[float, list[tuple[float, SparseSymmetric]]] = {}  # solutions, by bound

        def from_mle(parameters: Parameters) -> Result:
            nonlocal pilot
            pilot = pilot or attempt(self.base, self.settings)
            if self.adaptive:
                return self.adaptive.refine(parameters["lam"], self.settings, *pilot)
            return attempt(self.problem(parameters), self.settings, pilot[1])[0]

        def from_previous(parameters: Parameters) -> Result:
            problem, weight = self.problem(parameters), parameters[self.names[0]]
            solved = behind.setdefault(problem.bound, [])
            # Where a concave problem ends depends on its start, so those start afresh.
            start = _predict(problem, weight, solved) if solved and problem.penalty.convex else None
            result = attempt(problem, self.settings, start)[0]
            solved.append((weight, result.matrix))
            return result

        return from_mle if self.adaptive or self.model in CONCAVE else from_previous


def _predict(problem: Problem, weight: float, solved: list[tuple[float, SparseSymmetric]]) -> Point:
    """The line through the last two solutions, or the last one if that line leads astray."""
    (before, older), (last, newer) = solved[max(len(solved) - 2, 0)], solved[-1]
    reach = (weight - last) / (last - before) if last != before else 0
    if 0 < reach < 3:
        values = newer.values + reach * (newer.values - older.at(newer.pairs))
        values = problem.clip(values) * (values * newer.values > 0)
        diagonal = newer.diagonal + reach * (newer.diagonal - older.diagonal)
        point = problem.structure.point(newer.pairs, values, diagonal).draft()
        if point.logdet > -np.inf:
            return point
    return problem.structure.at(newer).draft()


def trace(solve: Solver, grid: Sequence[Parameters], progress: bool | None) -> list[PathPoint]:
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
    model: str | None = None,
    grid: Iterable[Any] | None = None,
    *,
    points: int = 20,
    progress: bool | None = None,
    **options: Any,
) -> Path:
    """Solve a model at each value of a grid, in the order given, with a certificate for each.

    ``model`` is "gle", "alpe", "mcp", "scad", "glasso", "m-matrix" or "decompose", whose grid
    holds pairs (gamma, lam). With a ``Problem`` in place of S, the grid multiplies its penalty.
    The default grid follows the data's units. Other options are those of the model's function.
    """
    family = Family.checked(S, model, **options)
    solved = Path(trace(family.solver(), family.grid(grid, points), progress))
    for result in filter(None, solved.results):
        announce(result)
    return solved
