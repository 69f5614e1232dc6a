"""The commands that play many games: `run`, `duel`, `tune` and `stats`."""

import argparse
import inspect
import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, TypeVar

from arena.api import functions, inputs
from arena.api.functions import DUEL_GAMES, MAX_WORKERS, TUNING_GAMES, VERSUS_GAMES
from arena.api.jobs import Command
from arena.cli import arguments
from arena.cli.arguments import Group, Parser, print_csv, print_json, whole_number
from arena.cli.page import add_option
from arena.errors import InputError
from arena.ratings.sequential import Question, Verdict
from arena.reports.league_reader import FileReader, require_bot
from arena.reports.play_stats import Statistics, csv_rows, statistics, statistics_of_version
from arena.terminal.profiles import comparison, overview
from arena.terminal.screen import console, say, show
from arena.terminal.tabular import PlanView
from arena.terminal.text import plain
from arena.terminal.verdicts import DuelView, VersusView

R = TypeVar("R")

_WORKERS = "games at once (default: one for each core); 1 plays in this process, without Ray"
_CLOCK = "this time for a move, such as 20ms, and no bank"
_STATUS = {Verdict.STRONGER: 0, Verdict.NOT_STRONGER: 1, Verdict.UNDECIDED: 3}


def add_options(parser: Parser, workers: str = _WORKERS, group: Group | None = None) -> None:
    parser.add("--workers N", workers, type=whole_number(1, MAX_WORKERS), group=group)
    parser.add("--ray ADDRESS", "play on the Ray cluster at HOST:PORT, or 'auto'", group=group)


def add_restart(parser: Parser, group: Group | None = None) -> None:
    parser.add("--restart", "start again; the old results become a backup", group=group)


def _add_match_options(parser: Parser, results: str) -> None:
    """Those of `duel` and `tune`, which need no league file. `results` is the default's name."""
    parser.add("--seats N", "2 to 6 (default: 4)")
    parser.add("--seed N", "for repeatable deals")
    parser.add("--clock TIME", _CLOCK)
    parser.add_league_option()
    add_options(parser)
    parser.add("--results FILE", f"(default: {results}, here)")
    add_restart(parser)


