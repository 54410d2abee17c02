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


def suite_model(name: str, residual: str = "sparse") -> Model:
    return catalogue.find(name, lambda model: model.in_suite, residual)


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
    penalty: str = "group",
    residual: str = "sparse",
) -> Planted:
    """An instance of any model in the suite, with a positive definite S. "joint" has three.

    ``degenerate`` puts a third of the zeros exactly on the brink of becoming edges.
    ``spread`` is the ratio by which edge weights (Laplacian) or variances (precision) may differ.
    """
    record, _ = suite_model(model, residual), inputs.choice(penalty, "penalty", ("group", "fused"))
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
        priced = weights * len(record.parameters)
        changes = [-centre(change) / 2 for change in (surplus, -priced)]
        sizes = [0.45 * least / (np.linalg.norm(change, 2) or 1) for change in changes]
        S = W + sizes[0] * changes[0] + sizes[1] * changes[1] + least
        parameters = dict.fromkeys(record.parameters, float(sizes[1]))
        return Planted((S + S.T) / 2, parameters, theta, weights if weighted else None)

    signs, root = np.sign(symmetric(-1, 1)), spread ** rng.uniform(0, 0.5, p)
    off = edges * signs * symmetric(0.3, 1) / np.outer(root, root)
    bound = float(np.quantile(np.abs(off[edges]), 0.7)) if record.name == "decompose" else np.inf
    held, off = np.abs(off) >= bound, off.clip(-bound, bound)
    theta = off + np.diag((0.5 - np.linalg.eigvalsh(off * np.outer(root, root))[0]) / root**2)
    slack = (
        weights * signs * np.where(edges | brink, 1 + held * symmetric(0.5, 2), symmetric(0, 0.8))
    )
    if record.groups:
        return _joint(rng, theta, slack, weights, penalty)._replace(
            weights=weights if weighted else None
        )
    gamma = 0.9 / np.abs(np.linalg.eigvals(theta @ slack)).max()
    second, residual_part = bound, np.zeros((p, p))
    if record.name == "latent":  # L lies in the null space of γ·slack + μI
        values, vectors = np.linalg.eigh(gamma * slack)
        second, v = -values[0], vectors[:, 0]
        theta = theta - 0.5 * np.outer(v, v) / (v @ np.linalg.solve(theta, v))
    elif record.name == "low-rank":  # Σ_R lies in the null space of Θ − λI
        values, vectors = np.linalg.eigh(theta)
        second, residual_part = values[0], np.outer(vectors[:, 0], vectors[:, 0]) / values[0]
    S = np.linalg.inv(theta) - gamma * slack + residual_part
    parameters = dict(zip(record.parameters, (float(gamma), float(second)), strict=False))
    return Planted((S + S.T) / 2, parameters, theta, weights if weighted else None)


def _joint(
    rng: np.random.Generator, theta: Array, slack: Array, weights: Array, penalty: str
) -> Planted:
    """Three matrices, each with a share of Θ's entries: none, half or all. λ equals γ."""
    p, diagonal = len(theta), np.diag(theta.diagonal())
    shares = np.triu(rng.choice([0, 0.5, 1, 1], (3, p, p)), 1)
    off = (theta - diagonal) * (shares + shares.swapaxes(1, 2))
    root = np.sqrt(theta.diagonal())
    least = np.linalg.eigvalsh(off / np.outer(root, root)).min()
    thetas, inside = off + diagonal * max(0.3 - least, 1), np.sign(slack) / 2
    if penalty == "group":
        norms = np.linalg.norm(off, axis=0)
        coupling = off / np.where(norms > 0, norms, 1)
    else:
        steps = np.diff(off, axis=0)
        coupling = -np.diff(
            np.where(steps != 0, np.sign(steps), inside), axis=0, prepend=0, append=0
        )
    total = np.where((off == 0) & (theta != 0), weights * inside, slack) + coupling
    gamma = float(0.9 / np.abs(np.linalg.eigvals(thetas @ total)).max())
    S = np.linalg.inv(thetas) - gamma * total
    return Planted((S + S.swapaxes(1, 2)) / 2, {"gamma": gamma, "lam": gamma}, thetas, None)
