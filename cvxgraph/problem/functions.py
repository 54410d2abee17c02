"""A penalty given as NumPy functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from .elementwise import PROBES, USE_A_TERM


class Functions:
    """A value and a slope as NumPy functions, tried against each other before use."""

    def __init__(self, value: Callable[[Array], Array], slope: Callable[[Array], Array]) -> None:
        self._value, self._slope, t = value, slope, PROBES
        self._at_zero: float | None = None
        try:
            self._first_slopes = _call(slope, PROBES[::30])
            values, slopes = self.value(t), self.slope(t)
            alone = [self.value(t[k : k + 1])[0] for k in range(0, t.size, 20)]
        except Exception as error:
            raise ValueError(
                f"value and slope must be NumPy functions of an array t, but raised: {error}"
            ) from error
        if not np.allclose(values[::20], alone, rtol=1e-9, atol=0):
            raise ValueError(f"the penalty is not elementwise. {USE_A_TERM}")
        with np.errstate(invalid="ignore"):
            # By the mean value theorem, each secant lies among the slopes around it.
            secants, ends = np.diff(values) / np.diff(t), np.array([slopes[:-1], slopes[1:]])
            noise = 1e-12 * np.abs(values[np.isfinite(values)][:401]).max(initial=0) / np.diff(t)
            margin = 0.02 * np.abs(ends).max(axis=0) + noise
            wrong = (secants < ends.min(axis=0) - margin) | (secants > ends.max(axis=0) + margin)
            concave = not (np.diff(slopes) > 1e-9 * np.abs(slopes[1:])).any()
        for k in np.flatnonzero(wrong)[:1]:
            raise ValueError(
                f"slope is not the derivative of value: near t = {t[k]:.3g} it gives "
                f"{slopes[k]:.6g}, but the values change at a rate of {secants[k]:.6g}"
            )
        # No secant can check the slope at zero itself, where formulas often give 0/0. So it is
        # the limit of the checked ones, unless they are still rising and it continues the rise.
        stated, rising = self.slope(np.zeros(1))[0], slopes[0] > slopes[1] + 1e-9 * abs(slopes[1])
        self._at_zero = float(max(stated, slopes[0]) if rising else slopes[0])
        self.curvature = {"concave": concave}
        self.final_slope = float(slopes[-1])

    def __getstate__(self) -> dict[str, Any]:
        from joblib import wrap_non_picklable_objects as by_value  # pickle alone refuses a lambda

        functions = {"_value": self._value, "_slope": self._slope}
        return vars(self) | {k: by_value(f, keep_wrapper=False) for k, f in functions.items()}

    def value(self, t: Array) -> Array:
        return _call(self._value, t)

    def slope(self, t: Array) -> Array:
        if not np.array_equal(_call(self._slope, PROBES[::30]), self._first_slopes):
            raise ValueError("the penalty's functions have changed since it was built: rebuild it")
        slopes = _call(self._slope, t)
        return slopes if self._at_zero is None else np.where(t == 0, self._at_zero, slopes)

    def kinks(self) -> Array:
        return np.empty(0)

    def expression(self, t: Any) -> Any:
        raise ValueError("CVXPY cannot state a penalty from NumPy functions: use method 'fast'")


def _call(function: Callable[[Array], Array], t: Array) -> Array:
    with np.errstate(all="ignore"):
        found = function(t.copy()) + np.zeros(t.shape)
    return np.where(np.isnan(found), np.inf, found)
