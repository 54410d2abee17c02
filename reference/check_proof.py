"""Check a cvxgraph proof file with NumPy alone: python check_proof.py fit.npz [--tol 1e-6].

Exits 0 if the answer is proved within tol * p of the optimum, 1 if not, and 2 for a bad file.
Every rounding error is bounded. docs/referees.md derives the steps, numbered (1) to (5) here.
"""

import argparse
import decimal
import hashlib
import math
import os
import zipfile
from typing import Any

import numpy as np

Array = Any  # a NumPy array or a float
U = 2.0**-53  # the unit roundoff
KNOWN = {"format", "version", "structure", "S", "precision", "dual", "penalty", "parameters"}
KNOWN |= {"weights", "mask", "bound", "tol", "labels", "method", "anchor", "correction", "units"}


def up(x: Array) -> Array:
    """(1) At least the exact result of the one operation that was rounded to x."""
    return np.nextafter(x, np.inf)


def down(x: Array) -> Array:
    return np.nextafter(x, -np.inf)


def sum_up(*parts: Array) -> float:
    """At least the sum of all entries. fsum rounds only once, and cannot overflow here."""
    terms = np.concatenate([np.ravel(part) for part in parts])
    return float(up(math.fsum(terms))) if abs(terms).sum() < 1e307 else math.inf


def log(values: Array) -> Array:
    """Logarithms that up() and down() enclose. Decimal guarantees its ln; the C library doesn't."""
    return np.array([float(decimal.Context(prec=30).ln(decimal.Decimal(x))) for x in values])


def logdet_down(A: Array, error: Array = 0.0) -> float:
    """(2) At most log det B for all symmetric B with |B - A| <= error. Finite only if definite."""
    half = (np.frexp(A.diagonal())[1] + 1) // 2
    A, error = (np.ldexp(M, -half[:, None] - half) for M in (A, error))  # A[i, i] in [1/4, 1)
    shift = 2 * (len(A) + 2) * U * abs(A.diagonal()).sum() + 2 * error.sum(axis=1)
    np.fill_diagonal(A, down(A.diagonal() - shift))
    try:
        C = np.linalg.cholesky(A)
    except np.linalg.LinAlgError:
        return -math.inf
    if not np.isfinite(C).all():
        return -math.inf
    return -sum_up(up(-2 * log(C.diagonal())), up(-2 * log(np.ldexp(1.0, half))))


def precision_interval(
    S: Array, T: Array, Z: Array, t: Array, limit: Array, positive: bool
) -> tuple[float, float]:
    """(3) Bounds for a precision matrix T, or for an M-matrix if no entry may be positive."""
    upper = sum_up(-logdet_down(T), up(S * T), up(up(t) * abs(T))[T != 0])
    t = down(t)
    low, high = np.minimum(up(S - t), S), np.maximum(down(S + t), S) if positive else np.inf
    paid = 2 * abs(T) >= limit  # these pairs pay for leaving [low, high]; the rest are clipped
    Z = np.where(paid, Z, Z.clip(low, high))
    np.fill_diagonal(Z, S.diagonal())
    excess = np.maximum(low - Z, Z - high)
    return -sum_up(-logdet_down(Z), -len(S), up(limit * up(excess))[excess > 0]), upper


def laplacian_interval(S: Array, T: Array, Z: Array, t: Array, limit: Array) -> tuple[float, float]:
    """(4) Bounds for the Laplacian that has T's off-diagonal entries."""
    p, w, s, z = len(S), np.diag(T.diagonal()) - T, S.diagonal(), Z.diagonal()
    low, high = (out(out(out(s - S) + out(s - S).T) + out(t)) for out in (down, up))  # the costs
    g = T.diagonal().argmax()  # any node may be the ground; the heaviest is well conditioned
    rest, log_p = np.ix_(np.arange(p) != g, np.arange(p) != g), log([p])
    L = np.diag([-sum_up(-row) for row in w]) - w
    upper = sum_up(-logdet_down(L[rest]), up(-log_p), up(high * w)[np.triu(w) > 0])
    R = (z - Z) + (z - Z).T  # the resistances; any symmetric R will do, so rounding is harmless
    R = np.where(2 * w >= limit, R, np.minimum(R, low))  # pay or clip, as in (3)
    np.fill_diagonal(R, 0)
    below, above = (out(out(out(R[g] - R) + R[g, :, None]) / 2)[rest] for out in (down, up))
    below, above = np.maximum(below, below.T), np.minimum(above, above.T)  # Z, grounded at g
    price = up(limit * up(R - low))[np.triu(low < R, 1)]
    return -sum_up(-logdet_down(below, up(above - below)), up(log_p), 1 - p, price), upper


