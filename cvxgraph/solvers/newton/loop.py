"""One loop serves every structure and penalty.

Each step takes the support plus the worst violators, minimises a quadratic model over the box on
which the penalty is smooth, and backtracks. It starts with the cheapest linear algebra and moves
to more careful kinds when they are needed, and to splitting if those are slow.
"""

from __future__ import annotations

import itertools
from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...checker.points import Dual, Primal
from ...errors import TooLargeError
from ...numerics import memory, threads
from ...numerics.linalg import Array, dot
from ...problem import existence, points
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from .. import duals, splitting, starts
from ..drafts import drafted
from ..optimality import Conditions, objective_noise
from ..run import Offers, Run, require_progress_possible
from . import interior, quadratic
from .hessians import STIFFEST, LaplacianHessian, PrecisionHessian, Target
from .policy import QUICK_TO_FACTORISE, Effort, Policy
from .quadratic import DENSE_LIMIT
from .rebalancing import rebalance

_MOST_STEPS = 500
_SMALL = 200  # so few pairs that factorising the Hessian is also the fastest way
_TREE_LIKE = 1.2  # pairs for each variable at which that Hessian is no larger than Θ by much
_BYTES_PER_CELL = 40  # five p × p float64 arrays, beside the data
_BYTES_PER_PAIR = 900  # in the working arrays of a step
_NEAR = 10  # the guess can exceed the gap, so look closely within this multiple of the aim
_SETTLED = 1e-7  # a guess this small for each variable leaves Newton little to gain
_INFLATED = 1000  # a gap this many times the guess is the dual point's fault
_DRAFT_CONDITIONING = 30  # for each variable: beyond it single precision leaves too few digits
_DRAFT_GAP = 1e-8  # for each variable: about the least that single precision resolves
_SINGULAR = 1e-14  # the margin within which an iterate itself shows that there is no solution
_DOUBT_EVERY = 25  # steps between the costlier tests for that
_HALVINGS = 40  # down to 1e-12 of a step
_REACH = 3  # the multiple of a typical weight by which a step may move along a flat direction
_DIFFERENCE = 1e-6  # a relative step that leaves a difference of slopes ten digits


class _Step(NamedTuple):
    values: Array  # the pairs' new values
    diagonal: Array  # the diagonal's change
    slope: float  # of the objective along the step
    solved: bool  # whether it is as accurate as was asked


def offers(problem: Problem, warm: Point | None, run: Run) -> Offers:
    work = f"Newton's method with {problem.p:,} variables"
    memory.require(_BYTES_PER_CELL * problem.p**2, work, "A sparser lasso needs half as much.")
    threads.observe(problem.p)
    run.advance("starting")  # which also fits the threads to what was observed
    point = starts.start(problem, warm)
    objective, policy = point.objective(problem), Policy(run.enough)
    may_split = _splitting_may_help(problem)
    for iteration in itertools.count():
        point, objective = rebalance(problem, point, objective)
        here = Conditions(problem, point, policy.violators)
        if point.is_draft and not _draft_serves(here, policy, run):
            point.release()
            point = point.exact()
            objective, here = point.objective(problem), Conditions(problem, point, policy.violators)
        run.record(iteration, point, objective)
        if policy.careful:
            run.settle()

        gap = yield from _offer_if_close(here, policy, run)
        existence.require_bounded(problem, point.matrix, margin=_SINGULAR)
        if run.must_stop(iteration, _MOST_STEPS):
            return
        # On a small support that has settled, factorising the Hessian ends the solve sooner.
        settled = here.values.all() and len(here.pairs) <= DENSE_LIMIT
        if may_split and (policy.stalled or (policy.struggling and not settled)):
            may_split = False
            require_progress_possible(problem, point)
            with suppress(TooLargeError):  # it needs far more memory, and Newton can go on
                yield from splitting.take_over(problem, point, run)
            run.record(run.history[-1].iteration + 1, point, objective)
        if policy.stalled:
            return
        if (iteration + 1) % _DOUBT_EVERY == 0:
            require_progress_possible(problem, point)
        point, objective = _advance(here, objective, gap, policy, run)


def _offer_if_close(
    here: Conditions, policy: Policy, run: Run
) -> Generator[tuple[Primal, Dual], None, float]:
    """Offer the point if the checker is likely to accept it. Returns an estimate of its gap."""
    problem, point = here.problem, here.point
    if here.guess > _NEAR * run.enough:
        return here.guess
    whole = here if here.complete else Conditions(problem, point)
    gap = duals.nearest_gap(whole) if policy.careful else whole.likely_gap
    if gap <= run.enough:
        yield Primal([point.matrix]), Dual([duals.Nearest(whole)])
    refused = gap <= run.enough  # or the checker would not have come back for more
    inflated = here.guess < min(_SETTLED * problem.p, gap / _INFLATED)
    if (refused or inflated) and duals.is_stiff(point):
        for slack in duals.anchored(problem, point, run.enough):
            yield Primal([point.matrix]), Dual([slack])
    return min(gap, 1.0)


