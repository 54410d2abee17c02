"""Reading and writing the command line's files. Nothing is ever unpickled."""

from .layout import Layout
from .read import read_if_square, read_matrix, read_table

__all__ = ["Layout", "read_if_square", "read_matrix", "read_table"]
