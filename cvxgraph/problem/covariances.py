"""From observations to S: by moments or by ranks, with weights, and around missing cells."""

from __future__ import annotations

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas
from scipy.special import ndtri

from ..numerics.linalg import Array, gemm
from . import inputs

METHODS = "pearson", "spearman", "kendall", "normal-scores"
MISSING = "error", "pairwise", "drop"
_RANK_INFLATION = (np.pi / 3) ** 2  # the variance of the transformed ρ or τ over that of r, at zero
_SIGNS_AT_ONCE = 2**22  # entries in one batch of Kendall's comparisons
_MOST_COMPARED = 5000  # rows; beyond this, sorting each pair of columns beats comparing all rows


def covariance(
    X: Any,
    center: bool = True,
    *,
    method: str = "pearson",
    missing: str = "error",
    weights: Any = None,
) -> Any:
    """The covariance of the rows of X, divided by n. A DataFrame gives a DataFrame.

    "spearman", "kendall" and "normal-scores" use only ranks. They estimate the correlation that
    the columns would have if each were transformed to a Gaussian: 2 sin(πρ/6), sin(πτ/2), and that
    of the ranks' normal quantiles. ``missing="pairwise"`` takes each correlation from the rows that
    have both cells, and "drop" keeps only complete rows. ``weights`` has one number for each row.
    """
    rows, labels, weights, _ = checked(X, missing, weights)
    return inputs.labelled(of_rows(rows, weights, center, method, labels), labels)


class Observations(NamedTuple):
    rows: Array  # those that count
    labels: inputs.Labels | None
    weights: Array | None
    kept: Array  # true for each given row that counts


def checked(X: Any, missing: str, weights: Any) -> Observations:
    rows, labels = inputs.observations(X, inputs.choice(missing, "missing", MISSING) != "error")
    kept: Any = ~np.isnan(rows).any(axis=1) if missing == "drop" else np.ones(len(rows), bool)
    if weights is not None:
        weights = inputs.real_array(weights, "the rows' weights")
        if weights.shape != (len(rows),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"weights must give each of the {len(rows)} rows a number, at least 0")
        kept &= weights > 0
    if not kept.any():
        raise ValueError("no row is left: each has a missing cell or a weight of zero")
    if not kept.all():
        rows, weights = rows[kept], weights if weights is None else weights[kept]
    return Observations(rows, labels, weights, kept)


def effective_size(rows: Array, weights: Array | None, method: str) -> float:
    """The observations behind a typical entry of S. Whole-number weights count repeats."""
    if weights is None:
        size = float(len(rows))
    else:
        size = (
            weights.sum() if (weights % 1 == 0).all() else weights.sum() ** 2 / (weights**2).sum()
        )
    size /= _RANK_INFLATION if method in ("spearman", "kendall") else 1
    seen, p = (~np.isnan(rows)).sum(axis=1), rows.shape[1]
    return float(
        size * (np.average(seen * (seen - 1), weights=weights) / (p * (p - 1)) if p > 1 else 1)
    )


def of_rows(
    rows: Array,
    weights: Array | None,
    center: bool,
    method: str,
    labels: inputs.Labels | None = None,
) -> Array:
    names = labels or range(rows.shape[1])
    if inputs.choice(method, "method of covariance", METHODS) == "pearson":
        return _moments(rows, weights, center, names)
    shares = np.ones(len(rows)) if weights is None else weights
    if method == "kendall":
        _require_overlap(~np.isnan(rows), names)
        return np.sin(np.pi / 2 * _kendall(rows, weights))
    quantiles = np.column_stack([_quantiles(column, shares) for column in rows.T])
    S = _correlation(
        _moments(ndtri(quantiles) if method == "normal-scores" else quantiles, weights, True, names)
    )
    return S if method == "normal-scores" else np.where(S == 1, 1, 2 * np.sin(np.pi / 6 * S))


def _gram(rows: Array, factor: float = 1.0) -> Array:
    by_rows = rows.flags.c_contiguous
    S = blas.dsyrk(factor, rows.T if by_rows else rows, trans=not by_rows).T
    S += np.tril(S, -1).T
    return S


