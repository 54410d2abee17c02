"""The problems that are timed."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import eigsh

import cvxgraph as cg
from cvxgraph.files import read_table
from cvxgraph.numerics.linalg import Array
from cvxgraph.numerics.symmetric import correlation

SEED = 2027


class Lasso(NamedTuple):
    name: str
    S: Array
    gamma: float


def laplacian(family: str, p: int, n: int) -> Array:
    truth = cg.generators.laplacian(cg.generators.graph(family, p, SEED))
    return cg.covariance(cg.generators.sample_lgmrf(truth, n, SEED))


def _sparse_sample(family: str, p: int, n: int) -> Array:
    rng = np.random.default_rng(SEED)
    upper = np.triu(cg.generators.graph(family, p, rng, (0.5, 1)) * rng.choice([-1, 1], (p, p)))
    off = upper + upper.T
    theta = off + (0.3 - scipy.linalg.eigvalsh(off, subset_by_index=[0, 0])[0]) * np.eye(p)
    return cg.generators.sample_gaussian(np.linalg.inv(theta), n, rng)


def sparse_model(family: str, p: int, n: int) -> Array:
    """Sample correlations of a model with mixed signs and a least precision eigenvalue of 0.3."""
    return correlation(cg.covariance(_sparse_sample(family, p, n)))


def large_grid(p: int, n: int) -> Array:
    """As ``sparse_model("grid", p, n)``, by banded algebra."""
    rng, side = np.random.default_rng(SEED), round(p**0.5)
    along, across = rng.uniform(0.5, 1, (2, p)) * rng.choice([-1, 1], (2, p))
    along[::side] = 0
    upper = scipy.sparse.diags([along[1:], across[side:]], [1, side])
    bands = np.zeros((side + 1, p))
    least = eigsh(upper + upper.T, 1, which="SA", v0=np.ones(p))[0][0]
    bands[0], bands[-2], bands[-1] = across, along, 0.3 - least
    root = scipy.linalg.cholesky_banded(bands)
    X = scipy.linalg.solve_banded((0, side), root, rng.standard_normal((p, n))).T
    return cg.covariance(X / X.std(axis=0))


def ill_conditioned(p: int) -> Iterator[Lasso]:
    rng = np.random.default_rng(SEED)
    chain = np.linalg.inv(np.eye(p) - 0.49 * (np.eye(p, k=1) + np.eye(p, k=-1)))
    X = cg.generators.sample_gaussian(chain, p // 5, rng)
    yield Lasso("chain in mixed units", cg.covariance(X * 10 ** rng.uniform(-2, 2, p)), 0.1)
    yield Lasso("chain, weak penalty", correlation(cg.covariance(X)), 0.003)
    common = rng.standard_normal((2 * p, 5)).repeat(p // 5, axis=1)
    yield Lasso(
        "clusters", cg.covariance(10 * common + 0.1 * rng.standard_normal((2 * p, p))), 0.054
    )
    places = rng.uniform(size=(p, 2))
    kernel = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 0.08) + 1e-10 * np.eye(p)
    field = cg.generators.sample_gaussian(kernel, 2 * p, rng)
    yield Lasso("smooth field", cg.covariance(field), 0.0084)


def _factor_sample(p: int, n: int) -> Array:
    rng = np.random.default_rng(SEED)
    loadings = rng.normal([[0.7], [0], [0], [0], [0]], 0.3, (5, p))
    return rng.standard_normal((n, 5)) @ loadings + rng.standard_normal((n, p))


def factor_model(p: int, n: int) -> Array:
    """Sample correlations with one market factor and four weaker ones."""
    return correlation(cg.covariance(_factor_sample(p, n)))


def _returns(data: Path) -> Array:
    """The prices ignore splits, so the log-returns are clipped."""
    prices = read_table(data / "sp500_2003_2008_prices.csv").to_numpy()
    return np.diff(np.log(prices), axis=0).clip(-0.2, 0.2)


def stocks(data: Path | None) -> Array | None:
    """The 452 stocks' correlations."""
    return None if data is None else correlation(cg.covariance(_returns(data)))


def groups(source: str, p: int, count: int, data: Path | None) -> Array | None:
    """The correlations of parts of one sample, 2p rows each if synthetic. None without data."""
    if source == "stocks":
        if data is None:
            return None
        X = _returns(data)[:, :p]
    elif source == "factors":
        X = _factor_sample(p, 2 * p * count)
    else:
        X = _sparse_sample(source, p, 2 * p * count)
    return np.array([correlation(cg.covariance(part)) for part in np.array_split(X, count)])


def lassos(quick: bool, data: Path | None) -> Iterator[Lasso]:
    if quick:
        yield Lasso("chain", sparse_model("chain", 30, 60), 0.2)
        yield Lasso("factors", factor_model(40, 60), 0.2)
        return
    for family, p in (
        ("ba2", 400),
        ("chain", 1000),
        ("grid", 1024),
        ("random", 1000),
        ("grid", 2000),
        ("random", 2000),
    ):
        # The usual choice of penalty, which lets in a few false edges for each variable.
        gamma = round(1.2 * (np.log(p) / (p // 2)) ** 0.5, 2)
        yield Lasso(family, sparse_model(family, p, p // 2), gamma)
    yield Lasso("factors", factor_model(800, 400), 0.2)
    if (S := stocks(data)) is not None:
        yield from (Lasso("stocks", S, gamma) for gamma in (0.5, 0.3, 0.1))
