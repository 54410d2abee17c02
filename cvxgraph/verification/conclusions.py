"""What the suite's failures show when they are read together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from .outcomes import Outcome

_CLEARLY = 100  # times tol. A solver that only just passes a case may just fail its twin
_SINGULAR = "n-equals-p", "n-below-p", "one-observation"
_KINDS = {
    "Only the weighted cases fail.": ("weighted", "weighted-degenerate"),
    "Only cases with a singular S fail.": _SINGULAR,
    "Only badly conditioned cases fail.": ("ill-conditioned", "weak-edge", "one-observation"),
}


def across_cases(outcomes: Sequence[Outcome], tol: float) -> Iterator[str]:
    failures = [each for each in outcomes if not each.passed]
    failed = {each.case.name for each in failures}
    passed = {each.case.name for each in outcomes} - failed
    if not failures:
        return
    yield from [text for text, names in _KINDS.items() if passed and failed <= set(names)][:1]
    gaps = {
        o.case.name: o.certificate.gap / o.case.order if o.certificate else np.inf for o in failures
    }
    if "unpermuted" in passed:
        clear = {name for name, gap in gaps.items() if gap > _CLEARLY * tol}
        if units := [size for size in ("large", "small") if f"{size}-units" in clear]:
            yield (
                f"A case that passes fails in {' and in '.join(units)} units, so the solver has "
                "an absolute constant: a tolerance, a threshold, a step or a start."
            )
        if "permuted" in clear:
            yield "A case that passes fails with its variables in another order."
    if (largest := max(gaps.values())) < np.inf:
        yield f"The largest gap per variable is {largest:.2g}."


def by_reason(failures: Sequence[Outcome]) -> Iterator[str]:
    """Failures whose reasons differ only in their numbers and names are told once."""
    alike = defaultdict(list)
    for outcome in failures:
        found = outcome.certificate
        cause = " ".join(found.hints) if found and found.violations else outcome.reason
        alike[re.sub(r"[-\d.e+]*\d|'.*?'", "", cause)].append(outcome)
    for first, *others in sorted(alike.values(), key=len, reverse=True):
        likewise = f" Likewise {', '.join(each.case.name for each in others)}." * bool(others)
        yield f"{first.case.name}: {first.reason}{likewise} Reproduce: {first.reproduce}"
