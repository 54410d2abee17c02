"""What the checker asks of a term g: its value at a point, and a plane that lies below it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...numerics.linalg import Array
from ..frozen import Frozen
from ..inputs import Labels

Variables = Mapping[str, Array]  # a term's extra variables, by name


class Minorant(NamedTuple):
    """g(Θ) ≥ ⟨gradient, Θ⟩ + constant for every Θ. Matrices are stacked, K × p × p."""

    gradient: Array
    constant: float
    size: float = 0.0  # of the numbers summed into the constant, which sets its rounding error
    backward_error: float = 0.0  # the plane is exact for weights that differ by this share


class Evaluation(NamedTuple):
    """Equations hold only nearly, so a point pays a ``charge``: violation times multiplier."""

    value: float
    violations: Mapping[str, float] = {}  # relative, by constraint
    charge: float = 0.0


class Term(Frozen, ABC):
    variables: Mapping[str, tuple[int, ...]] = {}  # the shape of each extra variable
    spares_diagonal = True  # it never restrains a diagonal entry that grows
    parameters: tuple[str, ...] = ()  # a built-in term's arguments

    @abstractmethod
    def on(self, S: Array, labels: Labels) -> Term:
        """The term for these covariances. Raises ``ValueError`` if it does not suit them."""

    @abstractmethod
    def times(self, multiple: float) -> Term:
        """The same constraints, with the value scaled."""

    @abstractmethod
    def statement(self, *thetas: Any) -> tuple[Any, list[Any]]:
        """The term as a CVXPY expression and constraints."""

    @abstractmethod
    def evaluate(self, thetas: Array, variables: Variables, multipliers: Array) -> Evaluation: ...

    @abstractmethod
    def minorant(self, multipliers: Array) -> Minorant | None:
        """The plane that any multipliers prove, or None if they prove none."""

    def prices(self, multipliers: Array) -> list[Array]:
        """The multiplier of each constraint that the term states."""
        return []

    def admitted(self, variables: Variables) -> Variables:
        """The nearest values that the variables' own attributes allow, such as a sign."""
        return variables

    def zero_variables(self) -> Variables:
        return {name: np.zeros(shape) for name, shape in self.variables.items()}

    def __repr__(self) -> str:
        arguments = [f"{name}={getattr(self, name)!r}" for name in self.parameters]
        return f"{type(self).__name__}({', '.join(arguments)})"
