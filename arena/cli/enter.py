"""An entrant's commands: `submit`, `watch`, `download`, `withdraw` and `host`.

They run on entrants' laptops, so nothing here may need POSIX or Ray.
"""

import argparse
import contextlib
import json
import os
import re
import secrets
import shlex
import signal
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from arena.api import inputs
from arena.api.inputs import is_address
from arena.cli import arguments
from arena.cli.arguments import print_json
from arena.client.calls import Client, read_certificate
from arena.client.submit import about, play_dialled_in, terms, verdict
from arena.errors import ArenaError, InputError
from arena.model.bots import Address, BotSpec, clean_name
from arena.model.leagues import (
    DEFAULT_ADDRESS,
    MAX_SEATS,
    USUAL_SEATS,
    League,
    endpoint,
    written_address,
)
from arena.programs.bundles import version_of
from arena.programs.paths import written_size
from arena.referee import preflight_in
from arena.results.rows import Progress
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.seats.relay import BotServer
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import say, show
from arena.terminal.tables import StandingsTable
from arena.terminal.text import plain
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import tls_credentials, token_in
from arena.workers.executor import cores


def add_server(parser: argparse.ArgumentParser, *flags: str) -> None:
    parser.add_argument(
        *flags,
        dest="server",
        metavar="ADDRESS",
        type=endpoint,
        default=DEFAULT_ADDRESS,
        help="the server's HOST:PORT. Beyond loopback that means TLS, unless grpc:// comes before "
        f"it (default: {DEFAULT_ADDRESS})",
    )
    arguments.add_credentials(parser)


def say_terms(client: Client) -> None:
    """Print the deadline and the clock. If that fails, the call that follows will say why."""
    with contextlib.suppress(ArenaError):
        print(*terms(client.contest()), sep="\n", flush=True)


# `arena submit`. It runs on entrants' laptops: nothing here may need POSIX, Ray or SciPy.


def configure_submit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "bot",
        metavar="BOT",
        help="a .py file, a folder, a .zip, an installed bot, cmd:COMMAND or stdio:COMMAND, which "
        "without --upload plays on this machine while this runs; or grpc://HOST:PORT, where the "
        "server is to call a bot that you host",
    )
    add_server(parser, "--to")
    add(
        "--upload",
        action="store_true",
        help="send its code for the server to play, show the verdict, and end. A .py file goes "
        "with the files that it imports, and a folder whole, less hidden files, virtual "
        "environments and secrets",
    )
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


def submit_command(args: argparse.Namespace) -> int:
    if args.upload:
        _upload(args)
        return 0
    bot, code = _submitted_bot(args)
    name = clean_name(bot.name if args.name is None else args.name)
    entry = pb.Entry(name=name, version=bot.version, max_games=args.games, code_digest=code)
    with arguments.client(args.server, args) as client:
        say_terms(client)
        if bot.address:
            _submit_address(client, entry, bot.address, args)
        elif args.bot_ca or args.bot_token_env:
            raise InputError("--bot-ca and --bot-token-env are for a bot at an address")
        else:
            entry.max_games = args.games or max(2, min(cores(), USUAL_SEATS))
            play_dialled_in(client, entry, replace(bot, name=name))
    return 0


def _upload(args: argparse.Namespace) -> None:
    from arena.client.submit import upload  # dialling in needs no zip files

    if args.version is not None:
        raise InputError("an upload's version is a digest of its files. Leave out --version")
    if args.games or args.bot_ca or args.bot_token_env:
        raise InputError("--games, --bot-ca and --bot-token-env do not go with --upload")
    league = inputs.optional_league(args.league) if args.league else None
    bot = inputs.bot(args.bot, league, confined=True)  # as the server will read it
    bot = replace(bot, name=clean_name(bot.name if args.name is None else args.name))
    with arguments.client(args.server, args) as client:
        upload(client, bot)
        print(plain(f"You can close this. To follow it: {_watch_command(client, args)}"))


def _watch_command(client: Client, args: argparse.Namespace) -> str:
    return f"arena watch {client.address}" + (
        f" --ca {shlex.quote(str(args.ca))}" if args.ca else ""
    )


def _submitted_bot(args: argparse.Namespace) -> tuple[BotSpec, str]:
    """The bot, and the digest of its code if a label hides that."""
    if args.version is not None and not (args.version.strip() and args.version.isprintable()):
        raise InputError("--version is a label of visible characters, such as v2")
    league = inputs.optional_league(args.league) if args.league else None
    bot = inputs.bot(args.bot, league, also=["socket"])
    if bot.address and args.name is None and not args.league:
        raise InputError("give the bot a --name, since its address is not shown to others")
    label = args.version or (bot.label and bot.version)
    if bot.address:
        return replace(bot, version=label or bot.version), ""
    return (replace(bot, version=label), version_of(replace(bot, label=""))) if label else (bot, "")


def _submit_address(
    client: Client, entry: pb.Entry, address: Address, args: argparse.Namespace
) -> None:
    token = token_in(args.bot_token_env or address.token_env)
    pem = read_certificate(args.bot_ca) if args.bot_ca else address.ca
    request = pb.SubmitRequest(
        entry=entry, address=written_address(address), bot_token=token or "", bot_ca=pem
    )
    print(f"Submitting {entry.name}, which plays a trial game first.", flush=True)
    print(plain(verdict(client.submit(request))))
    print(plain(f"Keep the bot running. To follow it: {_watch_command(client, args)}"))


def configure_watch(parser: argparse.ArgumentParser) -> None:
    arguments.add_league_or_server(parser)
    parser.add_argument("--once", action="store_true", help="print the table, and end")
    parser.add_argument("--json", action="store_true", help="print the table as JSON, and end")
    parser.add_argument(
        "--about",
        action="store_true",
        help="print a server's deadline, clock, limits, Python and packages, and end",
    )


