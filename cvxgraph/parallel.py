"""Independent jobs, through joblib's current backend."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from .progress import bar

T = TypeVar("T")


def repeat(
    work: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    description: str,
    progress: bool | None = None,
) -> list[T]:
    """Each job's result, in order. They are the same numbers on any backend."""
    from joblib import Parallel, delayed

    tasks, results = [delayed(_on_one_thread)(work, *job) for job in jobs], []
    with _thread_pools().limit(limits=1), bar(description, len(tasks), progress) as advance:
        for result in Parallel(n_jobs, return_as="generator")(tasks):
            results.append(result)
            advance("")
    return results


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _on_one_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Rounding depends on how many threads BLAS has, and backends differ in that."""
    with _thread_pools().limit(limits=1):
        return work(*arguments)
