"""What all pictures share."""

from __future__ import annotations

from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

# Results, paths and reports offer `plot`, so they lie above this package, which only reads them.
Result: TypeAlias = Any
Certificate: TypeAlias = Any
Path: TypeAlias = Any
Report: TypeAlias = Any
Trace: TypeAlias = Any

BLUE, RED, GREY = "#2b6cb0", "#c53030", "#718096"
NAMED = 60  # the most variables whose names are drawn


def axes_for(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def save(ax: Any, target: Any) -> None:
    """Write the figure that holds these axes, and close it."""
    figure: Any = np.ravel(ax)[0].figure
    figure.savefig(target, dpi=130)
    plt.close(figure)