def watch_command(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    address = is_address(args.source)
    if args.about:
        if not address:
            raise InputError("--about asks a running server. Give its HOST:PORT")
        _print_about(args)
    elif args.once or args.json:
        with arguments.reader(args) as reader:
            standings = reader.standings()
        if args.json:
            print_json(standings)
        else:
            show(StandingsTable(standings))
    else:
        if address:
            with arguments.client(endpoint(args.source), args) as client:
                say_terms(client)
        with arguments.reader(args) as reader, LiveDisplay(tables=True) as display:
            for news in reader.watch():
                if isinstance(news, Progress):
                    display.update(progress=news)
                else:
                    display.show(news)
    return 0


def _print_about(args: argparse.Namespace) -> None:
    with arguments.client(endpoint(args.source), args) as client:
        contest = client.contest()
    if args.json:
        how = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
        print(json.dumps(MessageToDict(contest, **how)))  # type: ignore[arg-type]
    else:
        for line in about(contest):
            say(plain(line), indent=2)


def configure_download(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bot",
        metavar="NAME",
        help="one of your uploaded bots, or NAME@N for its Nth version. Its code is saved in this "
        "folder, as NAME-VERSION.zip",
    )
    add_server(parser, "--from")
    parser.add_argument(
        "--logs", action="store_true", help="save what it has printed too, as NAME-VERSION.log"
    )


def download_command(args: argparse.Namespace) -> int:
    with arguments.client(args.server, args) as client:
        for logs in [False, True] if args.logs else [False]:
            name, chunks = client.download(args.bot, logs=logs)
            # The server only suggests the name: it cannot choose the folder, or the kind of file.
            stem = re.sub(r"[^\w-]", "_", name.rpartition(".")[0][:80]).lstrip("-") or "bot"
            path = Path(stem + (".log" if logs else ".zip"))
            size = _save(chunks, path)
            print(plain(f"Wrote {path}: its {'output' if logs else 'code'}, {written_size(size)}."))
    return 0


def _save(chunks: Iterable[bytes], path: Path) -> int:
    """A download that is cut off leaves nothing. Returns the size."""
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            size = sum(map(file.write, chunks))
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
    return size


def configure_withdraw(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="NAME", nargs="?", help="one of your bots")
    parser.add_argument("--name", help="the same, as 'arena submit' takes it")
    add_server(parser, "--to", "--from")


def withdraw_command(args: argparse.Namespace) -> int:
    if (args.bot is None) == (args.name is None):
        raise InputError("name the one bot to take out, as in: arena withdraw mine")
    name = clean_name(args.bot or args.name or "")
    with arguments.client(args.server, args) as client:
        client.withdraw(name)
    print(f"{name} is withdrawn. If you submit the same version again, it has its rating back.")
    return 0


_DEFAULT_ADDRESS = "127.0.0.1:50051"


def configure_host(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bot", metavar="BOT", help="an installed bot's name, a .py file, a folder or stdio:COMMAND"
    )
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        type=endpoint,
        default=os.environ.get("ARENA_LISTEN", _DEFAULT_ADDRESS),
        help=f"port 0 takes any free one (default: $ARENA_LISTEN, or {_DEFAULT_ADDRESS})",
    )
    parser.add_argument(
        "--games",
        metavar="N",
        type=arguments.whole_number(1, 1024),
        default=32,
        help="the most seats to play at once; others wait, on their clocks (default: 32)",
    )
    parser.add_argument(
        "--threads",
        action="store_true",
        help="play every game in this process, sharing what the bot loads, in place of one each",
    )
    parser.add_argument("--cert", metavar="FILE", type=Path, help="serve TLS with this PEM chain")
    parser.add_argument("--key", metavar="FILE", type=Path, help="the certificate's private key")
    parser.add_argument(
        "--token-env", metavar="NAME", help="require the bearer token that this variable holds"
    )
    arguments.add_league_option(parser)


def host_command(args: argparse.Namespace) -> int:
    league = inputs.optional_league(args.league)
    bot = _hosted_bot(args, league)
    if bool(args.cert) != bool(args.key) or (args.listen.tls and not args.cert):
        raise InputError("TLS needs both --cert and --key")
    credentials = tls_credentials(args.cert, args.key) if args.cert else None
    token = token_in(args.token_env)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Pool(pass_on, [args.token_env] if token else [], idle=args.games) as pool:
        # A broken bot is refused now, and a working one is made ready for its first game.
        if fault := preflight_in(league, pool.seat(bot)):
            raise ArenaError(f"{bot.name} cannot start: {fault.message}")
        with contextlib.closing(BotServer(bot, pool, league.clocks, args.games, token)) as host:
            where = args.listen._replace(port=host.start(args.listen.target, credentials))
            address = f"{'grpcs' if credentials else 'grpc'}://{where.target}"
            print(f"Serving {plain(bot.name)} at {address}", flush=True)
            while True:  # on Windows, only a sleep can be interrupted
                time.sleep(60)


def _hosted_bot(args: argparse.Namespace, league: League) -> BotSpec:
    bot = inputs.bot(args.bot, league)
    if bot.address:
        raise InputError(f"{args.bot} is served already. Give an installed bot or a .py file")
    if args.threads and not bot.is_python:
        raise InputError("--threads is for Python bots. A command needs a process of its own")
    if args.threads and bot.sandbox:
        raise InputError(f"{bot.name} is sandboxed, so it needs a process. Leave out --threads")
    if args.threads and bot.sandbox:
        raise InputError(f"{bot.name} is sandboxed, so it cannot run in this process")
    return replace(bot, isolate=False) if args.threads else bot