def _call(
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
                print_json(result.to_dict())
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


def configure_run(parser: Parser) -> None:
    parser.add_league()
    add_options(parser)
    parser.add("--games-per-bot N", "in place of the league's own number")
    parser.add("--clock TIME", _CLOCK)
    parser.add("--dry-run", "show the plan, and play nothing")
    add_restart(parser)
    parser.add("--strict", "stop at the first fault")
    parser.add("--skip-broken", "play without bots that cannot be loaded")
    parser.add(
        "--replay-faults BOT",
        "play again the games in which this bot faulted (may be repeated)",
        action="append",
        default=[],
    )
    add_option(parser)
    parser.add("--json", "print the standings, or the plan, as JSON")


def run_command(args: argparse.Namespace) -> None:
    page = True if args.web is None else args.web
    _call(functions.run, args, _show, lambda begun: f"To go on: {_again(args, begun)}", web=page)


def _show(result: object) -> None:
    """The live display leaves the standings on the screen, so only a plan is left to show."""
    if isinstance(result, PlanView):
        print(result)


def _again(args: argparse.Namespace, begun: bool) -> str:
    """The command that resumes this run. One that has `begun` must not be restarted again."""
    words = ["arena", "run", str(args.league)]
    for name in ("results", "games_per_bot", "clock", "workers", "ray", "strict", "skip_broken"):
        if value := getattr(args, name):
            flag = f"--{name.replace('_', '-')}"
            words += [flag] if value is True else [flag, str(value)]
    if args.web is not False:
        words += ["--web", *([args.web.target] if args.web else [])]
    if not begun:
        words += ["--restart"] if args.restart else []
        for bot in args.replay_faults:
            words += ["--replay-faults", bot]
    return plain(shlex.join(words))


def configure_duel(parser: Parser) -> None:
    parser.epilog = "Exit status: 0 NEW is stronger, 1 it is not, 3 undecided at --max-games."
    parser.add("NEW", arguments.BOT_HELP)
    parser.add("OLD", "the bot to compare it with")
    for flag, metavar, meaning in (
        ("elo0", "ELO", "a gain of this or less should be called not stronger"),
        ("elo1", "ELO", "a gain of this or more should be called stronger"),
        ("alpha", "P", "the chance of a wrong 'stronger' at --elo0"),
        ("beta", "P", "the chance of a wrong 'not stronger' at --elo1"),
    ):
        about = f"{meaning} (default: %(default)g)"
        parser.add(f"--{flag} {metavar}", about, default=getattr(Question, flag))
    parser.add(
        "--max-games N",
        "stop undecided after this many games (default: %(default)s)",
        default=DUEL_GAMES,
    )
    parser.add(
        "--filler BOT",
        "who holds the other seats (default: greedy; may be repeated)",
        action="append",
    )
    _add_match_options(parser, "duel-NEW-OLD-4p.db")
    parser.add("--json", "print the verdict as JSON")


def duel_command(args: argparse.Namespace) -> int:
    return _STATUS[_call(functions.duel, args, DuelView.show).verdict]


def configure_tune(parser: Parser) -> None:
    parser.add("BOT", arguments.BOT_HELP)
    parser.add(
        "--option NAME=LOW..HIGH",
        "an option to tune: 0..10 is whole numbers, unless the option is a float "
        "(may be repeated; default: the bot's table 'tune')",
        action="append",
        default=[],
    )
    parser.add("--against BOT", "who holds the other seats (default: the bot itself)")
    parser.add(
        "--games N",
        "games of trials; the closing match adds about a quarter (default: %(default)s)",
        default=TUNING_GAMES,
    )
    _add_match_options(parser, "tune-BOT-4p.db")
    parser.add("--json", "print the result as JSON")


def tune_command(args: argparse.Namespace) -> None:
    _call(functions.tune, args, lambda result: result.show(args.bot))


def configure_stats(parser: Parser) -> None:
    parser.add_league(reads_only=True)
    parser.add("--bot NAME", "set this bot, or NAME@N or NAME@previous, beside its games' winners")
    parser.add_formats()
    group = parser.add_argument_group("what each phase costs, from fresh games")
    parser.add("--versus BOT", "this bot plays one phase at a time for --bot", group=group)
    parser.add("--games N", f"for each phase (default: {VERSUS_GAMES})", group=group)
    add_options(parser, group=group)
    add_restart(parser, group)


def stats_command(args: argparse.Namespace) -> None:
    if args.versus is not None:
        if args.results:
            raise InputError("--versus reads no results and keeps its own, so leave out --results")
        report = (lambda costs: print_csv(costs.csv_rows())) if args.csv else VersusView.show
        _call(functions.versus, args, report, other=args.versus)
        return
    if args.games or args.workers or args.ray or args.restart:
        raise InputError("--games, --workers, --ray and --restart go with --versus BOT")
    with FileReader(arguments.results_path(args)) as reader:
        inputs.find_unplayed(reader, args.league)
        stats = _statistics(reader, args.bot)
    inputs.say_changed(reader, (bot.name for bot in stats.bots))
    if args.json:
        print_json(stats.to_dict())
    elif args.csv:
        print_csv(csv_rows(stats.bots))
    elif not stats.bots:
        whose = f" of {args.bot}" if args.bot else ""
        say(f"No games{whose} yet. 'arena run' plays them.")
    elif args.bot is None:
        show(overview(stats, console().width))
    else:
        show(comparison(stats, console().width))


def _statistics(reader: FileReader, bot: str | None) -> Statistics:
    if bot is not None:
        name, version = reader.find(bot)
        if version is not None:
            return statistics_of_version(reader.results, name, version, bot)
        require_bot(bot, (each.name for each in reader.results.entrants() if each.in_table))
    return statistics(reader.results, bot)
