"""An entrant's commands: `join`, `submit`, `watch`, `download`, `withdraw` and `host`.

They run on entrants' laptops, so nothing here may need POSIX or Ray.
"""

import argparse
import contextlib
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
from arena.cli import arguments
from arena.cli.arguments import Parser, print_json, whole_number
from arena.client.calls import Client, read_certificate
from arena.client.submit import about, play_dialled_in, terms, upload, verdict
from arena.errors import ArenaError, InputError
from arena.model.bots import Address, BotSpec, clean_name
from arena.model.leagues import DEFAULT_ADDRESS, MAX_SEATS, USUAL_SEATS, endpoint, written_address
from arena.programs.bundles import version_of
from arena.programs.paths import written_size
from arena.referee import preflight_in
from arena.results.rows import Progress
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.seats.relay import BotServer
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import say, warn
from arena.terminal.tables import show_standings
from arena.terminal.text import plain
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import tls_credentials, token_in
from arena.workers.executor import cores

_HOST_ADDRESS = "127.0.0.1:50051"
_SERVER = "the server's HOST:PORT. Beyond loopback that means TLS, unless grpc:// comes before it"


def _add_server(parser: Parser, *flags: str) -> None:
    parser.add_argument(
        *flags,
        dest="server",
        metavar="ADDRESS",
        type=endpoint,
        default=DEFAULT_ADDRESS,
        help=f"{_SERVER} (default: {DEFAULT_ADDRESS})",
    )
    parser.add_credentials()


def _say_terms(client: Client) -> None:
    """Print the deadline and the clock. If that fails, the call that follows will say why."""
    with contextlib.suppress(ArenaError):
        print(*terms(client.contest()), sep="\n", flush=True)


def configure_join(parser: Parser) -> None:
    parser.add("server ADDRESS", _SERVER, type=endpoint)
    parser.add("CODE", "the code of the organiser's invite")
    parser.add("--name TEAM", "your team's name, which everyone sees", required=True)
    parser.add_trust()


def join_command(args: argparse.Namespace) -> None:
    with Client(args.server, ca=args.ca) as client:
        joined = client.join(args.code, clean_name(args.name))
    print(plain(joined.token), flush=True)
    warn(
        f"You are {joined.owner}. That token is your team's password, and cannot be shown again. "
        "Save it, and give it to other commands with --token or in $ARENA_TOKEN."
    )


def configure_submit(parser: Parser) -> None:
    parser.add(
        "BOT",
        "a .py file, a folder, a .zip, an installed bot, cmd:COMMAND or stdio:COMMAND, which "
        "without --upload plays on this machine while this runs; or grpc://HOST:PORT, where the "
        "server is to call a bot that you host",
    )
    _add_server(parser, "--to")
    parser.add(
        "--upload",
        "send its code for the server to play, show the verdict, and end. A .py file goes "
        "with the files that it imports, and a folder whole, less hidden files, virtual "
        "environments and secrets",
    )
    parser.add("--name NAME", "its name in the table (default: from BOT)")
    parser.add(
        "--version LABEL", "the same label keeps the same rating (default: a digest of its code)"
    )
    parser.add(
        "--games N",
        f"the most to play at once (default: one for each core, from 2 to {USUAL_SEATS})",
        type=whole_number(1, MAX_SEATS),
    )
    parser.add(
        "--bot-token-env NAME",
        "for a hosted bot: the variable that holds the token which it asks of callers",
    )
    parser.add("--bot-ca FILE", "for a hosted bot: its PEM certificate")
    parser.add_league_option()


def submit_command(args: argparse.Namespace) -> None:
    if args.upload:
        _upload(args)
        return
    bot, code = _submitted_bot(args)
    name = clean_name(bot.name if args.name is None else args.name)
    entry = pb.Entry(name=name, version=bot.version, max_games=args.games, code_digest=code)
    with arguments.client(args.server, args) as client:
        _say_terms(client)
        if bot.address:
            _submit_address(client, entry, bot.address, args)
        elif args.bot_ca or args.bot_token_env:
            raise InputError("--bot-ca and --bot-token-env are for a bot at an address")
        else:
            entry.max_games = args.games or max(2, min(cores(), USUAL_SEATS))
            play_dialled_in(client, entry, replace(bot, name=name))


def _upload(args: argparse.Namespace) -> None:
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
    trust = f" --ca {shlex.quote(str(args.ca))}" if args.ca else ""
    return f"arena watch {client.address}{trust}"


def _submitted_bot(args: argparse.Namespace) -> tuple[BotSpec, str]:
    """The bot, and the digest of its code if a label hides that."""
    if args.version is not None and not (args.version.strip() and args.version.isprintable()):
        raise InputError("--version is a label of visible characters, such as v2")
    league = inputs.optional_league(args.league) if args.league else None
    bot = inputs.bot(args.bot, league, also=["socket"])
    if bot.address and args.name is None and not args.league:
        raise InputError("give the bot a --name, since its address is not shown to others")
    label = args.version or (bot.label and bot.version)
    if not label:
        return bot, ""
    code = "" if bot.address else version_of(replace(bot, label=""))
    return replace(bot, version=label), code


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


