"""Correct solvers as a student would write them, in plain NumPy, and a way to plant bugs."""

import inspect

import numpy as np
from numpy.linalg import eigh, eigvalsh, inv, norm


def edited(solver, *edits):
    """The solver with pieces of its source replaced. Each edit reads "old -> new"."""
    source, names = inspect.getsource(solver), dict(globals())
    for old, new in (edit.split(" -> ") for edit in edits):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    exec(compile(source, "student.py", "exec"), names)
    return names[solver.__name__]


def soft(x, threshold):
    return np.sign(x) * np.maximum(np.abs(x) - threshold, 0)


def likelihood(S, theta):
    values = eigvalsh(theta)
    return np.sum(S * theta) - np.log(values).sum() if values[0] > 0 else np.inf


def reordered(weights):
    """Read in the order of one triangle, and written in that of the other."""
    moved = np.zeros_like(weights)
    moved[np.tril_indices(len(moved), -1)] = weights[np.triu_indices(len(moved), 1)]
    return moved + moved.T


def proximal_gradient(S, gamma, weights=None, steps=400):
    """The graphical lasso, with spectral steps and backtracking."""
    p = len(S)
    weights = np.ones((p, p)) if weights is None else weights
    penalty = gamma * weights * (1 - np.eye(p))
    theta, step = np.diag(1 / S.diagonal()), S.max() ** -2.0
    gradient, value = S - inv(theta), likelihood(S, theta)
    for _ in range(steps):
        for _ in range(40):
            new = soft(theta - step * gradient, step * penalty)
            move, reached = new - theta, likelihood(S, new)
            if reached <= value + np.sum(gradient * move + move**2 / (2 * step)) + 1e-13:
                break
            step /= 2
        change = S - inv(new) - gradient
        theta, gradient, value = new, gradient + change, reached
        if np.sum(move * change) < 1e-14:
            break
        step = np.sum(move * change) / np.sum(change**2)
    return theta


def admm(S, gamma, weights=None, steps=400):
    """The graphical lasso, split as Θ = Z, with the scaled multiplier U."""
    p = len(S)
    weights = np.ones((p, p)) if weights is None else weights
    penalty = gamma * weights * (1 - np.eye(p))
    rho = 0.4 * S.diagonal().mean() ** 2
    Z, U = np.diag(1 / S.diagonal()), np.zeros((p, p))
    for _ in range(steps):
        d, Q = eigh(rho * (Z - U) - S)
        theta = Q @ np.diag((d + np.sqrt(d**2 + 4 * rho)) / (2 * rho)) @ Q.T
        before, Z = Z, soft(theta + U, penalty / rho)
        U = U + theta - Z
        if max(norm(theta - Z), norm(Z - before)) < 1e-7 * norm(Z):
            break
    return Z


def block_descent(S, gamma, weights=None, steps=40):
    """The graphical lasso, as a lasso for each column of the covariance W."""
    p = len(S)
    weights = np.ones((p, p)) if weights is None else weights
    penalty = gamma * weights
    W, B = S.copy(), np.zeros((p, p))
    for _ in range(steps):
        before = W.copy()
        for j in range(p):
            beta, others = B[j], [k for k in range(p) if k != j]
            for _ in range(2):
                for k in others:
                    r = S[j, k] - W[k] @ beta + W[k, k] * beta[k]
                    beta[k] = (max(r - penalty[j, k], 0) + min(r + penalty[j, k], 0)) / W[k, k]
            W[others, j] = W[j, others] = W[others] @ beta
        if norm(W - before) < 1e-7 * norm(W):
            break
    diagonal = 1 / (W.diagonal() - np.sum(W * B, axis=1))
    theta = np.diag(diagonal) - diagonal[:, None] * B
    return (theta + theta.T) / 2


def projected_gradient(S, lam, weights=None, steps=400):
    """The ℓ1 Laplacian estimator, with spectral steps and backtracking."""
    p = len(S)
    i, j = np.triu_indices(p, 1)
    each = 1 if weights is None else weights[i, j]
    J = np.ones((p, p)) / p

    def adjoint(M):
        return M[i, i] + M[j, j] - 2 * M[i, j]

    def matrix(w):
        A = np.zeros((p, p))
        A[i, j] = A[j, i] = w
        return np.diag(A.sum(axis=1)) - A

    def value(w):
        return cost @ w + likelihood(0, matrix(w) + J)

    cost = adjoint(S) + lam * each
    unit = np.abs(cost).mean()
    cost, w, step = cost / unit, np.full(i.size, 2 / p), 1.0
    gradient, recent = cost - adjoint(inv(matrix(w) + J)), [value(w)]
    for _ in range(steps):
        for _ in range(40):
            new = np.maximum(w - step * gradient, 0)
            if (reached := value(new)) <= max(recent):
                break
            step /= 2
        move, change = new - w, cost - adjoint(inv(matrix(new) + J)) - gradient
        w, gradient, recent = new, gradient + change, [*recent[-9:], reached]
        if move @ change < 1e-16:
            break
        step = move @ move / (move @ change)
    L = matrix(w / unit)
    return L


