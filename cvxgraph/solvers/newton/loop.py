"""Projected Newton steps on a working set. One loop serves every structure and penalty.

Each step takes the support plus the worst violators, minimises a quadratic model over the box on
which the penalty is smooth, and backtracks. It starts with the cheapest linear algebra and moves
to more careful kinds when they are needed.
"""

from __future__ import annotations

import itertools

import numpy as np

from ...checker import gap as duality
from ...numerics import memory
from ...numerics.linalg import Array, dot
from ...problem.problem import Problem
from ...structures import Point
from ..optimality import Conditions
from ..run import Run, find_fault
from . import quadratic
from .hessians import Aim
from .policy import Effort, Pace

_SMALL = 200  # so few pairs that factorising the Hessian is also the fastest way
_DENSE_LIMIT = 2500  # the most pairs for which the Hessian is ever formed
_BYTES_PER_PAIR = 900


def minimise(problem: Problem, point: Point, run: Run) -> tuple[Point, duality.Bound | None]:
    objective, pace, rescued = problem.objective(point), Pace(run.enough), False
    for iteration in itertools.count():
        point, objective = _rebalance(problem, point, objective)
        here = Conditions(problem, point, pace.violators)
        easy = pace.effort == Effort.CHEAP and point.conditioning < 30 * problem.p
        if point.rough and (here.guess <= 10 * run.enough or not easy):
            point.release()
            point = point.exact()
            objective, here = problem.objective(point), Conditions(problem, point, pace.violators)
        run.record(iteration, point, objective)

        gap = here.guess
        # Once steps get costly, a gap that earns the verdict will do.
        wanted = run.enough if pace.effort == Effort.CHEAP else run.settings.tol * problem.p
        if gap <= 10 * wanted:
            bound = duality.quick_bound(here, wanted)
            if bound.gap <= wanted:
                return point, bound
            gap = min(bound.gap, 1.0)
        problem.structure.check_bounded(problem, point, margin=1e-14)
        if run.must_stop(iteration, 500):
            break
        if pace.struggling and not rescued:
            rescued = True
            if found := _last_resort(problem, run, iteration + 1):
                return found
        if pace.stalled:
            break
        if iteration % 25 == 24:
            find_fault(problem, point, "fast")

        accuracy = pace.accuracy(here, gap)
        values, lift, slope, solved = _newton_step(here, pace.effort, accuracy, run)
        rounding = duality.objective_rounding(problem, point, objective)
        point.release()
        # The point that may be the last needs double precision, for its certificate.
        draft = easy and accuracy**2 * gap > max(10 * run.enough, 1e-8 * problem.p)
        trial, value, length = _backtrack(
            here, values, lift, slope, objective + rounding / 10, draft
        )
        pace.grow(here, values, whole_step=length == 1)
        pace.review(here, objective - value, rounding, solved)
        if length:
            point, objective = trial, value
    return point.exact(), None


def _last_resort(problem: Problem, run: Run, iteration: int) -> tuple[Point, duality.Bound] | None:
    """The best certified iterate of the structure's other method, if it has one that gets there."""
    best, tries = None, 0
    for gap, matrix, slack in problem.structure.last_resort(problem):
        tries += gap < run.enough
        point = problem.structure.at(matrix)
        if gap < 1e-3 and point.logdet > -np.inf:
            bound = duality.bound_from(problem, point, slack)
            if best is None or bound.gap < best[1].gap:
                best = point, bound
        if (best and best[1].gap <= run.enough) or tries > 8 or run.settings.seconds_left <= 0:
            break
    if best is None or best[1].gap > max(run.settings.tol, 1e-6) * problem.p:
        return None
    run.record(iteration, best[0], problem.objective(best[0]))
    return best


def _newton_step(
    here: Conditions, effort: Effort, accuracy: float, run: Run
) -> tuple[Array, Array, float, bool]:
    """The pairs' new values, the diagonal's change, the slope there, and whether all went well."""
    problem, scale, share = here.problem, here.scale, here.problem.structure.multiplicity
    memory.require(_BYTES_PER_PAIR * len(here.pairs), "An answer this dense", "Change the penalty.")
    if len(here.pairs) <= _SMALL:
        effort = Effort.EXACT
    aim = Aim(here.data + here.subgradient, problem.data.diagonal())
    hessian = problem.structure.hessian(here.point, here.pairs, aim, effort > Effort.CHEAP)
    lower, upper = here.box()
    # At the bound the residual is zero by definition, but the model needs the true push.
    slack = here.point.fitted_at(here.pairs) - here.data
    gradient = share * (here.signs * here.slopes - slack) / scale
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
    return values, lift, dot(gradient, u) + dot(here.diagonal_residual, lift), solved


def _curvature(here: Conditions) -> Array | float:
    """The penalty's second derivative, as a difference of slopes."""
    if here.problem.penalty.linear:
        return 0.0
    magnitudes = np.abs(here.values)
    reach = np.abs(here.residual) / here.scale**2
    h = np.where(magnitudes > 0, 1e-6 * magnitudes, 0.1 * reach) + 1e-12 / here.scale
    rise = here.problem.slopes(here.pairs, magnitudes + h) - here.slopes
    return (rise / h).clip(0, 1e12 * here.scale**2)


def _backtrack(
    here: Conditions, values: Array, lift: Array, slope: float, ceiling: float, draft: bool
) -> tuple[Point, float, float]:
    """The first of the steps 1, ½, ¼, … that descends enough, its objective and its length."""
    problem, diagonal = here.problem, here.point.matrix.diagonal
    for halvings in range(40):
        length = 0.5**halvings
        between = here.values + length * (values - here.values) if halvings else values
        trial = problem.structure.point(here.pairs, between, diagonal + length * lift)
        trial = trial.draft() if draft else trial
        value = problem.objective(trial)
        if value <= ceiling + 1e-4 * length * min(slope, 0):
            return trial, value, length
    return here.point, ceiling, 0.0


def _rebalance(problem: Problem, point: Point, objective: float) -> tuple[Point, float]:
    """Take the structure's cheap corrections while they help."""
    for _ in range(3):
        for trial in problem.structure.rebalanced(problem, point):
            if (value := problem.objective(trial)) < objective:
                point.release()
                point, objective = trial, value
                break
        else:
            break
    return point, objective
