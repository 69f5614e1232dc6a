"""An open league: it feeds the loop, knows who is online, and tells entrants how they stand."""

import asyncio
import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Self

from grpc import StatusCode

from arena.errors import ArenaError, InputError
from arena.league.loop import Tournament
from arena.league.play import Steps
from arena.league.trials import refused_output
from arena.model.bots import NUMBERED, BotSpec, Files, Remote
from arena.model.games import Fault, FaultKind, Record, Voided
from arena.model.leagues import League, LeagueFiles
from arena.programs import packing
from arena.programs.store import Store
from arena.reports import protobuf
from arena.reports.league_reader import FileReader, Query, ReaderProcess, Report, reader_process
from arena.reports.standings import Snapshot, Standings
from arena.results.arrivals import Arrival, arrivals
from arena.results.reader import Results, refusals, uploads
from arena.results.rows import Entrant, Progress
from arena.results.tokens import Tokens
from arena.results.writer import Writer
from arena.schedules.matchmaker import Matchmaker
from arena.seats.logs import LOG_BYTES, LogFolder
from arena.server.entry_rules import EntryRules
from arena.server.handling import notices
from arena.server.links import Inbound, Outbound, allowances
from arena.server.registry import Member, Registry
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from arena.workers.executor import Software, installed
from arena.workers.threads import Threads

_CHECK_WHEN_UP, _CHECK_WHEN_DOWN = 30.0, 3.0  # seconds between health checks of an idle hosted bot
_POLL_INTERVAL = 0.02
_LATEST_UPLOADS = 25  # This is more than may wait.
_SHARE_OF_A_CORE = 0.25  # the most that rating may take, when there are hundreds of bots
_MIN_PERIOD = 0.25  # seconds from one update to the next
_MAX_PERIOD = 5.0  # the first rating reads every game, so it says nothing of the next one's cost


class Contest:
    """A league that takes entrants. `follow` runs on the main thread, beside the event loop."""

    def __init__(
        self, league: League, results: Writer, reader: Results, tokens: Tokens, threads: Threads
    ) -> None:
        self.league, self.threads, self._results = league, threads, results
        self.registry = Registry(league, results, reader, tokens, threads.host.capacity)
        self.rules = EntryRules(self.registry, league.server)
        self._entrants = results.entrants()
        self._left = {bot.key for bot in self._entrants if not bot.counts}
        self._void: frozenset[int] = frozenset()  # the games that the matchmaker does not count
        games = (game for game in results.played() if self._left.isdisjoint(game.bots))
        self.matchmaker = Matchmaker(league, self.registry, games, on_workers=bool(threads.workers))
        self._banned = self.registry.actions.banned
        self._follow_voids()
        self.progress = Progress(self.matchmaker.done)
        self._announced = results.last_id()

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
                self._follow_bans(records)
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
            for member in self.registry.playing():
                if member.connection:
                    member.connection.close()

    def health_check(self, hosted: Outbound) -> Fault | None:
        """See whether a hosted bot is there. Raises `Refusal` if it may not be dialled."""
        hosted.locate(allowances(self.league.server.allow))
        fault = self.threads.host.check(BotSpec("", Remote(open=hosted.open)))
        hosted.reachable, hosted.checked = fault is None, time.monotonic()
        return fault

    def _follow_bans(self, just_stored: list[Record]) -> None:
        """A banned bot's games do not count, so its opponents get others in their place."""
        for record in just_stored if self._banned else ():
            game = self._results.find(record.key)
            if game and not self._left.isdisjoint(game.bots):
                self.matchmaker.count(game, -1)
        if self._banned == self.registry.actions.banned:
            return
        self._banned, before = self.registry.actions.banned, self._left
        self._left = {bot.key for bot in self._results.entrants() if not bot.counts}
        void = {self._results.record(id).key for id in self._void}
        for game in self._results.played():
            counts = self._left.isdisjoint(game.bots)
            if game.key not in void and counts != before.isdisjoint(game.bots):
                self.matchmaker.count(game, 1 if counts else -1)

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
                    message = protobuf.game_message(game, entrant.owner_id or 0)
                    connection.send(pb.DialInResponse(game=message))
                elif connection:
                    connection.checked = time.monotonic()
                    if seat.fault and seat.fault.kind is FaultKind.UNREACHABLE:
                        connection.reachable = False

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


