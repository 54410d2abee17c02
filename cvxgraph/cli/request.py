"""The options that say which model, on which data. Four commands share them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..models import catalogue, fitting
from ..models.catalogue import Model
from ..models.sample import Sample
from ..models.selection import CRITERIA, Choice
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from .data import Data, flag, sources

_SETTINGS = "penalty", "floor", "unit", "penalise_diagonal", "scaled"


@dataclass
class Request(Data):
    model: Annotated[str, Option(help=", ".join(catalogue.MODELS))] = "alpe"
    lam: Annotated[float | None, Option(help="A Laplacian's penalty, a bound, or a coupling.")] = (
        None
    )
    gamma: Annotated[float | None, Option(help="A precision matrix's penalty.")] = None
    mu: Annotated[float | None, Option(help="The latent model's penalty on rank.")] = None
    penalty: Annotated[str | None, Option(help="The joint model's: group or fused.")] = None
    floor: Annotated[float | None, Option(help="For decompose: a least eigenvalue.")] = None
    penalise_diagonal: Annotated[
        bool, flag("--penalise-diagonal --penalize-diagonal", "As R's glasso does.")
    ] = False
    weights: Annotated[str | None, Option(help="A file of per-pair penalty weights.")] = None
    mask: Annotated[str | None, Option(help="A file with 1 on the allowed pairs.")] = None
    unit: Annotated[float | None, Option(help="For mcp and scad: a typical edge weight.")] = None
    scaled: Annotated[bool, flag("--scaled", "Penalties apply to unit variances.")] = False
    criterion: Annotated[
        str, Option(help=f"Chooses a penalty left out: {', '.join(CRITERIA)}.")
    ] = "auto"
    ebic_gamma: Annotated[float | None, Option(help="The extended BIC's own constant.")] = None
    target_edges: Annotated[int | None, Option(help="Choose the penalty for this many.")] = None
    folds: Annotated[int, Option(help="Of cross-validation.")] = 5
    seed: Annotated[int, Option(help="Of random resamples.")] = 0

    @property
    def sources(self) -> list[Path]:
        return sources(*self.data, self.weights, self.mask)

    def load(self, square_is_S: bool = False, refuse_trends: bool = False) -> Sample:
        """Trends spoil a graph, but not a verdict on a solver."""
        if len(self.data) > 1 and not self.record.groups:
            raise ValueError(f"--model {self.model} takes one data file, not {len(self.data)}")
        if len(self.data) < 2 and self.record.groups:
            raise ValueError(f"--model {self.model} takes a data file for each of several groups")
        if self.distances and self.record.structure != LAPLACIAN:
            raise ValueError("--distances serves only Laplacian models")
        return self.sample(self.record.structure == LAPLACIAN, square_is_S, refuse_trends)

    @property
    def record(self) -> Model:
        return catalogue.find(self.model)

    @property
    def parameters(self) -> dict[str, float | None]:
        names = self.record.parameters
        for name in "lam", "gamma", "mu":
            if name not in names and getattr(self, name) is not None:
                own = " and ".join(f"--{each}" for each in names) or "no penalty"
                raise ValueError(f"--model {self.model} takes {own}, not --{name}")
        return {name: getattr(self, name) for name in names}

    def options(self) -> dict[str, Any]:
        """The model's other arguments."""
        given = {name: getattr(self, name) for name in ("weights", *_SETTINGS)}
        options = {
            k: value for k, value in given.items() if value is not None and value is not False
        }
        for name in options.keys() - self.record.options:
            takers = ", ".join(k for k, model in catalogue.MODELS.items() if name in model.options)
            raise ValueError(f"--{name.replace('_', '-')} goes with --model {takers}")
        if self.weights and None in self.parameters.values():
            raise ValueError("--weights needs the penalty too")
        return options | self._matrices

    @functools.cached_property
    def _matrices(self) -> dict[str, Any]:
        """Read once, since a pipe can be read only once."""
        files = {"mask": self.mask, "weights": self.weights}
        return {key: self.matrix(name) for key, name in files.items() if name}

    def fit(self, sample: Sample, **options: Any) -> fitting.Fit:
        missing = [f"--{name}" for name, value in self.parameters.items() if value is None]
        if missing and not sample.sizes and self.target_edges is None:
            raise ValueError(
                f"--model {self.model} on a covariance needs {' and '.join(missing)}, or else "
                "--n, the number of observations, to choose by"
            )
        how = Choice(
            self.criterion, None, self.ebic_gamma, self.folds, self.target_edges, seed=self.seed
        )
        return fitting.fit(sample, self.model, self.parameters, how, **self.options(), **options)

    def problem(self, sample: Sample) -> Problem:
        """The program that ``fit`` certifies. ALPE's weights and a chosen penalty take a fit."""
        if None in self.parameters.values():
            return self.fit(sample).result.problem
        family, given = fitting.with_parameters(
            sample, self.model, self.parameters, **self.options()
        )
        return family.problem(given)

    def again(self, fit: fitting.Fit) -> str:
        """The options that give this fit without choosing."""
        words = [f"--model {self.model}"]
        for name, value in fit.parameters.items():
            if name in (*self.parameters, *_SETTINGS):
                words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}"))
        return " ".join(words)


def with_request(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of a command's first argument, a ``Request``, as its own options."""
    shared = inspect.signature(Request).parameters
    own = list(inspect.signature(command).parameters.values())[1:]
    first, *rest = shared.values()
    merged = [each.replace(kind=each.KEYWORD_ONLY) for each in (first, *own, *rest)]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(Request(**{name: arguments.pop(name) for name in shared}), **arguments)

    wrapper.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in merged}
    return wrapper
