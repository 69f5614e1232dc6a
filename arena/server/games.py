"""Dealing and playing a server's games. Each waits for its bots on a thread of its own."""

import asyncio
import functools
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from arena.loading import plugins
from arena.model.faults import Voided
from arena.model.league import League
from arena.model.record import Fault, Record
from arena.model.specs import BotSpec, GameSpec, Plugin
from arena.protocol.stream import Dropped, Stream
from arena.referee.game import STAND_IN, play_game, preflight
from arena.seats.inprocess import InProcessSeat
from arena.seats.remote import RemoteSeat
from arena.seats.seat import Seat
from arena.server.house import House
from arena.server.members import Connection, Member
from arena.server.outbound import Outbound
from arena.server.targets import allowances
from powergrid import Board

T = TypeVar("T")

_MAX_THREADS = 4096  # a thread is started only when no other is idle; other limits come first


class Games:
    def __init__(self, league: League, house: House) -> None:
        self._league = league
        self._house = house
        self._allow = allowances(league.server.allow)
        self._threads = ThreadPoolExecutor(_MAX_THREADS, "game")
        self._closed = False

    async def rated(self, members: Sequence[Member], board: Board) -> Record:
        seats = [self._seat(member) for member in members]
        game = self._deal([(member.name, member.version) for member in members], board)
        return await self.on_thread(play_game, game, seats)

    async def trial(self, name: str, version: str, line: Connection) -> Record:
        """A game against the stand-in, with the bot in seat 0. It is void if the line goes down."""

        def connect() -> Stream:
            if not line.up:
                raise Voided("the submission was abandoned")
            return self._open(line)

        rivals = range(self._league.seats - 1)
        seats = [
            RemoteSeat(connect),
            *(InProcessSeat(plugins.built_in()[STAND_IN]) for _ in rivals),
        ]
        bots = [(name, version), *((STAND_IN, "") for _ in rivals)]
        game = self._deal(bots, secrets.choice(self._league.boards))
        return await self.on_thread(play_game, game, seats)

    async def call(self, line: Outbound) -> Fault | None:
        """See whether a hosted bot is there. Raises `Refusal` if it may not be dialled."""
        league, seat = self._league, RemoteSeat(functools.partial(self._open, line))
        await self.on_thread(line.locate, self._allow)
        setup = league.boards[0], league.rules, league.seats, league.clocks
        return await self.on_thread(preflight, seat, *setup)

    async def on_thread(self, work: Callable[..., T], *args: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, *args)

    def void_all(self) -> None:
        """From now on, a game whose line is closed ends at once, and blames nobody."""
        self._closed = True
        self._house.close()

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)

    def _deal(self, bots: Sequence[tuple[str, str]], board: Board) -> GameSpec:
        """Each game draws a secret of its own. Nothing links two deals, or outlives a restart."""
        seed, league = secrets.randbits(256), self._league
        return GameSpec(
            key=secrets.randbits(63),
            deal=secrets.randbits(63),
            seed=seed,
            board=board,
            rules=league.rules,
            clocks=league.clocks,
            # The referee is handed its seats, and reads only names and versions from these.
            bots=tuple(BotSpec(name, Plugin(name), version) for name, version in bots),
        )

    def _seat(self, member: Member) -> Seat:
        if member.owner is None:
            return self._house.seat(member.name)
        return RemoteSeat(lambda: self._open(member.line))  # it may come back on another line

    def _open(self, line: Connection | None) -> Stream:
        if self._closed:
            raise Voided("the server is stopping")
        if line is None:
            raise Dropped("it is offline")
        return line.open()
