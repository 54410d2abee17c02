"""One record for each model. Functions, paths, estimators, the suite and the commands read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..problem import inputs
from ..problem.builtin import MCP, SCAD
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN, M_MATRIX, PRECISION, Structure
from ..problem.terms.named import Floor
from ..solvers import adaptive
from ..solvers.convex import Start
from ..solvers.result import Result
from . import grids


@dataclass(frozen=True)
class Model:
    name: str
    structure: Structure
    parameters: tuple[str, ...]  # what a grid gives, the penalty's weight first
    state: Callable[..., Problem] | None  # its program, from the unpenalised one and its arguments
    grid: Callable[..., grids.Grid] | None = None
    options: tuple[str, ...] = ()  # its other arguments
    solve: Callable[..., tuple[Result, Start]] | None = None  # if one solve of `state` won't do
    from_mle: bool = False  # its answer depends on its start, which is the unpenalised answer
    in_suite: bool = False


def _unchanged(base: Problem) -> Problem:
    return base


def _gle(base: Problem, lam: float, weights: Any = None) -> Problem:
    return base.replace(penalty=L1(lam, weights))


def _mcp(base: Problem, lam: float, unit: float = 1.0) -> Problem:
    return base.replace(penalty=MCP(lam, unit=unit))


def _scad(base: Problem, lam: float, unit: float = 1.0) -> Problem:
    return base.replace(penalty=SCAD(lam, unit=unit))


def _lasso(base: Problem, gamma: float, weights: Any = None) -> Problem:
    return base.replace(penalty=L1(gamma, weights))


def _decomposition(
    base: Problem, gamma: float, lam: float, floor: float | None = None, weights: Any = None
) -> Problem:
    if floor is None:
        return base.replace(penalty=L1(gamma, weights), bound=lam)
    if base.mask is not None:
        raise ValueError("floor cannot be combined with a mask")
    return base.replace(term=Floor(gamma, floor, weights), bound=lam)


def scaled(base: Problem, multiple: float) -> Problem:
    """A problem with its penalty and its term multiplied."""
    penalty = base.penalty.with_weights(base.weights.times(multiple))
    return base.replace(penalty=penalty, term=base.term and base.term.times(multiple))


_LAM, _GAMMA, _WEIGHTS = ("lam",), ("gamma",), ("weights",)
MODELS = {
    model.name: model
    for model in (
        Model(
            "alpe", LAPLACIAN, _LAM, None, grids.alpe, ("q", "eps", "rounds"), adaptive.solve, True
        ),
        Model("mle", LAPLACIAN, (), _unchanged, in_suite=True),
        Model("gle", LAPLACIAN, _LAM, _gle, grids.gle, _WEIGHTS, in_suite=True),
        Model("mcp", LAPLACIAN, _LAM, _mcp, grids.ngl, ("unit",), from_mle=True),
        Model("scad", LAPLACIAN, _LAM, _scad, grids.ngl, ("unit",), from_mle=True),
        Model("glasso", PRECISION, _GAMMA, _lasso, grids.lasso, _WEIGHTS, in_suite=True),
        Model("m-matrix", M_MATRIX, _GAMMA, _lasso, grids.lasso, _WEIGHTS),
        Model(
            *("decompose", PRECISION, ("gamma", "lam"), _decomposition, grids.decomposition),
            options=("floor", "weights"),
            in_suite=True,
        ),
    )
}


def names(wanted: Callable[[Model], Any] = bool) -> list[str]:
    return [name for name, model in MODELS.items() if wanted(model)]


def find(name: Any, wanted: Callable[[Model], Any] = bool) -> Model:
    return MODELS[inputs.choice(name, "model", names(wanted))]


def of_problem(problem: Problem) -> Model:
    """A user's own problem, as a model whose parameter multiplies its penalty."""
    return Model("problem", problem.structure, ("multiple",), scaled, grids.multiples)
