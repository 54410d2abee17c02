"""Reading and writing the command line's files. Nothing is ever unpickled or fetched."""

from .formats import Grid, blaming, load
from .layout import Layout
from .table import read_matrix, read_table, to_table

__all__ = ["Grid", "Layout", "blaming", "load", "read_matrix", "read_table", "to_table"]
