"""Matrices as grids of coloured cells."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .canvas import NAMED, Certificate, Result, axes_for


def matrix(result: Result, ax: Axes | None = None) -> Axes:
    """The off-diagonal entries of Θ. White is exactly zero."""
    ax = axes_for(ax, (6.4, 5.4))
    theta, limit = result.graph_matrix.dense(), result.graph_matrix.magnitudes.max(initial=0) or 1
    shown = np.ma.masked_array(theta, (theta == 0) | np.eye(len(theta), dtype=bool))
    image = ax.imshow(shown, cmap="coolwarm", vmin=-limit, vmax=limit, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Θᵢⱼ")
    return _name_axes(ax, result.labels)


def violations(certificate: Certificate, ax: Axes | None = None) -> Axes:
    """How far each entry is from its first-order condition. White meets it."""
    if not certificate.violations:
        raise ValueError("it lists no violations: certify finds them in a suboptimal matrix")
    ax, labels = axes_for(ax, (6.4, 5.4)), certificate.problem.labels
    place, sizes = {label: k for k, label in enumerate(labels)}, np.zeros((len(labels),) * 2)
    for violation in certificate.violations:
        i, j = map(place.__getitem__, violation.pair)
        sizes[i, j] = sizes[j, i] = violation.size
    image = ax.imshow(np.ma.masked_equal(sizes, 0), cmap="Reds", vmin=0, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="violation, relative to the entry's scale")
    return _name_axes(ax, labels)


def _name_axes(ax: Axes, labels: Any) -> Axes:
    if len(labels) <= NAMED:
        ticks, names = range(len(labels)), [str(label) for label in labels]
        ax.set_xticks(ticks, names, fontsize=6, rotation=90, parse_math=False)
        ax.set_yticks(ticks, names, fontsize=6, parse_math=False)
    return ax
