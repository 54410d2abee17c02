"""A picture chosen by its name, of one result or of several."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from ..problem import inputs
from . import graphs, matching, matrices
from .canvas import Result, literal
from .solving import convergence, slackness

_KINDS: dict[str, Any] = {
    each.__name__: each for each in (graphs.graph, matrices.matrix, convergence, slackness)
}


def draw(result: Result, kind: str, **options: Any) -> Axes:
    return _KINDS[inputs.choice(kind, "plot", _KINDS)](result, **options)


def side_by_side(
    results: Mapping[Any, Any] | Iterable[Any],
    kind: str = "graph",
    *,
    axes: Any = None,
    pooled: bool = False,
    **options: Any,
) -> Any:
    """A panel for each result or matrix, titled by its key in a dict. Returns the axes.

    Graphs and matrices share one scale and one legend. They take their layout and communities from
    the first or, if ``pooled``, from all. Other options are those of ``graph`` or ``matrix``.
    """
    titles = list(results) if isinstance(results, Mapping) else []
    subjects = list(results.values() if isinstance(results, Mapping) else results)
    inputs.choice(kind, "plot", _KINDS)
    if "ax" in options:
        raise ValueError(
            "there is a panel for each graph: pass axes=, or use result[k].plot(ax=ax)"
        )
    if axes is not None and len(axes := np.ravel(axes)) != len(subjects):
        raise ValueError(f"{len(subjects)} panels need as many axes, not {len(axes)}")
    if kind in ("graph", "matrix"):
        panels: Any = graphs.panels if kind == "graph" else matrices.panels
        axes = panels(matching.alike(subjects), axes, pooled, **options)
    else:
        if axes is None:
            size, count = (4.8 * len(subjects), 4.8), len(subjects)
            axes = plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0]
        for subject, ax in zip(subjects, axes, strict=True):
            draw(subject, kind, ax=ax, **options)
    for title, ax in zip(titles, axes, strict=False):
        ax.set_title(str(title), pad=14 if kind == "matrix" else None, **literal([title]))
    return axes
