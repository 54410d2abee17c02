"""One record for each model. Functions, paths, estimators, the suite and the commands read it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from ..problem import inputs
from ..problem.builtin import MCP, SCAD
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN, M_MATRIX, PRECISION, Structure
from ..problem.terms.named import Floor, Fused, Group, Latent, LowRankResidual
from ..problem.units import typical_entry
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
    grid: Callable[..., grids.Range] | None = None
    options: tuple[str, ...] = ()  # its other arguments
    solve: Callable[..., tuple[Result, Start]] | None = None  # if one solve of `state` won't do
    from_mle: bool = False  # its answer depends on its start, which is the unpenalised answer
    in_suite: bool = False  # its optima can be planted. Other models borrow such a one's data
    limits: tuple[str, ...] = ()  # parameters in the units of Θ. The others are in those of S.
    thresholds: bool = False  # a pair becomes an edge when its slack exceeds gamma
    groups: bool = False  # it takes a list of covariances
    # Unless it is in_suite: each number that a solver gets, from the lending model's problem.
    borrowed: Mapping[str, Callable[[Problem], float]] = field(default_factory=dict, hash=False)
    fixed_units: bool = False  # those numbers do not follow the lender's units or its penalty

    @property
    def solver_arguments(self) -> tuple[str, ...]:
        """What the suite passes a solver after S."""
        return self.parameters if self.in_suite else (*self.borrowed,)


def _unchanged(base: Problem) -> Problem:
    return base


def _gle(base: Problem, lam: float, weights: Any = None) -> Problem:
    return base.replace(penalty=L1(lam, weights))


def _mcp(base: Problem, lam: float, unit: float = 1.0) -> Problem:
    return base.replace(penalty=MCP(lam, unit=unit))


def _scad(base: Problem, lam: float, unit: float = 1.0) -> Problem:
    return base.replace(penalty=SCAD(lam, unit=unit))


def _diagonal(base: Problem, gamma: float, weights: Any, penalised: bool) -> Any:
    """Each diagonal entry's ℓ1 weight. Given ``weights``, their own diagonal scales it."""
    gamma = inputs.number(gamma, "the penalty weight (lam or gamma)")
    if inputs.flag(penalised, "penalise_diagonal"):
        return gamma * (1 if weights is None else inputs.diagonal_weights(weights, base.labels))
    if np.shape(weights) == (base.p, base.p):
        diagonal, pairs = np.diagonal(weights), inputs.weights(weights, base.labels)
        if diagonal.max() > max(pairs.max(), 1) or len({*diagonal.tolist()} - {0}) > 1:
            warnings.warn(
                "the weights' diagonal is ignored: pass penalise_diagonal=True to use it, "
                "or set it to zero",
                stacklevel=2,
            )
    return 0.0


def _shifted(base: Problem, diagonal: Any) -> Problem:
    """Θ's diagonal is positive, so its ℓ1 penalty is an addition to that of S."""
    if not np.any(diagonal):
        return base
    shifts = np.multiply.outer(np.reciprocal(base.sizes), np.eye(base.p) * diagonal)
    return base.on(base.S + shifts.reshape(base.S.shape))


def _lasso(
    base: Problem, gamma: float, weights: Any = None, penalise_diagonal: bool = False
) -> Problem:
    return _shifted(base, _diagonal(base, gamma, weights, penalise_diagonal)).replace(
        penalty=L1(gamma, weights)
    )


def _decomposition(
    base: Problem, gamma: float, lam: float, floor: float | None = None, **options: Any
) -> Problem:
    problem = _lasso(base, gamma, **options).replace(bound=lam)
    if floor is None:
        return problem
    if base.mask is not None:
        raise ValueError("floor cannot be combined with a mask")
    return problem.replace(penalty=None, term=Floor(gamma, floor, options.get("weights")))


def _low_rank(base: Problem, gamma: float, lam: float, **options: Any) -> Problem:
    return _lasso(base, gamma, **options).replace(term=LowRankResidual(lam))


