"""Leagues for tests of schedules, and league files for tests of reading them."""

import textwrap

import pytest

from arena.errors import InputError
from arena.league.file import load_league
from arena.model.bots import BotSpec, Installed
from arena.model.leagues import League
from arena.results.rows import Played

BOT = """\
import arena

class Mine(arena.Bot):
    def act(self, view):
        return view.legal_moves()[-1]
"""


def league_of(count, seats=4, games_per_bot=None, **settings):
    bots = tuple(BotSpec(f"bot{number:03}", Installed("random"), "v1") for number in range(count))
    return League(bots=bots, seats=seats, games_per_bot=games_per_bot, **settings)


def names(game):
    return tuple(bot.name for bot in game.bots)


def played(games):
    """Games as a results file gives them back."""
    return [
        Played(g.key, g.board.digest, tuple((bot.name, bot.version) for bot in g.bots), (), ())
        for g in games
    ]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")


def load(folder, text, **how):
    write(folder, {"league.toml": text})
    return load_league(folder / "league.toml", **how)


def refusal(folder, text):
    with pytest.raises(InputError) as raised:
        load(folder, text)
    return str(raised.value)