def _advance(
    here: Conditions, objective: float, gap: float, policy: Policy, run: Run
) -> tuple[Point, float]:
    """The next point and its objective, or the same ones if no step descends."""
    accuracy = policy.accuracy(here, gap)
    step = _newton_step(here, policy.effort, accuracy, run)
    noise = objective_noise(here.problem, here.point, objective)
    draft = _next_is_draft(here, gap, accuracy, policy, run)
    here.point.release()
    # A rise well within the noise is let through, since the gradient may still fall. A draft's
    # objective is biased by up to all of its noise, and the trial may not be a draft.
    ceiling = objective + (noise if here.point.is_draft else noise / 10)
    trial, value, length = _backtrack(here, step, ceiling, draft)
    if length == 1:
        policy.grow(here, step.values)
    policy.review(here, objective - value, noise, step.solved)
    return (trial, value) if length else (here.point, objective)


def _is_easy(point: Point, policy: Policy) -> bool:
    return not policy.careful and point.conditioning < _DRAFT_CONDITIONING * point.p


def _draft_can_finish(here: Conditions, run: Run) -> bool:
    """Single precision serves even for the last point, if its noise is well within the aim."""
    return here.point.is_draft and here.complete and here.point.noise**2 <= run.enough


def _draft_serves(here: Conditions, policy: Policy, run: Run) -> bool:
    far = here.guess > max(_NEAR * run.enough, here.point.noise**2)
    return _is_easy(here.point, policy) and (far or _draft_can_finish(here, run))


def _next_is_draft(here: Conditions, gap: float, accuracy: float, policy: Policy, run: Run) -> bool:
    resolved = max(_DRAFT_GAP * here.problem.p, here.point.noise**2)
    far = accuracy**2 * gap > max(_NEAR * run.enough, resolved)
    refused = gap <= run.enough  # the checker has seen this point, and found more than we did
    return _is_easy(here.point, policy) and not refused and (far or _draft_can_finish(here, run))


def _splitting_may_help(problem: Problem) -> bool:
    """It needs convexity, and on a stiff Laplacian it is slower than Newton's worst."""
    return problem.penalty.convex and not (
        problem.structure == LAPLACIAN and problem.penalty.linear
    )


def _newton_step(here: Conditions, effort: Effort, accuracy: float, run: Run) -> _Step:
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
    curvature = share * _curvature(here) / scale**2
    typical = problem.p / max(len(here.pairs), 1)  # of a weight times its resistance
    large = effort == Effort.EXACT and len(here.pairs) > QUICK_TO_FACTORISE
    barrier = large and hessian.is_flat and np.isinf(lower).all()
    if hessian.is_flat and not barrier:  # keep the step near the box
        steepness = np.sqrt(np.mean(np.square(here.gradient / scale)))
        curvature = curvature + min(steepness / (_REACH * typical), 1)
    model = quadratic.Quadratic(
        hessian,
        curvature,
        gradient + hessian.gradient_shift(),
        (lower - here.values) * scale,
        (upper - here.values) * scale,
    )

    def go_on() -> bool:
        return run.settings.seconds_left > 0

    if not len(here.pairs):
        u, solved = np.zeros(0), True
    elif barrier:
        u, solved = interior.minimise(model, typical, go_on)
    elif effort == Effort.EXACT and len(here.pairs) <= max(DENSE_LIMIT, _TREE_LIKE * problem.p):
        u, solved = quadratic.factorise(model, go_on), True
    else:
        u, solved = quadratic.iterate(model, accuracy, effort.products, go_on)
    values = np.where(u <= model.lower, lower, here.values + u / scale)
    values = np.where(u >= model.upper, upper, values).clip(lower, upper)
    diagonal = hessian.diagonal_step(u) + np.zeros(problem.p)
    return _Step(values, diagonal, dot(gradient, u) + dot(here.diagonal_gradient, diagonal), solved)


def _curvature(here: Conditions) -> Array | float:
    """The penalty's second derivative, as a difference of slopes within one smooth piece."""
    penalty, t = here.problem.penalty, here.piece_at
    if penalty.linear:
        return 0.0
    # At zero the curvature may be infinite, so take a secant over a part of the likely move.
    reach = np.abs(here.gradient) / here.scale**2
    h = np.where(here.values != 0, _DIFFERENCE * t, reach / 10) + _DIFFERENCE**2 / here.scale
    end = np.append(penalty.kinks, np.inf)[penalty.kinks.searchsorted(t, "right")]
    h = np.where(t + h < end, h, -_DIFFERENCE * t - np.finfo(float).tiny)
    rise = here.problem.slopes(here.pairs, (t + h).clip(min=0)) - here.slopes
    return (rise / h).clip(0, STIFFEST * here.scale**2)


def _backtrack(
    here: Conditions, step: _Step, ceiling: float, draft: bool
) -> tuple[Point, float, float]:
    """The first of the steps 1, ½, ¼, … that descends enough, its objective and its length."""
    problem, diagonal = here.problem, here.point.matrix.diagonal
    for halvings in range(_HALVINGS):
        length = 0.5**halvings
        values = here.values + length * (step.values - here.values) if halvings else step.values
        trial = points.point(problem, here.pairs, values, diagonal + length * step.diagonal)
        trial = drafted(trial) if draft else trial
        value = trial.objective(problem)
        if value <= ceiling + quadratic.ARMIJO * length * min(step.slope, 0):
            return trial, value, length
    return here.point, ceiling, 0.0
