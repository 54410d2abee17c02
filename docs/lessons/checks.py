"""A check for each exercise, named after the function that it asks for.

Students get this file, so it holds no solution. The expected answers are stored numbers, or come
from cvxgraph's solvers, from networkx or from brute force.
"""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import networkx as nx
import numpy as np
from feedback import Wrong, call, check, compare, numbers, require
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import squareform

import cvxgraph as cg

Answer = Callable[..., Any]

# A triangle with a tail: its weights by pair and as a matrix, its Laplacian, and a covariance.
WEIGHTS = np.array([1, 2, 0, 3, 0, 0.5])
W = squareform(WEIGHTS)
THETA = cg.generators.laplacian(W)
S = np.array([[10, 6, 5, -1], [6, 12, 4, 2], [5, 4, 9, -7], [-1, 2, -7, 20]]) / 10

# Lesson 1


@check
def laplacian(function: Answer) -> None:
    slips = {
        "The diagonal is missing. It holds the degrees.": -W,
        "The entries off the diagonal have the wrong sign.": np.abs(THETA),
        "A degree is the sum of a node's weights, not a count.": np.diag([2, 2, 3, 1]) - W,
    }
    compare(call(function, W), THETA, slips)


@check
def in_new_units(function: Answer) -> None:
    slips = {
        "S is quadratic in the data, so what is it multiplied by?": cg.mle(3 * S).precision,
        "Larger differences mean weaker edges, not stronger ones.": cg.mle(S / 9).precision,
    }
    compare(call(function, cg.mle(S).precision, 3.0), cg.mle(9 * S).precision, slips, 1e-3)


@check
def mle_without(function: Answer) -> None:
    free = cg.mle(S).precision
    for i, j in (0, 1), (0, 2):
        allowed = np.ones((4, 4), bool)
        allowed[i, j] = allowed[j, i] = False
        answer = call(function, S, i, j)
        require(not isinstance(answer, cp.Expression), "Return the variable's `.value`.")
        slips = {
            f"The edge ({i}, {j}) is still there. Add a constraint that forbids it.": free,
            "The edge was erased after solving. The other weights must adapt.": free * allowed,
        }
        compare(answer, cg.mle(S, mask=allowed).precision, slips, 2e-3)


# Lesson 2


@check
def resistances(function: Answer) -> None:
    answer, stronger = (numbers(call(function, k * THETA), (4, 4)) for k in (1, 2))
    require(
        not np.abs(answer).max() > 1e9,
        "The numbers are huge. Θ is singular, so it needs a pseudo-inverse.",
    )
    require(
        not np.abs(answer.diagonal()).max() > 1e-9,
        "A node's resistance to itself must be zero. Check the sign and the factor of Θ⁺ᵢⱼ.",
    )
    require(
        not (answer.any() and np.allclose(stronger, 2 * answer)),
        "Stronger edges must lower the resistances. Did you use Θ in place of Θ⁺?",
    )
    known = nx.resistance_distance(nx.Graph(W), weight="weight", invert_weight=False)
    compare(answer, [[known[i][j] for j in range(4)] for i in range(4)])


@check
def lower_bound(function: Answer) -> None:
    expected = 0.534874
    slips = {
        "It is too large by 1. A Laplacian's rank is p − 1, not p.": expected + 1,
        "It is too small by 3, which is p − 1 here.": expected - 3,
        "That is the value at t = 1, where Z need not be feasible.": 3.204794,
        "That t is too large. The tightest pair decides it, not the loosest.": 4.593899,
    }
    compare(call(function, THETA / 3, S), expected, slips)


@check
def tree_weights(function: Answer) -> None:
    edges = [(0, 1), (1, 2), (1, 3)]
    fitted = cg.mle(S, mask=nx.to_numpy_array(nx.Graph(edges)) != 0, tol=1e-12).precision
    compare(call(function, S, edges), [-fitted[edge] for edge in edges])


# Lesson 3


@check
def limit_weight(function: Answer) -> None:
    for p, lam in (5, 1e6), (8, 3e6):
        compare(call(function, p, lam), -cg.gle(np.eye(p), lam).precision[0, 1])


@check
def f_score(function: Answer) -> None:
    estimate = cg.generators.laplacian(squareform([4.0, 0, 1, 2, 0, 0]))
    slips = {
        "That is the share of the edges found that are true. Missed edges count too.": 2 / 3,
        "That is the share of the true edges that are found. False edges count too.": 2 / 4,
        "The diagonal was counted, but it holds no edges.": 8 / 11,
        "The diagonal was counted. np.triu_indices(p, 1) leaves it out.": 4 / 5,
        "The true positives count twice, above and below the line.": 2 / 5,
    }
    compare(call(function, estimate, THETA), cg.metrics.f_score(estimate, THETA), slips)


