"""`arena submit` in a terminal: a contest's terms, a dialled-in bot's display, and an upload."""

import contextlib
import math
import queue
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path
from typing import IO

from google.protobuf.timestamp_pb2 import Timestamp
from grpc import StatusCode
from rich.text import Text

from arena.client.calls import Away, Client, DialIn
from arena.client.remote_league import RemoteReader
from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec
from arena.model.games import Faulted, summary
from arena.model.leagues import CHUNK_BYTES
from arena.programs import packing
from arena.programs.paths import largest, written_size
from arena.programs.starters import STARTERS
from arena.reports import protobuf
from arena.reports.standings import LATEST_GAMES, Snapshot, Standings
from arena.results.rows import Game, Progress
from arena.seats.logs import LogFolder
from arena.seats.pool import Pool
from arena.terminal.live import LiveDisplay
from arena.terminal.tables import rating
from arena.terminal.text import duration, excerpt, plain, plural
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal

_LOGS = Path("submit.logs")
_LOST = "The connection is lost. Games under way wait while their clocks run."
_KEPT = (
    "The server keeps the upload, and will judge it. "
    "'arena watch ADDRESS --about', with your token, shows the verdict."
)
_FAULT_LINES = 3
_MAX_LISTED = 30  # files
_MAX_OUTPUT_LINES = 80
_INTERRUPT, _END = object(), object()
_POLL_INTERVAL = 0.2  # seconds; on Windows, a signal does not end a wait


def play_dialled_in(client: Client, entry: pb.Entry, bot: BotSpec) -> None:
    """Other threads do the talking, so that neither the screen nor a signal can delay a move."""
    logs = LogFolder(_LOGS)
    log = logs.path(entry.name)
    with Pool(logs.append, idle=entry.max_games) as pool, LiveDisplay(tables=True) as live:
        try:
            pool.prepare(bot)  # Otherwise the build would run on the clock of its trial.
        except Faulted as fault:
            where = f"The whole output is in {log}"
            raise ArenaError(f"{bot.name} cannot start: {fault}\n{where}") from fault
        events = queue.SimpleQueue[object]()  # Its `put` is safe in a signal's handler.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: events.put(_INTERRUPT))
        try:
            call = DialIn(client, entry, bot, pool, events.put)
            _EntryScreen(client, call, events, live, entry.name, log).run()
        except Refusal as refusal:
            if refusal.code is StatusCode.FAILED_PRECONDITION and log.exists():
                refusal.args = (f"{refusal}\nThe bot's output is in {log}",)
            raise