def _correlation(S: Array) -> Array:
    """A constant column keeps its variance of zero, for the solve to name."""
    root = np.sqrt(np.where(S.diagonal() > 0, S.diagonal(), np.inf))
    S = S / np.outer(root, root)
    np.fill_diagonal(S, root < np.inf)
    return S


def _moments(rows: Array, weights: Array | None, center: bool, names: Any) -> Array:
    if np.isnan(rows.sum()):
        return _pairwise(rows, np.ones(len(rows)) if weights is None else weights, center, names)
    if center:
        # Shifting by a row first makes a constant column's variance exactly zero.
        rows = rows - rows[0]
        rows -= np.average(rows, axis=0, weights=weights)
    if weights is None:
        return _gram(rows, 1 / len(rows))
    return _gram(rows * np.sqrt(weights)[:, None], 1 / weights.sum())


def _require_overlap(seen: Array, names: Any) -> None:
    together = _gram(seen.astype(float))
    if together.min() < 2:
        alone = together.diagonal().argmin()
        worst = (
            [alone]
            if together[alone, alone] < 2
            else np.unravel_index(together.argmin(), together.shape)
        )
        raise ValueError(
            f"fewer than two rows have a value for {inputs.name_all(names, worst)}: drop a column"
        )


def _pairwise(rows: Array, weights: Array, center: bool, names: Any) -> Array:
    """Each pair's correlation on its own rows, times the deviations from all of each column's."""
    _require_overlap(seen := ~np.isnan(rows), names)
    if center:
        rows = rows - rows[seen.argmax(axis=0), np.arange(rows.shape[1])]
    root = np.sqrt(weights)[:, None]
    x, present = np.where(seen, rows, 0), seen * root
    totals = _gram(present)
    # Entry (i, j) is a mean of column i over the rows that also have column j.
    means, squares = (
        gemm((power * root).T.copy(), present) / totals for power in (x * center, x * x)
    )
    variances = (squares - means**2).clip(min=0)
    scale = np.sqrt(variances * variances.T)
    products = _gram(x * root) / totals - means * means.T
    correlations = np.divide(products, scale, where=scale > 0, out=np.zeros_like(scale)).clip(-1, 1)
    return correlations * np.sqrt(np.outer(variances.diagonal(), variances.diagonal()))


def _quantiles(column: Array, weights: Array) -> Array:
    """The weight below each value, plus half of that at it, as a share of the column's."""
    seen, result = ~np.isnan(column), np.full(column.size, np.nan)
    position = np.unique(column[seen], return_inverse=True)[1]
    masses = np.bincount(position, weights[seen])
    result[seen] = ((masses.cumsum() - masses / 2) / masses.sum())[position]
    return result


def _kendall(rows: Array, weights: Array | None) -> Array:
    """τ-b: the correlation, about zero, of the signs of the differences between rows."""
    (n, p), gaps = rows.shape, np.isnan(rows).any()
    if n > _MOST_COMPARED and weights is None:
        return _kendall_by_sorting(rows)
    agreement, untied = np.zeros((2, p, p))
    root = np.sqrt(np.ones(n) if weights is None else weights)
    height = max(_SIGNS_AT_ONCE // (n * p), 1)
    for top in range(0, n, height):
        i, j = np.nonzero(np.arange(top, min(top + height, n))[:, None] < np.arange(n))
        signs, share = np.sign(rows[top + i] - rows[j]), (root[top + i] * root[j])[:, None]
        present, signs = ~np.isnan(signs), np.nan_to_num(signs, copy=False) * share
        if i.size:
            agreement += _gram(signs)
            untied += (
                gemm(np.abs(signs).T.copy(), present * share)
                if gaps
                else (signs**2).sum(axis=0)[:, None]
            )
    scale = np.sqrt(untied * untied.T)
    return np.divide(agreement, scale, where=scale > 0, out=np.zeros((p, p)))


def _kendall_by_sorting(rows: Array) -> Array:
    from scipy.stats import kendalltau

    tau = np.diag(np.nanmax(rows, axis=0) > np.nanmin(rows, axis=0)).astype(float)
    for i, j in combinations(np.flatnonzero(tau.diagonal()), 2):
        both = rows[:, [i, j]][~np.isnan(rows[:, i] + rows[:, j])]
        tau[i, j] = tau[j, i] = np.nan_to_num(kendalltau(*both.T).statistic)
    return tau
