"""Running a dialled-in bot in a terminal: its display, and leaving on Ctrl-C."""

import contextlib
import queue
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from grpc import StatusCode

from arena.client.calls import Away, Client
from arena.client.dial_in import DialIn
from arena.client.reader import RemoteReader
from arena.errors import ArenaError
from arena.model.faults import Faulted
from arena.model.specs import BotSpec
from arena.protocol.refusals import Refusal
from arena.reports import messages
from arena.seats.logs import LogFolder
from arena.seats.pool import Pool
from arena.terminal.entry import EntryDisplay
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plural
from arena.v1 import arena_pb2 as pb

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
    seats, games = messages.game_from(accepted.trial).seats, accepted.games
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
                display.game(messages.game_from(event))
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
