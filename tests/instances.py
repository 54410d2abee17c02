"""Seeded inputs, and objectives computed without the library."""

import numpy as np

import cvxgraph as cg

METHODS = ["fast", "pgd", "scs", "clarabel"]


def lgmrf(p=10, n=40, seed=0, family="ba2"):
    """A true Laplacian and observations from it."""
    truth = cg.generators.laplacian(cg.generators.graph(family, p, seed))
    return truth, cg.generators.sample_lgmrf(truth, n, seed)


def chain(p, n, strength, seed=0):
    """A precision matrix with this partial correlation between neighbours, and observations."""
    truth = np.eye(p) - strength * (np.eye(p, k=1) + np.eye(p, k=-1))
    return truth, cg.generators.sample_gaussian(np.linalg.inv(truth), n, seed)


def laplacian_covariance(p=10, n=40, seed=0, family="ba2"):
    return cg.covariance(lgmrf(p, n, seed, family)[1])


def observations(p=10, n=40, seed=0, factors=1, noise=1.0):
    rng = np.random.default_rng(seed)
    common = rng.standard_normal((n, factors)) @ rng.standard_normal((factors, p))
    return common + noise * rng.standard_normal((n, p))


def correlation(p=10, n=40, seed=0, factors=1):
    return cg.covariance((X := observations(p, n, seed, factors)) / X.std(axis=0))


def symmetric(p, seed=0, low=0.2, high=2.0):
    upper = np.triu(np.random.default_rng(seed).uniform(low, high, (p, p)), 1)
    return upper + upper.T


def connected_mask(p, seed=0):
    return (
        (symmetric(p, seed, 0, 1) > 0.5) | np.eye(p, k=1, dtype=bool) | np.eye(p, k=-1, dtype=bool)
    )


def costs(S):
    return np.diag(S)[:, None] + np.diag(S) - 2 * S


def off(matrix):
    return matrix - np.diag(np.diag(matrix))


def laplacian_objective(S, theta, lam=0.0):
    logdet = np.log(np.linalg.eigvalsh(theta)[1:]).sum()
    return (S * theta).sum() - logdet + lam * np.abs(off(theta)).sum() / 2


def precision_objective(S, theta, gamma):
    logdet = np.log(np.linalg.eigvalsh(theta)).sum()
    return (S * theta).sum() - logdet + gamma * np.abs(off(theta)).sum()


def near(a, b, tolerance=1e-9):
    return np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b)


def optimal(result):
    assert result.certificate.verdict == "optimal"
    return result
