"""The problem in scaled and packed coordinates, with the two proximal maps that every split uses.

Θ = DXD for a diagonal D, chosen so that X has about a unit diagonal.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ...numerics.bisection import bisect
from ...numerics.linalg import Array, gemm
from ...numerics.packing import packing
from ...numerics.sparse import Pairs, SparseSymmetric
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ...problem.weights import weighted


class Frame:
    """Matrices that are ``held`` take the place of the likelihoods."""

    def __init__(self, problem: Problem, root: Array, held: Array | None = None) -> None:
        self.held = held
        self.problem, self.root, self.packing = problem, root, (pack := packing(problem.p))
        self.scale = root[pack.rows] * root[pack.cols]
        self.unit = self.scale / pack.stretch  # an entry of Θ for each unit of the packed X
        stack = problem.S.reshape(-1, problem.p, problem.p)
        if problem.structure == LAPLACIAN:  # only the costs matter, and S may dwarf them
            stack = problem.data.reshape(stack.shape) / 2
        self.S = np.array([pack.pack(S) * self.scale for S in stack])

        per_pair = problem.structure.multiplicity * self.unit
        self.threshold = (
            np.where(pack.off, pack.entries(problem.threshold(slice(None))), 0) * per_pair
        )
        self.weights = pack.entries(problem.weights.rows(slice(None))) * per_pair
        limit = np.where(self.threshold == np.inf, 0, problem.bound) / self.unit
        self.lower = np.where(pack.off, -limit, -np.inf)
        self.upper = np.where(pack.off, 0 if problem.structure.attractive else limit, np.inf)
        self.boxed = bool(np.isfinite(self.upper).any())
        self.penalised = problem.penalty.final_slope != 0 or problem.penalty.slope_at_zero != 0

    def likelihood(self, k: int, point: Array, rho: float, single: bool) -> Array:
        """The proximal map of −log det X + ⟨S, X⟩, times its size: a change of eigenvalues."""
        if self.held is not None:
            return self.packing.pack(self.held[k]) / self.scale
        rho, pack = rho / self.problem.sizes[k], self.packing
        shifted, laplacian = point - self.S[k] / rho, self.problem.structure == LAPLACIAN
        if laplacian:
            shifted = self._deflated(shifted)
        values, vectors = pack.eigen(shifted, single)
        values = values.astype(float)
        radical = np.sqrt(values**2 + 4 / rho)
        values = np.where(values > 0, (values + radical) / 2, 2 / rho / (radical + np.abs(values)))
        if laplacian:
            values[0] = 0
        return pack.assemble(vectors, values)

    def _deflated(self, point: Array) -> Array:
        """With the null vector of a scaled Laplacian as its eigenvector of least value."""
        null, pack = self.root / np.linalg.norm(self.root), self.packing
        image = gemm(pack.unpack(point), null[:, None])[:, 0]
        image -= null * (image @ null) / 2
        cross = null[pack.rows] * image[pack.cols] + image[pack.rows] * null[pack.cols]
        point = point - cross * pack.stretch
        depth = 1 + 2 * np.sqrt(np.square(point).sum())
        return point - depth * null[pack.rows] * null[pack.cols] * pack.stretch

    def elementwise(self, point: Array, rho: float) -> Array:
        """The proximal map of the penalty, the sign rule, the bound and the mask."""
        problem, reach = self.problem, self.threshold / rho
        if not problem.penalty.linear:
            return np.array([self._curved(each, rho) for each in np.atleast_2d(point)]).reshape(
                point.shape
            )
        if problem.structure.attractive:
            point = point + reach
        elif self.penalised:
            point = point - point.clip(-reach, reach)
        return point.clip(self.lower, self.upper) if self.boxed else point

    def _curved(self, point: Array, rho: float) -> Array:
        problem, result = self.problem, np.where(self.packing.off, 0.0, point)
        outward = problem.outward(point)
        on = self.packing.off & (rho * outward > self.threshold)
        outward, unit, weights = outward[on], self.unit[on], self.weights[on]

        def too_small(t: Array) -> Array:
            return weighted(weights, problem.penalty.slope(t)) < rho * (outward - t / unit)

        top = np.minimum(unit * (outward - self.threshold[on] / rho), min(problem.bound, 1e100))
        below, above = bisect(too_small, np.zeros_like(top), top)
        t = np.where(problem.penalty.value(above) < np.inf, above, below)
        result[on] = t / unit * (-1 if problem.structure.attractive else np.sign(point[on]))
        return result

    def pinned(self, spectral: Array, linked: Array) -> Array:
        """The spectral point X, moved to the linked one's zeros and bounds by a change XVX.

        An ill-conditioned X is lost if its entries are rounded alone. This change is the least
        one that its log det can feel.
        """
        pack, X = self.packing, self.packing.unpack(spectral)
        held = np.flatnonzero((linked == 0) | (linked <= self.lower) | (linked >= self.upper))

        def change(force: Array) -> Array:
            V = np.zeros_like(spectral)
            V[held] = force
            return pack.pack(gemm(gemm(X, pack.unpack(V)), X))

        if held.size:
            operator = LinearOperator((held.size,) * 2, lambda v: change(v)[held], dtype=float)
            spectral = spectral + change(
                cg(operator, (linked - spectral)[held], rtol=1e-8, maxiter=200)[0]
            )
            spectral[held] = linked[held]
        return spectral.clip(self.lower, self.upper)

    def theta(self, point: Array) -> SparseSymmetric:
        """Θ, with its entries at the bound exactly there."""
        entries, bound = point * self.unit, self.problem.bound
        held = self.packing.off & (np.abs(entries) >= bound * (1 - 1e-15))
        entries[held] = np.sign(entries[held]) * bound
        return self.sparse(entries)

    def sparse(self, entries: Array) -> SparseSymmetric:
        pack = self.packing
        pairs = Pairs(pack.p, (pack.rows * pack.p + pack.cols)[pack.off])
        return self.problem.structure.matrix(pairs, entries[pack.off], entries[pack.diagonal])

    def gradient(self, dual: Array) -> Array:
        """A dual vector as a matrix in the units of S."""
        return self.packing.unpack(dual / self.scale)

    def slack(self, k: int, dual: Array) -> Array:
        return self.problem.structure.adjoint(self.gradient(dual / self.problem.sizes[k]))
