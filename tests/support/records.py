"""Made-up games for a results file. Their moves are not real, so they do not replay."""

import itertools
from dataclasses import replace

from arena.model.bots import BotSpec, Installed
from arena.model.games import Fault, FaultKind, Record, SeatRecord, pack
from arena.results.rows import Kind, Settings
from arena.results.writer import Writer
from powergrid import BOARDS, Rules, load_board

CRASH = Fault(FaultKind.CRASH, "ValueError: no fuel (bot.py, line 9)", 30, 3, "auction")

_keys = itertools.count(2**62)


def spec(bot):
    """A bot is written `name` or `name@version`."""
    name, _, version = bot.partition("@")
    return BotSpec(name, Installed("random"), version)


def writer(path, bots="a b", *, boards=BOARDS, restart=False, served=False, **settings):
    specs = [spec(bot) for bot in (bots.split() if isinstance(bots, str) else bots)]
    kind = Kind.CONTEST if served else Kind.LEAGUE
    settings = replace(Settings("Test league", 2, Rules(), kind=kind), **settings)
    return Writer.open(path, settings, specs, list(map(load_board, boards)), restart=restart)


def game(bots="a b", places=None, *, faults=None, board="europe", deal=None, **seat):
    """The bots finish in the order given, unless there are `places`. `faults` is by seat."""
    specs = [spec(bot) for bot in (bots.split() if isinstance(bots, str) else bots)]
    places = places or range(1, len(specs) + 1)
    seats = tuple(
        SeatRecord(
            bot.name, bot.version, place, 18 - place, 40, at + 1, (faults or {}).get(at), **seat
        )
        for at, (bot, place) in enumerate(zip(specs, places, strict=True))
    )
    key = next(_keys)
    setup = key, deal or key, 2**255 + key, load_board(board), Rules()
    return Record(*setup, 11, False, seats, pack([], [], []))


def games(count, *arguments, **keywords):
    return [game(*arguments, **keywords) for _ in range(count)]


def ended(game, places=None, failing=(), kind=FaultKind.TIMEOUT):
    """A record of a game that was never played. The bots named in `failing` have a fault."""
    seats = tuple(
        SeatRecord(
            bot.name, bot.version, place, 0, 0, 1, Fault(kind, "") if bot.name in failing else None
        )
        for bot, place in zip(game.bots, places or [1] * len(game.bots), strict=True)
    )
    return Record(game.key, game.deal, game.seed, game.board, game.rules, 1, False, seats, b"")
