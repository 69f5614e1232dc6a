"""The positions that the prospects are fitted to, and the leads that each should show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from powergrid_bots.searching import prospects
from powergrid_bots.searching.simulation import Simulation

from .fitting import Array, Examples, Rows, Targets, joined

HINDSIGHT = 0.5  # the share of a target that comes from beyond the next round's judgement
LAST = -1  # in place of the next position


@dataclass
class Positions:
    """From games of one size. Each is the start of a round, and has its game's final leads.

    A fork is a copy of a game in which one turn was different. It has the same deck, and so most
    of the same luck, and is played to the end of the next round. Its leads are 0 unless it ends.
    """

    examples: Examples
    following: Rows  # for each position: the next round's, or LAST
    rounds_left: NDArray[np.int64]  # after this round, or -1 in a fork
    forks: Rows  # pairs: a game's position after the round in which it forked, and the fork's

    def targets(self, expected: Array | None) -> Targets:
        """The outcome, blended with later rounds' judgements, which carry less luck: TD(lambda).

        A game and its fork are to differ as they do a round later.
        """
        rows, leads = np.flatnonzero(self.rounds_left >= 0), self.examples.leads.copy()
        if expected is None:
            return Targets(rows, leads[rows])
        after = self.following[self.forks]
        later = np.where((after == LAST)[..., None, None], leads[self.forks], expected[after])
        for rounds in range(1, self.rounds_left.max() + 1):
            now = np.flatnonzero(self.rounds_left == rounds)
            after = self.following[now]
            leads[now] = HINDSIGHT * leads[after] + (1 - HINDSIGHT) * expected[after]
        return Targets(rows, leads[rows], self.forks, later)


class Recorder:
    """Makes `Positions`, one game after another."""

    def __init__(self) -> None:
        self._shared: list[Array] = []
        self._items: list[Array] = []
        self._leads: list[Array] = []
        self._following: list[int] = []
        self._rounds_left: list[int] = []
        self._forks: list[tuple[int, int]] = []
        self._game: list[int] = []  # the rows of the game under way

    def end_round(self, game: Simulation, forks: list[Simulation]) -> None:
        """Call it after each round of a game, with that round's forks, which it plays on."""
        if game.state.is_over:
            for left, row in enumerate(reversed(self._game)):
                self._leads[row], self._rounds_left[row] = _final_leads(game), left
            self._game = []
            return
        row = self._add(game)
        if self._game:
            self._following[self._game[-1]] = row
        self._game.append(row)
        for fork in forks:
            if fork.state.round < game.state.round:
                fork.play_round()
            if not fork.state.is_over:
                other = self._add(fork)
                self._forks.append((row, other))
                fork.play_round()
                if fork.state.is_over:
                    self._leads[other] = _final_leads(fork)
                else:
                    self._following[other] = self._add(fork)

    def positions(self) -> Positions:
        return Positions(
            Examples(np.array(self._shared), np.array(self._items), np.array(self._leads)),
            np.array(self._following),
            np.array(self._rounds_left),
            np.array(self._forks, np.int64).reshape(-1, 2),
        )

    def _add(self, game: Simulation) -> int:
        survey, seats = game.survey, game.state.seats
        self._shared.append(np.array(prospects.table_features(survey), np.float32))
        self._items.append(np.array(prospects.player_features(survey, game.planners), np.float32))
        self._leads.append(np.zeros((seats, seats), np.float32))
        self._following.append(LAST)
        self._rounds_left.append(-1)
        return len(self._leads) - 1


def together(parts: list[Positions]) -> Positions:
    firsts = np.cumsum([0] + [len(part.following) for part in parts[:-1]])
    shifted = list(zip(parts, firsts, strict=True))
    return Positions(
        joined([part.examples for part in parts]),
        np.concatenate([np.where(p.following == LAST, LAST, p.following + n) for p, n in shifted]),
        np.concatenate([part.rounds_left for part in parts]),
        np.concatenate([part.forks + first for part, first in shifted]),
    )


def _final_leads(game: Simulation) -> Array:
    firms = game.survey.firms
    return np.array([[prospects.final_lead(a, b) for b in firms] for a in firms], np.float32)
