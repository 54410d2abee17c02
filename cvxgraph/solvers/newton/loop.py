"""One loop serves every structure and penalty.

Each step takes the support plus the worst violators, minimises a quadratic model over the box on
which the penalty is smooth, and backtracks. It starts with the cheapest linear algebra and moves
to more careful kinds when they are needed.
"""

from __future__ import annotations

import itertools

import numpy as np

from ...checker.points import Dual, Primal
from ...numerics import memory
from ...numerics.linalg import Array, dot
from ...problem import existence, points
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from .. import duals, splitting, starts
from ..optimality import Conditions, objective_noise
from ..run import Offers, Run, require_progress_possible
from . import quadratic
from .hessians import LaplacianHessian, PrecisionHessian, Target
from .policy import Effort, Policy
from .rebalancing import rebalance

_SMALL = 200  # so few pairs that factorising the Hessian is also the fastest way
_DENSE_LIMIT = 2500  # the most pairs for which the Hessian is ever formed
_BYTES_PER_PAIR = 900


def offers(problem: Problem, warm: Point | None, run: Run) -> Offers:
    point = starts.start(problem, warm)
    objective, policy, has_split = point.objective(problem), Policy(run.enough), False
    for iteration in itertools.count():
        point, objective = rebalance(problem, point, objective)
        here = Conditions(problem, point, policy.violators)
        easy = policy.effort == Effort.CHEAP and point.conditioning < 30 * problem.p
        # Single precision serves even for the last point, if its noise is well within the aim.
        coarse = point.is_draft and (point.noise**2 > run.enough or not here.complete)
        if point.is_draft and (not easy or (coarse and here.guess <= 10 * run.enough)):
            point.release()
            point = point.exact()
            objective, here = point.objective(problem), Conditions(problem, point, policy.violators)
        run.record(iteration, point, objective)

        if policy.effort > Effort.CHEAP:
            run.settle()
        gap = here.guess
        if gap <= 10 * run.enough:
            whole = here if here.complete else Conditions(problem, point)
            gap = duals.nearest_gap(whole)
            if gap <= run.enough:
                yield Primal([point.matrix]), Dual([duals.Nearest(whole)])
                easy = False
            elif here.guess < min(1e-7 * problem.p, gap / 1000) and duals.is_stiff(point):
                for slack in duals.anchored(problem, point):
                    yield Primal([point.matrix]), Dual([slack])
            gap = min(gap, 1.0)
        existence.require_bounded(problem, point.matrix, margin=1e-14)
        if run.must_stop(iteration, 500):
            return
        if policy.struggling and not has_split and _splitting_may_help(problem):
            has_split = True
            require_progress_possible(problem, point)
            yield from splitting.take_over(problem, point, run)
            run.record(run.history[-1].iteration + 1, point, objective)
        if policy.stalled:
            return
        if iteration % 25 == 24:
            require_progress_possible(problem, point)

        accuracy = policy.accuracy(here, gap)
        values, lift, slope, solved = _newton_step(here, policy.effort, accuracy, run)
        noise = objective_noise(problem, point, objective)
        point.release()
        draft = easy and (
            accuracy**2 * gap > max(10 * run.enough, 1e-8 * problem.p)
            or (point.is_draft and not coarse)
        )
        trial, value, length = _backtrack(here, values, lift, slope, objective + noise / 10, draft)
        policy.grow(here, values, whole_step=length == 1)
        policy.review(here, objective - value, noise, solved)
        if length:
            point, objective = trial, value


def _splitting_may_help(problem: Problem) -> bool:
    """It needs convexity, and on a stiff Laplacian it is slower than Newton's worst."""
    return problem.penalty.convex and not (
        problem.structure == LAPLACIAN and problem.penalty.linear
    )


def _newton_step(
    here: Conditions, effort: Effort, accuracy: float, run: Run
) -> tuple[Array, Array, float, bool]:
    """The pairs' new values, the diagonal's change, the slope there, and whether all went well."""
    problem, scale, share = here.problem, here.scale, here.problem.structure.multiplicity
    memory.require(_BYTES_PER_PAIR * len(here.pairs), "An answer this dense", "Change the penalty.")
    if len(here.pairs) <= _SMALL:
        effort = Effort.EXACT
    target = Target(here.data + here.subgradient, problem.data.diagonal())
    kind = LaplacianHessian if problem.structure == LAPLACIAN else PrecisionHessian
    hessian = kind(here.point, here.pairs, target, effort > Effort.CHEAP)
    lower, upper = here.box()
    # The projected gradient is zero at the end of a piece, but the model needs the true push.
    gradient = share * (here.signs * here.slopes - here.slack) / scale
    model = quadratic.Quadratic(
        hessian,
        share * _curvature(here) / scale**2,
        gradient + hessian.gradient_shift(),
        (lower - here.values) * scale,
        (upper - here.values) * scale,
    )

    def go_on() -> bool:
        return run.settings.seconds_left > 0

    if not len(here.pairs):
        u, solved = np.zeros(0), True
    elif effort == Effort.EXACT and len(here.pairs) <= max(_DENSE_LIMIT, 1.2 * problem.p):
        u, solved = quadratic.factorise(model, go_on), True
    else:
        budget = (100, 300, 1000)[effort]
        u, solved = quadratic.iterate(model, accuracy, budget, effort > Effort.CHEAP, go_on)
    values = np.where(u <= model.lower, lower, here.values + u / scale)
    values = np.where(u >= model.upper, upper, values).clip(lower, upper)
    lift = hessian.diagonal_step(u) + np.zeros(problem.p)
    return values, lift, dot(gradient, u) + dot(here.diagonal_gradient, lift), solved


def _curvature(here: Conditions) -> Array | float:
    """The penalty's second derivative, as a difference of slopes within one smooth piece."""
    penalty, t = here.problem.penalty, here.piece_at
    if penalty.linear:
        return 0.0
    reach = np.abs(here.gradient) / here.scale**2
    h = np.where(here.values != 0, 1e-6 * t, 0.1 * reach) + 1e-12 / here.scale
    end = np.append(penalty.kinks, np.inf)[penalty.kinks.searchsorted(t, "right")]
    h = np.where(t + h < end, h, -1e-6 * t - 1e-300)
    rise = here.problem.slopes(here.pairs, (t + h).clip(min=0)) - here.slopes
    return (rise / h).clip(0, 1e12 * here.scale**2)


def _backtrack(
    here: Conditions, values: Array, lift: Array, slope: float, ceiling: float, draft: bool
) -> tuple[Point, float, float]:
    """The first of the steps 1, ½, ¼, … that descends enough, its objective and its length."""
    problem, diagonal = here.problem, here.point.matrix.diagonal
    for halvings in range(40):
        length = 0.5**halvings
        between = here.values + length * (values - here.values) if halvings else values
        trial = points.point(problem, here.pairs, between, diagonal + length * lift)
        trial = trial.draft() if draft else trial
        value = trial.objective(problem)
        if value <= ceiling + 1e-4 * length * min(slope, 0):
            return trial, value, length
    return here.point, ceiling, 0.0
