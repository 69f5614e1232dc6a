"""A balanced sample of a round-robin that is too long to play.

It takes games from the first round-robin one by one, always those that the counts so far need
most. The choice uses neither the seed nor `games_per_bot`, so a longer sample starts with a
shorter one, and the whole round-robin holds both.
"""

import copy
import hashlib
import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from arena.model.leagues import League
from arena.results.rows import Played
from arena.schedules.dealer import ROTATION_BITS, Dealer, Lineup, Sitting
from arena.schedules.round_robin import RoundRobin, SittingSchedule
from arena.schedules.schedule import Balance, Plan, Spread, Stored

# After this many games a lineup plays from every seat on every board. That is a little less even,
# and ten times quicker to work out again when a long league resumes.
ONE_BY_ONE = 20_000
_CAREFUL = 2000  # so many games get the best of several lineups
_CANDIDATES = 4
# The cost of seating a bot once more, where a repeated meeting costs 1. A high cost keeps the bots'
# numbers of games equal, but would make newcomers play only each other while they catch up.
_WHILE_LEVEL = 1000
_WHILE_CATCHING_UP = 0.05
_CHUNK = 10_000
_SLOTS = 2**23
_NOISE = 2**13 - 1


class SampleSchedule(SittingSchedule):
    """A sample that gives each bot `wanted` games.

    It extends only the games that were stored when the field last changed. A sample that extended
    all stored games would depend on where a run happened to be interrupted.
    """

    def __init__(self, league: League, stored: Stored, wanted: int) -> None:
        super().__init__(league, stored)
        self._sample, self._wanted = _Sample(self._dealer, stored.earlier), wanted
        whole = self._sample.copy()
        self._rest: tuple[Sitting, _Sample] | None = None
        self._count(self._noting_the_rest(whole))
        games, each = whole.counts.total, RoundRobin.of(league).games
        self.done = games - self.remaining
        self.plan = Plan(league, games, self.remaining, whole.counts.balance(), 0, each)

    def sittings(self) -> Iterator[Sitting]:
        return self._sample.copy().sittings(self._wanted)

    def _noting_the_rest(self, sample: "_Sample") -> Iterator[Sitting]:
        """A sample's sittings. It is copied at the first unfinished one, to go on from there."""
        for sitting in sample.sittings(self._wanted):
            yield sitting
            if self.remaining and self._rest is None:
                self._rest = sitting, sample.copy()

    def _unfinished(self) -> Iterator[Sitting]:
        if self._rest is not None:
            first, sample = self._rest
            yield first
            yield from sample.copy().sittings(self._wanted)


