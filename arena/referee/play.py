"""`arena.play`: one game outside any league."""

import operator
import os
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import powergrid
from arena.bot import Bot
from arena.errors import InputError
from arena.loading import plugins
from arena.loading.botfile import split_class
from arena.model.record import Record
from arena.model.specs import NO_CLOCKS, BotSpec, File, GameSpec, Plugin
from arena.referee.game import play_game
from arena.seats.inprocess import ForegroundSeat
from powergrid import Board

Player = str | os.PathLike[str] | Callable[[], Bot] | Bot


def play(
    bots: Iterable[Player],
    seed: int | None = None,
    *,
    board: str | Path | Board = "europe",
    **rules: Any,
) -> Record:
    """Play one game in this process, without clocks, and return its record.

    Each seat's bot is an installed bot's name, the path of a `.py` file, a `Bot` class or an
    instance. `rules` are the options of `powergrid.new_game`. One seed always gives one game.

        record = arena.play([MyBot, "greedy", "greedy"], seed=1)
        print([seat.place for seat in record.seats], record.moves[0])

    A bot that raises or moves illegally is placed last, as in a league, and its seat in the
    record has a `fault`. Its traceback goes to standard error.
    """
    if isinstance(bots, str):
        raise InputError(f"give a list with a bot for each seat, such as {[bots] * 4}")
    players = [resolve(bot) for bot in bots]
    seed = secrets.randbits(63) if seed is None else operator.index(seed)
    if "areas" in rules:
        raise InputError("a refereed game draws its areas from its seed, so 'areas' cannot be set")
    opening = powergrid.new_game(len(players), board, seed, **rules)
    game = GameSpec(0, 0, seed, opening.board, opening.rules, NO_CLOCKS, tuple(players))
    return play_game(game, [ForegroundSeat(player, stay=True) for player in players])


def resolve(bot: Player) -> BotSpec:
    if isinstance(bot, Bot) or callable(bot):
        return BotSpec.of(bot)
    if not isinstance(bot, str | os.PathLike):
        raise InputError(f"{bot!r} is not a bot's name, file, class or instance")
    text, class_name = split_class(os.fspath(bot))
    if not text.lower().endswith(".py"):
        if text not in plugins.built_in():
            plugins.find(text)
        return BotSpec(text, Plugin(text))
    path = Path(text).absolute()
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    return BotSpec(class_name or path.stem, File(path, class_name))
