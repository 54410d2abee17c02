"""Optima in 50 digits, and random penalties with exact twins. Nothing here uses our solvers."""

from types import SimpleNamespace

import cvxpy as cp
import mpmath as mp
import numpy as np

import cvxgraph as cg

mp.mp.dps = 50
S2 = np.array([[1, 0.8], [0.8, 1]])
STRUCTURES = ["laplacian", "precision", "m-matrix"]


def exact_matrix(theta, structure):
    """A Laplacian is defined by its off-diagonal entries."""
    T, p = mp.matrix(theta.tolist()), len(theta)
    for i in range(p if structure == "laplacian" else 0):
        T[i, i] = -mp.fsum(T[i, j] for j in range(p) if j != i)
    return T


def exact_objective(S, structure, penalty, theta):
    p, T, laplacian = len(S), exact_matrix(theta, structure), structure == "laplacian"
    determinant = (p * mp.det(T[1:, 1:]) if p > 1 else 1) if laplacian else mp.det(T)
    cells = list(np.ndindex(p, p))
    price = mp.fsum(penalty(abs(T[i, j])) for i, j in cells if i != j) / (1 + laplacian)
    return mp.fsum(float(S[c]) * T[c] for c in cells) - mp.log(determinant) + price


def pair_matrix(structure, t):
    """The best matrix with |Θ₁₂| = t, for a 2 × 2 S with a unit diagonal and S₁₂ > 0."""
    d = t if structure == "laplacian" else (1 + (1 + 4 * t * t) ** 0.5) / 2
    return np.array([[d, -t], [-t, d]], float)


def pair_profile(S, structure, penalty):
    """The objective of ``pair_matrix``, as a function of t."""
    r = mp.mpf(float(S[0, 1]))

    def profile(t):
        if structure == "laplacian":
            return -mp.log(2 * t) + (2 - 2 * r) * t + penalty(t)
        d = (1 + mp.sqrt(1 + 4 * t * t)) / 2
        return -mp.log(d) + 2 * d - 2 * r * t + 2 * penalty(t)

    return profile


def pair_optimum(S, structure, penalty, bound=np.inf):
    """The optimum and its t, by golden-section search. The penalty is convex, or ∞."""
    f, golden = pair_profile(S, structure, penalty), (mp.sqrt(5) - 1) / 2
    low, high = mp.mpf(0), mp.mpf(min(bound, 1e4))
    a, b = high - golden * high, golden * high
    fa, fb = f(a), f(b)
    for _ in range(130):
        if fa <= fb:
            high, b, fb = b, a, fa
            fa = f(a := high - golden * (high - low))
        else:
            low, a, fa = a, b, fb
            fb = f(b := low + golden * (high - low))
    return min((fa, a), (fb, b))


def by_hand(S, structure, expression, A=1.0):
    """The optimum and the answer of the reference program with this penalty."""
    base = {"laplacian": cg.reference.mle, "m-matrix": cg.reference.m_matrix}.get(
        structure, lambda S: cg.reference.decomposition_primal(S, 0)
    )(S)
    (theta,), upper = base.variables(), np.triu_indices(len(S), 1)
    t = cp.Variable(len(upper[0]), nonneg=True)
    sizes = cp.abs(theta[upper]) <= t if structure == "precision" else -theta[upper] == t
    term = (1 + (structure != "laplacian")) * np.broadcast_to(A, S.shape)[upper] @ expression(t)
    return (base + cp.Problem(cp.Minimize(term), [sizes])).solve("CLARABEL"), theta.value


def _columns(atom):
    """The atom down the columns of a vstack. Its first argument has t's shape."""
    return lambda rows, *p: atom(cp.vstack([row + 0 * rows[0] for row in rows]), *p, axis=0)


