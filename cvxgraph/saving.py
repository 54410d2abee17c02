"""Write every file or none."""

import shutil
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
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
        _move_all(drafts)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _move_all(drafts: dict[Path, Path]) -> None:
    """Old files are set aside, so that they can return if a later target is locked."""
    kept = [draft.with_suffix(".old") for draft in drafts.values()]
    with ExitStack() as undo:
        for (target, draft), old in zip(drafts.items(), kept, strict=True):
            if len(drafts) > 1 and target.is_file():
                target.replace(old)
                undo.callback(old.replace, target)
            draft.replace(target)
            if len(drafts) > 1:
                undo.callback(target.unlink)
        undo.pop_all()
    for old in kept:
        old.unlink(missing_ok=True)
