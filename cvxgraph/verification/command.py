"""An outside program as a solver. It talks through files, and no shell is involved."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ..files import read_matrix, read_table
from ..models import catalogue
from ..numerics.linalg import Array
from ..problem import inputs


class Command:
    """Runs a command line with {S}, {out}, {weights} and the model's numbers filled in.

    A command without placeholders gets S's file, the model's numbers and the output file appended.
    Several matrices go in one file, one below another.
    """

    def __init__(
        self, command: str, model: str, time_limit: float = 60, penalise_diagonal: bool = False
    ) -> None:
        self._spares_diagonal = not penalise_diagonal
        self.words, self.names = _split(command), [*catalogue.find(model).solver_arguments]
        self.time_limit = inputs.number(time_limit, "the time limit", positive=True)
        if not self.words or shutil.which(self.words[0]) is None:
            raise ValueError(f"cannot find the program to run in {command!r}")
        used = set(re.findall(r"\{(S|out|lam|gamma|mu|eps|weights)\}", command))
        needed = ["S", *self.names, "out"]
        if not used:
            self.words += [f"{{{name}}}" for name in needed]
        elif used - {"weights"} != set(needed):
            wanted = " ".join(f"{{{name}}}" for name in needed)
            raise ValueError(f"a command for {model} must use the placeholders {wanted}")
        self.takes_weights = "weights" in used

    def __call__(self, S: Array, *numbers: float, weights: Array | None = None) -> Any:
        with tempfile.TemporaryDirectory(prefix="cvxgraph-") as folder:
            files = {name: Path(folder, f"{name}.csv") for name in ("S", "weights", "out", "log")}
            p = S.shape[-1]
            np.savetxt(files["S"], S.reshape(-1, p), "%.17g", ",")
            np.savetxt(
                files["weights"],
                1 - np.eye(p) * self._spares_diagonal if weights is None else weights,
                "%.17g",
                ",",
            )
            values = files | dict(zip(self.names, map(float, numbers), strict=True))
            pattern = re.compile(rf"\{{({'|'.join(['S', 'weights', 'out', *self.names])})\}}")
            self._run(
                [pattern.sub(lambda m: str(values[m[1]]), w) for w in self.words], files["log"]
            )
            if not files["out"].exists():
                raise RuntimeError("the program wrote nothing to its output file")
            if S.ndim > 2:
                return read_table(files["out"]).to_numpy().reshape(-1, p, p)
            return read_matrix(files["out"])

    def _run(self, words: list[str], log: Path) -> None:
        with log.open("wb") as sink:
            process = psutil.Popen(
                words, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, start_new_session=True
            )
        try:
            status = process.wait(self.time_limit)
        except psutil.TimeoutExpired:
            raise TimeoutError(f"no answer within the time limit, {self.time_limit:g} s") from None
        finally:
            _end(process)
        if status:
            last = log.read_text(errors="replace").strip()[-300:]
            raise RuntimeError(f"the program exited with status {status}: {last}")


def _split(command: str) -> list[str]:
    """Into words. A backslash escapes only a space or a quote, so Windows paths keep theirs."""
    hidden = re.sub(r"""\\(?![\s"'])""", "\0", command)  # no argument can hold a NUL
    return [word.replace("\0", "\\") for word in shlex.split(hidden)]


def _end(process: psutil.Popen) -> None:
    """End a program with its descendants, and with the orphans left in its process group."""
    for each in [*process.children(recursive=True), process] if process.is_running() else []:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
