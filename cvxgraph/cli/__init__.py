"""The command line. Exit status: 0 for a pass, 1 for an uncertified answer, 2 for an error."""

import io
import os
import signal
import sys
import warnings

import typer

from . import commands, demo

app = typer.Typer(
    help="Learn graphs by convex optimisation, with a proof for every answer.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(commands.fit)
app.command()(commands.certify)
app.command()(commands.stability)
app.command()(commands.crosscheck)
app.command()(commands.verify)
app.command()(commands.reproduce)


def run(arguments: list[str]) -> int:
    """The exit status. Any error becomes one line on standard error."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the summaries say what the warnings would
            return app(arguments or ["--help"], "cvxgraph", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        print("cvxgraph: interrupted", file=sys.stderr)
        return 130
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ValueError as error:
        message = str(error)
    except Exception as error:
        usage = getattr(error, "format_message", None)
        message = usage() if usage else f"{type(error).__name__}: {error}"
    printable = "".join(c if c.isprintable() else " " for c in message)
    print(f"cvxgraph: error: {' '.join(printable.split())}", file=sys.stderr)
    return 2


def main() -> None:
    os.environ["MPLBACKEND"] = "Agg"
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no γ
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)  # and outside programs ended
    sys.exit(run(sys.argv[1:]))
