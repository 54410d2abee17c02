"""Keep BLAS to one thread while the matrices are too small to gain from more.

Its threads wait for each other by spinning. Beside another busy process each wait lasts a time
slice of the scheduler, which is longer than a whole factorisation of a small matrix.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

# BLAS starts no threads below the first order, and from the second the work outlasts the waits.
_ORDERS = range(32, 1500)

_lock = threading.Lock()
_limits: list[Any] = []  # the one in force, once for each solve that is under way


def suited_to(order: int) -> AbstractContextManager[None]:
    return _single() if order in _ORDERS else nullcontext()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _single() -> Iterator[None]:
    """The setting is the process's, so of several solves at once the last restores it."""
    with _lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()
