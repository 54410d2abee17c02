"""What every section is given, and what it returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Rows = Iterator[list[Any]]  # of a table, with its header first


@dataclass
class Bench:
    quick: bool
    data: Path | None
    limit: float  # seconds for one run of a peer
    times: dict[str, dict[int, float]] = field(default_factory=dict)  # by curve and p
    gaps: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # seconds, gap / p

    def pick(self, full: Any, quick: Any) -> Any:
        return quick if self.quick else full