class Teams:
    """The answers to an entrant's questions about the contest and about their own bots.

    Its methods read files, so call them off the event loop. Owners go by their first names.
    """

    def __init__(self, contest: Contest, results: Results) -> None:
        self._contest, self._registry, self._results = contest, contest.registry, results
        self._store = Store.beside(results.path)
        self._logs = LogFolder(LeagueFiles.of(results.path).logs)

    def about(self, owner: str | None) -> pb.GetContestResponse:
        league, rules = self._contest.league, self._contest.league.server
        about = pb.GetContestResponse(
            league=league.name,
            seats=league.seats,
            boards=[board.id for board in league.boards],
            games_per_bot=self._contest.matchmaker.wanted,
            clock=protobuf.clocks_message(league.clocks),
            uploads=rules.uploads,
            dial_in=rules.dial_in,
            bots_per_owner=rules.bots_per_owner,
            submissions_per_minute=rules.submissions_per_minute,
        )
        about.now.GetCurrentTime()
        if closes := self._registry.closes(owner):
            about.closes.FromSeconds(int(closes))
        if rules.uploads:
            most, limits = packing.limits(rules.max_upload), about.upload_limits
            limits.bytes, limits.unpacked_bytes = most.packed, most.unpacked
            limits.files, limits.storage_bytes = most.entries, rules.storage_per_owner
            limits.sandbox = rules.sandbox
            about.software.CopyFrom(pb.Software(**self._contest.software._asdict()))
        if owner:
            about.team.CopyFrom(self._team(owner))
        return about

    def _team(self, owner: str) -> pb.Team:
        name, id = self._results.owner_names().now(owner), self._results.owner_id(owner)
        own = [upload for upload in uploads(self._results) if upload.owner == owner]
        sizes = {upload.bundle: upload.size for upload in own}
        team = pb.Team(owner=name, id=id, stored_bytes=self._registry.stored_bytes(owner))
        for bot in self._results.entrants():
            if bot.owner_id == id:
                version = protobuf.version_message(bot)
                version.uploaded, version.size = bot.bundle in sizes, sizes.get(bot.bundle, 0)
                team.versions.append(version)
        if refused := refusals(self._results).get(owner):
            team.last_refusal.name, team.last_refusal.reason = refused.name, refused.reason
            team.last_refusal.time.FromSeconds(refused.time)
        latest = arrivals(self._results, owner)[-_LATEST_UPLOADS:]
        team.uploads.extend(upload_message(self._registry, upload) for upload in latest)
        if failed := [each for each in team.uploads if each.state == "refused"]:
            with suppress(OSError):
                failed[-1].output = refused_output(self._results.path, owner).read_bytes()
        return team

    def code(self, owner: str, text: str, target: IO[bytes]) -> str:
        """Write an upload's files as a zip, and return a name for it. `text` may end in `@N`."""
        bot = self._upload(owner, text)
        files = Files(self._store.bundle(bot.bundle), store=self._store.path)
        packing.pack(packing.contents(files), target)
        return _file_name(bot, ".zip")

    def output(self, owner: str, text: str, target: IO[bytes]) -> str:
        """Write the latest of what a bot has printed, and return a name for it."""
        bot = self._upload(owner, text)
        for part in self._logs.files(bot.key[0]):
            with suppress(FileNotFoundError):
                target.write(part.read_bytes()[-LOG_BYTES:])
        return _file_name(bot, ".log")

    def _upload(self, owner: str, text: str) -> Entrant:
        """The version that `text` names, or else the bot's last upload."""
        numbered = None if self._registry.knows(text) else NUMBERED.fullmatch(text)
        try:
            name = self._registry.spelling(numbered[1] if numbered else text)
        except InputError as error:
            raise Refusal(StatusCode.INVALID_ARGUMENT, str(error)) from error
        shown = self._registry.bots.now(name)
        versions = [bot for bot in self._results.entrants() if bot.key[0] == name]
        id = self._results.owner_id(owner)
        if not all(bot.submitted and bot.owner_id == id for bot in versions):
            raise Refusal(StatusCode.PERMISSION_DENIED, f"only its owner may download {shown}")
        sent = [upload.version for upload in uploads(self._results) if upload.name == name]
        if numbered and not 1 <= int(numbered[2]) <= len(versions):
            cause = f"the versions of {shown} go from 1 to {len(versions)}"
            raise Refusal(StatusCode.NOT_FOUND, cause)
        wanted = [versions[int(numbered[2]) - 1].key[1]] if numbered else sent[-1:]
        if not (wanted and wanted[0] in sent):
            cause = f"{text} was not uploaded, so the server has neither its code nor its output"
            raise Refusal(StatusCode.NOT_FOUND, cause)
        return next(bot for bot in versions if bot.key[1] == wanted[0])


