"""A contest's schedule. The field keeps changing, so each game is paired at its start."""

import random
import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from arena.model.bots import BotSpec, GameSpec
from arena.model.leagues import GAMES_PER_BOT, GAMES_PER_NEWCOMER, League
from arena.results.rows import Played
from arena.schedules.pairing import LadderPairing, Match, Pairing, Player
from arena.schedules.schedule import Schedule
from powergrid import Board

_PAUSE_AFTER_VOIDS = 300.0  # seconds before the bots of a game that was given up meet again


class Field(Protocol):
    """The bots of a contest. Other threads change them, and hold `lock` while they do."""

    lock: threading.RLock

    def online(self) -> Sequence[Player]: ...

    def playing(self) -> Sequence[Player]:
        """The bots that are in the table, online or not, or have games to finish."""


def secret_deal(league: League, bots: Iterable[BotSpec], board: Board, key: int = 0) -> GameSpec:
    """A game with a random seed of its own, so that no deal reveals anything about another."""
    deal, seed = secrets.randbits(63), secrets.randbits(256)
    return GameSpec(seed, board, league.rules, league.clocks, tuple(bots), key=key, deal=deal)


class Matchmaker(Schedule):
    """Games for whoever is online and short of them, or on a ladder for ever.

    Games among house bots and uploads would slow the server's other games. So unless they are
    played `on_workers`, one is dealt at a time, and one among house bots alone only when nothing
    else is under way.
    """

    endless = True

    def __init__(self, league: League, field: Field, *, on_workers: bool = False) -> None:
        self.settings = league.server  # The contest replaces it when the league file changes.
        self.pause = ""  # While this gives a reason, no game is dealt.
        self._continuous = league.server.continuous
        usual = GAMES_PER_NEWCOMER if self._continuous else GAMES_PER_BOT
        self.wanted = league.games_per_bot or usual
        self._league, self._field, self._on_workers = league, field, on_workers
        pairing = LadderPairing if self._continuous else Pairing
        self._pairing = pairing(league.seats, len(league.boards), self.wanted, random.Random())
        self._under_way: dict[int, Match] = {}
        self._here: set[int] = set()  # the keys of those that are played in the server
        self._boards = {board.digest: number for number, board in enumerate(league.boards)}

    def recount(
        self, latest: Iterable[Played], stored: Mapping[tuple[str, str], int], done: int
    ) -> None:
        """Set the tallies from the results. `stored` has each version's games that count."""
        players = {(each.bot.name, each.bot.version): each for each in self._field.playing()}
        for player in players.values():
            player.boards.clear()
            player.met.clear()
        for game in latest:
            if game.board_digest in self._boards:
                known = tuple(players[bot] for bot in game.bots if bot in players)
                Match(known, self._boards[game.board_digest]).count()
        for match in self._under_way.values():
            match.count()
        for key, player in players.items():
            player.games = stored.get(key, 0) + player.under_way
        self.done = done

    def rate(self, elo: Mapping[tuple[str, str], float | None]) -> None:
        """Take in the latest ratings, by first name and version. Any thread may call this."""
        with self._field.lock:
            for player in self._field.online():
                player.elo = elo.get((player.bot.name, player.bot.version))

    def games(self) -> Iterator[GameSpec | None]:
        while True:
            with self._field.lock:
                match = None if self.pause else self._next()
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
    def ahead(self) -> int:
        return self.settings.max_games if self._continuous else self.remaining

    @property
    def under_way(self) -> int:
        return len(self._under_way)

    @property
    def waiting(self) -> str:
        if self.pause:
            return self.pause
        with self._field.lock:
            online = self._field.online()
            if self._under_way:
                return ""
            if not (self._continuous or self._pairing.missing(online)):
                closed = self.settings.closed and "submissions have closed"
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
        if left <= 0 and self._continuous:
            return "It plays on, and its earlier games still count."
        if left <= 0:
            return "It has all its rated games, and plays on when another bot needs an opponent."
        ready = list({player, *self._ready()})
        if self.pause:
            when = "when play resumes"
        elif not self._pairing.can_fill(ready):
            when = f"when other bots are online to fill a table of {self._league.seats}"
        elif self._has_room() and self._pairing.next(ready, Match.has_entrant):
            when = "now"
        else:
            when = "as soon as a table is free"
        if self._continuous:
            return f"Rated games begin {when}: it goes first for {left:,} more, and then plays on."
        return f"Rated games begin {when}: it has {left:,} to play."

    def _ready(self) -> list[Player]:
        return [player for player in self._field.online() if player.bot.name not in self.absent]

    def _has_room(self) -> bool:
        return len(self._here) < self.settings.max_games

    def _next(self) -> Match | None:
        ready = self._ready()
        here = self._has_room() and any(not p.is_local and p.taken < p.seats for p in ready)
        if self._on_workers:
            # A game that is dealt before a worker wants it would keep a newcomer waiting.
            room = len(self._under_way) - len(self._here) < self.settings.max_games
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
        if not self._continuous:  # A ladder has no last game to count down to.
            self.remaining = len(self._under_way) + self._pairing.missing(self._field.online())
