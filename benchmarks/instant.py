"""`arena`, with workers that take no time over a game: a load for the coordinator alone.

Each worker plays a few real games, and from then on answers with one of those under the key, deal
and bots of the game that was asked for. The schedule, Ray, storing and rating are all real.
"""

import importlib
import os
import sys
from dataclasses import replace
from pathlib import Path

from arena.cli.main import main
from arena.model.bots import GameSpec
from arena.model.games import Record
from arena.workers.executor import GameHost
from arena.workers.ray import private

_REAL_GAMES = 50


class InstantGameHost(GameHost):
    played: tuple[Record, ...] = ()

    def play(self, game: GameSpec) -> Record:
        if len(self.played) < _REAL_GAMES:
            self.played += (super().play(game),)
            return self.played[-1]
        model = self.played[game.seed % _REAL_GAMES]
        seats = tuple(
            replace(seat, bot=bot.name, version=bot.version)
            for seat, bot in zip(model.seats, game.bots, strict=True)
        )
        return replace(model, key=game.key, deal=game.deal, seats=seats)


if __name__ == "__main__":
    # Ray's processes must be able to import the class by its module's name.
    os.environ["PYTHONPATH"] = folder = str(Path(__file__).parent)
    sys.path.append(folder)
    setattr(private, "GameHost", importlib.import_module("instant").InstantGameHost)  # noqa: B010
    sys.exit(main())
