"""Many one-dimensional searches at once."""

from collections.abc import Callable

import numpy as np

from .linalg import Array


def bisect(too_small: Callable[[Array], Array], low: Array, high: Array) -> tuple[Array, Array]:
    """Neighbouring floats at which a test turns false, between non-negative ends.

    It halves bit patterns, which are ordered as the numbers are, so magnitudes do not matter.
    """
    below, above = (np.array(end, float).view(np.int64) for end in (low, high))
    for _ in range(int((above - below).max(initial=0)).bit_length()):
        middle = below + (above - below) // 2
        small = too_small(middle.view(float))
        below, above = np.where(small, middle, below), np.where(small, above, middle)
    return below.view(float), above.view(float)
