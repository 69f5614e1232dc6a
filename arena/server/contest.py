"""A league that stays open: it gives games to whoever is online and short of them.

Everything here runs on the event loop, so nothing is locked.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import Callable
from typing import Any, cast

from arena.errors import ArenaError
from arena.loading.sources import read_target, written
from arena.model.faults import Voided, describe
from arena.model.league import League
from arena.model.record import Record
from arena.protocol.limits import GAMES_PER_BOT, USUAL_SEATS
from arena.protocol.refusals import Refusal
from arena.results.values import Entrant, Game, Progress
from arena.results.writer import Writer
from arena.schedules.pairing import Lineup, Matchmaker
from arena.server.games import Games
from arena.server.house import House
from arena.server.inbound import Inbound
from arena.server.members import Connection, Member, stored_tables
from arena.server.outbound import Outbound
from arena.server.tokens import Tokens
from arena.standings import messages
from arena.tournament.absences import FAULTS_IN_A_ROW
from arena.tournament.pace import Pace
from arena.v1 import arena_pb2 as pb

_TICK = 0.25  # seconds between looks at the tokens and the time
_CALL_WHEN_UP, _CALL_WHEN_DOWN = 30.0, 3.0  # seconds between calls to an idle hosted bot
_REST_AFTER_VOID = 1.0


class Contest:
    """`edition` rises whenever something has changed that a watcher would see."""

    def __init__(
        self,
        league: League,
        results: Writer,
        tokens: Tokens,
        house: House,
        notice: Callable[[str], None],
    ) -> None:
        self.league, self.results, self.tokens, self.notice = league, results, tokens, notice
        self.games = Games(league, house)
        self.wanted = league.games_per_bot or GAMES_PER_BOT
        self.current: dict[str, Member] = {}  # the bots in the table, by name
        self.edition = 0
        self.progress = Progress(results.count())
        self._known: dict[tuple[str, str], Member] = {}  # every version
        self._retiring: set[Member] = set()  # out of the table, with games to finish
        self._matchmaker = Matchmaker(
            league.seats, len(league.boards), self.wanted, random.Random()
        )
        self._tables: set[Lineup] = set()
        self._done = self.progress.done
        self._pace = Pace(time.monotonic())
        self._wake = asyncio.Event()
        self._tasks = asyncio.TaskGroup()
        for bot in results.entrants():
            if bot.current and bot.counts:
                self._restore(bot, house)
        for table in stored_tables(results, league, self._member):
            table.count()

    async def run(self) -> None:
        """Play until cancelled. Games under way are then void."""
        try:
            async with self._tasks:
                while True:
                    self._wake.clear()
                    self._review()
                    self._fill_tables()
                    self._report()
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(_TICK):
                            await self._wake.wait()
        finally:
            self.games.void_all()
            for member in [*self.current.values(), *self._retiring]:
                if member.line:
                    member.line.close()

    def wake(self) -> None:
        self._wake.set()

    def refresh_tokens(self) -> None:
        try:
            self.tokens.refresh()
        except ArenaError as error:
            self.notice(f"The tokens stay as they were: {error}")

    def admit(self, name: str, version: str, owner: str, line: Connection, seats: int) -> Member:
        """Put a bot in the table, for good once this returns, in place of any other version."""
        address, details = None, dict[str, Any](max_games=seats)
        if isinstance(line, Outbound):
            address = written(line.address)
            details |= {"ca": line.ca}
        self.tokens.keep_bot_token(name, line.token if isinstance(line, Outbound) else None)
        self.results.enter(name, version, owner=owner, address=address, details=details)
        member = self._member(name, version)
        if (old := self.current.get(name)) and old is not member:
            self._retire(old, f"{name} has been replaced by another version.")
        if member.line:
            member.line.close(f"{name} has been submitted again from elsewhere.")
        self._retiring.discard(member)
        self.current[name], member.owner = member, owner
        member.connect(line, seats)
        self._show(member, online=True)
        self.wake()
        return member

    def withdraw(self, member: Member) -> None:
        self.tokens.keep_bot_token(member.name, None)
        self.results.retire(member.name)
        self._retire(member, f"{member.name} has been withdrawn.")
        self.edition += 1
        self.wake()

    def outlook(self, member: Member) -> str:
        """When a bot that has just been admitted will play."""
        left = self.wanted - (member.games - member.under_way)
        if left <= 0:
            return "It has all its rated games, and plays on when another bot needs an opponent."
        ready = self._ready()
        if not self._matchmaker.can_fill(ready):
            when = f"when other bots are online to fill a table of {self.league.seats}"
        elif self._has_room() and self._matchmaker.next(ready, house_alone=False):
            when = "now"
        else:
            when = "as soon as a table is free"
        return f"Rated games begin {when}: it has {left:,} to play."

    def _member(self, name: str, version: str) -> Member:
        if (name, version) not in self._known:
            self._known[name, version] = Member(name, version)
        return self._known[name, version]

    def _restore(self, bot: Entrant, house: House) -> None:
        member = self.current[bot.name] = self._member(bot.name, bot.version)
        if not bot.submitted:
            member.connect(None, house.seats(bot.name))
            member.online = True
            return
        line, token = None, self.tokens.bot_token(bot.name)
        if bot.address:
            line = Outbound(read_target(bot.address), token, bot.details.get("ca", ""))
        member.owner = bot.owner
        member.connect(line, bot.details.get("max_games", USUAL_SEATS))
        member.checked -= _CALL_WHEN_DOWN
        self._show(member, online=False)

    def _retire(self, member: Member, farewell: str) -> None:
        del self.current[member.name]
        member.farewell, member.online = farewell, False
        self._retiring.add(member)

    def _review(self) -> None:
        """See who has come, who has gone, and who may go now that its last game is over."""
        self.refresh_tokens()
        for member in [member for member in self._retiring if not member.under_way]:
            self._retiring.remove(member)
            line, member.line = member.line, None
            if line:
                line.close(member.farewell)
        for member in self.current.values():
            if member.owner is not None:
                self._attend(member, self.tokens.admits(member.owner))

    def _attend(self, member: Member, admitted: bool) -> None:
        line = member.line
        online = bool(admitted and line and line.up)
        if online != member.online:
            self._show(member, online=online)
            self.notice(f"{member.name} is {'back online' if online else 'offline'}.")
        if member.under_way:
            return
        if isinstance(line, Inbound) and line.leaving:
            line.close(f"{member.name} is offline, and keeps its rating.")
        elif isinstance(line, Outbound) and admitted:
            pause = _CALL_WHEN_UP if line.up else _CALL_WHEN_DOWN
            if time.monotonic() > member.checked + pause:
                member.checked = float("inf")
                self._tasks.create_task(self._call(member, line))

    def _show(self, member: Member, *, online: bool) -> None:
        member.online = online
        self.results.set_online(member.name, online)
        self.edition += 1

    async def _call(self, member: Member, line: Outbound) -> None:
        try:
            line.up = await self.games.call(line) is None
        except (Refusal, Voided):
            line.up = False
        member.checked = time.monotonic()
        self.wake()

    def _ready(self) -> list[Member]:
        now = time.monotonic()
        return [m for m in self.current.values() if m.online and m.rests_until <= now]

    def _has_room(self) -> bool:
        return len(self._tables) < self.league.server.max_games

    def _fill_tables(self) -> None:
        ready = self._ready()
        # A game among house bots never waits for the network, and would slow all that do.
        while self._has_room() and (
            table := self._matchmaker.next(ready, house_alone=not self._tables)
        ):
            self._tables.add(table)
            table.count()
            table.hold()
            self._tasks.create_task(self._play(table))

    async def _play(self, table: Lineup) -> None:
        members = cast(tuple[Member, ...], table.players)
        try:
            record = await self.games.rated(members, self.league.boards[table.board])
        except Exception as error:  # whatever fails in one game, the contest goes on
            table.count(-1)
            self.notice(f"A game is void, and blames nobody: {describe(error)}.")
            await asyncio.sleep(_REST_AFTER_VOID)
        else:
            self._announce(record, await self.games.on_thread(self._store, record), set(members))
        table.hold(-1)
        self._tables.remove(table)
        self.wake()

    def _store(self, record: Record) -> Game:
        with self.results.database.transaction():
            self.results.store([record])
            return self.results.game(self.results.last_id())

    def _announce(self, record: Record, game: Game, members: set[Member]) -> None:
        self._done += 1
        self.edition += 1
        self._pace.add(1, time.monotonic())
        for member in members:
            if isinstance(member.line, Inbound):
                member.line.tell(pb.DialInResponse(game=messages.game_message(game, member.owner)))
            if member.note(record):
                self.notice(
                    f"{member.name} failed to answer in {FAULTS_IN_A_ROW} games in a row. "
                    "Until it does, it gets a game only now and then."
                )

    def _report(self) -> None:
        online = [member for member in self.current.values() if member.online]
        missing = self._matchmaker.missing(online)
        if self._tables:
            total = self._done + len(self._tables) + missing
            progress = Progress(self._done, total, self._pace.rate)
        else:
            self._pace = Pace(time.monotonic())
            progress = Progress(self._done, waiting=self._idleness(online, missing))
        if progress != self.progress:
            self.progress = progress
            self.results.report(progress)
            self.edition += 1

    def _idleness(self, online: list[Member], missing: int) -> str:
        if not missing:
            closed = self.closed and "submissions have closed"
            state = "every bot that is online has its games; " if online else ""
            return state + (closed or "waiting for submissions")
        if self._matchmaker.can_fill(online):
            return "waiting for a bot that does not answer"
        return f"waiting for more bots, to fill a table of {self.league.seats}"

    @property
    def closed(self) -> bool:
        """Whether the deadline for submissions has passed."""
        closes = self.league.server.closes
        return closes is not None and time.time() > closes.timestamp()