def _latent(
    base: Problem, gamma: float, mu: float, weights: Any = None, penalise_diagonal: bool = False
) -> Problem:
    """The weights and the mask are the sparse part's."""
    diagonal = _diagonal(base, gamma, weights, penalise_diagonal)
    if base.mask is not None:
        weights = np.where(
            base.mask, 1 if weights is None else inputs.weights(weights, base.labels), np.inf
        )
    return _shifted(base, diagonal).replace(mask=None, term=Latent(gamma, mu, weights, diagonal))


def _joint(
    base: Problem, gamma: float, lam: float, penalty: str = "group", **options: Any
) -> Problem:
    couplings = {"group": Group, "fused": Fused}
    coupling = couplings[inputs.choice(penalty, "penalty", couplings)](lam)
    return _lasso(base, gamma, **options).replace(term=coupling)


def scaled(base: Problem, multiple: float) -> Problem:
    """A problem with its penalty and its term multiplied."""
    penalty = base.penalty.with_weights(base.weights.times(multiple))
    return base.replace(penalty=penalty, term=base.term and base.term.times(multiple))


def _of_an_entry(share: float, problem: Problem) -> float:
    return share * typical_entry(problem)


def _fixed(value: float, problem: Problem) -> float:
    return value


_LAM, _BOTH, _LASSO = ("lam",), ("gamma", "lam"), ("weights", "penalise_diagonal", "scaled")
_ALPE = "q", "eps", "rounds"
_FOR_ALPE = {"lam": partial(_of_an_entry, 0.01), "eps": partial(_of_an_entry, 1e-4)}
_FOR_NGL = {"lam": partial(_fixed, 0.1)}
_RECORDS = [
    Model("alpe", LAPLACIAN, _LAM, None, grids.alpe, _ALPE, adaptive.solve, from_mle=True,
          borrowed=_FOR_ALPE),
    Model("mle", LAPLACIAN, (), _unchanged, in_suite=True),
    Model("gle", LAPLACIAN, _LAM, _gle, grids.gle, ("weights",), in_suite=True),
    Model("mcp", LAPLACIAN, _LAM, _mcp, grids.ngl, ("unit",), from_mle=True,
          borrowed=_FOR_NGL, fixed_units=True),
    Model("scad", LAPLACIAN, _LAM, _scad, grids.ngl, ("unit",), from_mle=True,
          borrowed=_FOR_NGL, fixed_units=True),
    Model("glasso", PRECISION, ("gamma",), _lasso, grids.lasso, _LASSO,
          in_suite=True, thresholds=True),
    Model("m-matrix", M_MATRIX, ("gamma",), _lasso, grids.lasso, _LASSO, thresholds=True,
          borrowed={"gamma": attrgetter("penalty.slope_at_zero")}),
    Model("decompose", PRECISION, _BOTH, _decomposition, grids.decomposition, (*_LASSO, "floor"),
          in_suite=True, limits=_LAM, thresholds=True),
    Model("low-rank", PRECISION, _BOTH, _low_rank, grids.low_rank, _LASSO,
          in_suite=True, limits=_LAM, thresholds=True),
    Model("latent", PRECISION, ("gamma", "mu"), _latent, grids.latent, _LASSO,
          in_suite=True, thresholds=True),
    Model("joint", PRECISION, _BOTH, _joint, grids.joint, (*_LASSO, "penalty"),
          in_suite=True, groups=True),
]  # fmt: skip
MODELS = {model.name: model for model in _RECORDS}


def names(wanted: Callable[[Model], Any] = bool) -> list[str]:
    return [name for name, model in MODELS.items() if wanted(model)]


def find(name: Any, wanted: Callable[[Model], Any] = bool, residual: str = "sparse") -> Model:
    """By its own name, or by its function's name and that function's ``residual``."""
    if isinstance(name, str):
        name = name.removesuffix("_glasso").removesuffix("-glasso").replace("_", "-")
    if inputs.choice(residual, "residual", ("sparse", "low-rank")) == "low-rank":
        if name not in ("decompose", residual):
            raise ValueError(f"residual= goes with model 'decompose', not {name!r}")
        name = residual
    return MODELS[inputs.choice(name, "model", names(wanted))]


# A user's own problem, of any structure, as a model whose parameter multiplies its penalty.
OWN = Model("problem", PRECISION, ("multiple",), scaled, grids.multiples, fixed_units=True)
