"""The equations that a candidate does satisfy, though it fails the first-order conditions."""

from collections.abc import Iterator

import numpy as np

from ...checker.certificate import Violation
from ...numerics.linalg import dot
from ...problem import points
from ...problem.structures import LAPLACIAN
from .failure import EVIDENCE, FAR_BETTER, Failure, distinct

OFF_DIAGONAL = "and only the pairs' conditions fail."


def sound_diagonal(failure: Failure, violations: list[Violation]) -> Iterator[str]:
    """A wrong gradient or a loose answer shows on the diagonal. A wrong threshold need not."""
    problem, theta = failure.problem, failure.found.matrix
    if theta is None or not problem.plain or problem.structure == LAPLACIAN or not violations:
        return
    error = np.abs(points.at(problem, theta).variances / problem.S.diagonal() - 1).max()
    if failure.may_fit and error * FAR_BETTER < violations[0].size:
        yield f"its fitted variances are those of S, to {error:.0e} of each, {OFF_DIAGONAL}"


def law(failure: Failure) -> Iterator[str]:
    """A slack that one fitted number predicts on every edge inside the bound."""
    problem, theta = failure.problem, failure.found.matrix
    if theta is None or not problem.plain or failure.may_fit < 2:  # the number, and which law
        return
    pairs = theta.pairs[theta.magnitudes < problem.bound]
    point, values, data = points.at(problem, theta), theta.at(pairs), pairs.of(problem.data)
    if distinct(values) < EVIDENCE:
        return
    slack, scale = point.fitted_at(pairs) - data, point.scale_at(pairs)
    demand = np.sign(values) * problem.slopes(pairs, np.abs(values))
    due = "what its condition demands"
    laws = [  # a fixed part, the part that is multiplied, and the words
        (0, demand, f"{{:.3g}} times {due}"),
        (0, np.abs(demand), "{:.3g} times the penalty's slope, whatever the sign of Θᵢⱼ"),
        (0, values, "{:.3g} times Θᵢⱼ, as under a ridge penalty alone"),
        (demand, values, f"{due} plus {{:.3g}} times Θᵢⱼ, as under a ridge penalty"),
        (demand, pairs.of(problem.S), f"{due} plus {{:.3g}} times Sᵢⱼ, as if that were scaled"),
    ]
    # An error far beyond the slack's own scale has one large part, which anything may fit.
    enough = np.linalg.norm((slack - demand) / scale).clip(max=1) / FAR_BETTER
    if np.linalg.norm(slack / scale) < enough:
        yield f"on each of its {values.size} edges, the slack is zero, as if they had no penalty."
        return
    for fixed, feature, words in laws:
        x, y = feature / scale, (slack - fixed) / scale
        factor = np.divide(dot(x, y), dot(x, x))
        if np.linalg.norm(y - factor * x) < min(enough, np.linalg.norm(y) / FAR_BETTER):
            yield f"on each of its {values.size} edges, the slack is {words.format(factor)}."
            return
