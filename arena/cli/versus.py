"""`arena stats --versus`"""

import argparse
import json
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from arena.cli import arguments, playing
from arena.cli.output import print_csv
from arena.errors import InputError
from arena.model.league import League
from arena.model.specs import BotSpec, Plugin
from arena.results.values import Kind
from arena.schedules.versus import Versus, versus_league
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plural
from arena.terminal.versus import VersusView
from arena.tournament.resuming import Resumption
from arena.tournament.stopping import Stop

_REDRAW = 1.0  # seconds; the intervals take longer to work out than a game does to play


def play_versus(args: argparse.Namespace, games: int) -> None:
    if args.results:
        raise InputError("--versus reads no results and keeps its own, so leave out --results")
    folder = Path.cwd()  # loading a bot may change it
    settings = arguments.league(args, served=True)
    bot, other = _bot(args.bot, settings), arguments.bot(args.versus, settings)
    league = versus_league(settings, bot, other, arguments.bot("greedy"))
    named = _path(args.league, bot, other)
    path = folder / named
    view = partial(VersusView, bot.name, other.name)
    with Stop().listening() as stop:
        playing.say_how_to_go_on(stop, args)
        report = stop.cleanup.enter_context(ExitStack())  # once the display has gone
        display = stop.cleanup.enter_context(LiveDisplay(stderr=args.json or args.csv))
        tournament = playing.tournament(args, path, display, stop)
        make = partial(Versus, games=games)
        resumption = Resumption(league, path, make, kind=Kind.DUEL, restart=args.restart)
        results = resumption.begin(tournament)
        versus, due = resumption.schedule, 0.0
        if versus.remaining:
            display.notice(f"Playing {plural(versus.remaining, 'game')} into {named}.")
        with playing.also_when_stopped(
            lambda: report.callback(_report, args, view(versus.costs()), named)
        ):
            for _ in tournament.play(league, versus, results):
                if time.monotonic() >= due:
                    display.update(panel=view(versus.costs()).lines)
                    due = time.monotonic() + _REDRAW


def _report(args: argparse.Namespace, view: VersusView, results: Path) -> None:
    if args.json:
        print(json.dumps(view.to_dict() | {"results": str(results)}))
    elif args.csv:
        print_csv(view.csv_rows())
    else:
        view.show(results)


def _bot(text: str | None, league: League) -> BotSpec:
    """Without --bot, the league's one bot that is not an installed one."""
    if text is not None:
        return arguments.bot(text, league)
    own = [bot for bot in league.bots if not isinstance(bot.source, Plugin)]
    if len(own) != 1:
        raise InputError("--versus needs --bot NAME: the bot whose phases are taken over")
    return own[0]


def _path(league: Path, bot: BotSpec, other: BotSpec) -> Path:
    """Beside the league's own results, and never the same file."""
    names = map(playing.file_name, (bot, other))
    return league.with_name(f"{league.stem}-{'-versus-'.join(names)}.db")
