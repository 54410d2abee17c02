"""Turn what callers pass into checked arrays and names."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..numerics import memory
from ..numerics.linalg import Array, read_only, row_blocks

Labels = list[Hashable]

# float32 arithmetic leaves asymmetries near 1e-7; anything well beyond that is a mistake.
_ASYMMETRY = 1e-5
# Beyond these, the product of two entries leaves float64's range.
_SMALLEST, _LARGEST = 1e-140, 1e140
_NOT_A_COVARIANCE = " If these are observations, pass cvxgraph.covariance(X)."


def number(value: Any, name: str, *, positive: bool = False, infinite: bool = False) -> float:
    """A real number that is at least zero."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise ValueError(f"{name} must be a number, not {type(value).__name__}")
    real = float(value)
    if not (real > 0 if positive else real >= 0):
        raise ValueError(f"{name} must be {'positive' if positive else 'non-negative'}: got {real}")
    if real == np.inf and not infinite:
        raise ValueError(f"{name} must be finite: got {real}")
    return real


def count(value: Any, name: str, least: int = 0) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}: got {value!r}")
    return int(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False: got {value!r}")
    return bool(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"unknown {name} {value!r}: choose from {', '.join(map(repr, options))}")
    return value


def name_all(labels: Sequence[Hashable], indices: Iterable[Any], most: int = 8) -> str:
    """Some variables, for a message."""
    names = [repr(labels[index]) for index in indices]
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def labels_of(table: Any) -> Labels | None:
    """A DataFrame's column names. None for an array."""
    if not hasattr(table, "columns"):
        return None
    return distinct(table.columns.tolist() if hasattr(table.columns, "tolist") else table.columns)


def distinct(names: Iterable[Hashable]) -> Labels:
    labels = list(names)
    repeated = [label for label, times in Counter(labels).items() if times > 1]
    if repeated:
        raise ValueError(f"the name {repeated[0]!r} is repeated: give each variable its own")
    return labels


def real_array(values: Any, name: str) -> Array:
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked (missing) values")
    if hasattr(values, "select_dtypes"):
        for column in values.infer_objects().select_dtypes(exclude=["number", "bool"]):
            raise ValueError(f"column {column!r} of {name} is not numeric: drop it or index by it")
        values = values.to_numpy(float, na_value=np.nan)
    try:
        array = np.asarray(values.toarray() if sp.issparse(values) else values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None


def require_finite(array: Array, name: str, labels: Labels | None = None, if_nan: str = "") -> None:
    if not np.isfinite(array).all():
        i, j = map(int, np.argwhere(~np.isfinite(array))[0])
        value = "NaN" if np.isnan(array[i, j]) else "infinity"
        raise ValueError(
            f"{name} must be finite, but has {value} in row {i}, "
            f"column {labels[j] if labels else j!r}.{if_nan * (value == 'NaN')}"
        )


def square_array(values: Any, name: str, advice: str = "") -> Array:
    """A square matrix. A DataFrame's rows are put in the order of its columns."""
    labels = labels_of(values)
    if labels and hasattr(values, "loc") and Counter(values.index) == Counter(labels):
        values = values.loc[labels]
    if sp.issparse(values):
        memory.require_order(max(values.shape))
    array = real_array(values, name)
    if array.ndim != 2 or array.shape[0] != array.shape[1] or not array.size:
        raise ValueError(f"{name} must be a square matrix, but has shape {array.shape}.{advice}")
    return array


def symmetrised(array: Array, name: str, labels: Labels, advice: str = "") -> Array:
    """An exactly symmetric, read-only copy of a matrix that is symmetric up to rounding."""
    result = np.array(array.T, order="C")
    if not np.array_equal(result, array):
        scale = np.sqrt(np.abs(array.diagonal()))
        for rows in row_blocks(len(array)):
            size = np.maximum(np.outer(scale[rows], scale), np.abs(array[rows]))
            excess = np.abs(array[rows] - result[rows]) - _ASYMMETRY * size
            if excess.max() > 0:
                i, j = np.unravel_index(excess.argmax(), excess.shape)
                i += rows.start
                raise ValueError(
                    f"{name} is not symmetric: entry ({labels[i]!r}, {labels[j]!r}) is "
                    f"{array[i, j]:.6g}, but ({labels[j]!r}, {labels[i]!r}) is "
                    f"{array[j, i]:.6g}.{advice}"
                )
            result[rows] = (array[rows] + result[rows]) / 2
    return read_only(result)


def aligned(array: Array, own: Labels | None, name: str, labels: Labels) -> Array:
    """A square matrix in the order of ``labels``, matched by name when both sides have names."""
    if len(array) != len(labels):
        raise ValueError(f"{name} has shape {array.shape}, but S has {len(labels)} variables")
    if own is None or own == labels:
        return array
    position = {str(label): index for index, label in enumerate(own)}
    missing = [index for index, label in enumerate(labels) if str(label) not in position]
    if not missing:
        order = [position[str(label)] for label in labels]
        return array[np.ix_(order, order)]
    if _are_placeholders(own) or _are_placeholders(labels):
        return array
    raise ValueError(f"{name} is matched to S by name, but lacks {name_all(labels, missing)}")


def _are_placeholders(labels: Labels) -> bool:
    """Whether these are the names that pandas or R gives to columns that have none."""
    return any(
        all(str(label) == f"{prefix}{k}" for k, label in enumerate(labels, first))
        for prefix, first in [("", 0), ("", 1), ("V", 1), ("X", 1)]
    )


def pair_matrix(values: Any, name: str, labels: Labels, infinite: bool = False) -> Array:
    """A symmetric matrix of one number a pair. Its diagonal is ignored."""
    array = aligned(square_array(values, name), labels_of(values), name, labels).copy()
    np.fill_diagonal(array, 0)
    require_finite(np.where(array == np.inf, 0, array) if infinite else array, name, labels)
    with np.errstate(invalid="ignore"):
        return symmetrised(array, name, labels)


def covariance_matrix(S: Any, names: Iterable[Hashable] | None) -> tuple[Array, Labels]:
    """A symmetric, read-only copy of S, and the names of its variables."""
    array = square_array(S, "S", _NOT_A_COVARIANCE)
    memory.require_order(len(array))
    labels = labels_of(S) if names is None else distinct(names)
    labels = list(range(len(array))) if labels is None else labels
    if len(labels) != len(array):
        raise ValueError(f"there are {len(labels)} labels for {len(array)} variables")
    size = max(array.max(), -array.min())
    if size and not _SMALLEST < size < _LARGEST:
        require_finite(array, "S", labels)
        raise ValueError(f"S has entries of size {size:.0e}, too extreme for float64: rescale")
    return symmetrised(array, "S", labels, _NOT_A_COVARIANCE), labels


def covariances(
    S: Any, names: Iterable[Hashable] | None, sizes: Any
) -> tuple[Array, Labels, tuple[float, ...]]:
    """One covariance, or a stack of several matched by name, and their relative sizes."""
    if not is_stack(S):
        if sizes is not None:
            raise ValueError("sizes goes with a list of covariances, one for each group")
        return *covariance_matrix(S, names), (1.0,)
    first, labels = covariance_matrix(S[0], names)
    memory.require_order(int(len(first) * len(S) ** 0.5))
    own, stack = labels_of(S[0]) or labels, [first]
    for k, other in enumerate(S[1:], 1):
        array = aligned(square_array(other, f"S[{k}]"), labels_of(other), f"S[{k}]", own)
        stack.append(covariance_matrix(array, labels)[0])
    if sizes is None:
        sizes = [1] * len(S)
    if np.shape(sizes) != (len(S),):
        raise ValueError(f"sizes must give one number for each of the {len(S)} groups")
    counts = np.array([number(size, "each size", positive=True) for size in sizes])
    return np.array(stack), labels, tuple((counts / counts.mean()).tolist())


def is_stack(values: Any) -> bool:
    """Whether these are several matrices."""
    if isinstance(values, list | tuple):
        return bool(values) and np.ndim(values[0]) == 2
    return isinstance(values, np.ndarray) and values.ndim == 3 and len(values) > 0


def one_for_each(values: Any, name: str, S: Array) -> list[Any]:
    """The matrix that goes with each covariance."""
    if S.ndim == 2:
        return [values]
    if not hasattr(values, "__len__") or len(values) != len(S) or hasattr(values, "columns"):
        raise ValueError(f"{name} must be a list of {len(S)} matrices, one for each covariance")
    return list(values)


def mask(values: Any, labels: Labels) -> Array:
    marks = pair_matrix(values, "the mask", labels)
    if not np.isin(marks, (0, 1)).all():
        raise ValueError("the mask must hold only True and False, or 1 and 0")
    return read_only(marks != 0)


def weights(values: Any, labels: Labels) -> Array:
    """An infinite weight holds its pair at zero. A vector is in SciPy's condensed order."""
    if np.shape(values) == (len(labels) * (len(labels) - 1) // 2,):
        from scipy.spatial.distance import squareform

        values = squareform(real_array(values, "the weights vector"))
    matrix = pair_matrix(values, "the weights matrix", labels, infinite=True)
    if matrix.min() < 0:
        pair = name_all(labels, np.unravel_index(matrix.argmin(), matrix.shape))
        raise ValueError(f"weights must be non-negative, but that of {pair} is negative")
    return matrix


def diagonal_weights(values: Any, labels: Labels) -> Array:
    name = "the weights matrix"
    diagonal = aligned(square_array(values, name), labels_of(values), name, labels).diagonal()
    if not (np.isfinite(diagonal).all() and diagonal.min() >= 0):
        raise ValueError("with penalise_diagonal, the weights' diagonal must be finite and ≥ 0")
    return diagonal


def observations(X: Any, missing: bool = False) -> tuple[Array, Labels | None]:
    """``missing`` lets NaN stand for a cell that was not observed."""
    X = X.filled(np.nan) if missing and np.ma.is_masked(X) and X.dtype.kind == "f" else X
    labels, array = labels_of(X), real_array(X, "X")
    if array.ndim != 2 or not array.size:
        raise ValueError(f"X must have one row for each observation, but has shape {array.shape}")
    memory.require_order(array.shape[1])
    if missing:
        require_finite(np.where(np.isnan(array), 0, array), "X", labels)
    else:
        require_finite(array, "X", labels, ' For missing cells, pass missing="pairwise" or "drop".')
    return array, labels


def labelled(matrix: Array, labels: Labels | None) -> Any:
    """A DataFrame if there are names, else the array."""
    if labels is None:
        return matrix
    import pandas as pd

    return pd.DataFrame(matrix, index=labels, columns=labels)


def from_distances(D: Any) -> Any:
    """What to pass as S to a Laplacian model, given squared distances or Dᵢⱼ = Var(xᵢ − xⱼ).

    The result is −D/2, whose costs 𝓛*S are exactly D.
    """
    array = square_array(D, "D")
    require_finite(array, "D")
    if array.diagonal().any() or array.min() < 0:
        raise ValueError("squared distances must be non-negative, with a zero diagonal")
    return labelled(-array / 2, labels_of(D))
