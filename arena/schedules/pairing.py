"""Who meets whom in a contest: evenly, or on a ladder that never idles."""

import math
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from arena.model.bots import LOCAL_OWNER, BotSpec

_SPARE_MEETINGS = 3  # with one rival, beyond the usual number

# These shape a ladder's games. `benchmarks/pairing.py` measures what they achieve.
_TOP = 14  # the rank at which half of the top's extra weight is left
_TOP_WEIGHT = 30.0
_NEAR, _WIDE = 130.0, 500.0  # the usual distance, in Elo, from a bot to its rivals
_WIDE_SHARE = 0.45
_LAST_RESORT = 1e-12
_UNKNOWN = 500.0  # how far out a rating may be after one game


@dataclass(eq=False)
class Player:
    """One version of one bot, with the counts that pairing needs. A house bot has no owner."""

    bot: BotSpec
    owner: str | None = None
    seats: int = 1  # the most that it plays at once
    taken: int = 0  # of those
    under_way: int = 0  # games
    games: int = 0  # stored or under way, as are the next two
    boards: Counter[int] = field(default_factory=Counter)
    met: Counter["Player"] = field(default_factory=Counter, repr=False)
    beside: Counter["Player"] = field(default_factory=Counter, repr=False)  # in games under way
    elo: float | None = None  # in the latest standings

    @property
    def stored(self) -> int:
        return self.games - self.under_way

    @property
    def is_local(self) -> bool:
        """Whether the server has its code, so that any worker can play it."""
        return not self.bot.is_entrants

    @property
    def party(self) -> object:
        """Bots of one party could collude. Without tokens, nobody knows whose is whose."""
        return self if self.owner in (None, LOCAL_OWNER) else self.owner


@dataclass(frozen=True, eq=False)
class Match:
    """The players and the board of one game."""

    players: tuple[Player, ...]  # by seat
    board: int

    def has_entrant(self) -> bool:
        return any(player.owner for player in self.players)

    def is_local(self) -> bool:
        return all(player.is_local for player in self.players)

    def count(self, step: int = 1) -> None:
        """Add this game to its players' tallies or, with -1, take it out."""
        for player, others in self._pairs():
            player.games += step
            player.boards[self.board] += step
            for other in others:
                player.met[other] += step

    def hold(self, step: int = 1, *, seats: bool = True) -> None:
        """Mark it as under way and take its players' `seats` or, with -1, undo that."""
        for player, others in self._pairs():
            if seats:
                player.taken += step * self.players.count(player)
            player.under_way += step
            for other in others:
                player.beside[other] += step

    def _pairs(self) -> Iterator[tuple[Player, set[Player]]]:
        everyone = set(self.players)
        return ((player, everyone - {player}) for player in everyone)