def require(condition: Any, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def read(path: str) -> dict[str, Array]:
    """The file's arrays. Sizes are checked before anything is allocated; nothing is unpickled."""
    arrays, pages = {}, getattr(os, "sysconf", None)
    memory = pages("SC_PHYS_PAGES") * pages("SC_PAGE_SIZE") if pages else 2**34
    with zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        require(8 * size <= memory, f"it unpacks to {size} bytes, too many to check in memory")
        for entry in archive.infolist():
            name = entry.filename.removesuffix(".npy")
            require(name not in arrays, f"it holds {name} twice")
            require(entry.compress_type in (0, 8), f"{name} is neither stored nor deflated")
            with archive.open(entry) as stream:
                require(stream.read(8) == b"\x93NUMPY\1\0", f"{name} is not a plain NumPy array")
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                stated = stream.tell() + math.prod(shape) * max(dtype.itemsize, 1)
                require(stated == entry.file_size, f"{name} is pickled or misstates its size")
                stream.seek(0)
                arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
    return arrays


def check(arrays: dict[str, Array], tol: float) -> str:
    """Print the program and the interval. Return why the answer is not proved, or "" if it is."""

    def get(name: str, kind: str, shape: tuple[int, ...] = ()) -> Array:
        require(name in arrays, f"it has no array named {name}")
        A = arrays[name]
        require(A.shape == shape and A.dtype.name.startswith(kind), f"{name} is not {kind} {shape}")
        if name in ("weights", "mask"):
            np.fill_diagonal(A, 0)
        require(A.ndim < 2 or (A == A.T).all(), f"{name} holds NaN or is not symmetric")
        return A if shape else A.item()

    require(get("format", "str") == "cvxgraph proof", "it is not a cvxgraph proof")
    require(get("version", "int") == 1, f"it has version {arrays['version']}; this reads version 1")
    if (penalty := get("penalty", "str")) != "L1" or set(arrays) - KNOWN:
        return f"this checker does not cover {min(set(arrays) - KNOWN, default=penalty)!a}"
    structure, p = get("structure", "str"), max(np.shape(arrays.get("S", 0)), default=0)
    require(structure in ("laplacian", "precision", "m-matrix"), f"unknown structure {structure}")
    S, T, Z = (get(name, "float64", (p, p)) for name in ("S", "precision", "dual"))
    require(p and all(np.isfinite(A).all() for A in (S, T, Z)), "a matrix is empty or not finite")
    arrays = {"weights": np.ones((p, p)), "mask": np.ones((p, p), bool)} | arrays
    weights, mask = get("weights", "float64", (p, p)), get("mask", "bool", (p, p))
    lam, bound = float(get("parameters", "float64", (1,))[0]), get("bound", "float64")
    require(0 <= lam < np.inf and bound >= 0 and weights.min() >= 0, "bad lam, bound or weights")

    pairs, laplacian = ~np.eye(p, dtype=bool), structure == "laplacian"
    least, most = (weights[pairs].min(), weights.max()) if p > 1 else (1, 1)
    print(f"program  minimise -log det{'*' * laplacian} T + <S, T> + penalty; {structure}, p = {p}")
    print(f"penalty  {lam} * sum over i {'>' if laplacian else '!='} j of weights[i,j] * |T[i,j]|")
    print(f"weights  from {least} to {most}")
    print(f"mask     allows {mask.sum() // 2} of {pairs.sum() // 2} pairs")
    print(f"bound    |T[i,j]| <= {bound} for i != j")
    print(f"S        SHA-256 {hashlib.sha256(S.astype('<f8').tobytes()).hexdigest()}")

    limit = np.where(mask & (weights < np.inf), bound, 0.0)  # the most that |T[i,j]| may be
    t = lam * np.where(weights < np.inf, weights, 0.0)  # rounded once: use as up(t) or down(t)
    if laplacian:
        lower, upper = laplacian_interval(S, T, Z, t, limit)
    else:
        lower, upper = precision_interval(S, T, Z, t, limit, structure == "precision")
    feasible = ((-limit <= T) & ((limit if structure == "precision" else 0) >= T))[pairs].all()
    if not feasible or (laplacian and not (abs(T.sum(1)) <= 4 * p * U * T.diagonal()).all()):
        feasible, upper = False, math.inf
    floor, ceiling = (decimal.Context(17, way) for way in ("ROUND_FLOOR", "ROUND_CEILING"))
    print(f"optimum  in [{floor.create_decimal(lower)}, {ceiling.create_decimal(upper)}]")
    gap = float(up(up(upper - lower) / p))  # (5)
    print(f"gap      at most {decimal.Context(3, 'ROUND_CEILING').create_decimal(gap):g} * p")
    if not feasible:
        return "the answer breaks a sign, the mask, the bound or a Laplacian's zero row sums"
    if math.isinf(gap):
        which = "answer" if upper == math.inf else "dual point"
        return f"the {which} is indefinite, or too ill conditioned or large for float64"
    return "" if gap <= tol else f"the gap may exceed {tol} * p"


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--tol", type=float, default=1e-6, help="the gap allowed per variable")
    options = parser.parse_args(argv)
    try:
        with np.errstate(all="ignore"):  # an overflow or a NaN ends as an infinite bound
            cause = check(read(options.file), options.tol)
    except Exception as error:  # zipfile, zlib and NumPy each have their own kinds
        print("bad file:", ascii(str(error) or type(error).__name__)[1:-1])
        return 2
    print(f"not proved: {cause}" if cause else f"proved: optimal to within {options.tol} * p")
    return 1 if cause else 0


if __name__ == "__main__":
    raise SystemExit(main())
