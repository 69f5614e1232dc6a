"""Counting how evenly games fall on bots, seats, boards and pairs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arena.schedules.dealer import Lineup
from arena.schedules.plan import Balance, Spread


class GameCounts:
    def __init__(self, bots: int, seats: int, boards: int) -> None:
        self.total = 0
        self.games = np.zeros(bots)
        self.meetings = np.zeros((bots, bots))
        np.fill_diagonal(self.meetings, np.inf)  # so that a bot is never its own best opponent
        self.seats = [[0] * seats for _ in range(bots)]
        self.boards = [[0] * boards for _ in range(bots)]

    def add_game(self, seating: Sequence[int], board: int) -> None:
        for seat, bot in enumerate(seating):
            self.seats[bot][seat] += 1
        self._add(set(seating), [board], 1)

    def add_games(self, seatings: NDArray[np.int64], boards: NDArray[np.int64]) -> None:
        """As `add_game` for each row, and several times quicker."""
        seats, by_board = np.array(self.seats), np.array(self.boards)
        np.add.at(seats, (seatings, np.arange(seatings.shape[1])), 1)
        bots = np.sort(seatings)
        counted = (np.diff(bots, prepend=-1) > 0).astype(int)  # a bot's second seat counts 0
        np.add.at(self.games, bots, counted)
        np.add.at(by_board, (bots, boards[:, None]), counted)
        pairs = (counted[:, :, None] * counted[:, None, :]).astype(float)
        np.add.at(self.meetings, (bots[:, :, None], bots[:, None, :]), pairs)
        self.seats, self.boards = seats.tolist(), by_board.tolist()
        self.total += len(boards)

    def add_sittings(self, lineup: Lineup, boards: Sequence[int]) -> None:
        """Count every rotation of a lineup on each of these boards."""
        for bot in lineup:
            self.seats[bot] = [games + len(boards) for games in self.seats[bot]]
        self._add(set(lineup), boards, len(lineup))

    def balance(self) -> Balance:
        pairs = self.meetings[np.isfinite(self.meetings)]
        return Balance(
            _spread(self.games), _spread(self.seats), _spread(self.boards), _spread(pairs)
        )

    def _add(self, bots: set[int], boards: Sequence[int], each: int) -> None:
        count = each * len(boards)
        self.total += count
        # NumPy's own indexing is several times slower for single numbers.
        games, meetings = self.games.data, self.meetings.data
        for bot in bots:
            games[bot] += count
            for board in boards:
                self.boards[bot][board] += each
            for other in bots:
                meetings[bot, other] += count


def _spread(counts: NDArray[np.float64] | list[list[int]]) -> Spread:
    return Spread(int(np.min(counts)), int(np.max(counts))) if len(counts) else Spread(0, 0)
