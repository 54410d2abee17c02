"""A model on given data, with its parameters left open."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..problem import existence, inputs, points, scaling
from ..problem.penalties import L1, Penalty
from ..problem.points import Point
from ..problem.problem import Problem
from ..solvers.convex import Start
from ..solvers.drafts import drafted
from ..solvers.result import Result
from ..solvers.run import Settings
from ..solvers.solve import as_start, attempt, require_problem
from ..solvers.sweeps import loop as sweeps
from . import catalogue
from .catalogue import Model
from .grids import Grid, Parameters, Range
from .sample import Sample

Solver = Callable[[Parameters], Result]
_SETTINGS = "method", "tol", "max_iter", "time_limit"
_MOST_REACH = 3  # how far a line through two solutions is followed, in their own distances


@dataclass(frozen=True, eq=False)
class Family:
    model: Model
    base: Problem
    settings: Settings
    options: dict[str, Any]
    build: Callable[[Any], Problem] | None = None  # a user's way from S to the base problem

    @staticmethod
    def record(model: Any, options: dict[str, Any]) -> Model:
        if isinstance(model, str) or not (callable(model) or isinstance(model, Problem | Penalty)):
            return catalogue.find(model, residual=options.get("residual", "sparse"))
        return catalogue.OWN

    @classmethod
    def checked(cls, S: Any, model: Any, mask: Any = None, **options: Any) -> Family:
        """``model`` is a name, a ``Penalty``, a ``Problem`` to repeat on S, or a function of S."""
        if isinstance(S, Problem) and model is not None:
            raise ValueError("a Problem is its own model: pass only grid= with it")
        record = catalogue.OWN if isinstance(S, Problem) else cls.record(model, options)
        build = None
        if isinstance(model, Penalty):
            base = Problem(S, options.pop("structure", "laplacian"), model, mask=mask)
        elif record is catalogue.OWN:
            if mask is not None:
                raise ValueError("a Problem has its own mask")
            build = partial(scaling.on, model) if isinstance(model, Problem) else model
            require_problem(base := build(S) if build else S)
        else:
            options.pop("residual", None)
            sizes = options.pop("sizes", None) if record.groups else None
            base = Problem(S, record.structure, mask=mask, sizes=sizes)
            if record.groups != (base.S.ndim > 2):
                wanted = "a list of covariances" if record.groups else "one covariance, not several"
                raise ValueError(f"model {model!r} takes {wanted}")
        for name in options:
            inputs.choice(name, "option", ["mask", *_SETTINGS, *record.options])
        settings = Settings.checked(**{k: options.pop(k) for k in _SETTINGS if k in options})
        if inputs.flag(options.pop("scaled", False), "scaled"):
            base = scaling.standardised(base)
        return cls(record, base, settings, options, build)

    @classmethod
    def for_sample(cls, sample: Sample, model: Any, unit_free: bool, **options: Any) -> Family:
        """Groups count as their sizes do. ``unit_free`` makes ``scaled`` the default."""
        record = cls.record(model, options)
        if record.groups and sample.sizes:
            options.setdefault("sizes", sample.sizes)
        family = cls.checked(sample.S, model, **options)
        variances = family.base.S.diagonal(0, -2, -1)
        if (
            unit_free
            and "scaled" in record.options
            and "scaled" not in options
            and np.abs(variances - 1).max() > 1e-12
        ):
            return replace(family, base=scaling.standardised(family.base))
        return family

    def arguments(self, parameters: Parameters) -> Parameters:
        """With the settings that the model's function needs to give the same answer."""
        settings = {k: v for k, v in self.options.items() if v is not None and v is not False}
        settings |= {"residual": "low-rank"} if self.model.name == "low-rank" else {}
        settings |= (
            {"sizes": self.base.sizes} if self.model.groups and np.ptp(self.base.sizes) else {}
        )
        settings |= (
            {"scaled": True}
            if self.base.units is not None and "scaled" in self.model.options
            else {}
        )
        return parameters | settings

    def range(self) -> Range:
        if self.model.grid is None:
            raise ValueError(f"model {self.model.name!r} has no penalty to vary")
        existence.require_data(self.base.replace(penalty=L1(1e300)))
        return self.model.grid(self.base, **self.options)

    def on(self, S: Any) -> Family:
        """The same model on other data."""
        return replace(self, base=self.build(S) if self.build else scaling.on(self.base, S))

    def grid(self, values: Iterable[Any] | None, count: int) -> Grid:
        names = self.model.parameters
        if values is None or not names:
            return self.range().grid(inputs.count(count, "points", 1))
        grid = []
        for value in values:
            if np.size(value) != len(names):
                raise ValueError(f"each grid point must give {' and '.join(names)}: {value!r}")
            named = zip(names, np.ravel(value), strict=True)
            grid.append({k: inputs.number(v, k, infinite=k != names[0]) for k, v in named})
        if not grid:
            raise ValueError("the grid is empty")
        return grid

    def problem(self, parameters: Parameters) -> Problem:
        """The program that the answer is certified for. ALPE's weights take a solve to find."""
        if self.model.state is None:
            return self.solve(parameters).problem
        return self.model.state(self.base, **parameters | self.options)

    def solve(self, parameters: Parameters, warm_start: Any = None) -> Result:
        if self.model.state is None:
            pilot = attempt(self.base, self.settings, as_start(self.base, warm_start))
            return self._from_pilot(parameters, pilot)
        problem = self.problem(parameters)
        if self.model.from_mle and warm_start is None:
            return self._from_pilot(parameters, attempt(self.base, self.settings))
        return attempt(problem, self.settings, as_start(problem, warm_start))[0]

    def _from_pilot(self, parameters: Parameters, pilot: tuple[Result, Start]) -> Result:
        if self.model.solve:
            return self.model.solve(pilot, self.settings, **parameters | self.options)[0]
        return attempt(self.problem(parameters), self.settings, pilot[1])[0]

    def solver(self) -> Solver:
        """A function that solves one point after another, remembering what helps the next."""
        pilot: tuple[Result, Start] | None = None
        behind: dict[tuple[Any, ...], list[tuple[float, Result]]] = {}  # by the other parameters

        def from_mle(parameters: Parameters) -> Result:
            nonlocal pilot
            pilot = pilot or attempt(self.base, self.settings)
            return self._from_pilot(parameters, pilot)

        def from_previous(parameters: Parameters) -> Result:
            problem, (weight, *others) = self.problem(parameters), parameters.values()
            solved, start = behind.setdefault(tuple(others) * problem.plain, []), None
            # Where a concave problem ends depends on its start, so those start afresh.
            if solved and problem.penalty.convex:
                # Sweeps need no prediction, and trying one out takes a factorisation.
                predict = problem.plain and sweeps.links(problem) is None
                start = _predict(problem, weight, solved) if predict else solved[-1][1].offer
            solved.append((weight, result := attempt(problem, self.settings, start)[0]))
            return result

        return from_mle if self.model.from_mle else from_previous


def _predict(problem: Problem, weight: float, solved: list[tuple[float, Result]]) -> Point:
    """The line through the last two solutions, or the last one if that line leads astray."""
    (before, first), (last, second) = solved[max(len(solved) - 2, 0)], solved[-1]
    older, newer = first.matrix, second.matrix
    reach = (weight - last) / (last - before) if last != before else 0
    if 0 < reach < _MOST_REACH:
        values = newer.values + reach * (newer.values - older.at(newer.pairs))
        values = problem.clip(values) * (values * newer.values > 0)
        diagonal = newer.diagonal + reach * (newer.diagonal - older.diagonal)
        point = drafted(points.point(problem, newer.pairs, values, diagonal))
        if point.logdet > -np.inf:
            return point
    return drafted(points.at(problem, newer))