# A penalty below is written once, for `m` either of these.
ATOMS = SimpleNamespace(
    **vars(cp)
    | {"norm": _columns(cp.pnorm), "top": _columns(cp.max), "bottom": _columns(cp.min)}
    | {"soft_top": _columns(cp.log_sum_exp), "total": _columns(cp.sum)}
    | {"norm1": _columns(cp.norm1), "norm_inf": _columns(cp.norm_inf)}
)
EXACT = SimpleNamespace(
    **{name: getattr(mp, name) for name in ("exp", "log1p", "sqrt", "power")},
    **{"abs": abs, "maximum": max, "minimum": min, "top": max, "bottom": min, "total": sum},
    pos=lambda x: max(x, 0),
    huber=lambda x, M: x * x if abs(x) <= M else M * (2 * abs(x) - M),
    log=lambda x: mp.log(x) if x > 0 else -mp.inf,
    inv_pos=lambda x: 1 / x if x > 0 else mp.inf,
    logistic=lambda x: mp.log1p(mp.exp(x)),
    xexp=lambda x: x * mp.exp(x),
    entr=lambda x: -x * mp.log(x) if x else 0,
    kl_div=lambda x, y: x * mp.log(x / y) - x + y,
    rel_entr=lambda x, y: x * mp.log(x / y) if x else 0,
    norm=lambda rows, p: mp.norm(rows, p),
    norm1=lambda rows: sum(map(abs, rows)),
    norm_inf=lambda rows: max(map(abs, rows)),
    soft_top=lambda rows: mp.log(mp.fsum(map(mp.exp, rows))),
)

# None of these falls as t grows. k is a size of t, and q an irrational power between 1 and 4.
CONVEX = [
    lambda m, t, k, q: t,
    lambda m, t, k, q: m.power(t, q),
    lambda m, t, k, q: m.pos(t - k),
    lambda m, t, k, q: m.power(m.pos(t - k), q),
    lambda m, t, k, q: m.abs(t - k) + t,
    lambda m, t, k, q: m.huber(t, k),
    lambda m, t, k, q: m.power(m.huber(t, k), q / 2 + 0.5),
    lambda m, t, k, q: m.maximum(t, q * t - k, m.power(t, 2)),
    lambda m, t, k, q: m.exp(t / q),
    lambda m, t, k, q: m.xexp(t),
    lambda m, t, k, q: m.logistic(q * (t - k)),
    lambda m, t, k, q: m.inv_pos(1 + k - t),
    lambda m, t, k, q: -m.log(k - t / q),
    lambda m, t, k, q: -m.entr(t + 1),
    lambda m, t, k, q: m.kl_div(t + k, k),
    lambda m, t, k, q: m.rel_entr(t + k, k),
    lambda m, t, k, q: m.rel_entr(t, 2 * t) + t,
    lambda m, t, k, q: m.norm([t, k], 2),
    lambda m, t, k, q: m.norm([t, m.pos(t - k)], 2),
    lambda m, t, k, q: m.norm1([t, t - k]),
    lambda m, t, k, q: m.norm_inf([q * t, k]),
    lambda m, t, k, q: m.top([t, q * t - k, k]),
    lambda m, t, k, q: m.soft_top([q * t, k]),
    lambda m, t, k, q: m.total([t, m.power(t, 2)]),
]
CONCAVE = [
    lambda m, t, k, q: m.power(t, 1 / q),
    lambda m, t, k, q: m.sqrt(t + k),
    lambda m, t, k, q: m.log1p(t / k),
    lambda m, t, k, q: m.log(t + k),
    lambda m, t, k, q: m.minimum(t, k),
    lambda m, t, k, q: m.bottom([t, t / q + k]),
    lambda m, t, k, q: -m.exp(-t / k),
    lambda m, t, k, q: -m.inv_pos(t + k),
    lambda m, t, k, q: t - m.huber(t, k) / (2 * k),
    lambda m, t, k, q: -m.logistic(-q * t),
    lambda m, t, k, q: -m.rel_entr(t, 2 * t),
    lambda m, t, k, q: -m.rel_entr(t, t + k),
]


def random_penalty(pieces, seed):
    """A sum of up to three pieces, as CVXPY's and in 50 digits. Seeds take the first in turn."""
    rng = np.random.default_rng(seed)
    chosen = [seed % len(pieces), *rng.integers(len(pieces), size=rng.integers(3))]
    drawn = [
        (pieces[n], *map(float, (10 ** rng.uniform(-2, -0.5), *rng.uniform([0.1, 1.1], [1, 4]))))
        for n in chosen
    ]

    def penalty(m):
        return lambda t: sum(c * piece(m, t, k, q) for piece, c, k, q in drawn)

    return penalty(ATOMS), penalty(EXACT)
