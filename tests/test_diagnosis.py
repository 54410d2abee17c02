"""Solvers with planted bugs get their cause or their place, and slow ones get no cause."""

import re
from functools import partial

import numpy as np
import pytest

import cvxgraph as cg
from instances import correlation, off


def lasso(S, gamma, weights=None, *, bug=""):
    """An exact solve of the program that each mistake amounts to."""
    p = len(S)
    weights = np.ones((p, p)) if weights is None or bug == "weights ignored" else weights
    if bug == "weights in another order":
        weights, vector = np.zeros((p, p)), weights[np.triu_indices(p, 1)]
        weights[np.tril_indices(p, -1)] = vector
        weights += weights.T
    rho = gamma * weights * {"twice": 2, "half": 0.5, "times p": p, "a third": 1 / 3}.get(bug, 1)
    rho = {"squared weights": rho * weights, "no penalty": 1e-7 * rho}.get(bug, rho)
    if bug == "last variable unpenalised":
        rho[-1] = rho[:, -1] = 0
    if bug in ("last pair", "first pair"):
        i, j = (-1, -2) if bug == "last pair" else (0, 1)
        rho[i, j] = rho[j, i] = np.inf
    if bug == "zeros never re-enter":
        rho[np.abs(S) <= rho] = np.inf
    if bug == "last variable skipped":
        rho[-1] = rho[:, -1] = np.inf
    if bug == "no positive entries":
        return cg.m_matrix(S, gamma, weights=weights, tol=1e-11).precision
    scale = np.sqrt(np.outer(S.diagonal(), S.diagonal()))
    S = {
        "diagonal penalised": S + gamma * np.eye(p),
        "correlation": S / scale,
        "n - 1": S * 20 / 19,
        "ridge": S + 1e-6 * np.eye(p),
        "half S": S / 2,
    }.get(bug, S)
    theta = cg.glasso(S, 1, weights=rho, tol=1e-11).precision
    return {
        "covariance": np.linalg.inv(theta),
        "doubled": 2 * theta,
        "absolute threshold": theta * (np.abs(theta) > 1e-7),
    }.get(bug, theta)


def gradient(S, lam, weights=None, *, bug="", steps=4000):
    """The first paper's projected gradient, with spectral steps and backtracking."""
    p = len(S)
    i, j = np.triu_indices(p, 1)
    each = 1 if weights is None or bug == "weights ignored" else weights[i, j]
    if bug == "weights in another order" and weights is not None:
        each = weights[np.tril_indices(p, -1)]

    def adjoint(M):
        return M[i, i] + M[j, j] - 2 * M[i, j]

    def matrix(w):
        A = np.zeros((p, p))
        A[i, j] = A[j, i] = w
        return np.diag(A.sum(axis=1)) - A

    times = {"twice": 2, "four times": 4, "half": 0.5, "no penalty": 0}.get(bug, 1)
    cost = adjoint(S) * (20 / 19 if bug == "n - 1" else 1) + times * lam * each
    unit = cost.mean()
    cost, w, step = cost / unit, np.full(i.size, 2 / p), 1.0
    low, high = np.zeros(i.size), np.full(i.size, np.inf)
    low += {"floor": 1e-2, "absolute floor": 1e-7 * unit}.get(bug, 0)
    high[-1] = 0 if bug == "last pair" and p > 2 else np.inf

    def value(w):
        values = np.linalg.eigvalsh(matrix(w) + 1 / p)
        return cost @ w - np.log(values).sum() if values[0] > 1e-13 else np.inf

    def slope(w):
        return cost - adjoint(np.linalg.inv(matrix(w) + 1 / p))

    w = w.clip(low, high)
    g, recent = slope(w), [value(w)]
    for _ in range(steps):
        while (f := value(new := (w - step * g).clip(low, high))) > max(recent[-10:]):
            step /= 2
        if bug == "zeros never re-enter":
            high[new == 0] = 0
        move, change = new - w, slope(new) - g
        w, g, recent = new, g + change, [*recent[-10:], f]
        if move @ change < 1e-18:
            break
        step = move @ move / (move @ change)
    L = matrix(w / unit)
    return {"adjacency": -off(L), "plus J": L + 1 / p, "covariance": np.linalg.pinv(L)}.get(bug, L)


