"""`arena submit` in a terminal: a contest's terms, a dialled-in bot's display, and an upload."""

import contextlib
import math
import queue
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from datetime import UTC
from pathlib import Path
from typing import IO, NamedTuple

from grpc import StatusCode
from rich.text import Text

from arena.client.calls import Away, Client, DialIn
from arena.client.remote_league import RemoteReader
from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec
from arena.model.games import Faulted, summary
from arena.model.leagues import CHUNK_BYTES
from arena.programs import resolve
from arena.programs.paths import largest, written_size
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

_FAULT_LINES = 3


class EntryDisplay:
    """The screen of `arena submit`. Once the bot has games, only those are listed."""

    def __init__(self, live: LiveDisplay, name: str, log: Path) -> None:
        self.notice = live.notice
        self.log = log
        self.accepted = False
        self._live = live
        self._name = name
        self._wanted = 0
        self._done = 0
        self._games: list[Game] = []
        self._faults = 0
        self._away = False

    def welcome(self, league: str, games_per_bot: int) -> None:
        self._wanted = games_per_bot
        if not self.accepted:
            self._live.update(progress=Progress(waiting=f"playing a trial game for {league}"))

    def accept(self, name: str, verdict: str | None) -> None:
        """`name` is the one that is shown. `verdict` is None when the bot has only reconnected."""
        self._name = name
        first, self.accepted, self._away = not self.accepted, True, False
        self.notice(verdict or f"{self._name} is back online.")
        if first:
            self.notice("It plays on this machine, so leave this running. Ctrl-C takes it offline.")
            self._live.update(progress=Progress())

    def away(self) -> None:
        if not self._away:
            self.notice("The connection is lost. Games under way wait while their clocks run.")
            self._live.update(progress=Progress(self._done, waiting="dialling again"))
        self._away = True

    def game(self, game: Game) -> None:
        if not self._games:
            self.notice(f"Its first rated game is in: game {game.id}.")
        self._games = [game, *self._games][:LATEST_GAMES]
        self._live.update(games=self._games)
        faults = [seat.fault for seat in game.seats if seat.fault and seat.bot == self._name]
        self._faults += bool(faults)
        if faults and self._faults <= _FAULT_LINES:
            log = f" [log: {self.log}]" if self.log.exists() else ""
            self.notice(f"Game {game.id}: {summary(self._name, faults[0])}{log}")
        elif faults and self._faults == _FAULT_LINES + 1:
            self.notice(f"{self._name} goes on faulting. The table counts the rest.")

    def show(self, snapshot: Snapshot) -> None:
        standings, progress, games, *_ = snapshot
        self._done, lines = progress.done, self._own_lines(standings)
        self._live.update(
            standings=standings,
            progress=progress,
            games=None if self._games else games,
            panel=lambda width: lines,
        )

    def conclude(self, standings: Standings) -> None:
        self._live.update(standings=standings)

    def _own_lines(self, standings: Standings) -> list[Text]:
        """This bot's own line, since its row may be cut off a table that is too long."""
        for rank, row in enumerate(standings.bots, 1):
            if row.name == self._name:
                elo, margin = rating(row)
                facts = [f"rank {rank} of {len(standings.bots)}", f"Elo {elo}"]
                facts[1] += f" ± {margin}" if margin else ""
                games = plural(row.games, "game")
                if row.games < self._wanted:
                    games = f"{row.games:,} of its {plural(self._wanted, 'game')}"
                words = " · ".join(["", *(facts if row.elo is not None else []), games])
                return [Text(), Text.assemble((plain(row.name), "bold cyan"), words)]
        return []


Events = queue.SimpleQueue[object]

_LOGS = Path("submit.logs")
_INTERRUPT, _END = object(), object()
_POLL_INTERVAL = 0.2  # seconds; on Windows, a signal does not end a wait


def play_dialled_in(client: Client, entry: pb.Entry, bot: BotSpec) -> None:
    """Other threads do the talking, so that neither the screen nor a signal can delay a move."""
    logs = LogFolder(_LOGS)
    with Pool(logs.append, idle=entry.max_games) as pool, LiveDisplay(tables=True) as live:
        display = EntryDisplay(live, entry.name, logs.path(entry.name))
        try:
            pool.prepare(bot)  # Otherwise the build would run on the clock of its trial.
        except Faulted as fault:
            where = f"The whole output is in {display.log}"
            raise ArenaError(f"{bot.name} cannot start: {fault}\n{where}") from fault
        events = Events()  # its `put` is safe in a handler
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: events.put(_INTERRUPT))
        call = DialIn(client, entry, bot, pool)
        calling = _in_background(events, _forward, call, events)
        try:
            _handle_events(events, call, client, display)
        except Refusal as refusal:
            if refusal.code is StatusCode.FAILED_PRECONDITION and display.log.exists():
                refusal.args = (f"{refusal}\nThe bot's output is in {display.log}",)
            raise
        except BrokenPipeError:  # as after `| head`. Leave as on Ctrl-C, but in silence
            call.leave()
            while display.accepted and calling.is_alive() and _next(events) is not _INTERRUPT:
                pass
            raise


def verdict(accepted: pb.Accepted) -> str:
    """The sentences that tell an entrant how the trial game went."""
    seats, games = protobuf.game_from(accepted.trial).seats, accepted.games
    version = f", version {accepted.version}" if accepted.version else ""
    known = f" It picks up where it left off, after {plural(games, 'game')}." if games else ""
    return (
        f"Accepted: {accepted.name}{version}, took place {seats[0].place} of {len(seats)} "
        f"in its trial game.{known} {accepted.outlook}"
    )


