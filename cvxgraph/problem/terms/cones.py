"""A term as CVXPY compiles it: min ½vᵀPv + cᵀv + offset subject to b − Av in a product of cones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...numerics.linalg import Array
from ...numerics.packing import packing


@dataclass(frozen=True)
class Cone:
    """Cones of one kind and size. Column k of ``rows`` holds the rows of the k-th.

    "rotated" is 2uv ≥ ‖w‖², "exponential" is y·exp(x/y) ≤ z, and "power" is x^α·y^(1−α) ≥ |z|.
    """

    kind: str  # or "zero", "linear", "second-order", "semidefinite"
    rows: Array
    alpha: Any = 0.5

    @property
    def order(self) -> int:
        """Of a semidefinite cone's matrices."""
        return int((2 * len(self.rows)) ** 0.5)

    def into_dual(self, z: Array) -> Array:
        """Points of the dual cone: the same ones, if they are in it."""
        z = z.copy()
        match self.kind:
            case "linear":
                z = np.maximum(z, 0)
            case "second-order":
                z[0] = np.maximum(z[0], np.linalg.norm(z[1:], axis=0))
            case "rotated" | "power":
                z[:2], a = np.maximum(z[:2], 0), self.alpha
                most = (
                    (z[0] / a) ** a
                    * (z[1] / (1 - a)) ** (1 - a)
                    / (1 + (self.kind == "rotated")) ** 0.5
                )
                length = np.linalg.norm(z[2:], axis=0)
                z[2:] *= np.divide(most, length, where=length > most, out=np.ones_like(most))
            case "exponential":  # −u·exp(v/u − 1) ≤ w, or u = 0 with v, w ≥ 0
                inside = z[0] < 0
                u, v, w = z[:, inside]
                z[2, inside] = np.maximum(w, -u * np.exp(v / u - 1))
                z[0, ~inside], z[1:, ~inside] = 0, np.maximum(z[1:, ~inside], 0)
            case "semidefinite":
                pack = packing(self.order)
                for column in z.T:
                    root = np.sqrt(np.abs(column[pack.diagonal]) + 1e-300)
                    scale = root[pack.rows] * root[pack.cols]
                    column[:] = pack.semidefinite(column / scale) * scale
        return z


def _lay_out(dims: Any) -> list[Cone]:
    """SCS's order of cones, gathered by kind and size."""
    exponential, power = [3] * dims.exp, [3] * len(dims.p3d)
    sizes = {
        "zero": np.ones(dims.zero, int),
        "linear": np.ones(dims.nonneg, int),
        "second-order": np.array(dims.soc, int),
        "semidefinite": np.array([k * (k + 1) // 2 for k in dims.psd], int),
        "exponential": np.array(exponential, int),
        "power": np.array(power, int),
    }
    cones, first = [], 0
    for kind, own in sizes.items():
        starts, alpha = first + own.cumsum() - own, np.array(dims.p3d) if kind == "power" else 0.5
        for size in np.unique(own):
            cones.append(Cone(kind, starts[own == size] + np.arange(size)[:, None], alpha))
        first += own.sum()
    return cones


def _rotate(cones: list[Cone], Ab: sp.csr_array) -> tuple[list[Cone], sp.csr_array]:
    """CVXPY writes u·v ≥ ‖w‖² through u + v and u − v, which cancel unless u and v are of a size.

    Returns the cones with those undone, and the matrix that does that to the rows.
    """
    m, found, firsts = Ab.shape[0], [], [np.empty(0, int)]
    for cone in cones:
        turned = np.zeros(cone.rows.shape[1], bool)
        if cone.kind == "second-order" and len(cone.rows) > 2:
            first, second = Ab[cone.rows[0]], Ab[cone.rows[1]]
            counts = [
                np.diff(each.indptr) for each in (first, second, first + second, first - second)
            ]
            turned = (counts[2] + counts[3] <= counts[0] + counts[1]) & (counts[1] > 0)
            found += [Cone("rotated", cone.rows[:, turned])] * bool(turned.any())
            firsts.append(cone.rows[0, turned])
        found += [Cone(cone.kind, cone.rows[:, ~turned], cone.alpha)] * (not turned.all())
    top, diagonal = np.concatenate(firsts), np.ones(m)
    diagonal[top + 1] = -0.5
    cells = np.concatenate([top, top + 1]), np.concatenate([top + 1, top])
    mixing = sp.csr_array((np.repeat([1.0, 0.5], top.size), cells), (m, m))
    return found, (sp.diags_array(diagonal) + mixing).tocsr()


class ConeProgram:
    """``columns`` are where the variable ``x`` lies in v. The rest of v is called y."""

    def __init__(self, expression: Any, constraints: list[Any], x: Any) -> None:
        import cvxpy as cp

        # CVXPY compiles only the variables that it meets, and no program without a constraint.
        # So x enters at no cost, and an unknown that nothing else uses is held at zero.
        objective = cp.Minimize(expression + np.zeros(x.size) @ x)
        problem = cp.Problem(objective, [*constraints, cp.Variable() == 0])
        # CVXPY's default backend takes quadratic time on some terms, such as dotsort.
        data, self._chain, self._inverse = problem.get_problem_data(
            "SCS", ignore_dpp=True, canon_backend="SCIPY", solver_opts={}
        )
        compiled, n = data["param_prob"], data["c"].size
        Ab = sp.hstack([sp.csr_array(data["A"]), sp.csr_array(data["b"][:, None])], format="csr")
        Ab.eliminate_zeros()
        self.cones, self._rotation = _rotate(_lay_out(data["dims"]), Ab)
        if sum(cone.rows.size for cone in self.cones) != Ab.shape[0]:
            raise ValueError("the term compiles to a kind of cone that is not known here")
        Ab = self._rotation @ Ab
        self.A, self.b = Ab[:, :n], Ab[:, [n]].toarray().ravel()
        self.c, self.P = data["c"], sp.csr_array(data.get("P", (n, n)))
        self.columns = compiled.var_id_to_col[x.id] + np.arange(x.size)
        self.starts = np.array(sorted(compiled.var_id_to_col.values()))  # of each variable in v
        self.offset = float(self.solution(np.zeros(n), np.zeros(self.b.size)).opt_val)

    def solution(self, v: Array, z: Array) -> Any:
        """CVXPY's reading of a point: each variable's value, and each constraint's multiplier."""
        info = {"status_val": 1, "pobj": 0.0, "solve_time": 0, "setup_time": 0, "iter": 0}
        return self._chain.invert({"x": v, "y": self._rotation.T @ z, "info": info}, self._inverse)

    def sizes(self, z: Array) -> Array:
        """Of the entries of a dual point. One that is zero may take its size from its cone."""
        sizes = np.abs(z)
        for cone in self.cones:
            own = sizes[cone.rows]
            if cone.kind == "second-order":
                sizes[cone.rows] = own.max(axis=0)
            elif cone.kind == "rotated":
                sizes[cone.rows[2:]] = np.maximum(own[2:], np.sqrt(own[0] * own[1]))
            elif cone.kind == "semidefinite":
                pack = packing(cone.order)
                root = np.sqrt(own[pack.diagonal])
                sizes[cone.rows] = np.maximum(own, root[pack.rows] * root[pack.cols])
        return sizes

    def into_dual(self, z: Array) -> Array:
        z = z.copy()
        for cone in self.cones:
            z[cone.rows] = cone.into_dual(z[cone.rows])
        return z
