"""Keep BLAS to one thread on small matrices, and on large ones to the cores that are free.

Its threads wait for each other by spinning. Beside another busy process each wait lasts a time
slice of the scheduler, which is longer than a whole factorisation of a small matrix.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

# BLAS starts no threads below the first order, and from the second more of them gain much.
_ORDERS = range(32, 1500)
_WINDOW = 0.05  # seconds: the system counts idle time in hundredths

_lock = threading.Lock()
_limits: list[Any] = []  # the one in force, once for each solve that is under way


@contextmanager
def suited_to(order: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call between steps, which drops the threads that have no core."""
    with ExitStack() as stack:
        if order in _ORDERS:
            stack.enter_context(_at_most(1))
        yield _watcher(stack) if order >= _ORDERS.stop else lambda: None


def observe(order: int) -> None:
    """Wait until the free cores can be counted. On busy ones, one inversion may take seconds."""
    if order >= _ORDERS.stop and _count() > 1:
        time.sleep(_WINDOW)


def _watcher(stack: ExitStack) -> Callable[[], None]:
    began, spare = time.perf_counter(), _spare_seconds()

    def watch() -> None:
        if (elapsed := time.perf_counter() - began) >= _WINDOW:
            stack.close()  # the other work may have ended
            cores = max(round((_spare_seconds() - spare) / elapsed), 1)
            if cores < _count():
                stack.enter_context(_at_most(cores))

    return watch


def _count() -> int:
    """Of the largest pool, since SCS brings one that never has more than one thread."""
    return max((pool["num_threads"] for pool in _blas().info()), default=1)


def _spare_seconds() -> float:
    """Processor time that other processes have not taken."""
    import psutil

    return psutil.cpu_times().idle + time.process_time()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _at_most(count: int) -> Iterator[None]:
    """The setting is the process's, so of several solves at once the last restores it."""
    with _lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=count))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()
