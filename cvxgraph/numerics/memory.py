"""Refuse work that cannot fit, before allocating it."""

from ..errors import TooLargeError

_ALWAYS_FITS = 2**27


def require(size: float, work: str, remedy: str) -> None:
    """Raise unless ``size`` bytes are available."""
    if size < _ALWAYS_FITS:
        return
    import psutil

    available = psutil.virtual_memory().available
    if size > available:
        raise TooLargeError(
            f"{work} needs about {size / 1e9:,.1f} GB of memory, "
            f"but {available / 1e9:,.1f} GB is available. {remedy}"
        )


def require_order(p: int) -> None:
    """Raise unless the leanest solve with p variables fits: four p × p float64 arrays."""
    require(
        32.0 * p * p,
        f"A problem with {p:,} variables",
        "Variables are columns: if yours are rows, transpose the data.",
    )
