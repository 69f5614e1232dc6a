"""A contest's schedule. The field keeps changing, so each game is paired at its start."""

import math
import random
import secrets
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from arena.model.bots import LOCAL_OWNER, BotSpec, GameSpec
from arena.model.leagues import GAMES_PER_BOT, League
from arena.results.rows import Played
from arena.schedules.schedule import Schedule
from powergrid import Board

_SPARE_MEETINGS = 3  # with one rival, beyond the usual number
_PAUSE_AFTER_VOIDS = 300.0  # seconds before the bots of a game that was given up meet again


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


class Field(Protocol):
    """The bots of a contest. Other threads change them, and hold `lock` while they do."""

    lock: threading.RLock

    def online(self) -> Sequence[Player]: ...

    def player(self, name: str, version: str) -> Player: ...


def secret_deal(league: League, bots: Iterable[BotSpec], board: Board, key: int = 0) -> GameSpec:
    """A game with a random seed of its own, so that no deal reveals anything about another."""
    deal, seed = secrets.randbits(63), secrets.randbits(256)
    return GameSpec(seed, board, league.rules, league.clocks, tuple(bots), key=key, deal=deal)


class Matchmaker(Schedule):
    """Games for whoever is online and short of them. `counted` has the stored games that count.

    Games among house bots and uploads would slow the server's other games. So unless they are
    played `on_workers`, one is dealt at a time, and one among house bots alone only when nothing
    else is under way.
    """

    endless = True

    def __init__(
        self, league: League, field: Field, counted: Iterable[Played], *, on_workers: bool = False
    ) -> None:
        self.wanted = league.games_per_bot or GAMES_PER_BOT
        self._league, self._field, self._on_workers = league, field, on_workers
        self._pairing = Pairing(league.seats, len(league.boards), self.wanted, random.Random())
        self._under_way: dict[int, Match] = {}
        self._here: set[int] = set()  # the keys of those that are played in the server
        self._boards = {board.digest: number for number, board in enumerate(league.boards)}
        for game in counted:
            self.count(game)

    def count(self, game: Played, step: int = 1) -> None:
        """Add a stored game to the tallies or, with -1, take it out, so that it is made up for."""
        if game.board_digest in self._boards:
            players = tuple(self._field.player(*bot) for bot in game.bots)
            Match(players, self._boards[game.board_digest]).count(step)
            self.done += step

    def games(self) -> Iterator[GameSpec | None]:
        while True:
            with self._field.lock:
                match = self._next()
                game = self._begin(match) if match else None
                self._count_remaining()
            yield game

    def observe(self, games: Sequence[Played]) -> None:
        with self._field.lock:
            for game in games:
                self._end(game.key)
            self.done += len(games)
            self._count_remaining()

    def again(self, game: GameSpec) -> GameSpec | None:
        """The bots have seen part of a void game's deck, so it is dealt anew."""
        with self._field.lock:
            match = self._under_way.get(game.key)
            if match and set(match.players) <= set(self._field.online()):
                return secret_deal(self._league, game.bots, game.board, game.key)
            self.postpone(game)
            return None

    def postpone(self, game: GameSpec) -> None:
        with self._field.lock:
            if game.key in self._under_way:
                self._end(game.key).count(-1)

    def give_up(self, game: GameSpec, reason: str) -> None:
        with self._field.lock:
            players = frozenset(self._under_way[game.key].players)
            self._pairing.paused[players] = time.monotonic() + _PAUSE_AFTER_VOIDS
            self.postpone(game)

    @property
    def waiting(self) -> str:
        with self._field.lock:
            online = self._field.online()
            if self._under_way:
                return ""
            if not self._pairing.missing(online):
                closed = self._league.server.closed and "submissions have closed"
                state = "every bot that is online has its games; " if online else ""
                return state + (closed or "waiting for submissions")
            if not self._pairing.can_fill(online):
                return f"waiting for more bots, to fill a table of {self._league.seats}"
            if any(player.bot.name in self.absent for player in online):
                return "waiting for a bot that does not answer"
            return "pausing after a game that was void three times" if self._pairing.paused else ""

    def outlook(self, player: Player) -> str:
        """When a bot that has just been admitted will play. The caller holds the lock."""
        left = self.wanted - player.stored
        if left <= 0:
            return "It has all its rated games, and plays on when another bot needs an opponent."
        ready = list({player, *self._ready()})
        if not self._pairing.can_fill(ready):
            when = f"when other bots are online to fill a table of {self._league.seats}"
        elif self._has_room() and self._pairing.next(ready, Match.has_entrant):
            when = "now"
        else:
            when = "as soon as a table is free"
        return f"Rated games begin {when}: it has {left:,} to play."

    def _ready(self) -> list[Player]:
        return [player for player in self._field.online() if player.bot.name not in self.absent]

    def _has_room(self) -> bool:
        return len(self._here) < self._league.server.max_games

    def _next(self) -> Match | None:
        ready = self._ready()
        here = self._has_room() and any(not p.is_local and p.taken < p.seats for p in ready)
        if self._on_workers:
            # A game that is dealt before a worker wants it would keep a newcomer waiting.
            room = len(self._under_way) - len(self._here) < self._league.server.max_games
            uploads = house = room and not self.queued
        else:
            house = not self._under_way
            uploads = self._has_room() and not any(map(Match.is_local, self._under_way.values()))
            uploads &= any(player.owner and player.is_local for player in ready)

        def allowed(match: Match) -> bool:
            if not match.is_local():
                return here
            return uploads if match.has_entrant() else house

        return self._pairing.next(ready, allowed) if here or uploads or house else None

    def _begin(self, match: Match) -> GameSpec:
        key = secrets.randbits(63)
        self._under_way[key] = match
        if not (match.is_local() and self._on_workers):
            self._here.add(key)
        match.count()
        match.hold(seats=key in self._here)
        bots = (player.bot for player in match.players)
        return secret_deal(self._league, bots, self._league.boards[match.board], key)

    def _end(self, key: int) -> Match:
        match = self._under_way.pop(key)
        match.hold(-1, seats=key in self._here)
        self._here.discard(key)
        return match

    def _count_remaining(self) -> None:
        self.remaining = len(self._under_way) + self._pairing.missing(self._field.online())
