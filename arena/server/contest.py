"""An open league: it feeds the tournament loop, and keeps track of who is online."""

import math
import threading
import time
from collections.abc import Iterator
from functools import cached_property

from arena.executors.software import Software, installed
from arena.executors.threads import Threads
from arena.model.faults import Voided
from arena.model.league import League
from arena.model.record import Fault, FaultKind
from arena.model.specs import BotSpec, Remote
from arena.protocol.refusals import Refusal
from arena.reports import messages
from arena.results.tokens import Tokens
from arena.results.values import Progress
from arena.results.writer import Writer
from arena.schedules.matchmaker import Matchmaker
from arena.server.entry_rules import EntryRules
from arena.server.inbound import Inbound
from arena.server.log import notices
from arena.server.outbound import Outbound
from arena.server.registry import Member, Registry
from arena.server.targets import allowances
from arena.tournament.jobs import Steps
from arena.tournament.loop import Tournament
from arena.v1 import arena_pb2 as pb

_CHECK_WHEN_UP, _CHECK_WHEN_DOWN = 30.0, 3.0  # seconds between health checks of an idle hosted bot


class Contest:
    """`follow` runs on the main thread. The service reaches `registry` from its event loop."""

    def __init__(self, league: League, results: Writer, tokens: Tokens, threads: Threads) -> None:
        self.league, self.threads, self._results = league, threads, results
        self.registry = Registry(league, results, tokens, threads.host.capacity)
        self.rules = EntryRules(self.registry, league.server)
        self._entrants = results.entrants()
        self._left = {bot.key for bot in self._entrants if not bot.counts}
        self._void: frozenset[int] = frozenset()  # the games that the matchmaker does not count
        games = (game for game in results.played() if self._left.isdisjoint(game.bots))
        self.matchmaker = Matchmaker(league, self.registry, games, on_workers=bool(threads.workers))
        self._follow_voids()
        self.progress = Progress(self.matchmaker.done)
        self._announced = results.last_id()

    @property
    def edition(self) -> int:
        return self.registry.edition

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
            if records:
                self._announce()
            registry.refresh()
            with registry.lock:
                self._follow_voids()
                self._review()
                while registry.arrivals:
                    tournament.absences.forget(registry.arrivals.pop())
                progress = tournament.status.progress
                if records or progress != self.progress:
                    registry.edition += 1
                self.progress = progress
            yield

    def close(self) -> None:
        """Hang up on every bot. The games under way are void."""
        self.threads.abort()
        with self.registry.lock:
            for member in [*self.registry.current.values(), *self.registry.retiring]:
                if member.connection:
                    member.connection.close()

    def health_check(self, hosted: Outbound) -> Fault | None:
        """See whether a hosted bot is there. Raises `Refusal` if it may not be dialled."""
        hosted.locate(allowances(self.league.server.allow))
        return self.threads.host.check(BotSpec("", Remote(open=hosted.open)))

    def _follow_voids(self) -> None:
        void = self.registry.actions.void
        if void is self._void:
            return
        for id in void ^ self._void:
            game = self._results.find(self._results.record(id).key)
            if game and self._left.isdisjoint(game.bots):
                self.matchmaker.count(game, -1 if id in void else 1)
        self._void = void

    def _announce(self) -> None:
        """Tell the bots of the games that have just been stored."""
        for game in self._results.games(everything=True, after=self._announced):
            self._announced = game.id
            for id, seat in dict(zip(game.version_ids, game.seats, strict=True)).items():
                if id > len(self._entrants):
                    self._entrants = self._results.entrants()
                entrant = self._entrants[id - 1]
                with self.registry.lock:
                    member = self.registry.player(*entrant.key)
                if isinstance(connection := member.connection, Inbound):
                    message = messages.game_message(game, entrant.owner_id or 0)
                    connection.send(pb.DialInResponse(game=message))
                elif connection:
                    connection.checked = time.monotonic()
                    if seat.fault and seat.fault.kind is FaultKind.UNREACHABLE:
                        connection.up = False

    def _review(self) -> None:
        """See who has come, who has gone, and who may go now that its last game is over."""
        registry = self.registry
        for member in [member for member in registry.retiring if not member.under_way]:
            registry.retiring.remove(member)
            connection, member.connection = member.connection, None
            if connection:
                connection.close(member.farewell)
        for member in registry.current.values():
            if member.owner is not None:
                self._review_entrant(member, registry.tokens.admits(member.owner))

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
            hosted.up = self.health_check(hosted) is None
        except (Refusal, Voided):
            hosted.up = False
        hosted.checked = time.monotonic()
        self.threads.wake()
