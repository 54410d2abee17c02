"""Run a student's function, and say what is wrong with its answer."""

import copy
import functools
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Feedback:
    """True if the exercise is solved. A notebook shows the message."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message


class Wrong(Exception):
    """What a check found."""


def check(judge: Callable[..., None]) -> Callable[..., Feedback]:
    """Report a judge's finding, and never raise, so that a notebook always runs to its end."""

    @functools.wraps(judge)
    def checked(*functions: Callable[..., Any]) -> Feedback:
        try:
            with np.errstate(all="ignore"):  # a NaN gets a message of its own
                judge(*functions)
        except Wrong as found:
            return Feedback(False, f"✗ {found}")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if isinstance(error, NotImplementedError):
                return Feedback(False, f"Not attempted yet: {frames[-1].name}.")
            cells = {each.__code__.co_filename for each in functions if hasattr(each, "__code__")}
            lines = [frame.line for frame in frames if frame.filename in cells and frame.line]
            where = f"\nThe line: {lines[-1]}" if lines else ""
            return Feedback(False, f"✗ Running it raised {type(error).__name__}: {error}{where}")
        return Feedback(True, "✓ Correct.")

    return checked


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's answer. It gets copies, so it cannot spoil the next check."""
    answer = function(*copy.deepcopy(arguments))
    require(answer is not None, "It returned None. Is a `return` missing?")
    return answer


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Wrong(otherwise)


def numbers(answer: Any, shape: tuple[int, ...]) -> np.ndarray:
    """The answer as an array of this shape."""
    try:
        array = np.asarray(answer, float)
    except (TypeError, ValueError):
        raise Wrong(f"Expected {_described(shape)}, but got a {type(answer).__name__}.") from None
    sizes = f"expected {_described(shape)}, but got {_described(array.shape)}"
    require(array.shape == shape, f"Wrong shape: {sizes}.")
    return array


def compare(
    answer: Any, expected: Any, slips: Mapping[str, Any] | None = None, tol: float = 1e-4
) -> None:
    """Require the expected answer. ``slips`` maps a message to the answer that earns it."""
    expected = np.asarray(expected, float)
    answer = numbers(answer, expected.shape)

    def near(other: Any) -> bool:
        return np.abs(answer - other).max() <= tol * np.abs(other).max()

    if near(expected):
        return
    require(
        np.isfinite(answer).all(),
        "It gives NaN or infinity. Look for a division by zero, or the log of a number ≤ 0.",
    )
    common = {
        "The sign is wrong.": -expected,
        "It is too large by a factor of two.": 2 * expected,
        "It is too small by a factor of two.": expected / 2,
    }
    for message, slip in {**(slips or {}), **common}.items():
        require(not near(slip), message)
    require(not (expected.all() and near(1 / expected)), "It is the reciprocal of the answer.")
    worst = np.unravel_index(np.abs(answer - expected).argmax(), expected.shape)
    place = f"entry {[int(k) for k in worst]}" if worst else "it"
    raise Wrong(
        f"On the check's example, {place} is {answer[worst]:.5g} "
        f"and should be {expected[worst]:.5g}."
    )


def _described(shape: tuple[int, ...]) -> str:
    return f"an array of shape {shape}" if shape else "one number"
