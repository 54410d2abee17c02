"""Problems of any size whose exact optimum is known, built from the optimality conditions.

Choose Θ, choose a subgradient g of the penalty there, and let S be what makes the slack equal g.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import generators
from ..models import catalogue
from ..models.catalogue import Model
from ..numerics.linalg import Array
from ..numerics.symmetric import centre
from ..problem import inputs
from ..problem.structures import LAPLACIAN


def suite_model(name: str) -> Model:
    return catalogue.find(name, lambda model: model.in_suite)


class Planted(NamedTuple):
    S: Array
    parameters: dict[str, float]  # the model's arguments after S
    optimum: Array
    weights: Array | None


def planted(
    model: str,
    p: int,
    seed: Any = 0,
    *,
    weighted: bool = False,
    degenerate: bool = False,
    spread: float = 1.0,
) -> Planted:
    """An instance of "mle", "gle", "glasso" or "decompose", with a positive definite S.

    ``degenerate`` puts a third of the zeros exactly on the brink of becoming edges.
    ``spread`` is the ratio by which edge weights (Laplacian) or variances (precision) may differ.
    """
    record = suite_model(model)
    rng, p = np.random.default_rng(seed), inputs.count(p, "p", 3)

    def symmetric(low: float, high: float) -> Array:
        upper = np.triu(rng.uniform(low, high, (p, p)), 1)
        return upper + upper.T

    edges = generators.graph("ba2", p, rng) != 0
    weights = symmetric(0.2, 2) if weighted else 1 - np.eye(p)
    brink = (symmetric(0, 1) < 1 / 3) & degenerate
    if record.structure == LAPLACIAN:
        theta = generators.laplacian(edges * symmetric(1, 3) * spread ** symmetric(0, 1))
        W = np.linalg.pinv(theta, hermitian=True)
        least = 1 / np.linalg.eigvalsh(theta)[-1]
        # Each cost is the resistance on an edge and above it elsewhere, less the penalty.
        surplus = symmetric(0.2, 1) * ~(edges | brink)
        penalty = weights * len(record.parameters)
        changes = [-centre(change) / 2 for change in (surplus, -penalty)]
        sizes = [0.45 * least / (np.linalg.norm(change, 2) or 1) for change in changes]
        S = W + sizes[0] * changes[0] + sizes[1] * changes[1] + least
        parameters = dict.fromkeys(record.parameters, float(sizes[1]))
        return Planted((S + S.T) / 2, parameters, theta, weights if weighted else None)

    signs, root = np.sign(symmetric(-1, 1)), spread ** rng.uniform(0, 0.5, p)
    off = edges * signs * symmetric(0.3, 1) / np.outer(root, root)
    bound = float(np.quantile(np.abs(off[edges]), 0.7)) if "lam" in record.parameters else np.inf
    held, off = np.abs(off) >= bound, off.clip(-bound, bound)
    theta = off + np.diag((0.5 - np.linalg.eigvalsh(off * np.outer(root, root))[0]) / root**2)
    slack = (
        weights * signs * np.where(edges | brink, 1 + held * symmetric(0.5, 2), symmetric(0, 0.8))
    )
    gamma = 0.9 / np.abs(np.linalg.eigvals(theta @ slack)).max()
    S = np.linalg.inv(theta) - gamma * slack
    parameters = dict(zip(record.parameters, (float(gamma), bound), strict=False))
    return Planted((S + S.T) / 2, parameters, theta, weights if weighted else None)