def edge_descent(S, lam, weights=None, steps=60):
    """The ℓ1 Laplacian estimator, minimised exactly over one edge at a time."""
    p = len(S)
    weights = np.ones((p, p)) if weights is None else weights
    cost = np.add.outer(S.diagonal(), S.diagonal()) - 2 * S + lam * weights
    pairs = [(i, j) for i in range(p) for j in range(i + 1, p)]
    A = (1 - np.eye(p)) / (p * cost.mean())
    for _ in range(steps):
        before, W = A.copy(), inv(np.diag(A.sum(axis=1)) - A + A.max())
        for i, j in pairs:
            resistance = W[i, i] + W[j, j] - 2 * W[i, j]
            if move := max(1 / cost[i, j] - 1 / resistance, -A[i, j]):
                A[i, j] = A[j, i] = A[i, j] + move
                u = W[i] - W[j]
                W -= move / (1 + move * resistance) * u[:, None] * u
        if norm(A - before) < 1e-6 * norm(A):
            break
    return np.diag(A.sum(axis=1)) - A


def subgradient(S, gamma, weights=None, steps=400):
    """The graphical lasso, by diminishing steps. It never gets far."""
    p = len(S)
    penalty = gamma * (np.ones((p, p)) if weights is None else weights) * (1 - np.eye(p))
    theta, scale = np.diag(1 / S.diagonal()), np.outer(S.diagonal(), S.diagonal())
    for k in range(steps):
        theta = theta - 0.1 / (k + 1) ** 0.5 * (S - inv(theta) + penalty * np.sign(theta)) / scale
    return theta


def likelihood_prox(V, S, rho):
    d, Q = eigh(rho * V - S)
    return Q * ((d + np.sqrt(d**2 + 4 * rho)) / (2 * rho))[..., None, :] @ Q.swapaxes(-1, -2)


def blocks(p):
    """Each pair of groups, for variables in groups of three."""
    groups = [slice(start, start + 3) for start in range(0, p, 3)]
    return [(a, b) for k, a in enumerate(groups) for b in groups[k + 1 :]]


def group_admm(S, lam=0.1, steps=600):
    """For the term 2λ Σ ‖Θ[a, b]‖_F over ``blocks``."""
    rho = 0.4 * S.diagonal().mean() ** 2
    Z, U = np.diag(1 / S.diagonal()), np.zeros_like(S)
    for _ in range(steps):
        theta = likelihood_prox(Z - U, S, rho)
        before, Z = Z, theta + U
        for a, b in blocks(len(S)):
            Z[a, b] *= max(1 - lam / rho / (norm(Z[a, b]) + 1e-300), 0)
            Z[b, a] = Z[a, b].T
        U = U + theta - Z
        if max(norm(theta - Z), norm(Z - before)) < 1e-8 * norm(Z):
            break
    return Z


def joint_admm(S, gamma, lam, steps=600):
    """The joint graphical lasso, with the group coupling."""
    off, rho = 1 - np.eye(S.shape[-1]), 0.4 * S.diagonal(0, 1, 2).mean() ** 2
    Z, U = np.zeros_like(S), np.zeros_like(S)
    for _ in range(steps):
        theta = likelihood_prox(Z - U, S, rho)
        before, Z = Z, soft(theta + U, off * gamma / rho)
        Z *= np.maximum(1 - off * lam / rho / (norm(Z, axis=0) + 1e-300), 0)
        U = U + theta - Z
        if max(norm(theta - Z), norm(Z - before)) < 1e-8 * norm(Z):
            break
    return Z


def latent_admm(S, gamma, mu, steps=600):
    """The latent graphical lasso, split as Θ = Z − L."""
    off, rho = 1 - np.eye(len(S)), 0.4 * S.diagonal().mean() ** 2
    Z, L, U = np.diag(1 / S.diagonal()), np.zeros_like(S), np.zeros_like(S)
    for _ in range(steps):
        theta = likelihood_prox(Z - L - U, S, rho)
        before, Z = Z, soft(theta + L + U, off * gamma / rho)
        d, Q = eigh(Z - theta - U)
        L = Q * np.maximum(d - mu / rho, 0) @ Q.T
        U = U + theta - Z + L
        if max(norm(theta - Z + L), norm(Z - before)) < 1e-8 * norm(Z):
            break
    return Z - L
