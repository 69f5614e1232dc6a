"""`arena.play`: one game outside any league."""

import operator
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import powergrid
from arena.errors import InputError
from arena.loading import plugins
from arena.loading.parser import Player, parse_player
from arena.model.record import Record
from arena.model.specs import NO_CLOCKS, GameSpec
from arena.referee.game import play_game
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from powergrid import Board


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
    record has a `fault`. Its traceback goes to standard error. A bot in a file works in its own
    folder, and one in a zip file plays in a sandbox.
    """
    if isinstance(bots, str):
        raise InputError(f"give a list with a bot for each seat, such as {[bots] * 4}")
    players = [parse_player(bot) for bot in bots]
    seed = secrets.randbits(63) if seed is None else operator.index(seed)
    if "areas" in rules:
        raise InputError("a refereed game draws its areas from its seed, so 'areas' cannot be set")
    opening = powergrid.new_game(len(players), plugins.load_board(board), seed, **rules)
    game = GameSpec(seed, opening.board, opening.rules, NO_CLOCKS, tuple(players))
    with Pool(pass_on, foreground=True) as pool:
        return play_game(game, list(map(pool.seat, players)))
