"""Bugs as edits to the solvers of student_solvers.py, and what a report should say of each."""

from typing import NamedTuple

import cvxpy as cp

import cvxgraph as cg
from student_solvers import (
    admm,
    block_descent,
    blocks,
    edge_descent,
    group_admm,
    joint_admm,
    latent_admm,
    projected_gradient,
    proximal_gradient,
    subgradient,
)


def grouped(S):
    def term(T):
        return 0.2 * sum(cp.norm(T[a, b], "fro") for a, b in blocks(len(S)))

    return cg.Problem(S, "precision", term=term)


MODELS = {
    proximal_gradient: "glasso",
    admm: "glasso",
    block_descent: "glasso",
    subgradient: "glasso",
    projected_gradient: "gle",
    edge_descent: "gle",
}
MODELS_WITH_TERMS = {group_admm: grouped, joint_admm: "joint", latent_admm: "latent"}


class Bug(NamedTuple):
    solver: object
    edit: str
    found: str | None = None  # a pattern for its cause or its place, if the report finds one


PENALTY = "with gamma = 0, so the penalty"
BUGS = {
    "twice the penalty": Bug(
        proximal_gradient, "step * penalty -> 2 * step * penalty", "twice the γ"
    ),
    "half the penalty": Bug(admm, "penalty / rho -> penalty / (2 * rho)", "half the γ"),
    "penalty times p": Bug(
        block_descent, "gamma * weights -> gamma * p * weights", "discards those entries"
    ),
    "penalty over p": Bug(admm, "gamma * weights -> gamma / p * weights", "optimal for γ ="),
    "no threshold": Bug(proximal_gradient, "step * penalty -> 0", "no penalty"),
    "lasso ignores weights": Bug(
        block_descent, "gamma * weights -> gamma + 0 * S", "weights are ignored"
    ),
    "lasso reorders weights": Bug(
        admm, "gamma * weights -> gamma * reordered(weights)", "tril_indices"
    ),
    "squared weights": Bug(
        proximal_gradient, "gamma * weights -> gamma * weights**2", "weights are squared"
    ),
    "last variable unpenalised": Bug(
        admm,
        "    rho = 0.4 ->     penalty[-1] = penalty[:, -1] = 0\n    rho = 0.4",
        "all at variable",
    ),
    "last variable skipped": Bug(
        proximal_gradient,
        "move, reached = -> new[-1, :-1] = new[:-1, -1] = 0\n            move, reached =",
        "all at variable",
    ),
    "lasso drops the last pair": Bug(
        admm, "U = U + -> Z[-1, -2] = Z[-2, -1] = 0\n        U = U +", "at the last pair"
    ),
    "lasso drops the first pair": Bug(
        block_descent, "if k != j -> if k != j and k + j > 1", "at the first (variable|pair)"
    ),
    "screened once": Bug(
        block_descent,
        "if k != j] -> if k != j]\n            penalty[j, np.abs(S[j]) <= penalty[j]] = np.inf",
        "zero where an edge",
    ),
    "one-sided threshold": Bug(
        admm,
        "soft(theta + U, penalty / rho)"
        " -> np.minimum(theta + U + penalty / rho, np.diag(np.diag(theta + U)))",
        "positive and negative entries differently",
    ),
    "diagonal thresholded": Bug(
        admm,
        " * (1 - np.eye(p)) ->  + gamma * np.diag(1 - weights.diagonal())",
        "penalised diagonal",
    ),
    "started at S + γI": Bug(
        block_descent, "S.copy() -> S + gamma * np.eye(p)", "penalised diagonal"
    ),
    "standardised": Bug(
        proximal_gradient,
        "p = len(S) -> p, S = len(S), S / np.outer(*[S.diagonal() ** 0.5] * 2)",
        "correlation matrix",
    ),
    "lasso divides by n − 1": Bug(
        admm, "p = len(S) -> p, S = len(S), S * 20 / 19", "n − 1 in place of n"
    ),
    "jitter": Bug(block_descent, "S.copy() -> S + 1e-6 * np.eye(p)", "absolute constant"),
    "half of S": Bug(admm, "U) - S) -> U) - S / 2)", "S times 0.5"),
    "returns W": Bug(
        block_descent, "return (theta + theta.T) / 2 -> return W", "covariance of the optimum"
    ),
    "sums the triangles": Bug(block_descent, "theta.T) / 2 -> theta.T)", "2 times the optimum"),
    "absolute cut": Bug(
        proximal_gradient,
        "return theta -> return theta * (np.abs(theta) > 1e-7)",
        "absolute constant",
    ),
    "both triangles penalised": Bug(
        projected_gradient, "lam * each -> 2 * lam * each", "twice the λ"
    ),
    "whole matrix penalised": Bug(
        edge_descent, "lam * weights -> 4 * lam * weights", "four times the λ"
    ),
    "half of λ": Bug(projected_gradient, "lam * each -> lam / 2 * each", "half the λ"),
    "λ left out": Bug(edge_descent, " + lam * weights ->  + 0", "no penalty"),
    "ignores weights": Bug(projected_gradient, "weights[i, j] -> 1", "weights are ignored"),
    "reorders weights": Bug(
        projected_gradient, "weights[i, j] -> weights[np.tril_indices(p, -1)]", "tril_indices"
    ),
    "divides by n − 1": Bug(
        projected_gradient, "adjoint(S) -> adjoint(S * 20 / 19)", "n − 1 in place of n"
    ),
    "floor": Bug(projected_gradient, "gradient, 0) -> gradient, 1e-2)", "all of one size"),
    "absolute floor": Bug(edge_descent, "-A[i, j]) -> 1e-7 - A[i, j])", "absolute constant"),
    "drops the last pair": Bug(edge_descent, "in pairs: -> in pairs[:-1]:", "at the last pair"),
    "zeros never re-enter": Bug(
        projected_gradient, "gradient, 0) -> gradient, 0) * (w > 0)", "zero where an edge"
    ),
    "returns the adjacency": Bug(
        edge_descent, "return np.diag(A.sum(axis=1)) - A -> return A", "adjacency matrix"
    ),
    "returns L + J": Bug(projected_gradient, "return L -> return L + J", "plus J"),
    "returns the inverse": Bug(
        projected_gradient,
        "return L -> return np.linalg.pinv(L, 1e-12)",
        "covariance of the optimum",
    ),
    "threshold not over ρ": Bug(admm, "penalty / rho -> penalty", "optimal for γ ="),
    "multiplier's sign": Bug(admm, "U + theta - Z -> U - theta + Z", PENALTY),
    "multiplier not accumulated": Bug(admm, "U = U + theta - Z -> U = theta - Z"),
    "4 for 4ρ": Bug(admm, "4 * rho -> 4", "times the optimum"),
    "eigenvectors transposed": Bug(
        admm, "d, Q = eigh(rho * (Z - U) - S) -> d, Q = eigh(rho * (Z - U) - S)\n        Q = Q.T"
    ),
    "hard threshold": Bug(
        proximal_gradient,
        "soft(theta - step * gradient, step * penalty)"
        " -> (x := theta - step * gradient) * (np.abs(x) > step * penalty)",
        "slack is zero|no penalty",
    ),
    "threshold loses the sign": Bug(
        admm, "soft(theta + U, penalty / rho) -> np.maximum(np.abs(theta + U) - penalty / rho, 0)"
    ),
    "rounded when saved": Bug(
        proximal_gradient, "return theta -> return theta.round(2)", "rounded to 2 decimals"
    ),
    "last column never visited": Bug(
        block_descent, "for j in range(p) -> for j in range(p - 1)", "all at variable 7"
    ),
    "coefficients' sign": Bug(
        block_descent, "- diagonal[:, None] -> + diagonal[:, None]", "signs reversed"
    ),
    "own term left in the residual": Bug(block_descent, " + W[k, k] * beta[k] ->  + 0"),
    "no Schur complement": Bug(
        block_descent, " - np.sum(W * B, axis=1) ->  - 0", "each variable rescaled"
    ),
    "assumes unit variances": Bug(
        block_descent, "0)) / W[k, k] -> 0))", "passes with S scaled to unit variances"
    ),
    "adjoint lacks its 2": Bug(projected_gradient, "2 * M[i, j] -> M[i, j]", "Check the adjoint"),
    "identity for J": Bug(projected_gradient, "np.ones((p, p)) / p -> np.eye(p) / p"),
    "penalty's sign": Bug(projected_gradient, "+ lam * each -> - lam * each", "slack is -1 times"),
    "no projection": Bug(
        projected_gradient,
        "np.maximum(w - step * gradient, 0) -> w - step * gradient",
        "at most zero: violated",
    ),
    "weights only grow": Bug(edge_descent, "-A[i, j]) -> 0)"),
    "neighbours skipped": Bug(
        edge_descent, "range(i + 1, p) -> range(i + 2, p)", "next to the diagonal"
    ),
    "stops at once, through an alias": Bug(edge_descent, "A.copy() -> A"),
    "gradient's sign": Bug(
        proximal_gradient, "theta - step * gradient, -> theta + step * gradient,"
    ),
    "threshold not times the step": Bug(
        proximal_gradient, "step * penalty -> penalty", "optimal for γ ="
    ),
    "starts from inv(S)": Bug(
        proximal_gradient,
        "np.diag(1 / S.diagonal()) -> inv(S)",
        "Singular matrix, at line 6 of student.py",
    ),
    "shrinks, then steps": Bug(
        proximal_gradient,
        "soft(theta - step * gradient, step * penalty)"
        " -> soft(theta, step * penalty) - step * gradient",
        PENALTY,
    ),
    "γ squared": Bug(proximal_gradient, "gamma * weights -> gamma**2 * weights", "optimal for γ ="),
    "thresholds Θ − U": Bug(admm, "soft(theta + U -> soft(theta - U", PENALTY),
    "elementwise product": Bug(
        admm,
        "Q @ np.diag((d + np.sqrt(d**2 + 4 * rho)) / (2 * rho)) @ Q.T"
        " -> Q * np.diag((d + np.sqrt(d**2 + 4 * rho)) / (2 * rho)) * Q.T",
    ),
    "over 2, times ρ": Bug(admm, "/ (2 * rho) -> / 2 * rho"),
    "the other root": Bug(admm, "d + np.sqrt -> d - np.sqrt"),
    "upper triangle penalised": Bug(
        admm, "(1 - np.eye(p)) -> np.triu(np.ones((p, p)), 1)", "optimal for γ = 0[.,]"
    ),
    "returns the multiplier": Bug(
        admm, "return Z -> return S + rho * U", "covariance of the optimum"
    ),
    "only earlier variables": Bug(block_descent, "range(p) if k != j -> range(j)"),
    "S for W in the lasso": Bug(block_descent, "W[k] @ beta -> S[k] @ beta", PENALTY),
    "diagonal zeroed at the end": Bug(
        block_descent,
        "np.diag(diagonal) - diagonal -> np.eye(p) - diagonal",
        "the optimum but for .* on the diagonal",
    ),
    "counts from one": Bug(
        edge_descent,
        "for i in range(p) for -> for i in range(1, p) for",
        "at the first variable|all at variable 0",
    ),
    "cost with + 2S": Bug(edge_descent, "- 2 * S -> + 2 * S", "times Sᵢⱼ"),
    "returns A − D": Bug(
        edge_descent,
        "return np.diag(A.sum(axis=1)) - A -> return A - np.diag(A.sum(axis=1))",
        "minus the optimum",
    ),
    "weights clipped to 1": Bug(
        projected_gradient,
        "np.maximum(w - step * gradient, 0) -> np.clip(w - step * gradient, 0, unit)",
        "for the bound 1\\.",
    ),
    "scaling not undone": Bug(
        projected_gradient, "matrix(w / unit) -> matrix(w)", "times the optimum"
    ),
}
BUGS_WITH_TERMS = {
    "twice the term": Bug(group_admm, "lam / rho -> 2 * lam / rho", "twice the term"),
    "group threshold not over ρ": Bug(group_admm, "lam / rho -> lam", "times the term"),
    "first block skipped": Bug(
        group_admm,
        "blocks(len(S)) -> blocks(len(S))[1:]",
        "block that joins 0, 1 and 2 to 3, 4 and 5",
    ),
    "spectral norm": Bug(group_admm, "norm(Z[a, b]) -> norm(Z[a, b], 2)"),
    "no positive part": Bug(group_admm, "1e-300), 0) -> 1e-300), -1)"),
    "block not mirrored": Bug(group_admm, "Z[b, a] = Z[a, b].T -> pass", "the term"),
    "half the coupling": Bug(joint_admm, "off * lam -> off * lam / 2", "half the λ"),
    "joint's γ doubled": Bug(joint_admm, "off * gamma -> 2 * off * gamma", "twice the γ"),
    "joint's diagonal penalised": Bug(joint_admm, "off * gamma -> gamma", "penalised diagonal"),
    "norm over the wrong axis": Bug(
        joint_admm, "axis=0 -> axis=1, keepdims=True", "passes with lam = 0"
    ),
    "last group uncoupled": Bug(joint_admm, "Z *= -> Z[:-1] *=", "passes with lam = 0"),
    "twice μ": Bug(latent_admm, "mu / rho -> 2 * mu / rho", "twice the μ"),
    "latent's γ halved": Bug(latent_admm, "off * gamma -> off * gamma / 2", "half the γ"),
    "returns the sparse part": Bug(latent_admm, "return Z - L -> return Z", "sparse part"),
    "L not semidefinite": Bug(latent_admm, "np.maximum(d - mu / rho, 0) -> soft(d, mu / rho)"),
}