class Pairing:
    """The choice of who meets whom. Each player gets `wanted` games, and the neediest go first."""

    def __init__(self, seats: int, boards: int, wanted: int, rng: random.Random) -> None:
        self._seats, self._boards, self._wanted, self._rng = seats, boards, wanted, rng
        self.paused: dict[frozenset[Player], float] = {}  # lineups to avoid, and until when

    def next(self, online: Sequence[Player], allowed: Callable[[Match], bool]) -> Match | None:
        """An allowed match whose seats are all free."""
        if not self.can_fill(online):
            return None
        now = time.monotonic()
        self.paused = {lineup: until for lineup, until in self.paused.items() if until > now}
        for leader in self._leaders(online):
            if leader.taken < leader.seats and (players := self._around(leader, online)):
                self._rng.shuffle(players)
                board = min(
                    range(self._boards), key=lambda b: (leader.boards[b], self._rng.random())
                )
                if allowed(match := Match(tuple(players), board)):
                    return match
        return None

    def can_fill(self, online: Sequence[Player]) -> bool:
        return len(online) > 1 and sum(player.seats for player in online) >= self._seats

    def missing(self, online: Iterable[Player]) -> int:
        """About how many games have yet to begin before everyone has `wanted`."""
        gaps = [max(self._wanted - player.games, 0) for player in online]
        return max([*gaps, math.ceil(sum(gaps) / self._seats)])

    def _leaders(self, online: Sequence[Player]) -> list[Player]:
        """The players who want a game, the first in line first."""
        short = (player for player in online if player.games < self._wanted)
        return sorted(short, key=lambda p: (p.owner is None, p.games, self._rng.random()))

    def _rivals(self, leader: Player, online: Sequence[Player]) -> list[Player]:
        """Everyone, in the order in which `leader` would like to meet them."""
        met, wanted = leader.met, self._wanted
        return sorted(online, key=lambda p: (met.get(p, 0), p.games >= wanted, self._rng.random()))

    def _enough_meetings(self, player: Player, online: Sequence[Player]) -> int:
        """How often it may meet one rival. One slow rival cannot lower the median."""
        party = player.party
        met = [player.met.get(other, 0) for other in online if other.owner and other.party != party]
        return statistics.median_high(met or [0]) + _SPARE_MEETINGS

    def _around(self, leader: Player, online: Sequence[Player]) -> list[Player] | None:
        """The best lineup for `leader`, or None if one of its bots has no free seat yet."""
        lineup, enough, rivals = [leader], {}, self._rivals(leader, online)
        while len(lineup) < self._seats:
            enough[lineup[-1]] = self._enough_meetings(lineup[-1], online)
            objections = {}
            for rival in rivals:
                if lineup.count(rival) < rival.seats:
                    objections[rival] = self._objections(rival, lineup, enough)
                    if not any(objections[rival]):
                        break
            lineup.append(min(objections, key=objections.__getitem__))
        free = all(player.taken + lineup.count(player) <= player.seats for player in lineup)
        return lineup if free and frozenset(lineup) not in self.paused else None

    def _objections(
        self, player: Player, lineup: list[Player], enough: dict[Player, int]
    ) -> tuple[int, ...]:
        """The reasons not to add this player to the lineup, the strongest first."""
        copies = lineup.count(player)
        entrants = [other for other in lineup if other.owner and player.owner]
        return (
            len(lineup) == copies,  # alone with its copies, a bot would not be rated
            bool(self.paused) and frozenset([*lineup, player]) in self.paused,
            copies if player.owner else 0,
            sum(other.party == player.party for other in entrants),
            # With every seat in use, those that come free together would play each other for ever.
            any(other.met[player] > enough[other] for other in entrants),
            player.taken + copies >= player.seats,
            # Half of a bot's seats stay free of any one rival, which may be a slow one.
            any(2 * player.beside[other] >= min(player.seats, other.seats) for other in entrants),
            copies,
        )


class LadderPairing(Pairing):
    """A pairing that never runs out, and spends its games where they settle the most.

    Newcomers go first. After them, players are drawn by lot, with more weight for the top of the
    table and for those with few games. So a bot that owes its rank to luck plays most of all.
    Rivals are drawn from near in rating, except at the wide tables that hold the scale together.
    """

    def _leaders(self, online: Sequence[Player]) -> list[Player]:
        rated = [player.elo for player in online if player.elo is not None]
        middle = statistics.median(rated) if rated else 0.0
        self._elo = {player: middle if player.elo is None else player.elo for player in online}
        ranked = sorted(online, key=self._elo.__getitem__, reverse=True)
        self._weights = {
            player: (1 + _TOP_WEIGHT / (1 + (rank / _TOP) ** 6)) / math.sqrt(1 + player.games)
            for rank, player in enumerate(ranked)
        }
        settled = {p: weight for p, weight in self._weights.items() if p.games >= self._wanted}
        leaders = super()._leaders(online) + self._by_lot(settled)
        crowding = self._crowding(online)
        for player in online:
            if player.party in crowding:
                self._weights[player] *= _LAST_RESORT
        return sorted(leaders, key=lambda player: player.party in crowding)

    def _crowding(self, online: Sequence[Player]) -> set[object]:
        """The parties that are in over half of the games under way.

        They wait for the others. Otherwise one owner's slow newcomers could hold every table.
        """
        seats: Counter[object] = Counter()
        for player in online:
            if player.under_way:
                seats[player.party] += player.under_way
        return {party for party, own in seats.items() if 2 * own * self._seats > seats.total()}

    def _rivals(self, leader: Player, online: Sequence[Player]) -> list[Player]:
        reach = _WIDE if self._rng.random() < _WIDE_SHARE else _NEAR
        reach = math.hypot(reach, _UNKNOWN / math.sqrt(1 + leader.stored))
        own = self._elo[leader]
        weights = {}
        for player, weight in self._weights.items():
            weights[player] = weight / (1 + ((self._elo[player] - own) / reach) ** 2) ** 3
        return self._by_lot(weights)

    def _enough_meetings(self, player: Player, online: Sequence[Player]) -> int:
        """Neighbours meet far more often than others, but no rival decides a rating."""
        return max(super()._enough_meetings(player, online), player.games // 2)

    def _by_lot(self, weights: dict[Player, float]) -> list[Player]:
        """Everyone, in the order of a weighted draw."""
        return sorted(weights, key=lambda player: self._rng.expovariate(weights[player]))
