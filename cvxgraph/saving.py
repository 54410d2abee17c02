"""Write every file or none."""

import shutil
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

Writer = Callable[[Path], Any]


def write_all(writers: Mapping[Path | None, Writer]) -> None:
    """Write beside each target, and move the files into place only once all are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, write in writers.items():
            if path is not None:
                target = path.resolve()
                # A writer may itself come here, so each draft needs a name of its own.
                drafts[target] = target.with_name(f".{uuid.uuid4().hex}{path.suffix.lower()}")
                write(drafts[target])
                if target.exists():
                    shutil.copymode(target, drafts[target])
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
