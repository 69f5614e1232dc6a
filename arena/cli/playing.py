"""What the commands that play many games share: --workers, --ray, and starting the loop."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from arena.cli import arguments
from arena.executors.choice import choose_executor
from arena.tournament.loop import Tournament
from arena.tournament.status import Screen
from arena.tournament.stopping import Stop

_MAX_WORKERS = 10_000
_WORKERS = "games at once (default: one for each core); 1 plays in this process, without Ray"


def add_options(parser: argparse._ActionsContainer, workers: str = _WORKERS) -> None:
    add = parser.add_argument
    add("--workers", metavar="N", type=arguments.whole_number(1, _MAX_WORKERS), help=workers)
    add("--ray", metavar="ADDRESS", help="play on the Ray cluster at HOST:PORT, or 'auto'")


def tournament(args: argparse.Namespace, results: Path, screen: Screen, stop: Stop) -> Tournament:
    logs = results.with_suffix(".logs")
    executor = choose_executor(args.workers, args.ray, logs, screen.notice)
    return Tournament(executor, logs, screen, stop)


def say_when_stopped(stop: Stop, advice: Callable[[], str]) -> None:
    """After a signal, and once all that is opened later is closed, say how to go on."""

    def say(kind: type[BaseException] | None, *_: object) -> None:
        if kind is KeyboardInterrupt:
            print(f"Stopped. Every finished game is kept. {advice()}", file=sys.stderr)

    stop.cleanup.push(say)
