"""The reference programs, each an unsolved ``cvxpy.Problem``. See reference/README.md."""

from cvxgraph_reference import *  # noqa: F403
from cvxgraph_reference import __all__  # noqa: F401