def upload_message(registry: Registry, upload: Arrival) -> pb.ReceivedUpload:
    message = pb.ReceivedUpload(
        name=registry.bots.now(upload.name),
        file_name=upload.file_name,
        state=upload.state,
        stage=registry.stages.get(upload.id, "") if upload.state == "waiting" else "",
        reason=upload.reason,
    )
    message.arrived.FromMicroseconds(int(upload.time * 1e6))
    return message


def _file_name(bot: Entrant, suffix: str) -> str:
    stem = re.sub(r"[^\w-]+", "_", bot.name[:48]).strip("_-")
    return f"{stem or 'bot'}-{bot.version}{suffix}"


@dataclass(frozen=True)
class Update:
    """The standings at one `edition` of the contest."""

    edition: int
    standings: Standings
    message: pb.WatchStandingsResponse

    @cached_property
    def whole(self) -> pb.GetStandingsResponse:
        """The table with all its details, made once however many callers ask."""
        return protobuf.report_message(Report(self.standings))


class Broadcast:
    """The live standings: an update whenever the contest changes, and a last one on exit.

    They are rated once for all watchers. A slow watcher skips updates, so it delays nobody.
    `show` is called on the event loop with each snapshot, so it must not block. The games are
    rated in the process of the `page`, or in one of their own if there is no page.
    """

    def __init__(
        self,
        path: Path,
        contest: Contest,
        show: Callable[[Snapshot], None],
        page: ReaderProcess | None = None,
    ) -> None:
        self._path, self._contest, self._show = path, contest, show
        self._page = self._process = page
        self._update: Update | None = None
        self._failure: Exception | None = None
        self._published = asyncio.Event()
        self._ending = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        self._ending.set()
        await self._task
        if kind is None:
            self.check()

    def check(self) -> None:
        """Raise the error that stopped the broadcast, if any. Any thread may call this."""
        if self._failure:
            raise self._failure

    async def current(self) -> Update:
        """An update that includes all that has happened so far."""
        return await self.after(self._contest.registry.edition - 1)

    async def after(self, edition: int) -> Update:
        """The newest update, once there is one that is newer than `edition`."""
        self.check()
        while self._update is None or self._update.edition <= edition:
            await self._published.wait()
            self.check()
        return self._update

    def answer(self, query: Query) -> pb.GetStandingsResponse:
        """What an update does not hold. This blocks, so call it off the event loop."""
        assert self._process
        return self._process.call(_answer, query)

    async def _run(self) -> None:
        try:
            with ExitStack() as self._stack:
                while not self._ending.is_set():
                    pause = _POLL_INTERVAL
                    if not self._update or self._update.edition != self._contest.registry.edition:
                        pause = await self._publish()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._ending.wait(), pause)
                await self._publish()
        except Exception as error:
            self._failure = error
            self._published.set()

    async def _publish(self) -> float:
        """Returns the seconds to wait before the next update."""
        started = time.monotonic()
        edition, progress = self._contest.registry.edition, self._contest.progress
        snapshot, cost = await asyncio.to_thread(self._ask)
        snapshot = snapshot._replace(progress=progress)  # This is newer than the file's.
        self._update = Update(edition, snapshot.standings, protobuf.snapshot_message(snapshot))
        self._published.set()
        self._published = asyncio.Event()
        self._show(snapshot)
        period = min(max(_MIN_PERIOD, cost / _SHARE_OF_A_CORE), _MAX_PERIOD)
        return started + period - time.monotonic()

    def _ask(self) -> tuple[Snapshot, float]:
        if self._page:
            with suppress(ArenaError):  # The contest goes on even if the page's process has died.
                return self._page.call(_snapshot)
            self._page = self._process = None
        self._process = self._process or self._stack.enter_context(reader_process(self._path))
        return self._process.call(_snapshot)


def _snapshot(reader: FileReader) -> tuple[Snapshot, float]:
    """In the reader's process: a snapshot, and the CPU seconds that it took."""
    started = time.thread_time()
    return reader.snapshot(), time.thread_time() - started


def _answer(reader: FileReader, query: Query) -> pb.GetStandingsResponse:
    return protobuf.report_message(reader.answer(query))
