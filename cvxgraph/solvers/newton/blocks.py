"""A precision problem falls apart into the components of its thresholded S."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...checker.points import Blocks, Dual, Primal
from ...numerics.assembly import block_diagonal, merge
from ...numerics.linalg import Array
from ...numerics.sparse import Pairs
from ...problem import points
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from .. import duals
from ..run import Offers, Run, Step
from ..scan import thresholded, violators
from ..starts.precision import graph
from . import loop

_SMALLEST = 128  # order at which splitting saves more than finding the blocks costs
_BATCH = 64  # below this order a solve costs mostly interpreter time, so blocks are pooled
_WORTH_SPLITTING = 0.95  # the largest block's share, above which copying it costs the saving


def offers(problem: Problem, warm: Point | None, run: Run) -> Offers:
    """Newton's method on each block, their offers joined."""
    groups = split(problem)
    if len(groups) < 2:
        yield from loop.offers(problem, warm, run)
        return
    runs = [Run(problem.restrict(block), run.settings, run.advance) for block in groups]
    streams = [
        loop.offers(own.problem, warm and points.at(problem, warm.matrix.restrict(block)), own)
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


def _resume(stream: Offers, run: Run) -> tuple[Primal, Dual] | None:
    run.began = time.perf_counter() - (run.history[-1].seconds if run.history else 0)
    return next(stream, None)


def _last_word(run: Run) -> tuple[Any, Any]:
    assert run.point is not None
    certificate = duals.judge(run.problem, run.point.exact(), run.settings.tol, run.aim)
    return certificate.primal, certificate.dual_point


def split(problem: Problem) -> list[Array]:
    """Groups of variables between which the solution is zero, with the small ones pooled."""
    everything = [np.arange(problem.p)]
    if problem.structure == LAPLACIAN or problem.p <= _SMALLEST:
        return everything
    links, complete = Pairs(problem.p), False
    while not complete:
        found, complete = thresholded(problem, links)
        links = merge(links, found)[0]
        component = connected_components(graph(links, np.ones(len(links))), directed=False)[1]
        sizes = np.bincount(component)
        if sizes.max() > _WORTH_SPLITTING * problem.p:
            return everything
        if not complete:
            complete = _isolated(problem, component)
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
        history.append(
            Step(
                max(step.iteration for step in steps),
                sum(step.seconds for step in steps),
                between + sum(step.objective for step in steps),
                problem,
                block_diagonal(groups, [step.matrix for step in steps if step.matrix]),
            )
        )
    return history


def _total_weight(run: Run) -> float:
    return run.problem.weights.total(run.problem.p)
