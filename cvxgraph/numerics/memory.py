"""Refuse work that cannot fit, before allocating it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import TooLargeError

_ALWAYS_FITS = 2**24  # bytes. Asking the system would slow small solves
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for versions 2 and 1: the limit, the usage, and its part that is only cached files.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def require(size: float, work: str, remedy: str, reserved: float = 0) -> None:
    """Raise unless ``size`` more bytes are available.

    ``reserved`` is address space that the work maps but hardly uses, as for its threads.
    """
    if size + reserved < _ALWAYS_FITS:
        return
    available, where = min(_headroom(reserved))
    if size > available:
        raise TooLargeError(
            f"{work} needs about {size / 1e9:,.2f} GB of memory, "
            f"but {max(available, 0) / 1e9:,.2f} GB is available{where}. {remedy}"
        )


def require_order(p: int) -> None:
    """Raise unless the leanest solve with p variables fits: three p × p arrays beside S."""
    require(
        24.0 * p * p,
        f"A problem with {p:,} variables",
        "Variables are columns: if yours are rows, transpose the data (--transpose).",
    )


def _headroom(reserved: float) -> Iterator[tuple[float, str]]:
    """The bytes left under each limit, and that limit's name for a message."""
    import psutil

    yield psutil.virtual_memory().available, ""
    if psutil.LINUX:
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            left = limit - process.memory_info().vms - reserved
            yield left, " under this process's limit (ulimit -v)"
    for left in _cgroup_headroom():
        yield left, " under the limit of this container or job"


def _cgroup_headroom() -> Iterator[int]:
    """Every enclosing group's limit counts. A container sees its own group as the root."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _CGROUP_FILES:
            limit, usage, cached = _CGROUP_FILES[controller]
            for group in (own := Path(path.lstrip("/"))), *own.parents:
                folder = _CGROUPS / controller / group
                with suppress(OSError, ValueError):  # out of sight, or its limit is "max"
                    left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                    stat = map(str.split, (folder / "memory.stat").read_text().splitlines())
                    yield left + sum(int(count) for key, count in stat if key in cached)
