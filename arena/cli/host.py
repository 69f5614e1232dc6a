"""`arena host`"""

import argparse
import contextlib
import os
import signal
import time
from dataclasses import replace
from pathlib import Path

from arena.api import inputs
from arena.cli import arguments
from arena.errors import ArenaError, InputError
from arena.model.league import League
from arena.model.specs import BotSpec
from arena.protocol.connections import token_in
from arena.protocol.serving import tls_credentials
from arena.referee.game import preflight_in
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.seats.relay import BotServer
from arena.terminal.text import plain

_DEFAULT_ADDRESS = "127.0.0.1:50051"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bot", metavar="BOT", help="an installed bot's name, a .py file, a folder or stdio:COMMAND"
    )
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        type=arguments.endpoint,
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


def main(args: argparse.Namespace) -> int:
    league = inputs.optional_league(args.league)
    bot = _bot(args, league)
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


def _bot(args: argparse.Namespace, league: League) -> BotSpec:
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