class _Sample:
    """A choice of games to add to the `earlier` ones. `sittings` goes on where it stopped."""

    def __init__(self, dealer: Dealer, earlier: Iterable[Played]) -> None:
        self._dealer = dealer
        self._seats = dealer.league.seats
        self._boards = range(len(dealer.boards))
        count = len(dealer.bots)
        self.counts = GameCounts(count, self._seats, len(self._boards))
        # The rotations taken of each sitting, in an array of fixed size. Two sittings may share a
        # slot, which only makes one of them look taken.
        self._taken = bytearray(_SLOTS)
        # These are not from `random` or NumPy, whose streams may change between versions.
        self._codes = _numbers(b"codes", count + len(self._boards))
        self._noise = np.array(_numbers(b"noise", _NOISE + count)) / 2**32
        self._draws = 0
        self._chosen: list[Sitting] = []  # counted, and not yet given out
        rows = self._still_valid(earlier)
        while chunk := list(itertools.islice(rows, _CHUNK)):
            array = np.array(chunk)
            self.counts.add_games(array[:, :-1], array[:, -1])
        self._earlier = self.counts.total

    def copy(self) -> "_Sample":
        return copy.deepcopy(self, {id(self._dealer): self._dealer})

    def sittings(self, games_per_bot: int) -> Iterator[Sitting]:
        games = self.counts.games
        few = RoundRobin(len(games), self._seats, len(self._boards))
        lineups = list(few.lineups()) if few.bots <= self._seats else None
        while self._chosen or games[games.argmin()] < games_per_bot:
            # A lineup with nothing left to play is drawn again, with ever more left to chance.
            attempt = 0
            while not self._chosen:
                lineup = self._in_turn(lineups) if lineups else self._best_lineup(1.2**attempt)
                self._chosen, attempt = self._take(lineup), attempt + 1
            yield self._chosen.pop(0)

    @property
    def _made(self) -> int:
        return self.counts.total - self._earlier

    def _still_valid(self, earlier: Iterable[Played]) -> Iterator[tuple[int, ...]]:
        """The seating and board of each game that still counts, which is marked as taken."""
        bots = {(bot.name, bot.version): place for place, bot in enumerate(self._dealer.bots)}
        boards = {board.digest: place for place, board in enumerate(self._dealer.boards)}
        for game in earlier:
            try:
                seating, board = [bots[bot] for bot in game.bots], boards[game.board_digest]
            except KeyError:  # One of them has changed or left.
                continue
            self._taken[self._slot(seating, board)] |= 1 << (game.key & ROTATION_BITS)
            yield *seating, board

    def _in_turn(self, lineups: list[Lineup]) -> Lineup:
        self._draws += 1
        return lineups[(self._draws - 1) % len(lineups)]

    def _best_lineup(self, chance: float) -> Lineup:
        tries = _CANDIDATES if self._made < _CAREFUL and chance == 1 else 1
        return min(self._lineup(chance) for _ in range(tries))[1]

    def _lineup(self, chance: float) -> tuple[float, Lineup]:
        """Seat the bot with the fewest games, then those who have met the seated least."""
        turns = np.floor(self.counts.games / self._step())
        self._draws += 1
        start = self._draws * 2_654_435_761 % _NOISE
        noise = self._noise[start : start + len(turns)]
        bot = int((turns + noise).argmin())
        level = turns[turns.argmax()] - turns[bot] <= 2
        cost = turns * (_WHILE_LEVEL if level else _WHILE_CATCHING_UP) + noise * chance
        lineup, total = [bot], 0.0
        for _ in range(self._seats - 1):
            cost += self.counts.meetings[bot]
            bot = int(cost.argmin())
            lineup.append(bot)
            total += cost[bot]
        return total, tuple(sorted(lineup))

    def _step(self) -> int:
        """The games that a lineup plays."""
        if self._made >= ONE_BY_ONE:
            return self._seats * len(self._boards)
        return self._seats if self._dealer.league.shared_deals else 1

    def _take(self, lineup: Lineup) -> list[Sitting]:
        """Choose a lineup's games and count them. There are none if it has played them all."""
        every = self._dealer.every_rotation
        slots = [self._slot(lineup, board) for board in self._boards]
        free = [
            Sitting(lineup, board, 0, every & ~self._taken[slot])
            for board, slot in enumerate(slots)
            if self._taken[slot] != every
        ]
        if free and self._made < ONE_BY_ONE:
            free = [min(self._choices(free))[1]]
        if whole := [sitting.board for sitting in free if sitting.rotations == every]:
            self.counts.add_sittings(lineup, whole)
        for sitting in free:
            self._taken[slots[sitting.board]] |= sitting.rotations
            if sitting.rotations != every:
                for _, seating in self._seatings(sitting):
                    self.counts.add_game(seating, sitting.board)
        return free

    def _choices(self, free: list[Sitting]) -> Iterator[tuple[int, Sitting]]:
        """What a lineup might play, each with how often its bots have had that board and seats."""
        seats, boards = self.counts.seats, self.counts.boards
        for sitting in free:
            cost = sum([boards[bot][sitting.board] for bot in sitting.lineup])
            if self._dealer.league.shared_deals:
                yield cost, sitting
                continue
            held, rotation = min(
                (sum([seats[bot][seat] for seat, bot in enumerate(seating)]), rotation)
                for rotation, seating in self._seatings(sitting)
            )
            yield cost + held, Sitting(*sitting[:3], 1 << rotation)

    def _seatings(self, sitting: Sitting) -> Iterator[tuple[int, list[int]]]:
        seating = self._dealer.seating(*sitting[:3])
        for rotation in range(self._seats):
            if sitting.rotations >> rotation & 1:
                yield rotation, seating[rotation:] + seating[:rotation]

    def _slot(self, bots: Iterable[int], board: int) -> int:
        return (sum([self._codes[bot] for bot in bots]) + self._codes[-1 - board]) % _SLOTS


class GameCounts:
    """How many games each bot has: in all, with each other bot, in each seat and on each board."""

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


def _numbers(label: bytes, count: int) -> tuple[int, ...]:
    return struct.unpack(f">{count}I", hashlib.shake_128(label).digest(4 * count))
