"""The commands that play many games: `run`, `duel`, `tune` and `stats`."""

import argparse
import inspect
import json
import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

from arena.api.functions import (
    DUEL_GAMES,
    MAX_WORKERS,
    TUNING_GAMES,
    VERSUS_GAMES,
    duel,
    run,
    tune,
    versus,
)
from arena.api.jobs import Command
from arena.cli import arguments
from arena.cli.arguments import add_formats, print_csv
from arena.cli.page import add_option
from arena.errors import InputError
from arena.ratings.sequential import Question, Verdict
from arena.reports.league_reader import require_bot
from arena.reports.play_stats import csv_rows, statistics
from arena.results.reader import Results
from arena.terminal.profiles import comparison, overview
from arena.terminal.screen import console, say, show
from arena.terminal.tabular import PlanView
from arena.terminal.text import plain
from arena.terminal.verdicts import DuelView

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


def configure_run(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser)
    add_options(parser)
    add = parser.add_argument
    add("--games-per-bot", metavar="N", help="in place of the league's own number")
    add_clock(parser)
    add("--dry-run", action="store_true", help="show the plan, and play nothing")
    add_restart(parser)
    add("--strict", action="store_true", help="stop at the first fault")
    add("--skip-broken", action="store_true", help="play without bots that cannot be loaded")
    add(
        "--replay-faults",
        metavar="BOT",
        action="append",
        default=[],
        help="play again the games in which this bot faulted (may be repeated)",
    )
    add_option(parser)
    add("--json", action="store_true", help="print the standings, or the plan, as JSON")


def run_command(args: argparse.Namespace) -> int:
    page = True if args.web is None else args.web
    call(run, args, _show, lambda begun: f"To go on: {_again(args, begun)}", web=page)
    return 0


def _show(result: object) -> None:
    """The live display leaves the standings on the screen, so only a plan is left to show."""
    if isinstance(result, PlanView):
        print(result)


def _again(args: argparse.Namespace, begun: bool) -> str:
    """The command that resumes this run. One that has `begun` must not be restarted again."""
    words = ["arena", "run", str(args.league)]
    for name in ("results", "games_per_bot", "clock", "workers", "ray", "strict", "skip_broken"):
        if value := getattr(args, name):
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    if args.web is not False:
        words += ["--web", *([args.web.target] if args.web else [])]
    if not begun:
        words += ["--restart"] if args.restart else []
        for bot in args.replay_faults:
            words += ["--replay-faults", bot]
    return plain(shlex.join(words))


_STATUS = {Verdict.STRONGER: 0, Verdict.NOT_STRONGER: 1, Verdict.UNDECIDED: 3}


def configure_duel(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 NEW is stronger, 1 it is not, 3 undecided at --max-games."
    add = parser.add_argument
    add("new", metavar="NEW", help=arguments.BOT_HELP)
    add("old", metavar="OLD", help="the bot to compare it with")
    for flag, metavar, meaning in (
        ("elo0", "ELO", "a gain of this or less should be called not stronger"),
        ("elo1", "ELO", "a gain of this or more should be called stronger"),
        ("alpha", "P", "the chance of a wrong 'stronger' at --elo0"),
        ("beta", "P", "the chance of a wrong 'not stronger' at --elo1"),
    ):
        default, meaning = getattr(Question, flag), f"{meaning} (default: %(default)g)"
        add(f"--{flag}", metavar=metavar, default=default, help=meaning)
    add(
        "--max-games",
        metavar="N",
        default=DUEL_GAMES,
        help="stop undecided after this many games (default: %(default)s)",
    )
    add(
        "--filler",
        metavar="BOT",
        action="append",
        help="who holds the other seats (default: greedy; may be repeated)",
    )
    add_match_options(parser, "duel-NEW-OLD-4p.db")
    add("--json", action="store_true", help="print the verdict as JSON")


def duel_command(args: argparse.Namespace) -> int:
    return _STATUS[call(duel, args, DuelView.show).verdict]


def configure_tune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bot", metavar="BOT", help=arguments.BOT_HELP)
    add(
        "--option",
        metavar="NAME=LOW..HIGH",
        action="append",
        default=[],
        help="an option to tune: 0..10 is whole numbers, unless the option is a float "
        "(may be repeated; default: the bot's table 'tune')",
    )
    add("--against", metavar="BOT", help="who holds the other seats (default: the bot itself)")
    add(
        "--games",
        metavar="N",
        default=TUNING_GAMES,
        help="games of trials; the closing match adds about a quarter (default: %(default)s)",
    )
    add_match_options(parser, "tune-BOT-4p.db")
    add("--json", action="store_true", help="print the result as JSON")


def tune_command(args: argparse.Namespace) -> int:
    call(tune, args, lambda result: result.show(args.bot))
    return 0


def configure_stats(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)
    parser.add_argument("--bot", metavar="NAME", help="set this bot beside its games' winners")
    add_formats(parser)
    group = parser.add_argument_group("what each phase costs, from fresh games")
    add = group.add_argument
    add("--versus", metavar="BOT", help="this bot plays one phase at a time for --bot")
    add("--games", metavar="N", help=f"for each phase (default: {VERSUS_GAMES})")
    add_options(group)
    add_restart(group)


def stats_command(args: argparse.Namespace) -> int:
    if args.versus is not None:
        if args.results:
            raise InputError("--versus reads no results and keeps its own, so leave out --results")
        call(
            versus,
            args,
            lambda costs: print_csv(costs.csv_rows()) if args.csv else costs.show(),
            other=args.versus,
        )
        return 0
    if args.games or args.workers or args.ray or args.restart:
        raise InputError("--games, --workers, --ray and --restart go with --versus BOT")
    with Results(arguments.results_path(args)) as results:
        require_bot(args.bot, (b.name for b in results.entrants() if b.in_table))
        stats = statistics(results, args.bot)
    if args.json:
        print(json.dumps(stats.to_dict(), allow_nan=False))
    elif args.csv:
        print_csv(csv_rows(stats.bots))
    elif not stats.bots:
        whose = f" of {plain(args.bot)}" if args.bot else ""
        say(f"No games{whose} yet. 'arena run' plays them.")
    else:
        show((overview if args.bot is None else comparison)(stats, console().width))
    return 0