def _handle_events(events: Events, call: DialIn, client: Client, display: EntryDisplay) -> None:
    leaving = False
    while (event := _next(events)) is not _END:
        match event:
            case pb.Welcome():
                display.welcome(event.league, event.games_per_bot)
            case pb.Accepted():
                if not display.accepted:
                    _in_background(events, _watch, client, display)
                display.accept(event.name, verdict(event) if event.HasField("trial") else None)
            case pb.Game():
                display.game(protobuf.game_from(event))
            case pb.Farewell():
                display.notice(event.reason)
            case _Failure(error):
                raise error
            case Away():
                display.away()
            case _ if event is _INTERRUPT:
                if leaving or not display.accepted:
                    raise KeyboardInterrupt
                leaving = True
                call.leave()
                if call.playing:
                    display.notice(
                        f"Finishing {plural(call.playing, 'game')} first. "
                        "Ctrl-C again stops now, and makes them faults."
                    )
    with contextlib.suppress(ArenaError):  # the stream may not have brought the last game yet
        display.conclude(RemoteReader(client).standings())
    if leaving:
        raise KeyboardInterrupt


class _Failure(NamedTuple):
    """An exception from a background thread, for the main thread to raise."""

    error: Exception


def _forward(call: DialIn, events: Events) -> None:
    for event in call.run():
        events.put(event)
    events.put(_END)


def _watch(client: Client, display: EntryDisplay) -> None:
    try:
        for snapshot in client.watch(reached=True):
            if not isinstance(snapshot, Away):
                display.show(snapshot)
    except ArenaError as error:
        display.notice(f"There is no live table: {error}")


def _in_background(events: Events, work: Callable[..., None], *args: object) -> threading.Thread:
    def run() -> None:
        try:
            work(*args)
        except Exception as error:
            events.put(_Failure(error))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def _next(events: Events) -> object:
    with contextlib.suppress(queue.Empty):
        return events.get(timeout=_POLL_INTERVAL)
    return None


def terms(contest: pb.GetContestResponse) -> Iterator[str]:
    """The deadline and the clock."""
    if contest.HasField("closes"):
        closes = contest.closes.ToDatetime(UTC).astimezone()
        left = contest.closes.seconds - contest.now.seconds
        when = f"{closes:%Y-%m-%d %H:%M:%S} {closes.tzname()}"
        yield f"Deadline: {when}, " + (f"in {duration(left)}." if left > 0 else "which has passed.")
    else:
        yield "Deadline: none."
    clock = contest.clock
    moves = "no limit on a move"
    if math.isfinite(clock.move_seconds):
        moves = f"{duration(clock.move_seconds)} a move, {_limit(clock.bank_seconds)} in reserve"
    yield f"Clock: {moves}, {_limit(clock.start_seconds)} to start."


def about(contest: pb.GetContestResponse) -> Iterator[str]:
    """All that there is to know."""
    games, boards = plural(contest.games_per_bot, "game"), ", ".join(contest.boards)
    yield f"{contest.league}: {games} for each bot, at {contest.seats} seats, on {boards}."
    yield from terms(contest)
    ways = ["uploads"] * contest.uploads + ["bots that dial in or are hosted"] * contest.dial_in
    yield (
        f"It takes {', and '.join(ways)}: {plural(contest.bots_per_owner, 'bot')} for each owner, "
        f"and {plural(contest.submissions_per_minute, 'submission')} a minute."
    )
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
        yield f"Programs: {', '.join(software.programs) or 'no compiler'}."
        packages = sorted(software.packages.items(), key=lambda pair: pair[0].lower())
        yield f"Packages: {', '.join(f'{name}=={version}' for name, version in packages)}"
    if contest.HasField("team"):
        team = contest.team
        bots = [f"{bot.name} ({bot.version})" for bot in team.versions if bot.current]
        stored = f", and have stored {written_size(team.stored_bytes)}" * contest.uploads
        yield f"You are {team.owner}{stored}. Your bots: {', '.join(bots) or 'none'}."


def _limit(seconds: float) -> str:
    if not seconds:
        return "nothing"
    return duration(seconds) if math.isfinite(seconds) else "any time"


_MAX_LISTED = 30  # files
_MAX_OUTPUT_LINES = 80


def upload(client: Client, bot: BotSpec) -> None:
    files = resolve.files_to_send(bot)
    sizes = {name: file.size for name, file in files.items()}
    contest = client.contest()
    limits = contest.upload_limits if contest.uploads else None
    with tempfile.TemporaryFile() as packed:
        resolve.pack(files, packed)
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

    output = b""
    try:
        for response in client.upload(name, f"{name}.zip".replace("/", "_"), size, chunks()):
            if response.HasField("accepted"):
                display.update(progress=Progress())
                return response.accepted
            output = response.output or output
            if response.stage not in ("", "receiving"):
                display.update(progress=Progress(waiting=f"the server is {response.stage}"))
    except ArenaError as refusal:
        if lines := excerpt(output, str(refusal), _MAX_OUTPUT_LINES):
            print(f"Its output on the server:\n{lines}", end="", file=sys.stderr)
        raise
    raise InputError(f"what answers at {client.address} gave no verdict")
