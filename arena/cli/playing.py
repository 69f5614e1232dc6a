"""What the commands that play many games share: --workers, --ray, and starting the loop."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from arena.cli import arguments
from arena.executors.choice import choose_executor
from arena.model.league import League
from arena.model.specs import BotSpec
from arena.tournament.loop import Tournament
from arena.tournament.status import Screen
from arena.tournament.stopping import Stop

_MAX_WORKERS = 10_000
_WORKERS = "games at once (default: one for each core); 1 plays in this process, without Ray"


def add_options(parser: argparse._ActionsContainer, workers: str = _WORKERS) -> None:
    add = parser.add_argument
    add("--workers", metavar="N", type=arguments.whole_number(1, _MAX_WORKERS), help=workers)
    add("--ray", metavar="ADDRESS", help="play on the Ray cluster at HOST:PORT, or 'auto'")


def add_restart(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--restart", action="store_true", help="start again; the old results become a backup"
    )


def add_match_options(parser: argparse.ArgumentParser, results: str) -> None:
    """Those of `duel` and `tune`, which need no league file. `results` is the default's name."""
    add = parser.add_argument
    add("--seats", metavar="N", type=arguments.whole_number(2, 6), help="2 to 6 (default: 4)")
    add("--seed", metavar="N", type=arguments.whole_number(0, 2**64), help="for repeatable deals")
    arguments.add_league_option(parser)
    add_options(parser)
    add("--results", metavar="FILE", type=Path, help=f"(default: {results}, here)")
    add_restart(parser)


def match_settings(args: argparse.Namespace) -> League:
    """The league of --league, or the defaults, with --seats and --seed."""
    settings = arguments.optional_league(args)
    seed = settings.seed if args.seed is None else args.seed
    return replace(settings, seats=args.seats or settings.seats, seed=seed)


def file_name(bot: BotSpec) -> str:
    """A bot's name, as part of the name of a results file."""
    return re.sub(r"\W+", "_", bot.name).strip("_")[:25]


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


def say_how_to_go_on(stop: Stop, args: argparse.Namespace) -> None:
    again = "The same command without --restart" if args.restart else "The same command"
    say_when_stopped(stop, lambda: f"{again} goes on.")


@contextmanager
def also_when_stopped(finish: Callable[[], object]) -> Iterator[None]:
    """Call `finish` after the block, even if a signal ended it. An error has no figures to give."""
    try:
        yield
    except KeyboardInterrupt:
        finish()
        raise
    finish()
