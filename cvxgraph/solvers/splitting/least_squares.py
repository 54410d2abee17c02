"""Solves with MᵀM + Q for a sparse M, factorised once."""

import numpy as np
import qdldl
import scipy.sparse as sp

from ...numerics.linalg import Array

_LONG_ROW = 8  # entries; a longer row would fill MᵀM, so it keeps an unknown of its own
_REGULARISATION = 1e-10  # relative. Callers solve for corrections, so it leaves no bias.


class NormalEquations:
    def __init__(self, M: sp.csr_array, Q: sp.sparray) -> None:
        long = np.diff(M.indptr) > _LONG_ROW
        short, rest = M[~long], M[long]
        gram = short.T @ short + Q
        diagonal = gram.diagonal() + rest.power(2).sum(axis=0)
        gram = gram + sp.diags_array(np.where(diagonal > 0, _REGULARISATION * diagonal, 1))
        self._padding = np.zeros(rest.shape[0])
        if rest.shape[0]:
            gram = sp.block_array([[gram, rest.T], [None, -sp.eye_array(rest.shape[0])]])
        self._factor = qdldl.Solver(sp.triu(gram, format="csc"), upper=True)

    def solve(self, right: Array) -> Array:
        return self._factor.solve(np.concatenate([right, self._padding]))[: right.size]