def configure_watch(parser: Parser) -> None:
    parser.add_league_or_server()
    parser.add("--once", "print the table, and end")
    parser.add("--json", "print the table as JSON, and end")
    parser.add("--about", "print a server's rules, deadline, clock, limits and software, and end")


def watch_command(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    address = inputs.is_address(args.source)
    if args.about:
        if not address:
            raise InputError("--about asks a running server. Give its HOST:PORT")
        _print_about(args)
    elif args.once or args.json:
        with arguments.reader(args) as reader:
            standings = reader.standings()
        if args.json:
            print_json(standings.to_dict())
        else:
            show_standings(standings)
    else:
        if address:
            with arguments.client(endpoint(args.source), args) as client:
                _say_terms(client)
        with arguments.reader(args) as reader, LiveDisplay(tables=True) as display:
            for news in reader.watch():
                if isinstance(news, Progress):
                    display.update(progress=news)
                else:
                    display.show(news)


def _print_about(args: argparse.Namespace) -> None:
    with arguments.client(endpoint(args.source), args) as client:
        contest = client.contest()
    if args.json:
        how = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
        print_json(MessageToDict(contest, **how))  # type: ignore[arg-type]
    else:
        say(*about(contest), indent=2)
        if contest.about.strip():
            say("", *contest.about.expandtabs(4).rstrip().splitlines())


def configure_download(parser: Parser) -> None:
    parser.add(
        "bot NAME",
        "one of your uploaded bots, or NAME@N for its Nth version. Its code is saved in this "
        "folder, as NAME-VERSION.zip",
    )
    _add_server(parser, "--from")
    parser.add("--logs", "save what it has printed too, as NAME-VERSION.log")


def download_command(args: argparse.Namespace) -> None:
    with arguments.client(args.server, args) as client:
        for logs in [False, True] if args.logs else [False]:
            name, chunks = client.download(args.bot, logs=logs)
            # The server only suggests the name: it cannot choose the folder, or the kind of file.
            stem = re.sub(r"[^\w-]", "_", name.rpartition(".")[0][:80]).lstrip("-") or "bot"
            path = Path(stem + (".log" if logs else ".zip"))
            size = _save(chunks, path)
            print(plain(f"Wrote {path}: its {'output' if logs else 'code'}, {written_size(size)}."))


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


def configure_withdraw(parser: Parser) -> None:
    parser.add("bot NAME", "one of your bots", nargs="?")
    parser.add("--name NAME", "the same, as 'arena submit' takes it")
    _add_server(parser, "--to", "--from")


def withdraw_command(args: argparse.Namespace) -> None:
    if (args.bot is None) == (args.name is None):
        raise InputError("name the one bot to take out, as in: arena withdraw mine")
    name = clean_name(args.bot or args.name or "")
    with arguments.client(args.server, args) as client:
        client.withdraw(name)
    print(f"{name} is withdrawn. If you submit the same version again, it has its rating back.")
    print("That counts as a submission, for any limit or deadline that the league has.")


def configure_host(parser: Parser) -> None:
    parser.add("BOT", "an installed bot's name, a .py file, a folder or stdio:COMMAND")
    parser.add(
        "--listen HOST:PORT",
        f"port 0 takes any free one (default: $ARENA_LISTEN, or {_HOST_ADDRESS})",
        type=endpoint,
        default=os.environ.get("ARENA_LISTEN", _HOST_ADDRESS),
    )
    parser.add(
        "--games N",
        "the most seats to play at once; others wait, on their clocks (default: 32)",
        type=whole_number(1, 1024),
        default=32,
    )
    parser.add(
        "--threads",
        "play every game in this process, sharing what the bot loads, in place of one each",
    )
    parser.add("--cert FILE", "serve TLS with this PEM chain")
    parser.add("--key FILE", "the certificate's private key")
    parser.add("--token-env NAME", "require the bearer token that this variable holds")
    parser.add_league_option()


def host_command(args: argparse.Namespace) -> None:
    league = inputs.optional_league(args.league)
    bot = inputs.bot(args.bot, league)
    if bot.address:
        raise InputError(f"{args.bot} is served already. Give an installed bot or a .py file")
    if args.threads and not bot.is_python:
        raise InputError("--threads is for Python bots. A command needs a process of its own")
    if args.threads and bot.sandbox:
        raise InputError(f"{bot.name} is sandboxed, so it needs a process. Leave out --threads")
    if args.threads:
        bot = replace(bot, isolate=False)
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
            address = written_address(Address(where.target, bool(credentials)))
            print(f"Serving {plain(bot.name)} at {address}", flush=True)
            # On Windows only a sleep can be interrupted. It is short, because a signal that
            # another thread receives does not end it.
            while True:
                time.sleep(0.2)
