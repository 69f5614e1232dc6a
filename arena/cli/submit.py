"""`arena submit`. It runs on entrants' laptops: nothing here may need POSIX, Ray or SciPy."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path

from arena.api import inputs
from arena.cli import arguments, connecting
from arena.client.calls import Client, read_certificate
from arena.client.session import play_dialled_in, verdict
from arena.errors import InputError
from arena.executors.resources import cores
from arena.loading.versions import version_of
from arena.model.endpoint import written_address
from arena.model.names import clean_name
from arena.model.specs import Address, BotSpec
from arena.protocol.connections import token_in
from arena.protocol.limits import MAX_SEATS, USUAL_SEATS
from arena.terminal.text import plain
from arena.v1 import arena_pb2 as pb


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "bot",
        metavar="BOT",
        help="a .py file, a folder, a .zip, an installed bot, cmd:COMMAND or stdio:COMMAND, which "
        "without --upload plays on this machine while this runs; or grpc://HOST:PORT, where the "
        "server is to call a bot that you host",
    )
    connecting.add_server(parser, "--to")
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


def main(args: argparse.Namespace) -> int:
    if args.upload:
        _upload(args)
        return 0
    bot, code = _bot(args)
    name = clean_name(bot.name if args.name is None else args.name)
    entry = pb.Entry(name=name, version=bot.version, max_games=args.games, code_digest=code)
    with arguments.client(args.server, args) as client:
        connecting.say_terms(client)
        if bot.address:
            _submit_address(client, entry, bot.address, args)
        elif args.bot_ca or args.bot_token_env:
            raise InputError("--bot-ca and --bot-token-env are for a bot at an address")
        else:
            entry.max_games = args.games or max(2, min(cores(), USUAL_SEATS))
            play_dialled_in(client, entry, replace(bot, name=name))
    return 0


def _upload(args: argparse.Namespace) -> None:
    from arena.client.upload import upload  # dialling in needs no zip files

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


def _bot(args: argparse.Namespace) -> tuple[BotSpec, str]:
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
