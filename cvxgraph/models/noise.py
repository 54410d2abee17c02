"""How large a correlation must be to stand out from chance, judged from all pairs together."""

import numpy as np
import scipy.linalg
from scipy.special import betaincinv, ndtr, ndtri

from ..numerics.linalg import Array
from ..numerics.symmetric import is_definite

# Each pair's z-score is taken to be a standard normal shifted by one of these. Smaller shifts
# cannot be told from none.
_SHIFTS = np.array([0, 2, 3, 4.5, 7])
_EDGES = np.append(np.arange(0, 7.05, 0.1), np.inf)  # of the z-scores' histogram
# Twice the log of the likelihood ratio that is asked of any signal, which pure noise reaches
# about once in 200, and of weaker signals beside strong ones.
_ANY_SIGNAL, _WEAKER_SIGNAL = 8, 4
_EM_STEPS = 300
_ROUNDING = 0.05  # a correlation matrix printed to two decimals may be this indefinite
_LEAST_SHARE = 0.25  # of the rows that a pair has in common when half of all cells are missing
_FACTOR = 3  # a common factor's eigenvalue is this many times the largest that noise gives


def credible_size(R: Array, n: float) -> float:
    """n, unless R is indefinite and so not from n whole rows. Then what its scatter suggests."""
    if is_definite(R + _ROUNDING * np.eye(len(R))):
        return n
    noise = (1 + np.sqrt(len(R) / n)) ** 2
    values, vectors = scipy.linalg.eigh(R, subset_by_value=(_FACTOR * noise, np.inf))
    rest = R - vectors * values @ vectors.T
    deviation = np.median(np.abs(rest[np.triu_indices(len(R), 1)])) / ndtri(0.75)
    return n / float(np.clip(n * deviation**2, 1, 1 / _LEAST_SHARE))


def least_correlation(R: Array, n: float) -> float:
    """The threshold on |R| that is expected to separate dependent pairs best, by F-score.

    It is infinite if the correlations are as independent variables would give.
    """
    if n <= 2 or len(R) < 2:
        return np.inf
    # Under independence r² is Beta(½, (n − 2)/2), which gives each z-score's correlation.
    cuts = np.sqrt(1 - betaincinv((n - 2) / 2, 0.5, 2 * ndtr(-_EDGES)))
    sizes = np.abs(R[np.triu_indices(len(R), 1)])
    counts = np.bincount(cuts[1:-1].searchsorted(sizes), minlength=cuts.size - 1)
    beyond = ndtr(_SHIFTS[:, None] - _EDGES) + ndtr(-_SHIFTS[:, None] - _EDGES)
    chances = -np.diff(beyond)
    # Row k of the shares leaves out the k weakest shifts, so the last row is pure noise.
    shares = np.triu(np.ones((_SHIFTS.size,) * 2), 1) / _SHIFTS.size**2
    shares[:, 0] = 1 - shares.sum(axis=1)
    for _ in range(_EM_STEPS):
        shares *= (counts / (shares @ chances + 1e-300)) @ chances.T / sizes.size
    fits = 2 * np.log(shares @ chances + 1e-300) @ counts
    if fits[0] - fits[-1] < _ANY_SIGNAL:
        return np.inf
    mixture = shares[np.flatnonzero(fits >= fits[0] - _WEAKER_SIGNAL)[-1]]
    found, true_found = mixture @ beyond, mixture[1:] @ beyond[1:]
    return float(cuts[np.argmax(true_found / (found + true_found[0]))])
