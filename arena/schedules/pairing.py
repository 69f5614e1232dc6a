"""Who plays next. The field keeps changing, so a table is chosen when there is room for it."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from arena.model.names import LOCAL_OWNER

_SPARE_MEETINGS = 3  # with one rival, beyond the usual number


@dataclass(eq=False)
class Player:
    """One version of one bot, as far as choosing tables goes. A house bot has no owner."""

    name: str
    version: str = ""
    owner: str | None = None
    seats: int = 1  # the most that it plays at once
    taken: int = 0  # of those
    under_way: int = 0  # games
    games: int = 0  # stored or under way, as are the next two
    boards: Counter[int] = field(default_factory=Counter)
    met: Counter["Player"] = field(default_factory=Counter, repr=False)
    beside: Counter["Player"] = field(default_factory=Counter, repr=False)  # in games under way

    @property
    def party(self) -> object:
        """Bots of one party could collude. Without tokens, nobody knows whose is whose."""
        return self if self.owner in (None, LOCAL_OWNER) else self.owner


@dataclass(frozen=True, eq=False)
class Lineup:
    players: tuple[Player, ...]  # by seat
    board: int

    def count(self, step: int = 1) -> None:
        """Add this game to its players' tallies or, with -1, take it out."""
        for player, others in self._pairs():
            player.games += step
            player.boards[self.board] += step
            for other in others:
                player.met[other] += step

    def hold(self, step: int = 1) -> None:
        """Take all its seats at once or, with -1, give them back."""
        for player, others in self._pairs():
            player.taken += step * self.players.count(player)
            player.under_way += step
            for other in others:
                player.beside[other] += step

    def _pairs(self) -> Iterator[tuple[Player, set[Player]]]:
        everyone = set(self.players)
        return ((player, everyone - {player}) for player in everyone)


class Matchmaker:
    """Gives every player `wanted` games, beginning with whoever has the fewest."""

    def __init__(self, seats: int, boards: int, wanted: int, rng: random.Random) -> None:
        self._seats, self._boards, self._wanted, self._rng = seats, boards, wanted, rng

    def next(self, online: Sequence[Player], *, house_alone: bool) -> Lineup | None:
        """A table whose seats are all free. It has an entrant, unless `house_alone` is allowed."""
        if not self.can_fill(online):
            return None
        short = [p for p in online if p.games < self._wanted and p.taken < p.seats]
        for leader in sorted(short, key=lambda p: (p.owner is None, p.games, self._rng.random())):
            players = self._around(leader, online)
            if players and (house_alone or any(player.owner for player in players)):
                self._rng.shuffle(players)
                board = min(
                    range(self._boards), key=lambda b: (leader.boards[b], self._rng.random())
                )
                return Lineup(tuple(players), board)
        return None

    def can_fill(self, online: Sequence[Player]) -> bool:
        return len(online) > 1 and sum(player.seats for player in online) >= self._seats

    def missing(self, online: Iterable[Player]) -> int:
        """About how many games have yet to begin."""
        gaps = [max(self._wanted - player.games, 0) for player in online]
        return max([*gaps, math.ceil(sum(gaps) / self._seats)])

    def _around(self, leader: Player, online: Sequence[Player]) -> list[Player] | None:
        """None if it is better to wait for a busy bot than to make do with a free one."""
        table, enough = [leader], {}
        while len(table) < self._seats:
            enough[table[-1]] = _enough_meetings(table[-1], online)
            able = (player for player in online if table.count(player) < player.seats)
            table.append(min(able, key=lambda player: self._objections(player, table, enough)))
        free = all(player.taken + table.count(player) <= player.seats for player in table)
        return table if free else None

    def _objections(
        self, player: Player, table: list[Player], enough: dict[Player, int]
    ) -> tuple[float, ...]:
        """The weightiest first."""
        copies = table.count(player)
        entrants = [other for other in table if other.owner and player.owner]
        return (
            len(table) == copies,  # alone with its copies, a bot would not be rated
            copies if player.owner else 0,
            sum(other.party == player.party for other in entrants),
            # With every seat in use, those that come free together would play each other for ever.
            any(other.met[player] > enough[other] for other in entrants),
            player.taken + copies >= player.seats,
            # Half of a bot's seats stay free of any one rival, which may be a slow one.
            any(2 * player.beside[other] >= min(player.seats, other.seats) for other in entrants),
            copies,
            table[0].met[player],
            player.games >= self._wanted,
            self._rng.random(),
        )


def _enough_meetings(player: Player, online: Sequence[Player]) -> int:
    """By the median, which one slow rival cannot hold down."""
    rivals = (other for other in online if other.owner and other.party != player.party)
    return statistics.median_high([player.met[rival] for rival in rivals] or [0]) + _SPARE_MEETINGS
