"""The sets of matrices that a problem may range over."""

from .base import Point, Structure
from .laplacian import Laplacian
from .precision import MMatrix, Precision

STRUCTURES: dict[str, Structure] = {s.name: s for s in (Laplacian(), Precision(), MMatrix())}

__all__ = ["STRUCTURES", "Laplacian", "MMatrix", "Point", "Precision", "Structure"]
