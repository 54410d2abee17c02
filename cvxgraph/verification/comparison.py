"""``compare``: how well each method recovers a known graph, by Ying, Cardoso and Palomar's test."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .. import generators, metrics, parallel
from ..display import Tabular
from ..models.family import Family
from ..models.grids import Grid, Parameters
from ..models.selection import Selection
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.covariances import covariance
from ..problem.penalties import Penalty
from ..problem.problem import Problem
from ..solvers.result import Result
from ..solvers.solve import solve

Record = dict[str, Any]
_MOST_DRAWS = 1000  # tuning seeds start here, so that none is also reported
_POINTS = 16
_WEIGHTS = np.geomspace(1e-4, 10, _POINTS)  # wide, since a function's units are unknown


class Source(NamedTuple):
    """A named family, with a new graph for each draw, or one true matrix."""

    family: str | Array
    p: int

    @classmethod
    def checked(cls, family: Any, p: int | None) -> Source:
        if isinstance(family, str):
            inputs.choice(family, "graph family", generators.FAMILIES)
            return cls(family, inputs.count(p, "p", 3))
        if hasattr(family, "is_multigraph"):
            import networkx as nx

            family = nx.to_numpy_array(family)
        truth = inputs.square_array(family, "family")
        inputs.require_finite(truth, "family")
        if not np.allclose(truth, truth.T):
            raise ValueError("the true graph must be symmetric")
        if p not in (None, len(truth)):
            raise ValueError(f"the true graph has {len(truth)} nodes, but p is {p}")
        return cls(truth if truth.diagonal().any() else generators.laplacian(truth), len(truth))

    @property
    def structure(self) -> str:
        truth = self.family
        if isinstance(truth, str) or np.allclose(truth.sum(axis=1) / truth.max(), 0):
            return "laplacian"
        return "precision"

    def draw(self, n: int, seed: int) -> tuple[Array, Array]:
        """The truth and a sample covariance. The mean is known to be zero."""
        truth = self.family
        if isinstance(truth, str):
            truth = generators.laplacian(generators.graph(truth, self.p, seed))
        if self.structure == "laplacian":
            X = generators.sample_lgmrf(truth, n, (seed, n))
        else:
            X = generators.sample_gaussian(np.linalg.inv(truth), n, (seed, n))
        return truth, covariance(X, center=False)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    records: list[Record]  # one for each method, n and reported draw
    at_edge: list[tuple[str, int]]  # the methods and n whose best weight ends its grid
    uncertified: int  # how many solves, in tuning or after it, the checker did not pass

    @np.errstate(invalid="ignore")  # an infinite parameter has no spread
    def _summary(self) -> list[Record]:
        groups: dict[tuple[str, int], list[Record]] = {}
        for record in self.records:
            groups.setdefault((record["method"], record["n"]), []).append(record)
        return [
            {"method": method, "n": n}
            | {
                key + suffix: float(statistic([record[key] for record in group]))
                for suffix, statistic in (("", np.mean), ("_sd", np.std))
                for key in group[0]
                if key not in ("method", "n")
            }
            for (method, n), group in groups.items()
        ]

    def to_frame(self) -> Any:
        """Means over the draws, and standard deviations as ``<name>_sd``."""
        import pandas as pd

        return pd.DataFrame(self._summary())

    def plot(self, axes: Any = None) -> Any:
        from .. import plots

        return plots.comparison(self.to_frame(), "n", axes)

    def rows(self) -> list[list[str]]:
        return [["method", "n", "F-score", "relative error"]] + [
            [row["method"], str(row["n"])]
            + [f"{row[key]:.3f} ± {row[key + '_sd']:.3f}" for key in ("f_score", "relative_error")]
            for row in self._summary()
        ]

    def notes(self) -> list[str]:
        notes = [f"{name} at n = {n}: the best weight ends its grid" for name, n in self.at_edge]
        return notes + [f"{self.uncertified} solves were not certified"] * bool(self.uncertified)


def compare(
    methods: Mapping[str, Any],
    family: Any = "ba2",
    p: int | None = None,
    *,
    ns: Iterable[int],
    grids: Mapping[str, Iterable[Any]] | None = None,
    draws: int = 10,
    tuning_draws: int = 4,
    threshold: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Score each method at each sample size, at the weight of least mean error on other draws.

    A method is a model's name, a ``Penalty`` or ``Problem`` to be multiplied, or a function whose
    arguments are named among ``S``, ``n`` and ``lam``. It returns a ``Penalty``, a ``Problem``, a
    result or a matrix. ``family`` is a name, a graph, or an adjacency, Laplacian or precision
    matrix. ``grids`` holds the weights to try, by method. ``threshold`` is that of ``f_score``.
    """
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError("methods must be a dictionary from names to methods")
    sizes = list(dict.fromkeys(inputs.count(n, "each of ns", 1) for n in ns))
    if not sizes:
        raise ValueError("ns holds no sample size")
    if (
        max(inputs.count(draws, "draws", 1), inputs.count(tuning_draws, "tuning_draws", 1))
        > _MOST_DRAWS
    ):
        raise ValueError(f"draws and tuning_draws can be at most {_MOST_DRAWS}")
    given = {
        inputs.choice(k, "method in grids", methods): list(v) for k, v in (grids or {}).items()
    }
    source, first = Source.checked(family, p), 2 * _MOST_DRAWS * inputs.count(seed, "seed")
    tuning = range(first + _MOST_DRAWS, first + _MOST_DRAWS + tuning_draws)

    def run(plan: dict[int, dict[str, Grid]], seeds: range, stage: str) -> list[Record]:
        jobs = [(source, n, s, methods, plan[n], threshold) for n, s in product(sizes, seeds)]
        return [r for each in parallel.repeat(trial, jobs, n_jobs, stage, progress) for r in each]

    plan, at_edge = {}, []
    for n in sizes:
        S = source.draw(n, tuning[0])[1]
        plan[n] = {name: _grid(m, source, S, given.get(name)) for name, m in methods.items()}
    open_grids = {n: {k: grid for k, grid in plan[n].items() if len(grid) > 1} for n in sizes}
    tried = run(open_grids, tuning, "tuning")
    for n in sizes:
        for name, grid in open_grids[n].items():
            errors = [r["relative_error"] for r in tried if (r["method"], r["n"]) == (name, n)]
            plan[n][name] = [best := _least(grid, errors)]
            weight, *weights = (next(iter(point.values())) for point in (best, *grid))
            if weight and weight in (min(weights), max(weights)):
                at_edge.append((name, n))
    records = run(plan, range(first, first + draws), "draws")
    return Comparison(records, at_edge, sum([r.pop("uncertified") for r in tried + records]))


