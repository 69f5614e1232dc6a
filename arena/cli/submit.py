"""`arena submit`. It runs on entrants' laptops: nothing here may need POSIX, Ray or SciPy."""

import argparse
import contextlib
import os
import queue
import signal
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from grpc import StatusCode

from arena.cli import arguments, connecting
from arena.client.calls import Away, Client, read_certificate
from arena.client.dial_in import Relay
from arena.errors import ArenaError, InputError
from arena.executors.resources import cores
from arena.loading.sources import read_target, written
from arena.model.endpoint import UNIX
from arena.model.names import clean_name
from arena.model.specs import Address, BotSpec
from arena.protocol.limits import MAX_SEATS, USUAL_SEATS
from arena.protocol.refusals import Refusal
from arena.seats.logs import LogFolder
from arena.seats.pool import Pool
from arena.standings import messages
from arena.terminal.entry import EntryDisplay, verdict
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plain, plural
from arena.v1 import arena_pb2 as pb

Events = queue.SimpleQueue[object]

_LOGS = Path("submit.logs")
_INTERRUPT, _END = object(), object()
_POLL_INTERVAL = 0.2  # seconds; on Windows, a signal does not end a wait


class _Failure(NamedTuple):
    error: Exception


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "bot",
        metavar="BOT",
        help="a .py file, an installed bot or cmd:COMMAND, which plays on this machine while this "
        "runs; or grpc://HOST:PORT, where the server is to call a bot that you host",
    )
    connecting.add_server(parser, "--to")
    add("--name", help="its name in the table (default: from BOT)")
    add(
        "--version",
        metavar="LABEL",
        help="the same label keeps the same rating (default: a digest of its code)",
    )
    add(
        "--games",
        metavar="N",
        type=arguments.whole_number(1, MAX_SEATS),
        help=f"the most to play at once (default: one for each core, from 2 to {USUAL_SEATS})",
    )
    add(
        "--bot-token-env",
        metavar="NAME",
        help="for a hosted bot: the variable that holds the token which it asks of callers",
    )
    add("--bot-ca", metavar="FILE", type=Path, help="for a hosted bot: its PEM certificate")
    arguments.add_league_option(parser)


def main(args: argparse.Namespace) -> int:
    bot = _bot(args)
    name = clean_name(bot.name if args.name is None else args.name)
    entry = pb.Entry(name=name, version=bot.version, max_games=args.games)
    with connecting.client(args.server, args) as client:
        if isinstance(bot.source, Address):
            _submit_address(client, entry, bot.source, args)
        elif args.bot_ca or args.bot_token_env:
            raise InputError("--bot-ca and --bot-token-env are for a bot at an address")
        else:
            entry.max_games = args.games or max(2, min(cores(), USUAL_SEATS))
            _dial_in(client, entry, replace(bot, name=name))
    return 0


def _bot(args: argparse.Namespace) -> BotSpec:
    if args.version is not None and not (args.version.strip() and args.version.isprintable()):
        raise InputError("--version is a label of visible characters, such as v2")
    if args.bot.removeprefix("grpc://").startswith(UNIX):
        bot = BotSpec("", read_target(args.bot))
    else:
        league = arguments.optional_league(args) if args.league else None
        bot = arguments.bot(args.bot, league, versioned=args.version is None)
    if isinstance(bot.source, Address) and args.name is None and not args.league:
        raise InputError("give the bot a --name, since its address is not shown to others")
    return replace(bot, version=args.version) if args.version else bot


def _submit_address(
    client: Client, entry: pb.Entry, address: Address, args: argparse.Namespace
) -> None:
    variable, ca = args.bot_token_env or address.token_env, args.bot_ca or address.ca
    token = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (token and token.isascii()):
        raise InputError(f"the variable {variable} should hold the bot's token, in ASCII")
    pem = read_certificate(ca) if ca else ""
    request = pb.SubmitRequest(entry=entry, address=written(address), bot_token=token, bot_ca=pem)
    print(f"Submitting {entry.name}, which plays a trial game first.", flush=True)
    print(plain(_verdict(client.submit(request))))
    trust = f" --ca {args.ca}" if args.ca else ""
    print(plain(f"Keep the bot running. To follow it: arena watch {client.address}{trust}"))


def _dial_in(client: Client, entry: pb.Entry, bot: BotSpec) -> None:
    """Other threads do the talking, so that neither the screen nor a signal can delay a move."""
    events = Events()  # its `put` is safe in a handler
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: events.put(_INTERRUPT))
    logs = LogFolder(_LOGS)
    with Pool(logs.append, idle=entry.max_games) as pool, LiveDisplay(tables=True) as live:
        relay = Relay(client, entry, bot, pool)
        display = EntryDisplay(live, entry.name, logs.path(entry.name))
        _in_background(events, _relay, relay, events)
        try:
            _attend(events, relay, client, display)
        except Refusal as refusal:
            if refusal.code is StatusCode.FAILED_PRECONDITION and display.log.exists():
                refusal.args = (f"{refusal}\nThe bot's output is in {display.log}",)
            raise


def _attend(events: Events, relay: Relay, client: Client, display: EntryDisplay) -> None:
    leaving = False
    while (event := _next(events)) is not _END:
        match event:
            case pb.Welcome():
                display.welcome(event.league, event.games_per_bot)
            case pb.Accepted():
                if not display.accepted:
                    _in_background(events, _watch, client, display)
                display.accept(_verdict(event) if event.HasField("trial") else None)
            case pb.Game():
                display.game(messages.game_from(event))
            case pb.Farewell():
                display.notice(event.reason)
            case Away():
                display.away()
            case _Failure(error):
                raise error
            case _ if event is _INTERRUPT:
                if leaving or not display.accepted:
                    raise KeyboardInterrupt
                leaving = True
                relay.leave()
                if relay.playing:
                    display.notice(
                        f"Finishing {plural(relay.playing, 'game')} first. "
                        "Ctrl-C again stops now, and makes them faults."
                    )
    with contextlib.suppress(ArenaError):  # the stream may not have brought the last game yet
        display.conclude(client.standings())
    if leaving:
        raise KeyboardInterrupt


def _relay(relay: Relay, events: Events) -> None:
    for event in relay.run():
        events.put(event)
    events.put(_END)


def _watch(client: Client, display: EntryDisplay) -> None:
    try:
        for snapshot in client.watch(reached=True):
            if not isinstance(snapshot, Away):
                display.show(snapshot)
    except ArenaError as error:
        display.notice(f"There is no live table: {error}")


def _in_background(events: Events, work: Callable[..., None], *args: object) -> None:
    def run() -> None:
        try:
            work(*args)
        except Exception as error:
            events.put(_Failure(error))

    threading.Thread(target=run, daemon=True).start()


def _next(events: Events) -> object:
    with contextlib.suppress(queue.Empty):
        return events.get(timeout=_POLL_INTERVAL)
    return None


def _verdict(accepted: pb.Accepted) -> str:
    trial = messages.game_from(accepted.trial)
    return verdict(accepted.name, accepted.version, trial, accepted.games, accepted.outlook)
