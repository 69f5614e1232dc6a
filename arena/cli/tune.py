"""`arena tune`"""

import argparse
import json
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from arena.cli import arguments, playing
from arena.errors import InputError
from arena.executors.game_host import GameHost
from arena.loading.defaults import own_values
from arena.loading.ranges import MAX_RANGES, is_number, read_range
from arena.model.league import MAX_GAMES, League
from arena.model.ranges import Range
from arena.model.specs import BotSpec
from arena.results.values import Kind
from arena.schedules.spsa import ends, middle
from arena.schedules.tuning import Tuning, tuning_league
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plural
from arena.terminal.tuning import TuningView, written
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
    ranges = _ranges(args.option, bot)
    arguments.say_classes(filter(None, [bot, against]))
    named = args.results or Path(f"tune-{playing.file_name(bot)}-{settings.seats}p.db")
    path = folder / named
    with Stop().listening() as stop:
        playing.say_how_to_go_on(stop, args)
        report = stop.cleanup.enter_context(ExitStack())  # once the display has gone
        display = stop.cleanup.enter_context(LiveDisplay(stderr=args.json))
        with stop.interruptible():
            ranges = _started(ranges, bot, settings.clocks.start, display.notice)
        tournament = playing.tournament(args, path, display, stop)
        make = partial(Tuning, ranges=ranges, games=args.games)
        league = tuning_league(settings, bot, ranges, against)
        resumption = Resumption(league, path, make, kind=Kind.TUNING, restart=args.restart)
        league = resumption.league
        if resumption.schedule.remaining and args.ray is None:  # only a node may be able to load it
            with stop.interruptible():
                _check_ends(league, ranges, path.with_suffix(".logs"))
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


def _ranges(texts: list[str], bot: BotSpec) -> Mapping[str, Range]:
    """Those of --option, or else all that the bot's own table has."""
    if len(texts) > MAX_RANGES:
        raise InputError(f"at most {MAX_RANGES} options can be tuned at once")
    ranges: dict[str, Range] = {}
    for text in texts:
        try:
            name, each = read_range(text)
        except ValueError as error:
            raise InputError(f"--option {text[:80]}: {error}") from error
        if name in ranges:
            raise InputError(f"--option gives {name} two ranges. Remove one")
        ranges[name] = replace(each, start=bot.tune[name].start) if name in bot.tune else each
    if not (ranges or bot.tune):
        raise InputError(
            f"{bot.name} has no ranges to tune. Add --option NAME=LOW..HIGH, such as "
            "--option margin=0..10, or write them under [bots.tune] in the file of --league"
        )
    return ranges or bot.tune


def _started(
    ranges: Mapping[str, Range], bot: BotSpec, timeout: float, notice: Callable[[str], None]
) -> dict[str, Range]:
    """The ranges, each with a start: its own, or the bot's value, or else its middle."""
    unset = [name for name in ranges if ranges[name].start is None and name not in bot.options]
    own = {**own_values(bot, unset, timeout), **bot.options}
    started, guessed = {}, []
    for name, each in ranges.items():
        start = own.get(name) if each.start is None else each.start
        if start is None:
            start = middle(each)
            guessed.append(f"{name} = {written(start)}")
        elif not (each.choices or is_number(start)):
            raise InputError(
                f"{name} is now {written(start)}, which is not a number. Give it choices under "
                f"[bots.tune] in a league file, as in {name} = {{ choices = [true, false] }}"
            )
        started[name] = replace(each, start=start)
    if guessed:
        notice(f"Starting from {', '.join(guessed)}, since {bot.name} shows no value of its own.")
    return started


def _check_ends(league: League, ranges: Mapping[str, Range], logs: Path) -> None:
    """Refuse a range that the bot refuses, which would otherwise spoil game after game."""
    bot = league.bots[0]
    with closing(GameHost(league, logs)) as host:
        for options in ends(ranges):
            if fault := host.check(replace(bot, options={**bot.options, **options})):
                if host.check(bot):
                    return  # the range is not the cause, and loading the bot will say what is
                values = ", ".join(f"{name} = {written(each)}" for name, each in options.items())
                raise InputError(
                    f"{bot.name} cannot start with {values[:400]}: {fault.message}\n"
                    "Tune only values that it accepts, in any combination."
                )
