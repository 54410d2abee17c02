"""``compare``: how well each method recovers a known graph, by Ying, Cardoso and Palomar's test."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .. import generators, metrics, parallel
from ..models.family import Family
from ..models.grids import Grid, Parameters
from ..models.selection import Selection
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.covariances import covariance
from ..problem.penalties import Penalty
from ..problem.problem import Problem
from ..solvers.result import Result
from ..solvers.run import Settings
from ..solvers.solve import attempt
from .standings import SCORES, Comparison, Record, Trouble

_MOST_DRAWS = 1000  # tuning seeds start here, so that none is also reported
_TIE = 1e-4  # relative difference between errors that a solver's tolerance may cause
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
    result or a matrix; with an argument ``T`` as well, it is a term. ``family`` is a name, a graph,
    or an adjacency, Laplacian or precision matrix. ``grids`` holds the weights to try, by method.
    ``threshold`` is that of ``f_score``. A fit that raises an exception loses only its own score.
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
    if threshold is not None:
        inputs.number(threshold, "threshold")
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
            if weight and not np.isnan(errors).all() and weight in (min(weights), max(weights)):
                at_edge.append((name, n))
    records = run(plan, range(first, first + draws), "draws")
    troubles = [*_troubles(tried, "tuning"), *_troubles(records, "reported")]
    found = Comparison(records, at_edge, troubles)
    if troubles:
        warnings.warn("\n".join(found.warnings()), stacklevel=2)
    return found


def _troubles(records: list[Record], stage: str) -> list[Trouble]:
    """Taken out of the records, which keep only numbers."""
    marks = [
        (r["method"], r["n"], stage, r.pop("trouble", ""), r.pop("uncertified")) for r in records
    ]
    return [each for each in map(Trouble._make, marks) if each.what]


def _least(grid: Grid, errors: list[float]) -> Parameters:
    """The point that fails least, then has the least mean error, or the middle one of equals."""
    by_draw = np.reshape(errors, (-1, len(grid)))
    failures, totals = np.isnan(by_draw).sum(axis=0), np.nansum(by_draw, axis=0)
    totals[failures > failures.min()] = np.inf
    tied = [grid[k] for k in np.flatnonzero(totals <= (1 + _TIE) * totals.min())]
    return sorted(tied, key=lambda point: [*point.values()])[(len(tied) - 1) // 2]


def _family(method: Any, source: Source, S: Array) -> Family | None:
    """None for a function, which states its own program."""
    if isinstance(method, Penalty):
        return Family.checked(S, method, structure=source.structure)
    return Family.checked(S, method) if isinstance(method, str | Problem) else None


def _arguments(method: Any) -> list[str]:
    if not callable(method):
        raise ValueError(f"a method is a name, Penalty, Problem or function: got {method!r}")
    known, parameters = ("S", "n", "lam", "T"), inspect.signature(method).parameters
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


def _fitter(method: Any, source: Source, S: Array, n: int) -> Callable[[Parameters], Any]:
    if family := _family(method, source, S):
        return family.solver() if family.model.parameters else family.solve

    def fit(parameters: Parameters) -> Any:
        known, names = {"S": S.copy(), "n": n} | parameters, _arguments(method)
        call = partial(method, **{name: known[name] for name in names if name != "T"})
        found = Problem(S, source.structure, term=lambda T: call(T=T)) if "T" in names else call()
        if isinstance(found, Penalty):
            found = Problem(S, source.structure, found)
        return attempt(found, Settings.checked())[0] if isinstance(found, Problem) else found

    return fit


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
    """Each method's scores at each point of its grid, on one draw, with any ``trouble``."""
    truth, S = source.draw(n, seed)
    fitters = {name: _fitter(methods[name], source, S, n) for name in grids}
    return [
        {"method": name, "n": n, **parameters}
        | _scored(fitters[name], parameters, truth, threshold)
        for name, grid in grids.items()
        for parameters in grid
    ]


def _scored(
    fitter: Callable[[Parameters], Any],
    parameters: Parameters,
    truth: Array,
    threshold: float | None,
) -> Record:
    try:
        fit, chosen = fitter(parameters), {}
        if isinstance(fit, Selection):
            chosen, fit = _numbers(fit.parameters), fit.result
        record = chosen | scores(fit, truth, threshold or 0) | {"uncertified": False}
        if not np.isfinite(record["relative_error"]):
            raise ValueError("the estimate has entries that are not finite")
    except Exception as error:
        what = f"failed and have no score ({type(error).__name__}: {' '.join(str(error).split())})"
        return dict.fromkeys(SCORES, np.nan) | {"uncertified": True, "trouble": what}
    if isinstance(fit, Result) and not fit.certificate.passed:
        return record | {"uncertified": True, "trouble": "were scored, but are not certified"}
    if threshold is None and metrics.faint_edges(fit):
        return record | {"trouble": "have edges that may be a solver's noise: pass threshold="}
    return record