LASSO_BUGS = {
    "twice": "twice the γ",
    "half": "half the γ",
    "times p": "optimal for γ =",
    "a third": "optimal for γ = 0.0",
    "no penalty": "as if there were no penalty",
    "weights ignored": "weights are ignored",
    "weights in another order": "tril_indices",
    "squared weights": "Only the weighted cases fail",
    "last variable unpenalised": "all at variable",
    "last variable skipped": "all at variable",
    "last pair": "at the last pair",
    "first pair": "at the first pair",
    "zeros never re-enter": "zero where an edge",
    "no positive entries": "zero where an edge",
    "diagonal penalised": "penalised diagonal",
    "correlation": "correlation matrix",
    "n - 1": "n − 1 in place of n",
    "ridge": "absolute constant",
    "half S": "S times 0.5",
    "covariance": "covariance of the optimum",
    "doubled": "2 times the optimum",
    "absolute threshold": "absolute constant",
}
GRADIENT_BUGS = {
    "twice": "twice the λ",
    "four times": "four times the λ",
    "half": "half the λ",
    "no penalty": "as if there were no penalty",
    "weights ignored": "Only the weighted|weights are ignored",
    "weights in another order": "tril_indices",
    "n - 1": "n − 1 in place of n",
    "floor": "all of one size",
    "absolute floor": "absolute constant",
    "last pair": "at the last pair",
    "zeros never re-enter": "zero where an edge",
    "adjacency": "adjacency matrix",
    "plus J": "plus J",
    "covariance": "covariance of the optimum",
}
CAUSES = "optimal for|optimal if|optimal with|it is the|times the optimum|absolute|worst violation"


def report(solver, model, **how):
    return " ".join(cg.verify(partial(solver, **how), model, weights=True, sizes=[8]).notes())


@pytest.mark.parametrize(("bug", "cause"), LASSO_BUGS.items(), ids=LASSO_BUGS)
def test_a_lassos_bug_gets_its_cause_or_place(bug, cause):
    assert re.search(cause, report(lasso, "glasso", bug=bug))


@pytest.mark.parametrize(("bug", "cause"), GRADIENT_BUGS.items(), ids=GRADIENT_BUGS)
def test_a_projected_gradients_bug_gets_its_cause_or_place(bug, cause):
    assert re.search(cause, report(gradient, "gle", bug=bug, steps=600))


def unfinished(S, gamma, weights=None, *, steps):
    return cg.glasso(S, gamma, weights=weights, method="pgd", max_iter=steps).precision


@pytest.mark.parametrize("steps", [5, 10, 20, 50, 150])
@pytest.mark.parametrize(("solver", "model"), [(gradient, "gle"), (unfinished, "glasso")])
def test_a_slow_solver_gets_its_accuracy_and_no_cause(solver, model, steps):
    notes = report(solver, model, steps=steps)
    assert not re.findall(f".{{60}}(?:{CAUSES}).{{80}}", f"{'':60}{notes}{'':80}")
    assert "The largest gap per variable" in notes


def test_one_hint_is_told_once():
    assert report(lasso, "glasso", bug="twice").count("twice the γ") <= 2


def test_a_violation_names_its_pair_and_what_is_demanded():
    S, labels = correlation(5, 200), list("abcde")
    mask = np.ones((5, 5), bool)
    i, j = sorted(np.unravel_index(np.abs(off(S)).argmax(), S.shape))
    mask[i, j] = mask[j, i] = False
    theta = cg.glasso(S, 0.05, mask=mask, tol=1e-12).precision
    found = cg.certify(cg.Problem(S, "precision", cg.L1(0.05), labels=labels), theta)
    worst, second = found.violations[:2]
    assert worst.pair == (labels[i], labels[j])
    assert f"0.05, but it is {(np.linalg.inv(theta) - S)[i, j]:.4g}" in str(worst)
    assert second.size < 1e-4 * worst.size
    drawn = cg.plots.violations(found).images[0].get_array()
    assert drawn[i, j] == drawn.max() == worst.size
