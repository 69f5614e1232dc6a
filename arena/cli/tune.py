"""`arena tune`"""

import argparse
import json
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from arena.cli import arguments, playing
from arena.model.league import MAX_GAMES
from arena.results.values import Kind
from arena.schedules.tuning import Tuning, tuning_league
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plural
from arena.terminal.tuning import TuningView
from arena.tournament.ranges import check_ends, chosen_ranges, with_starts
from arena.tournament.resuming import Resumption
from arena.tournament.stopping import Stop

_REDRAW = 0.5  # seconds


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bot", metavar="BOT", help=arguments.BOT_HELP)
    add(
        "--option",
        metavar="NAME=LOW..HIGH",
        action="append",
        default=[],
        help="an option to tune: 0..10 is whole numbers, 0.0..10.0 any "
        "(may be repeated; default: the bot's table 'tune')",
    )
    add("--against", metavar="BOT", help="who holds the other seats (default: the bot itself)")
    add(
        "--games",
        metavar="N",
        type=arguments.whole_number(2, MAX_GAMES),
        default=4000,
        help="games of trials; the closing match adds about a quarter (default: %(default)s)",
    )
    playing.add_match_options(parser, "tune-BOT-4p.db")
    add("--json", action="store_true", help="print the result as JSON")


def main(args: argparse.Namespace) -> int:
    folder = Path.cwd()  # loading a bot may change it
    settings = playing.match_settings(args)
    bot = arguments.bot(args.bot, settings)
    against = arguments.bot(args.against, settings) if args.against else None
    ranges = chosen_ranges(args.option, bot)
    arguments.say_classes(filter(None, [bot, against]))
    named = args.results or Path(f"tune-{playing.file_name(bot)}-{settings.seats}p.db")
    path = folder / named
    with Stop().listening() as stop:
        playing.say_how_to_go_on(stop, args)
        report = stop.cleanup.enter_context(ExitStack())  # once the display has gone
        display = stop.cleanup.enter_context(LiveDisplay(stderr=args.json))
        with stop.interruptible():
            ranges = with_starts(ranges, bot, settings.clocks.start, display.notice)
        tournament = playing.tournament(args, path, display, stop)
        make = partial(Tuning, ranges=ranges, games=args.games)
        league = tuning_league(settings, bot, ranges, against)
        resumption = Resumption(league, path, make, kind=Kind.TUNING, restart=args.restart)
        league = resumption.league
        if resumption.schedule.remaining and args.ray is None:  # only a node may be able to load it
            with stop.interruptible():
                check_ends(league, ranges, path.with_suffix(".logs"))
        results = resumption.begin(tournament)
        tuning, due = resumption.schedule, 0.0
        if tuning.remaining:
            display.notice(
                f"Playing {plural(2 * tuning.trials, 'game')} of trials and a closing match "
                f"of {tuning.match_games:,} into {named}."
            )
        view = partial(TuningView.of, bot, ranges, tuning)
        with playing.also_when_stopped(lambda: report.callback(_report, args, view(), named)):
            for _ in tournament.play(league, tuning, results):
                if time.monotonic() >= due:
                    display.update(panel=view().lines)
                    due = time.monotonic() + _REDRAW
    return 0


def _report(args: argparse.Namespace, view: TuningView, results: Path) -> None:
    if args.json:
        print(json.dumps(view.to_dict() | {"results": str(results)}))
    else:
        view.show(args.bot, results)
