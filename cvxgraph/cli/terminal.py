"""What the commands print. Names from files are never read as markup."""

import sys
from typing import Any

import typer
from rich.console import Console
from rich.text import Text


def show(what: Any) -> None:
    text = Text(str(what))
    text.highlight_regex(r"\b(optimal|stationary|passed)(?=  |\n|$)", "green")
    text.highlight_regex(r"\b(suboptimal|infeasible|FAILED)\b", "red")
    Console(soft_wrap=True).print(text)


def note(message: str) -> None:
    print(f"cvxgraph: note: {message}", file=sys.stderr)


def say_read(what: str) -> None:
    print(f"cvxgraph: read {what}", file=sys.stderr)


def finish(passed: bool, otherwise: str) -> None:
    if not passed:
        print(f"cvxgraph: {otherwise}", file=sys.stderr)
        raise typer.Exit(1)