@dataclass
class _EntryScreen:
    """The main thread's side of a dialled-in bot. Once the bot has games, only those are listed."""

    client: Client
    call: DialIn
    events: queue.SimpleQueue[object]  # the call's news, signals, and other threads' exceptions
    live: LiveDisplay
    name: str
    log: Path

    def __post_init__(self) -> None:
        self._accepted = self._away = self._leaving = False
        self._wanted = self._done = self._faults = 0  # games
        self._games: list[Game] = []

    def run(self) -> None:
        def dial() -> None:
            self.call.run()
            self.events.put(_END)

        calling = self._in_background(dial)
        try:
            while (event := self._next()) is not _END:
                self._handle(event)
        except BrokenPipeError:  # After `| head`, say, it leaves as on Ctrl-C, but in silence.
            self.call.leave()
            while self._accepted and calling.is_alive() and self._next() is not _INTERRUPT:
                pass
            raise
        with contextlib.suppress(ArenaError):  # The stream may not have brought the last game yet.
            self.live.update(standings=RemoteReader(self.client).standings())
        if self._leaving:
            raise KeyboardInterrupt

    def _next(self) -> object:
        with contextlib.suppress(queue.Empty):
            return self.events.get(timeout=_POLL_INTERVAL)
        return None

    def _in_background(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Exception as error:
                self.events.put(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _handle(self, event: object) -> None:
        live = self.live
        match event:
            case pb.Welcome():
                self._wanted = event.games_per_bot
                if not self._accepted:
                    waiting = f"playing a trial game for {event.league}"
                    live.update(progress=Progress(waiting=waiting))
            case pb.Accepted():
                self._accept(event)
            case pb.Game():
                self._add_game(protobuf.game_from(event))
            case pb.Farewell():
                live.notice(event.reason)
            case Away() if self._accepted:
                if not self._away:
                    live.notice(_LOST)
                    live.update(progress=Progress(self._done, waiting="dialling again"))
                self._away = True
            case Exception():
                raise event
            case _ if event is _INTERRUPT:
                self._leave()

    def _accept(self, accepted: pb.Accepted) -> None:
        """A bot that has only reconnected has played no trial."""
        first = not self._accepted
        self.name, self._accepted, self._away = accepted.name, True, False
        back = f"{self.name} is back online."
        self.live.notice(verdict(accepted) if accepted.HasField("trial") else back)
        if first:
            advice = "It plays on this machine, so leave this running. Ctrl-C takes it offline."
            self.live.notice(advice)
            self.live.update(progress=Progress())
            self._in_background(self._watch)

    def _add_game(self, game: Game) -> None:
        if not self._games:
            self.live.notice(f"Its first rated game is in: game {game.id}.")
        self._games = [game, *self._games][:LATEST_GAMES]
        self.live.update(games=self._games)
        if faults := [seat.fault for seat in game.seats if seat.fault and seat.bot == self.name]:
            self._faults += 1
            if self._faults <= _FAULT_LINES:
                log = f" [log: {self.log}]" if self.log.exists() else ""
                self.live.notice(f"Game {game.id}: {summary(self.name, faults[0])}{log}")
            elif self._faults == _FAULT_LINES + 1:
                self.live.notice(f"{self.name} goes on faulting. The table counts the rest.")

    def _leave(self) -> None:
        if self._leaving or not self._accepted:
            raise KeyboardInterrupt
        self._leaving = True
        self.call.leave()
        if playing := len(self.call.games):
            self.live.notice(
                f"Finishing {plural(playing, 'game')} first. "
                "Ctrl-C again stops now, and makes them faults."
            )

    def _watch(self) -> None:
        try:
            for snapshot in self.client.watch(reached=True):
                if not isinstance(snapshot, Away):
                    self._show(snapshot)
        except ArenaError as error:
            self.live.notice(f"There is no live table: {error}")

    def _show(self, snapshot: Snapshot) -> None:
        self._done, lines = snapshot.progress.done, self._own_lines(snapshot.standings)
        self.live.update(
            standings=snapshot.standings,
            progress=snapshot.progress,
            games=None if self._games else snapshot.games,
            panel=lambda width: lines,
        )

    def _own_lines(self, standings: Standings) -> list[Text]:
        """This bot's own line, since its row may be cut off a table that is too long."""
        for rank, row in enumerate(standings.bots, 1):
            if row.name == self.name:
                words = plural(row.games, "game")
                if row.games < self._wanted:
                    words = f"{row.games:,} of its {plural(self._wanted, 'game')}"
                if row.elo is not None:
                    elo = " ± ".join(filter(None, rating(row)))
                    words = f"rank {rank} of {len(standings.bots)} · Elo {elo} · {words}"
                return [Text(), Text.assemble((plain(row.name), "bold cyan"), f" · {words}")]
        return []


def verdict(accepted: pb.Accepted) -> str:
    """The sentences that tell an entrant how the trial game went."""
    seats, games = protobuf.game_from(accepted.trial).seats, accepted.games
    version = f", version {accepted.version}" if accepted.version else ""
    known = f" It picks up where it left off, after {plural(games, 'game')}." if games else ""
    return (
        f"Accepted: {accepted.name}{version}, took place {seats[0].place} of {len(seats)} "
        f"in its trial game.{known} {accepted.outlook}"
    )


def _receipt(upload: pb.ReceivedUpload) -> str:
    """Where one upload stands, in a sentence."""
    sent = f"{upload.name}, received at {_local_time(upload.arrived)},"
    match upload.state:
        case "waiting":
            return f"{sent} is waiting for its verdict."
        case "refused":
            return f"{sent} was refused: {upload.reason}"
        case "dropped":
            return f"{sent} was withdrawn."
    return f"{sent} was {upload.state}."


def latest_uploads(team: pb.Team) -> list[pb.ReceivedUpload]:
    """The uploads that wait, and the last one that has a verdict."""
    judged = [each for each in team.uploads if each.state != "waiting"]
    return judged[-1:] + [each for each in team.uploads if each.state == "waiting"]


def _local_time(time: Timestamp, zone: tzinfo | None = None) -> str:
    local = time.ToDatetime(UTC).astimezone(zone)
    return f"{local:%Y-%m-%d %H:%M:%S} {local.tzname()}"


def terms(contest: pb.GetContestResponse, zone: tzinfo | None = None) -> Iterator[str]:
    """The deadline, in that time zone or else this machine's, and the clock."""
    if contest.HasField("closes"):
        left = contest.closes.seconds - contest.now.seconds
        when = _local_time(contest.closes, zone)
        yield f"Deadline: {when}, " + (f"in {duration(left)}." if left > 0 else "which has passed.")
    else:
        yield "Deadline: none."
    clock = contest.clock
    moves = "no limit on a move"
    if math.isfinite(clock.move_seconds):
        moves = f"{duration(clock.move_seconds)} a move, {_limit(clock.bank_seconds)} in reserve"
    yield f"Clock: {moves}, {_limit(clock.start_seconds)} to start."


def about(
    contest: pb.GetContestResponse, zone: tzinfo | None = None, *, with_team: bool = True
) -> Iterator[str]:
    """All that the server says of its contest, in sentences."""
    games, boards = plural(contest.games_per_bot, "game"), ", ".join(contest.boards)
    games += " for each newcomer" if contest.continuous else " for each bot"
    yield f"{contest.league}: {games}, at {contest.seats} seats, on {boards}."
    if contest.continuous:
        yield "It is continuous: play never stops, and every bot goes on being tested."
    yield from terms(contest, zone)
    ways = ["uploads"] if contest.uploads else []
    if contest.dial_in:
        ways.append("bots that dial in or are hosted")
    yield (
        f"It takes {', and '.join(ways)}: {plural(contest.bots_per_owner, 'bot')} for each owner, "
        f"and {plural(contest.submissions_per_minute, 'submission')} a minute."
    )
    if most := contest.submissions_per_day:
        yield f"Each owner may make {plural(most, 'submission')} a day, in any 24 hours."
    if contest.sign_ups:
        yield "Anyone with the organiser's invite may sign up, on the page or with 'arena join'."
    if contest.uploads:
        limits, software = contest.upload_limits, contest.software
        yield (
            f"An upload may have {written_size(limits.bytes)}, and unpack to "
            f"{written_size(limits.unpacked_bytes)} in {plural(limits.files, 'file')}. "
            f"Each owner may store {written_size(limits.storage_bytes)}."
        )
        if limits.sandbox:
            yield "Uploads are built and played in a sandbox, with no network and read-only files."
        yield f"Python {software.python} on {software.system}."
        if software.languages:  # An earlier release's server does not say.
            yield _starters(software.languages)
        yield f"Programs: {', '.join(software.programs) or 'no compiler'}."
        packages = sorted(software.packages.items(), key=lambda pair: pair[0].lower())
        yield f"Packages: {', '.join(f'{name}=={version}' for name, version in packages)}"
    if with_team and contest.HasField("team"):
        team = contest.team
        bots = [f"{bot.name} ({bot.version})" for bot in team.versions if bot.current]
        stored = f", and have stored {written_size(team.stored_bytes)}" if contest.uploads else ""
        yield f"You are {team.owner}{stored}. Your bots: {', '.join(bots) or 'none'}."
        for upload in latest_uploads(team):
            yield f"Your upload of {_receipt(upload)}"
            yield from excerpt(upload.output, upload.reason, _MAX_OUTPUT_LINES).splitlines()


def _starters(languages: Mapping[str, str]) -> str:
    offered = ", ".join(f"{name} ({version})" for name, version in sorted(languages.items()))
    lacking = ", ".join(name for name in STARTERS if name not in languages)
    but = f" It cannot build: {lacking}." if lacking else ""
    return f"It can build the starters of arena new --lang: {offered}.{but}"


def _limit(seconds: float) -> str:
    if not seconds:
        return "nothing"
    return duration(seconds) if math.isfinite(seconds) else "any time"


def upload(client: Client, bot: BotSpec) -> None:
    files = packing.files_to_send(bot)
    sizes = {name: file.size for name, file in files.items()}
    contest = client.contest()
    limits = contest.upload_limits if contest.uploads else None
    with tempfile.TemporaryFile() as packed:
        # Near the server's limit, every byte counts.
        packing.pack(files, packed, quick=bool(limits and sum(sizes.values()) < 0.9 * limits.bytes))
        size = packed.tell()
        if limits and (size > limits.bytes or sum(sizes.values()) > limits.unpacked_bytes):
            raise InputError(
                f"{bot.name} has {written_size(sum(sizes.values()))}, or {written_size(size)} "
                f"packed, and the server takes {written_size(limits.unpacked_bytes)}, or "
                f"{written_size(limits.bytes)} packed. {largest(sizes)}"
            )
        with LiveDisplay() as display:
            if limits:
                display.notice("\n".join([*terms(contest), *_listing(bot, sizes)]))
            accepted = _send(client, bot.name, packed, size, display)
            display.notice(verdict(accepted))


def _listing(bot: BotSpec, sizes: dict[str, int]) -> Iterator[str]:
    total = written_size(sum(sizes.values()))
    yield f"Uploading {bot.name}: {plural(len(sizes), 'file')}, {total}."
    for name in sorted(sizes)[:_MAX_LISTED]:
        yield f"  {plain(name)} ({written_size(sizes[name])})"
    if len(sizes) > _MAX_LISTED:
        yield f"  and {len(sizes) - _MAX_LISTED:,} more. {largest(sizes)}."
    if bot.files and bot.files.root:
        sent = {name.partition("/")[0] for name in sizes}
        others = sorted(path.name for path in bot.files.root.iterdir() if path.name not in sent)
        if others:
            more = ", ..." if len(others) > _MAX_LISTED else ""
            yield f"Left out: {plain(', '.join(others[:_MAX_LISTED]))}{more}"


def _send(
    client: Client, name: str, packed: IO[bytes], size: int, display: LiveDisplay
) -> pb.Accepted:
    def chunks() -> Iterator[bytes]:
        packed.seek(0)
        while data := packed.read(CHUNK_BYTES):
            tenths = (packed.tell() - len(data)) * 10 // size
            sent = f"{10 * tenths}% of {written_size(size)}"
            display.update(progress=Progress(waiting=f"sending: {sent}"))
            yield data

    output, received = b"", False
    try:
        for response in client.upload(name, f"{name}.zip".replace("/", "_"), size, chunks()):
            if response.HasField("accepted"):
                display.update(progress=Progress())
                return response.accepted
            if response.HasField("received"):
                received, when = True, _local_time(response.received.arrived)
                display.notice(f"Received at {when}. It is judged even if you leave now.")
            output = response.output or output
            if response.stage not in ("", "receiving"):
                display.update(progress=Progress(waiting=f"the server is {response.stage}"))
    except Away:
        if received:
            raise Away(f"the call has ended before the verdict. {_KEPT}") from None
        raise
    except KeyboardInterrupt:
        if received:
            display.notice(_KEPT)
        raise
    except ArenaError as refusal:
        if lines := excerpt(output, str(refusal), _MAX_OUTPUT_LINES):
            print(f"Its output on the server:\n{lines}", end="", file=sys.stderr)
        raise
    raise InputError(f"what answers at {client.address} gave no verdict")