@check
def my_alpe(function: Answer) -> None:
    def alpe(**changes: Any) -> np.ndarray:
        return cg.alpe(S, 0.05, **{"eps": 0.1, "rounds": 2} | changes).precision

    slips = {
        "That is the MLE. No round changed it.": cg.mle(S).precision,
        "That is the plain ℓ1 estimate. Pass A as `weights=`.": cg.gle(S, 0.05).precision,
        "That is the answer after one round. Does each round use the one before?": alpe(rounds=1),
        "That is one round too many.": alpe(rounds=3),
        "That is the answer for q = 1. Square the denominator.": alpe(q=1),
    }
    compare(call(function, S, 0.05, 0.1, 2), alpe(), slips, 1e-3)


# Lesson 4


@check
def residual_from(function: Answer) -> None:
    result = cg.decompose(S, 0.15, 0.3, tol=1e-14)
    shortfall = S - result.covariance
    slips = {
        "The first γ of each slack is put down to noise. Keep only the excess.": shortfall,
        "The right pairs, but each is too large by γ.": shortfall * (result.residual != 0),
    }
    compare(call(function, result.precision, S, 0.15), result.residual, slips)


@check
def residual_at_zero(function: Answer) -> None:
    answer, expected = numbers(call(function, S, 0.3), (4, 4)), cg.decompose(S, 0.3, 0).residual
    require(not answer.diagonal().any(), "A residual's diagonal is zero.")
    slips = {
        "The right pairs, but each is too large by γ.": S * (expected != 0),
        "Negative covariances leave residuals too.": expected.clip(min=0),
    }
    compare(answer, expected, slips)


@check
def emptying_gamma(function: Answer) -> None:
    slips = {
        "A negative covariance makes an edge too.": 0.6,
        "The diagonal is not penalised, so leave it out.": 2.0,
    }
    compare(call(function, S), 0.7, slips)


# Lesson 5


def _objective(w: np.ndarray, lam: float, S: np.ndarray = S) -> float:
    problem = cg.Problem(S, "laplacian", cg.L1(lam))
    return cg.certify(problem, w, polish=False, hints=False).objective


def _slopes(w: np.ndarray, lam: float, S: np.ndarray = S) -> np.ndarray:
    """By finite differences, to the right only, since a weight may not fall below zero."""
    h = 1e-7
    ahead = [_objective(w + move, lam, S) for move in h * np.eye(w.size)]
    return (np.array(ahead) - _objective(w, lam, S)) / h


@check
def objective(function: Answer) -> None:
    slips = {
        "Each pair is penalised twice, as in the draft.": _objective(WEIGHTS, 0.6),
        "Each pair is penalised four times. The diagonal is not penalised.": (
            _objective(WEIGHTS, 1.2)
        ),
        "The penalty is missing.": _objective(WEIGHTS, 0),
    }
    compare(call(function, WEIGHTS, S, 0.3), _objective(WEIGHTS, 0.3), slips)
    for apart in [1.0, 0, 0, 0, 0, 2], [0.3, 0.7, 0, 0.1, 0, 0], [0.0] * 6:
        require(
            call(function, np.array(apart), S, 0.3) == np.inf,
            "The value is right on a connected graph, but must be np.inf on a disconnected one.",
        )


@check
def adjoint(function: Answer) -> None:
    def by_definition(Y: np.ndarray) -> np.ndarray:
        return np.array([np.sum(Y * cg.generators.laplacian(squareform(w))) for w in np.eye(6)])

    expected, halved = by_definition(S), by_definition((S + np.diag(S.diagonal())) / 2)
    slips = {
        "Both Yᵢⱼ and Yⱼᵢ are subtracted. You subtract only one.": halved,
        "The pairs are in another order. Use np.triu_indices.": expected[[0, 1, 3, 2, 4, 5]],
    }
    compare(call(function, S), expected, slips)


@check
def gradient(function: Answer) -> None:
    expected, of_log_det = _slopes(WEIGHTS, 0.3), _slopes(WEIGHTS, 0, 1e-9 * S)
    slips = {
        "The log det term has the wrong sign.": expected - 2 * of_log_det,
        "The penalty's slope is missing.": _slopes(WEIGHTS, 0),
        "The penalty is counted twice.": _slopes(WEIGHTS, 0.6),
        "The term with S is missing.": of_log_det + 0.3,
    }
    compare(call(function, WEIGHTS, S, 0.3), expected, slips)


