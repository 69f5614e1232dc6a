"""Who meets whom in a contest. The field keeps changing, so each game is paired at its start."""

import math
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from arena.model.names import LOCAL_OWNER
from arena.model.specs import BotSpec

_SPARE_MEETINGS = 3  # with one rival, beyond the usual number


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
    """Gives every player `wanted` games, beginning with whoever has the fewest."""

    def __init__(self, seats: int, boards: int, wanted: int, rng: random.Random) -> None:
        self._seats, self._boards, self._wanted, self._rng = seats, boards, wanted, rng
        self.paused: dict[frozenset[Player], float] = {}  # lineups to avoid, and until when

    def next(self, online: Sequence[Player], allowed: Callable[[Match], bool]) -> Match | None:
        """An allowed match whose seats are all free."""
        if not self.can_fill(online):
            return None
        now = time.monotonic()
        self.paused = {lineup: until for lineup, until in self.paused.items() if until > now}
        short = [p for p in online if p.games < self._wanted and p.taken < p.seats]
        for leader in sorted(short, key=lambda p: (p.owner is None, p.games, self._rng.random())):
            if players := self._around(leader, online):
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
        """About how many games have yet to begin."""
        gaps = [max(self._wanted - player.games, 0) for player in online]
        return max([*gaps, math.ceil(sum(gaps) / self._seats)])

    def _around(self, leader: Player, online: Sequence[Player]) -> list[Player] | None:
        """The best lineup for `leader`, or None if one of its bots has no free seat yet."""
        lineup, enough = [leader], {}
        while len(lineup) < self._seats:
            enough[lineup[-1]] = _enough_meetings(lineup[-1], online)
            able = (player for player in online if lineup.count(player) < player.seats)
            lineup.append(min(able, key=lambda player: self._objections(player, lineup, enough)))
        free = all(player.taken + lineup.count(player) <= player.seats for player in lineup)
        return lineup if free and frozenset(lineup) not in self.paused else None

    def _objections(
        self, player: Player, lineup: list[Player], enough: dict[Player, int]
    ) -> tuple[float, ...]:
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
            lineup[0].met[player],
            player.games >= self._wanted,
            self._rng.random(),
        )


def _enough_meetings(player: Player, online: Sequence[Player]) -> int:
    """How often it may meet one rival. It uses the median, which one slow rival cannot lower."""
    rivals = (other for other in online if other.owner and other.party != player.party)
    return statistics.median_high([player.met[rival] for rival in rivals] or [0]) + _SPARE_MEETINGS
