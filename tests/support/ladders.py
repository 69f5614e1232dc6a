"""Simulated contests: the real pairing and the real ratings, on bots whose strengths are known."""

import random

import numpy as np

from arena.model.bots import BotSpec, Installed
from arena.ratings.elo import ELO_PER_UNIT, MIDDLE, Ratings, fit
from arena.ratings.tally import Tally
from arena.schedules.pairing import Player


class Simulation:
    """The pairing learns of new ratings only every `lag` games, as it does in a server."""

    def __init__(self, pairing, wanted, bots, seed, spread=300, seats=4, lag=50):
        self.rng, self.lag = np.random.default_rng(seed), lag
        self.pairing = pairing(seats, 2, wanted, random.Random(seed))
        self.players, self.truth, self.tally = {}, np.zeros(0), Tally()
        for elo in self.rng.normal(0, spread, bots):
            self.enter(elo)

    def enter(self, elo):
        name = f"bot{len(self.players)}"
        player = Player(BotSpec(name, Installed("greedy")), owner=name, seats=4)
        self.players[player], self.truth = len(self.players), np.append(self.truth, elo)
        return player

    def play(self, games, online=None):
        """Returns the tables, as the numbers of their bots."""
        online, played = online or list(self.players), []
        while len(played) < games:
            tables = []
            for _ in range(min(self.lag, games - len(played))):
                match = self.pairing.next(online, lambda match: True)
                match.count()
                tables.append([self.players[player] for player in match.players])
            bots = np.array(tables)
            places = -(self.truth[bots] / ELO_PER_UNIT + self.rng.gumbel(size=bots.shape))
            self.tally.add(self.tally.games + np.arange(len(bots)), bots, places)
            for player, strength in zip(self.players, fit(self.tally.points), strict=False):
                player.elo = strength * ELO_PER_UNIT if player.games else None
            played += tables
        return played

    def errors(self):
        """Each rating's error against the field's mean, and its margin."""
        ratings = Ratings(self.tally)
        return ratings.elo - MIDDLE - (self.truth - self.truth.mean()), ratings.margin

    def top_errors(self):
        """The errors of the ten that are truly best: among themselves, and against the field."""
        errors = self.errors()[0][np.argsort(-self.truth)[:10]]
        return errors - errors.mean(), errors

    def newcomer_error(self, elo, games=100):
        """Its error after these games, against the ten bots that are nearest to it in truth."""
        neighbours = np.argsort(abs(self.truth - elo))[:10]
        self.enter(elo)
        lag, self.lag = self.lag, 10
        self.play(games)
        self.lag, errors = lag, self.errors()[0]
        return errors[-1] - errors[neighbours].mean()