@check
def step(function: Answer) -> None:
    w = np.array([0.5, 0.5, 0.1, 0.5, 0.1, 0.1])
    answer = call(function, w, S, 0.3, 8.0)
    require(isinstance(answer, tuple) and len(answer) == 2, "Return the pair (new weights, η).")
    new, eta = numbers(answer[0], (6,)), numbers(answer[1], ())
    require(not (new < 0).any(), "A weight is negative. Project the step.")
    require(eta != 8, "η = 8 is too long a step here, but was not shortened.")
    require(
        _objective(new, 0.3) < _objective(w, 0.3),
        "The objective did not fall. Step against the gradient, and test the step.",
    )
    require(not eta > 0.125, f"η = {eta:g} lowers the objective, but fails the test for a step.")
    require(eta == 0.125, f"Halving from 8 first passes the test at η = 0.125, not {eta:g}.")
    compare(new, [0.49375, 0.50625, 0.13125, 0.45625, 0.18125, 0])
    short = call(function, w, S, 0.3, 0.01)[1]
    require(short == 0.01, "η = 0.01 passes the test as it is. Try η before you halve it.")


@check
def scaled_solver(function: Answer) -> None:
    numbers(call(function, S, 0.3), (4, 4))
    for name in "two-variables", "planted-8", "small-units", "large-units", "ill-conditioned":
        outcome = cg.case("gle", name).run(function)
        require(outcome.passed, f"It fails the case {name}: {outcome.reason}")


# Lesson 6


def _conjugate(h: Callable[[float], float], slacks: np.ndarray) -> np.ndarray:
    """By a coarse search of t, whose far end stands for infinity, and then a fine one."""
    t = np.append(0, np.logspace(-6, 30, 37))
    costs = np.array([h(each) for each in t])

    def greatest(s: float) -> float:
        profits = abs(s) * t - costs
        if (k := np.nanargmax(profits)) == t.size - 1:
            return np.inf
        around = t[max(k - 1, 0)], t[k + 1]
        found = minimize_scalar(lambda t: h(t) - abs(s) * t, bounds=around, options={"xatol": 1e-9})
        return max(-found.fun, profits[k])

    return np.array([greatest(s) for s in slacks])


def _compare_conjugates(answer: Any, expected: np.ndarray, slacks: np.ndarray) -> None:
    answer = numbers(answer, slacks.shape)
    for s, given, right in zip(slacks, answer, expected, strict=True):
        if np.isinf(right):
            require(given == right, f"At s = {s:g} there is no maximum, so h* is np.inf.")

    def close(other: np.ndarray) -> np.ndarray:
        return np.isclose(answer, other, rtol=1e-4, atol=1e-7)

    if (right := close(expected)).all():
        return
    require(
        not right[slacks >= 0].all(),
        "It is right for s ≥ 0 only. h* depends on |s|.",
    )
    require(
        not (expected.any() and right[expected != 0].all()),
        "For small slacks the best t is 0, so h* is 0 there.",
    )
    for factor, size in (2, "large"), (0.5, "small"):
        require(not close(factor * expected).all(), f"It is too {size} by a factor of two.")
    k = np.flatnonzero(~right)[-1]
    raise Wrong(f"h*({slacks[k]:g}) should be {expected[k]:.5g}, not {answer[k]:.5g}.")


# Not round numbers, which could be just where a student's conjugate jumps to infinity.
SLACKS = np.array([-2.93, -0.617, -0.137, -0.0113, 0, 0.0113, 0.137, 0.617, 2.93])


@check
def conjugate(function: Answer) -> None:
    expected = _conjugate(lambda t: 0.2 * t + 3 / 2 * max(t - 0.5, 0) ** 2, SLACKS)
    _compare_conjugates(call(function, SLACKS, 0.2, 3.0, 0.5), expected, SLACKS)


@check
def dual_value(function: Answer) -> None:
    Z, expected, conjugates = (S + np.diag(S.diagonal())) / 2, 3.862901, 0.655
    slips = {
        "The constant p is missing.": expected - 4,
        "It is too small by 1. A precision matrix has rank p, not p − 1.": expected - 1,
        "Each pair counts twice, as (i, j) and as (j, i).": expected + conjugates / 2,
        "The conjugates are missing.": expected + conjugates,
        "The conjugates must be subtracted, not added.": expected + 2 * conjugates,
    }
    compare(call(function, Z, S, np.square), expected, slips)


@check
def my_conjugate(penalty: Answer, function: Answer) -> None:
    t = cp.Variable(1, nonneg=True)
    h = penalty(t)
    require(isinstance(h, cp.Expression), "The penalty must return a CVXPY expression of t.")
    require(h.is_convex(), "CVXPY cannot show that the penalty is convex.")

    def value(magnitude: float) -> float:
        t.value = [magnitude]
        return float(h.value.item())

    require(abs(value(0)) < 1e-12, f"No edge should cost nothing, but h(0) is {value(0):g}.")
    require(value(1e-6) >= 0, "The penalty must not fall as t grows.")
    _compare_conjugates(call(function, SLACKS), _conjugate(value, SLACKS), SLACKS)
