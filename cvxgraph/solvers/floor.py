"""Where a decomposition with a floor begins: the answer without it, which often meets it."""

import numpy as np

from ..checker.points import Dual, Primal
from ..problem import scaling
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..problem.terms.named import Floor
from . import convex
from .run import Offer, Settings


def start(problem: Problem, term: Floor, settings: Settings) -> Offer | None:
    plain = scaling.with_units(problem, None).replace(
        term=None, penalty=L1(term.gamma, term.weights)
    )
    result = convex.solve(plain, settings)[0]
    if (Z := result.certificate.dual) is None:
        return None
    # The lasso's share of the slack is the term's gradient, and the rest is the bound's.
    G = (Z - problem.S).clip(-term.reach, term.reach)
    primal = Primal([result.matrix], {"L": np.zeros_like(G)})
    return Offer(primal, Dual([Z - problem.S - G], G[None]))
