"""What the commands that play many games share: their flags, and calling the Python API."""

import argparse
import inspect
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

from arena.api.jobs import Command
from arena.api.playing import MAX_WORKERS
from arena.cli import arguments

R = TypeVar("R")

_WORKERS = "games at once (default: one for each core); 1 plays in this process, without Ray"


def add_options(parser: argparse._ActionsContainer, workers: str = _WORKERS) -> None:
    add = parser.add_argument
    add("--workers", metavar="N", type=arguments.whole_number(1, MAX_WORKERS), help=workers)
    add("--ray", metavar="ADDRESS", help="play on the Ray cluster at HOST:PORT, or 'auto'")


def add_restart(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--restart", action="store_true", help="start again; the old results become a backup"
    )


def add_clock(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clock", metavar="TIME", help="this time for a move, such as 20ms, and no bank"
    )


def add_match_options(parser: argparse.ArgumentParser, results: str) -> None:
    """Those of `duel` and `tune`, which need no league file. `results` is the default's name."""
    add = parser.add_argument
    add("--seats", metavar="N", help="2 to 6 (default: 4)")
    add("--seed", metavar="N", help="for repeatable deals")
    add_clock(parser)
    arguments.add_league_option(parser)
    add_options(parser)
    add("--results", metavar="FILE", type=Path, help=f"(default: {results}, here)")
    add_restart(parser)


def call(
    function: Callable[..., R],
    args: argparse.Namespace,
    show: Callable[[R], None],
    advice: Callable[[bool], str] | None = None,
    **more: object,
) -> R:
    """Call a function of the API with the flags that it takes. `show` its result, or print JSON."""
    names, stdout = inspect.signature(function).parameters, sys.stdout
    flags = {name: value for name, value in vars(args).items() if name in names}

    def report(result: Any) -> None:
        with redirect_stdout(stdout):
            if args.json:
                print(json.dumps(result.to_dict(), allow_nan=False))
            else:
                show(result)
            stdout.flush()  # After a signal, the process may end without doing so.

    def same_command(begun: bool) -> str:
        if args.restart and begun:
            return "The same command without --restart goes on."
        return "The same command goes on."

    # Beside JSON or CSV, the progress and whatever a plugin prints go to standard error.
    with redirect_stdout(sys.stderr if args.json or getattr(args, "csv", False) else stdout):
        return function(**flags | more, _command=Command(report, advice or same_command))
