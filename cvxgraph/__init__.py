"""Learn graphs by convex optimisation, with a proof for every answer."""

from .errors import ConvergenceWarning, NoSolutionError, TooLargeError
from .inputs import covariance, from_distances
from .models import alpe, decompose, glasso, gle, mle, ngl
from .penalties import L1, MCP, SCAD, ElasticNet, LogSum, Penalty
from .problem import Problem
from .solvers import solve
