"""Gaussian loopy belief propagation."""

from collections.abc import Iterator

import numpy as np

from ..numerics.linalg import Array
from ..numerics.symmetric import correlation


def propagate(J: Array, h: Array) -> Iterator[tuple[Array, Array]]:
    """The means and variances believed of exp(−½xᵀJx + hᵀx) after each parallel sweep."""
    coupling = J - np.diag(J.diagonal())
    # Entry (i, j) is the message from i to j.
    precision, potential = np.zeros_like(J), np.zeros_like(J)
    while True:
        own_precision, own_potential = J.diagonal() + precision.sum(0), h + potential.sum(0)
        yield own_potential / own_precision, 1 / own_precision
        gain = -coupling / (own_precision[:, None] - precision.T)
        precision, potential = gain * coupling, gain * (own_potential[:, None] - potential.T)


def walk_summability(J: Array) -> float:
    """The spectral radius of the absolute partial correlations. Below 1, the sweeps converge."""
    return float(np.linalg.eigvalsh(np.abs(np.eye(len(J)) - correlation(J)))[-1])
