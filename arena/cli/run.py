"""`arena run`"""

import argparse
import shlex

from arena.api.playing import run
from arena.cli import arguments, playing, web
from arena.terminal.plan import PlanView
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser)
    playing.add_options(parser)
    add = parser.add_argument
    add("--games-per-bot", metavar="N", help="in place of the league's own number")
    playing.add_clock(parser)
    add("--dry-run", action="store_true", help="show the plan, and play nothing")
    playing.add_restart(parser)
    add("--strict", action="store_true", help="stop at the first fault")
    add("--skip-broken", action="store_true", help="play without bots that cannot be loaded")
    add(
        "--replay-faults",
        metavar="BOT",
        action="append",
        default=[],
        help="play again the games in which this bot faulted (may be repeated)",
    )
    web.add_option(parser)
    add("--json", action="store_true", help="print the standings, or the plan, as JSON")


def main(args: argparse.Namespace) -> int:
    page = True if args.web is None else args.web
    playing.call(run, args, _show, lambda begun: f"To go on: {_again(args, begun)}", web=page)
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
