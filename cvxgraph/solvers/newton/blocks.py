"""A precision problem falls apart into the components of its thresholded S."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...checker.points import Blocks, Dual, Primal
from ...numerics.assembly import block_diagonal, graph, merge
from ...numerics.linalg import Array
from ...numerics.sparse import Pairs
from ...problem import points
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from .. import duals
from ..run import Offers, Run, Step
from ..scan import thresholded, violators
from ..starts.precision import has_closed_form
from ..sweeps import loop as sweeps
from . import loop

_SMALLEST = 128  # order at which splitting saves more than finding the blocks costs
_FLAT = 1e-4  # relative slope left by a solve at the default tolerance, its square root
_BATCH = 96  # below this order a solve costs mostly interpreter time, so blocks are pooled
_WORTH_SPLITTING = 0.95  # the largest block's share, above which copying it costs the saving
_WORTH_SWEEPING = 0.75  # the same for sweeps, where a larger copy would also be the peak of memory
_OVERHEAD = 250  # sweeping a matrix of this order costs as much as the other blocks' solves


def offers(problem: Problem, warm: Point | None, run: Run) -> Offers:
    """The fast path on each block, their offers joined."""
    links = sweeps.links(problem)
    groups = split(problem) if links is None else _sweeping_groups(links)
    if len(groups) < 2:
        yield from _connected(links, warm, run)
        return
    runs = [Run(problem.restrict(block), run.settings, run.advance) for block in groups]
    streams = [
        _connected(
            sweeps.links(own.problem), warm and points.at(problem, warm.matrix.restrict(block)), own
        )
        for block, own in zip(groups, runs, strict=True)
    ]
    moving = True
    while moving:
        latest = [_resume(stream, own) for stream, own in zip(streams, runs, strict=True)]
        moving = any(latest)
        pairs = [offer or _last_word(own) for offer, own in zip(latest, runs, strict=True)]
        matrix = block_diagonal(groups, [primal.matrices[0] for primal, _ in pairs])
        run.history, run.point = _joined(problem, groups, runs), points.at(problem, matrix)
        run.aim = max(own.aim for own in runs)
        run.limit_reached = next(filter(None, (own.limit_reached for own in runs)), None)
        yield Primal([matrix]), Dual([Blocks(groups, [dual.slacks[0] for _, dual in pairs])])


def _connected(links: Pairs | None, warm: Point | None, run: Run) -> Offers:
    """Sweeps where they suit, and Newton's method for whatever they leave."""
    if links is not None and not (has_closed_form(run.problem) or _nearly_solves(warm, run)):
        warm = (yield from sweeps.offers(links, run)) or warm
    yield from loop.offers(run.problem, warm, run)


def _nearly_solves(warm: Point | None, run: Run) -> bool:
    """Whether a warm start is so good that Newton's method has a step at most to take.

    The objective is flat along a solution's ray. Any change in a penalty that it pays tilts that.
    """
    if warm is None:
        return False
    problem, cost = run.problem, run.problem.cost(warm.matrix)
    return cost > problem.fit(warm.matrix) and abs(cost / problem.p - 1) < _FLAT


def _resume(stream: Offers, run: Run) -> tuple[Primal, Dual] | None:
    run.began = time.perf_counter() - (run.history[-1].seconds if run.history else 0)
    return next(stream, None)


def _last_word(run: Run) -> tuple[Any, Any]:
    assert run.point is not None
    certificate = duals.judge(run.problem, run.point.exact(), run.settings.tol, run.aim)
    return certificate.primal, certificate.dual_point


def split(problem: Problem) -> list[Array]:
    """Groups of variables between which the solution is zero."""
    everything = [np.arange(problem.p)]
    if problem.structure == LAPLACIAN or problem.p <= _SMALLEST:
        return everything
    links, complete = Pairs(problem.p), False
    while not complete:
        found, complete = thresholded(problem, links)
        links = merge(links, found)[0]
        if len(groups := _groups(component := _components(links), _WORTH_SPLITTING)) < 2:
            return everything
        if not complete:
            complete = _isolated(problem, component)
    return groups


def _sweeping_groups(links: Pairs) -> list[Array]:
    worth = max(_WORTH_SWEEPING**2 - (_OVERHEAD / links.p) ** 2, 0) ** 0.5
    return _groups(_components(links), worth)


def _components(links: Pairs) -> Array:
    return connected_components(graph(links, np.ones(len(links))), directed=False)[1]


def _groups(component: Array, worth: float) -> list[Array]:
    """The components with the small ones pooled, or all together if one has over this share."""
    sizes = np.bincount(component)
    if sizes.max() > worth * component.size:
        return [np.arange(component.size)]
    pooled = np.cumsum(sizes * (sizes < _BATCH)) // _BATCH
    group = np.where(sizes < _BATCH, pooled, -1 - np.arange(sizes.size))[component]
    return [np.flatnonzero(group == label) for label in np.unique(group)]


def _isolated(problem: Problem, component: Array) -> bool:
    """Whether the thresholded S has no entry between components."""

    def across(rows: slice) -> Array:
        inside = np.inf if problem.structure.attractive else 0.0
        return np.where(component[rows, None] == component, inside, -problem.S[rows])

    return not len(violators(problem, across, Pairs(problem.p), lambda _: 1.0, most=1)[0])


def _joined(problem: Problem, groups: Sequence[Array], runs: Sequence[Run]) -> list[Step]:
    # A penalty that is not zero at zero also charges the pairs between blocks.
    between = problem.penalty.value_at_zero
    if between:
        between *= 2 * (problem.weights.total(problem.p) - sum(map(_total_weight, runs)))
    history, kept = [], [[step for step in run.history if step.matrix] for run in runs]
    for k in range(max(map(len, kept))):
        steps = [own[min(k, len(own) - 1)] for own in kept]
        objectives = [step.known_objective for step in steps]
        history.append(
            Step(
                max(step.iteration for step in steps),
                sum(step.seconds for step in steps),
                None if None in objectives else between + sum(filter(None, objectives)),
                problem,
                block_diagonal(groups, [step.matrix for step in steps if step.matrix]),
            )
        )
    return history


def _total_weight(run: Run) -> float:
    return run.problem.weights.total(run.problem.p)
