"""An open league: it feeds the loop, knows who is online, and tells bots of their games."""

import math
import threading
import time
from collections.abc import Iterator
from functools import cached_property, lru_cache

from arena.league.loop import Tournament
from arena.league.play import Steps
from arena.model.bots import BotSpec, Remote
from arena.model.games import Fault, FaultKind, Voided
from arena.model.leagues import MAX_BOTS, League, Server
from arena.reports import protobuf
from arena.reports.standings import Standings
from arena.results.database import NoRoom
from arena.results.reader import Results
from arena.results.rows import Progress
from arena.results.tokens import Tokens
from arena.results.writer import Writer
from arena.schedules.matchmaker import Matchmaker
from arena.server.disk import SHORT, Disk
from arena.server.entry_rules import EntryRules
from arena.server.handling import notices
from arena.server.inbound import Inbound
from arena.server.links import Outbound, allowances
from arena.server.registry import Member, Registry
from arena.server.upkeep import Upkeep
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from arena.workers.executor import Software, installed
from arena.workers.threads import Threads

_CHECK_WHEN_UP, _CHECK_WHEN_DOWN = 30.0, 3.0  # seconds between health checks of an idle hosted bot


class Contest:
    """A league that takes entrants. `follow` runs on the main thread, beside the event loop."""

    def __init__(
        self, league: League, results: Writer, reader: Results, tokens: Tokens, threads: Threads
    ) -> None:
        self.league, self.threads, self._results = league, threads, results
        self.registry = Registry(league, results, reader, tokens, threads.host.capacity)
        self.rules = EntryRules(self.registry)
        self.matchmaker = Matchmaker(league, self.registry, on_workers=bool(threads.workers))
        self._upkeep = Upkeep(league, results, self.registry, self.matchmaker)
        self.disk = Disk(results.path)
        self._pause_if_short(None)
        self.standings: Standings | None = None  # The broadcast sets it, from another thread.
        self.progress = Progress(self.matchmaker.done)
        self._announced = results.last_id()
        self._entrant = lru_cache(MAX_BOTS)(results.entrant)  # Only what never changes is read.

    @cached_property
    def software(self) -> Software:
        """What uploads find where they are played. It may take a moment, and needs the workers."""
        return self.threads.call(installed, self.league.server.sandbox)

    def accepted(self, member: Member) -> pb.Accepted:
        """The answer for a bot that has just been admitted. The caller holds the lock."""
        self.threads.wake()
        return pb.Accepted(
            name=self.registry.bots.now(member.bot.name),
            version=member.bot.version,
            owner=self.registry.owners.now(member.owner or ""),
            games=member.stored,
            outlook=self.matchmaker.outlook(member),
        )

    def follow(self, tournament: Tournament, steps: Steps) -> Iterator[None]:
        """Go through the loop's steps until a signal. Yields after each."""
        registry = self.registry
        for records in steps:
            registry.refresh()
            try:
                if records:
                    self._announce()
                with registry.lock:
                    self._upkeep.follow(self.standings)
                    self._review()
            except NoRoom as error:  # The next step tries again.
                self._pause_if_short(error)
            else:
                self._pause_if_short(tournament.no_room)
            with registry.lock:
                while registry.came_online:
                    tournament.absences.forget(registry.came_online.pop())
                progress = tournament.status.progress
                if records or progress != self.progress:
                    registry.edition += 1
                self.progress = progress
            yield

    def change(self, settings: Server) -> None:
        """Put new settings in force. Whatever is under way or was accepted stays."""
        registry, host = self.registry, self.threads.host
        with registry.lock:
            registry.settings = self.matchmaker.settings = settings
            host.max_games = settings.max_games
            for member in registry.current.values():
                if member.owner is None:
                    member.seats = host.capacity(member.bot)
            registry.edition += 1

    def close(self) -> None:
        """Hang up on every bot. The games under way are void."""
        self.threads.abort()
        with self.registry.lock:
            for member in self.registry.playing():
                if member.connection:
                    member.connection.close()

    def health_check(self, hosted: Outbound) -> Fault | None:
        """See whether a hosted bot is there. Raises `Refusal` if it may not be dialled."""
        hosted.locate(allowances(self.registry.settings.allow))
        fault = self.threads.host.check(BotSpec("", Remote(open=hosted.open)))
        hosted.reachable, hosted.checked = fault is None, time.monotonic()
        return fault

    def _pause_if_short(self, failure: NoRoom | None) -> None:
        self.disk.look(failure)
        self.matchmaker.pause = f"paused, since {SHORT}" if self.disk.short else ""

    def _announce(self) -> None:
        """Tell the bots of the games that have just been stored."""
        all_count = True
        for game in self._results.games(everything=True, after=self._announced):
            self._announced = game.id
            all_count &= game.counts
            for id, seat in dict(zip(game.version_ids, game.seats, strict=True)).items():
                entrant = self._entrant(id)
                member = self.registry.versions.get(entrant.key)
                connection = member.connection if member else None
                if isinstance(connection, Inbound):
                    message = protobuf.game_message(game, entrant.owner_id or 0)
                    connection.send(pb.DialInResponse(game=message), urgent=False)
                elif connection:
                    connection.checked = time.monotonic()
                    if seat.fault and seat.fault.kind is FaultKind.UNREACHABLE:
                        connection.reachable = False
        if not all_count:  # One of its bots was banned while it was under way.
            with self.registry.lock:
                self._upkeep.recount()

    def _review(self) -> None:
        """See who has come, who has gone, and who may go now that its last game is over."""
        registry = self.registry
        for member in [member for member in registry.retiring if not member.under_way]:
            registry.forget(member)
            connection, member.connection = member.connection, None
            if connection:
                connection.close(member.farewell)
        for member in registry.current.values():
            if member.owner is not None:
                self._review_entrant(member, registry.admits(member.owner))

    def _review_entrant(self, member: Member, admitted: bool) -> None:
        connection, name = member.connection, self.registry.bots.now(member.bot.name)
        online = admitted and (member.is_local or bool(connection and connection.up))
        if online != member.online:
            self.registry.set_online(member, online=online)
            notices.info("%s is %s.", name, "back online" if online else "offline")
        if member.under_way:
            return
        if isinstance(connection, Inbound) and connection.leaving:
            connection.close(f"{name} is offline, and keeps its rating.{connection.why_leaving}")
        elif isinstance(connection, Outbound) and admitted:
            pause = _CHECK_WHEN_UP if connection.up else _CHECK_WHEN_DOWN
            if time.monotonic() > connection.checked + pause:
                connection.checked = math.inf
                threading.Thread(target=self._check_again, args=[connection], daemon=True).start()

    def _check_again(self, hosted: Outbound) -> None:
        try:
            self.health_check(hosted)
        except (Refusal, Voided):
            hosted.reachable, hosted.checked = False, time.monotonic()
        self.threads.wake()
