"""`arena.ask`: one decision of any bot."""

import math
import os
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from arena.api import calls, inputs
from arena.errors import ArenaError, InputError
from arena.loading.parser import Player, parse_player
from arena.model.specs import GameSpec, token_names
from arena.referee.game import BotFailed, Referee, is_forced
from arena.seats.pool import Pool
from arena.terminal.text import plain
from powergrid import Move, State, View


@calls.public(league=calls.league, seed=calls.whole(0, 2**64))
def ask(
    bot: Player,
    position: State | View | Mapping[str, Any],
    *,
    league: inputs.LeagueSource | None = None,
    seed: int = 0,
) -> Move:
    """The move that a bot makes in a position, once it is loaded. The position is not changed.

    `bot` is named as on a command line, in any language, or is a `Bot` class or instance.
    `position` is a `State`, a `View`, or a written position. `seed` is that of the bot's own dice.
    There is no time limit, unless a `league` gives its clock; `bot` may then be one of its bots.

        assert arena.ask("bot.py", {"players": [...], "market": [...]}) == powergrid.Pass()

    Raises `ArenaError` if the bot fails or its move is illegal. What it prints goes to the screen.
    """
    state, settings = _state(position), inputs.optional_league(league)
    if state.to_move is None:
        raise InputError("the game is over in this position, so nobody has a move")
    named = isinstance(bot, str | os.PathLike)
    spec = inputs.bot(calls.text(bot), settings) if named else parse_player(bot)
    clocks = settings.clocks
    if league is None:
        clocks = replace(clocks, move=math.inf, bank=math.inf)
    count = len(state.players)
    game = GameSpec(seed, state.board, state.rules, clocks, (spec,) * count)
    with Pool(_pass_on, token_names([spec, *settings.bots]), foreground=True) as pool:
        seats = [pool.seat(spec) if seat == state.to_move else None for seat in range(count)]
        with closing(Referee(game, seats, strict=True, opening=state)) as referee:
            try:
                referee.start()
                legal = state.legal_moves()
                # No bot is ever asked for a forced move, so it need not be able to answer.
                return legal[0] if is_forced(state, legal) else referee.ask()[0]
            except BotFailed as error:
                message = f"{spec.name} failed: {error.fault.kind}: {error}"
                raise ArenaError(message) from error.__cause__


def _state(position: object) -> State:
    if isinstance(position, Mapping):
        position = (View if "seat" in position else State).from_dict(dict(position))
    if isinstance(position, View):
        return position.sample(0)  # The bot is shown none of the cards that this makes up.
    if not isinstance(position, State):
        raise InputError(
            f"a position is a State, a View or a dict, not a {type(position).__name__}"
        )
    return position.copy()


def _pass_on(name: str, output: bytes) -> None:
    text = output.decode(errors="replace")
    sys.stderr.write("\n".join(map(plain, text.split("\n"))))
