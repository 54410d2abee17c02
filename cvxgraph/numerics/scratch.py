"""Large arrays whose memory is used again once they are dropped.

The system takes big blocks back as soon as they are freed, and mapping them afresh for every
iterate costs a fifth of a solve at p = 1,000.
"""

import math
import threading
import weakref
from typing import Any

import numpy as np

from .linalg import Array

_SMALLEST, _LARGEST = 2**18, 2**25  # bytes: mapping less is cheap, and more is dwarfed by the work
_MOST_IDLE = 3  # blocks kept while not in use: what a Newton step drops at once

_idle: list[Array] = []
_lock = threading.RLock()


def empty(shape: tuple[int, ...], dtype: Any = float) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _SMALLEST <= size <= _LARGEST:
        return np.empty(shape, dtype)
    with _lock:
        fitting = [k for k, block in enumerate(_idle) if size <= block.size <= 2 * size]
        block = _idle.pop(min(fitting, key=lambda k: _idle[k].size)) if fitting else None
        if block is None:
            _idle.clear()  # so that idle blocks never add to the peak
            block = np.empty(size, np.uint8)
    array = np.frombuffer(block.data, dtype, math.prod(shape))  # every view keeps this one alive
    weakref.finalize(array, _give_back, block).atexit = False
    return array.reshape(shape)


def zeros(shape: tuple[int, ...], dtype: Any = float) -> Array:
    if not _SMALLEST <= math.prod(shape) * np.dtype(dtype).itemsize <= _LARGEST:
        return np.zeros(shape, dtype)
    array = empty(shape, dtype)
    array.fill(0)
    return array


def _give_back(block: Array) -> None:
    with _lock:
        if len(_idle) < _MOST_IDLE:
            _idle.append(block)
