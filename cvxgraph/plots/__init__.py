"""Pictures of results. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from .canvas import BLUE, GREY, RED, save
from .graphs import graph, layout
from .matrices import matrix, violations
from .panels import draw, side_by_side
from .paths import criterion, path
from .solving import convergence, report, slackness, trace
from .studies import bands, comparison

__all__ = [
    "BLUE",
    "GREY",
    "RED",
    "bands",
    "comparison",
    "convergence",
    "criterion",
    "draw",
    "graph",
    "layout",
    "matrix",
    "path",
    "report",
    "save",
    "side_by_side",
    "slackness",
    "trace",
    "violations",
]
