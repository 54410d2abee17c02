"""What the suite's failures show when they are read together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .diagnosis.violations import WORST
from .outcomes import Outcome

_CLEARLY = 100  # times tol. A solver that only just passes a case may just fail its twin
_SMALL = 5  # variables, among which a pattern may be a coincidence
_MOSTLY, _MANY = 0.75, 5  # a place must hold this share of the violation, in this many cases
_SINGULAR = "n-equals-p", "n-below-p", "one-observation"
_STIFF = "ill-conditioned", "weak-edge", "one-observation"
_HARD = {*_SINGULAR, *_STIFF}
_KINDS = {
    "Only the weighted cases fail.": ("weighted", "weighted-degenerate"),
    "Only cases with a singular S fail.": _SINGULAR,
    "Only badly conditioned cases fail.": _STIFF,
}


def across_cases(outcomes: Sequence[Outcome], tol: float) -> Iterator[str]:
    failures = [each for each in outcomes if not each.passed]
    failed = {each.case.name for each in failures}
    passed = {each.case.name for each in outcomes} - failed
    if not failures:
        return
    yield from [text for text, names in _KINDS.items() if passed and failed <= set(names)][:1]
    gaps = {each.case.name: each.gap for each in failures}
    if "unpermuted" in passed:
        clear = {name for name, gap in gaps.items() if gap > _CLEARLY * tol}
        if units := [size for size in ("large", "small") if f"{size}-units" in clear]:
            yield (
                f"A case that passes fails in {' and in '.join(units)} units, so the solver has "
                "an absolute constant: a tolerance, a threshold, a step or a start."
            )
        if "permuted" in clear:
            yield "A case that passes fails with its variables in another order."
    yield from _common_place(failures)
    if (largest := max(gaps.values())) < np.inf:
        yield f"The largest gap per variable is {largest:.2g}."


def _common_place(failures: Sequence[Outcome]) -> Iterator[str]:
    """Where most of the squared violation lies in most cases, though in none may it stand apart."""
    shares = defaultdict(list)
    for outcome in failures:
        found = outcome.certificate
        if found and found.violations and found.problem.p > _SMALL:
            index, last = found.problem.labels.index, found.problem.p - 1
            i, j = np.array([[*map(index, each.pair)] for each in found.violations]).T
            squares = np.array([each.size for each in found.violations]) ** 2
            places = {
                "at the first pair": (i == 0) & (j == 1),
                "at the last pair": (i == last - 1) & (j == last),
                "at the first variable": i == 0,
                "at the last variable": j == last,
                "next to the diagonal": j == i + 1,
            }
            for place, inside in places.items():
                shares[place].append(squares[inside].sum() / squares.sum())
    for place, each in shares.items():
        if (count := sum(share > _MOSTLY for share in each)) >= max(_MANY, len(each) / 2):
            yield f"In {count} of the cases that fail, most of the violation is {place}."
            return


def by_reason(failures: Sequence[Outcome]) -> Iterator[str]:
    """Failures whose reasons differ only in their numbers and names are told once."""
    alike: dict[str, list[Outcome]] = {}
    for outcome in sorted(failures, key=_is_special):
        kind = _kind(outcome)
        if kind not in alike and _may_be_chance(outcome, failures):
            assert outcome.certificate is not None
            outcome = replace(outcome, certificate=replace(outcome.certificate, hints=[]))
        alike.setdefault(_kind(outcome), []).append(outcome)
    for kind in sorted(alike, key=lambda kind: (not kind, -len(alike[kind]))):
        first, *others = alike[kind]
        likewise = f" Likewise {', '.join(each.case.name for each in others)}." * bool(others)
        yield f"{first.case.name}: {first.reason}{likewise} Reproduce: {first.reproduce}"


def _kind(outcome: Outcome) -> str:
    cause = " ".join(outcome.hints) if outcome.hints or outcome.gap < np.inf else outcome.reason
    return re.sub(r"[-\d.e+]*\d|'.*?'|nearly ", "", cause)


def _may_be_chance(outcome: Outcome, failures: Sequence[Outcome]) -> bool:
    """Of a hint that no earlier case shares. In a hard case, any error gathers somewhere."""
    gathered = outcome.case.name in _HARD and any(WORST in hint for hint in outcome.hints)
    alone = _is_special(outcome) and not all(map(_is_special, failures))
    return bool(outcome.hints) and (gathered or alone)


def _is_special(outcome: Outcome) -> bool:
    case = outcome.case
    return case.S.shape[-1] <= _SMALL or case.name in _STIFF or case.name.endswith("-units")
