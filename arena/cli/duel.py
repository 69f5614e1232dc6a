"""`arena duel`"""

import argparse
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from arena.cli import arguments, playing
from arena.errors import InputError
from arena.model.league import League
from arena.ratings.sequential import Question, Verdict
from arena.results.reader import Results
from arena.results.values import Kind
from arena.schedules.duel import MAX_GAMES, Duel, duel_league
from arena.terminal.duel import DuelDisplay, DuelView
from arena.terminal.text import plural
from arena.tournament.resuming import Resumption
from arena.tournament.stopping import Stop

_STATUS = {Verdict.STRONGER: 0, Verdict.NOT_STRONGER: 1, Verdict.UNDECIDED: 3}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 NEW is stronger, 1 it is not, 3 undecided at --max-games."
    add, elo, rate = parser.add_argument, _number(-800, 800), _number(0.0001, 0.4)
    add("new", metavar="NEW", help=arguments.BOT_HELP)
    add("old", metavar="OLD", help="the bot to compare it with")
    for flag, metavar, kind, meaning in (
        ("elo0", "ELO", elo, "a gain of this or less should be called not stronger"),
        ("elo1", "ELO", elo, "a gain of this or more should be called stronger"),
        ("alpha", "P", rate, "the chance of a wrong 'stronger' at --elo0"),
        ("beta", "P", rate, "the chance of a wrong 'not stronger' at --elo1"),
    ):
        default, meaning = getattr(Question, flag), f"{meaning} (default: %(default)g)"
        add(f"--{flag}", metavar=metavar, type=kind, default=default, help=meaning)
    add(
        "--max-games",
        metavar="N",
        type=arguments.whole_number(2, MAX_GAMES),
        default=10_000,
        help="stop undecided after this many games (default: %(default)s)",
    )
    add(
        "--filler",
        metavar="BOT",
        action="append",
        help="who holds the other seats (default: greedy; may be repeated)",
    )
    playing.add_match_options(parser, "duel-NEW-OLD-4p.db")
    add("--json", action="store_true", help="print the verdict as JSON")


def main(args: argparse.Namespace) -> int:
    if args.elo0 >= args.elo1:
        raise InputError(f"--elo1 ({args.elo1:g}) must be above --elo0 ({args.elo0:g})")
    folder = Path.cwd()  # loading a bot may change it
    league = _league(args)
    arguments.say_classes(league.bots)
    named = args.results or _default_path(league)
    path = folder / named
    question = Question(args.elo0, args.elo1, args.alpha, args.beta)
    make = partial(Duel, max_games=args.max_games, question=question)
    with Stop().listening() as stop:
        playing.say_how_to_go_on(stop, args)
        report = stop.cleanup.enter_context(ExitStack())  # once the display has gone
        display = stop.cleanup.enter_context(DuelDisplay(stderr=args.json))
        tournament = playing.tournament(args, path, display, stop)
        resumption = Resumption(league, path, make, kind=Kind.DUEL, restart=args.restart)
        results = resumption.begin(tournament)
        league, duel, shown = resumption.league, resumption.schedule, None
        if duel.remaining:
            display.notice(f"Playing up to {plural(2 * duel.deals, 'game')} into {named}.")
        finish = partial(_report, args.json, league, duel, path, named)
        with playing.also_when_stopped(lambda: report.callback(finish)):
            for _ in tournament.play(league, duel, results):
                if shown != (shown := duel.evidence.deals):
                    display.weigh(DuelView.of(league, duel.evidence))
    return _STATUS[duel.evidence.verdict]


def _report(as_json: bool, league: League, duel: Duel, path: Path, named: Path) -> None:
    with Results(path) as results:
        identical = duel.identical(results)
    view = replace(DuelView.of(league, duel.evidence), stopped=bool(duel.remaining))
    if as_json:
        counts = dict(zip(("identical", "compared"), identical, strict=True))
        print(json.dumps(view.to_dict() | counts | {"faults": duel.faults, "results": str(named)}))
    else:
        view.show(duel.faults, *identical)


def _league(args: argparse.Namespace) -> League:
    settings = playing.match_settings(args)
    if args.filler and len(args.filler) > settings.seats - 2:
        raise InputError(
            f"{settings.seats} seats leave room for {plural(settings.seats - 2, 'filler')}. "
            "Name fewer, or raise --seats"
        )
    new, old = (arguments.bot(text, settings) for text in (args.new, args.old))
    fillers = [arguments.bot(text, settings) for text in args.filler or []]
    return duel_league(settings, new, old, fillers or [arguments.bot("greedy")])


def _default_path(league: League) -> Path:
    new, old = map(playing.file_name, league.bots[:2])
    return Path(f"duel-{new}-{old}-{league.seats}p.db")


def _number(least: float, most: float) -> Callable[[str], float]:
    def read(text: str) -> float:
        with suppress(ValueError):
            if least <= (number := float(text)) <= most:
                return number
        raise argparse.ArgumentTypeError(f"write a number from {least:g} to {most:g}")

    return read
