"""What ``compare`` found: each method's scores, who leads, and which fits went wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..display import Tabular

Record = dict[str, Any]
SCORES = "relative_error", "f_score", "tpr", "fpr"
_LEVEL = 0.05  # of the paired t-test that calls a lead clear


class Trouble(NamedTuple):
    """One fit that gave no answer, or a doubtful one."""

    method: str
    n: int
    stage: str  # "tuning" or "reported"
    what: str
    uncertified: bool


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    records: list[Record]  # one for each method, n and reported draw. A failed fit scores NaN.
    at_edge: list[tuple[str, int]]  # the methods and n whose best weight ends its grid
    troubles: list[Trouble]

    @property
    def uncertified(self) -> int:
        """How many fits, in tuning or after it, failed or were not passed by the checker."""
        return sum(each.uncertified for each in self.troubles)

    def _groups(self) -> dict[tuple[str, int], list[Record]]:
        groups: dict[tuple[str, int], list[Record]] = {}
        for record in self.records:
            groups.setdefault((record["method"], record["n"]), []).append(record)
        return groups

    @np.errstate(invalid="ignore")  # an infinite parameter has no spread
    def _summary(self) -> Iterator[Record]:
        for (method, n), group in self._groups().items():
            scored = [r for r in group if not np.isnan(r["relative_error"])] or group
            yield {"method": method, "n": n} | {
                key + suffix: float(statistic([record[key] for record in scored]))
                for suffix, statistic in (("", np.mean), ("_sd", np.std))
                for key in scored[0]
                if key not in ("method", "n")
            }

    def to_frame(self) -> Any:
        """Means over the draws that gave an answer, and standard deviations as ``<name>_sd``."""
        import pandas as pd

        return pd.DataFrame(self._summary())

    def plot(self, axes: Any = None) -> Any:
        from .. import plots

        return plots.comparison(self.to_frame(), "n", axes)

    def rows(self) -> list[list[str]]:
        rows = [["method", "n", "F-score", "relative error", "at"]]
        for row in self._summary():
            scores = [f"{row[k]:.3f} ± {row[k + '_sd']:.3f}" for k in ("f_score", "relative_error")]
            weights = [k for k in row if f"{k}_sd" in row and k not in SCORES]
            at = ", ".join(f"{name} = {row[name]:.3g}" for name in weights)
            rows.append([str(row["method"]), str(row["n"]), *scores, at])
        return rows

    def notes(self) -> list[str]:
        edges = [f"{name} at n = {n}: the best weight ends its grid" for name, n in self.at_edge]
        return [*self._leads(), *edges, *self.warnings()]

    def warnings(self) -> Iterator[str]:
        """One line for each method and stage that had trouble, with its commonest kind."""
        for method, stage in dict.fromkeys((each.method, each.stage) for each in self.troubles):
            own = [t for t in self.troubles if (t.method, t.stage) == (method, stage)]
            sizes = ", ".join(map(str, dict.fromkeys(each.n for each in own)))
            what, count = Counter(each.what for each in own).most_common(1)[0]
            others = f"; {len(own) - count} more had other trouble" * (count < len(own))
            yield f"{method} at n = {sizes}: {count} of its {stage} fits {what}{others}"

    def _leads(self) -> Iterator[str]:
        """Methods share their draws, so the best two are compared draw by draw."""
        from scipy.special import stdtrit

        groups = self._groups()
        for n in dict.fromkeys(n for _, n in groups):
            for key, sign, best in (
                ("relative_error", 1, "least error"),
                ("f_score", -1, "best F-score"),
            ):
                scores = {
                    m: sign * np.array([r[key] for r in g])
                    for (m, at), g in groups.items()
                    if at == n
                }
                scores = {m: each for m, each in scores.items() if not np.isnan(each).all()}
                shared = np.isfinite([*scores.values()]).all(axis=0)
                if len(scores) < 2 or (count := int(shared.sum())) < 2:
                    continue
                first, second, *_ = sorted(scores, key=lambda m: scores[m][shared].mean())
                lead = (scores[second] - scores[first])[shared]
                margin = stdtrit(count - 1, 1 - _LEVEL / 2) * lead.std(ddof=1) / count**0.5
                clear = "clearly ahead of" if lead.mean() > margin else "not clearly ahead of"
                by = f"{lead.mean():.3f} ± {margin:.3f}"
                yield f"n = {n}: {first} has the {best}, {clear} {second} (by {by})"
