"""Simulated contests: the real pairing and the real ratings, on bots whose strengths are known."""

import random

import numpy as np

from arena.model.bots import BotSpec, Installed
from arena.ratings.elo import ELO_PER_UNIT, MIDDLE, Ratings, fit
from arena.ratings.tally import Floats, Tally
from arena.schedules.pairing import Pairing, Player


class Simulation:
    """The pairing learns of new ratings only every `lag` games, as it does in a server."""

    def __init__(
        self, pairing: type[Pairing], wanted: int, bots: int, seed: int, lag: int = 50
    ) -> None:
        self.rng, self.lag = np.random.default_rng(seed), lag
        self.pairing = pairing(4, 2, wanted, random.Random(seed))
        self.players: dict[Player, int] = {}
        self.truth: Floats = np.zeros(0)
        self.tally = Tally()
        for elo in self.rng.normal(0, 300, bots):
            self.enter(elo)

    def enter(self, elo: float) -> Player:
        name = f"bot{len(self.players)}"
        player = Player(BotSpec(name, Installed("greedy")), owner=name, seats=4)
        self.players[player], self.truth = len(self.players), np.append(self.truth, elo)
        return player

    def play(self, games: int, online: list[Player] | None = None) -> list[list[int]]:
        """Returns the tables, as the numbers of their bots."""
        played: list[list[int]] = []
        while len(played) < games:
            tables = []
            for _ in range(min(self.lag, games - len(played))):
                match = self.pairing.next(online or list(self.players), lambda match: True)
                assert match
                match.count()
                tables.append([self.players[player] for player in match.players])
            bots = np.array(tables)
            places = -(self.truth[bots] / ELO_PER_UNIT + self.rng.gumbel(size=bots.shape))
            self.tally.add(self.tally.games + np.arange(len(bots)), bots, places)
            for player, strength in zip(self.players, fit(self.tally.points), strict=False):
                player.elo = strength * ELO_PER_UNIT if player.games else None
            played += tables
        return played

    def errors(self) -> tuple[Floats, Floats]:
        """Each rating's error against the field's mean, and its margin."""
        ratings = Ratings(self.tally)
        return ratings.elo - MIDDLE - (self.truth - self.truth.mean()), ratings.margin

    def top_errors(self) -> tuple[Floats, Floats]:
        """The errors of the ten that are truly best: among themselves, and against the field."""
        errors = self.errors()[0][np.argsort(-self.truth)[:10]]
        return errors - errors.mean(), errors

    def newcomer_error(self, elo: float, games: int = 100) -> float:
        """Its error after these games, against the ten bots that are nearest to it in truth."""
        neighbours = np.argsort(abs(self.truth - elo))[:10]
        self.enter(elo)
        lag, self.lag = self.lag, 10
        self.play(games)
        self.lag, errors = lag, self.errors()[0]
        return float(errors[-1] - errors[neighbours].mean())
