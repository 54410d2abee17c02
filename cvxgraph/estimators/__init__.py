"""scikit-learn estimators. With no arguments they choose their own penalty."""

from .graphs import (
    CovarianceDecomposition,
    JointGraphicalLasso,
    LaplacianGraph,
    LatentGraphicalLasso,
    PenalisedGraph,
)
from .lasso import GraphicalLasso, GraphicalLassoCV

__all__ = [
    "CovarianceDecomposition",
    "GraphicalLasso",
    "GraphicalLassoCV",
    "JointGraphicalLasso",
    "LaplacianGraph",
    "LatentGraphicalLasso",
    "PenalisedGraph",
]