def _least(grid: Grid, errors: list[float]) -> Parameters:
    """The point of least mean error, and of those the weakest. Errors come draw by draw."""
    means = np.nan_to_num(np.reshape(errors, (-1, len(grid))).mean(axis=0), nan=np.inf)
    return grid[min(range(len(grid)), key=lambda k: (means[k], *grid[k].values()))]


def _family(method: Any, source: Source, S: Array) -> Family | None:
    """None for a function, which states its own program."""
    if isinstance(method, Penalty):
        return Family.checked(S, method, structure=source.structure)
    return Family.checked(S, method) if isinstance(method, str | Problem) else None


def _arguments(method: Any) -> list[str]:
    if not callable(method):
        raise ValueError(f"a method is a name, Penalty, Problem or function: got {method!r}")
    known, parameters = ("S", "n", "lam"), inspect.signature(method).parameters
    wanted = [name for name, p in parameters.items() if p.default is p.empty or name in known]
    return [inputs.choice(name, "argument of a method", known) for name in wanted]


def _grid(method: Any, source: Source, S: Array, values: list[Any] | None) -> Grid:
    if family := _family(method, source, S):
        weightless = not family.model.parameters and values is None
        return [{}] if weightless else family.grid(values, _POINTS)
    if "lam" not in _arguments(method):
        if values is not None:
            raise ValueError("a function with a grid needs an argument named lam")
        return [{}]
    if values == []:
        raise ValueError("the grid is empty")
    return [{"lam": inputs.number(lam, "lam")} for lam in values or _WEIGHTS]


def _fits(method: Any, source: Source, S: Array, n: int, grid: Grid) -> Iterator[tuple[Any, Any]]:
    if family := _family(method, source, S):
        solver = family.solver() if family.model.parameters else family.solve
        yield from zip(grid, map(solver, grid), strict=True)
        return
    for parameters in grid:
        known = {"S": S.copy(), "n": n} | parameters
        found = method(**{name: known[name] for name in _arguments(method)})
        if isinstance(found, Penalty):
            found = Problem(S, source.structure, found)
        if isinstance(found, Selection):
            yield parameters | _numbers(found.parameters), found.result
        else:
            yield parameters, solve(found) if isinstance(found, Problem) else found


def _numbers(parameters: Parameters) -> Parameters:
    return {name: value for name, value in parameters.items() if isinstance(value, float)}


def scores(estimate: Any, truth: Array, threshold: float | None = None) -> Record:
    measures = metrics.f_score, metrics.tpr, metrics.fpr
    edges = {measure.__name__: measure(estimate, truth, threshold) for measure in measures}
    return {"relative_error": metrics.relative_error(estimate, truth)} | edges


def trial(
    source: Source,
    n: int,
    seed: int,
    methods: Mapping[str, Any],
    grids: Mapping[str, Grid],
    threshold: float | None = None,
) -> list[Record]:
    """Each method's scores at each point of its grid, on one draw."""
    truth, S = source.draw(n, seed)
    return [
        {"method": name, "n": n, **parameters, **scores(fit, truth, threshold)}
        | {"uncertified": isinstance(fit, Result) and not fit.certificate.passed}
        for name, grid in grids.items()
        for parameters, fit in _fits(methods[name], source, S, n, grid)
    ]
