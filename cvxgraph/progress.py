"""Progress bars, which appear on a terminal once the work has lasted a second."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def bar(
    description: str, total: int | None = None, show: bool | None = None
) -> Iterator[Callable[[str], None]]:
    """Yields a function that advances the bar and sets its note. ``show`` forces it on or off."""
    if not (sys.stderr is not None and sys.stderr.isatty() if show is None else show):
        yield lambda note: None
        return
    from tqdm import tqdm

    with tqdm(desc=description, total=total, delay=0 if show else 1, leave=False) as meter:

        def advance(note: str) -> None:
            meter.set_postfix_str(note, refresh=False)
            meter.update()

        yield advance
