"""`arena serve`"""

import argparse
import shlex
import socket
import sys
from collections.abc import Iterator
from datetime import UTC

from arena.cli import arguments, web
from arena.model.endpoint import Endpoint
from arena.model.league import League
from arena.protocol.limits import DEFAULT_ADDRESS, GAMES_PER_BOT
from arena.results.values import Progress
from arena.server.certificate import Certificate, examine
from arena.server.exposure import check_exposure
from arena.server.startup import Hooks, serve
from arena.server.tokens import Tokens
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plural


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser)
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        type=arguments.endpoint,
        default=DEFAULT_ADDRESS,
        help="port 0 takes any free one; beyond loopback, it needs tokens and TLS "
        f"(default: {DEFAULT_ADDRESS})",
    )
    parser.add_argument(
        "--no-tls",
        action="store_true",
        help="listen beyond loopback without TLS, on a trusted network or behind a proxy",
    )
    parser.add_argument(
        "--restart", action="store_true", help="start again; the old results become a backup"
    )
    web.add_option(parser)


def main(args: argparse.Namespace) -> int:
    league, path = arguments.league(args, served=True), arguments.results_path(args)
    tokens = Tokens(path)
    check_exposure(
        args.listen, league.server, tokens=tokens.required, waive_tls=args.no_tls, page=args.web
    )
    cert, key = league.server.tls_cert, league.server.tls_key
    certificate = examine(cert, key) if cert and key else Certificate()
    with LiveDisplay(tables=True) as display, web.on_request(args, path, display.notice):

        def started(where: Endpoint) -> None:
            display.notice("\n".join(_opening(league, where, tokens, certificate)))

        display.update(progress=Progress(waiting="loading the league's bots"))
        hooks = Hooks(started, display.show, display.notice)
        serve(league, path, tokens, args.listen, hooks, restart=args.restart)
    print(f"Stopped. {path} keeps every bot and every finished game.", file=sys.stderr)
    raise KeyboardInterrupt


def _opening(
    league: League, where: Endpoint, tokens: Tokens, certificate: Certificate
) -> Iterator[str]:
    scheme = "grpcs" if where.tls else "grpc"
    own = socket.gethostname() if where.host in ("0.0.0.0", "::") else where.host
    public = where._replace(host=certificate.host_for(own))
    yield f"Serving {league.name} at {scheme}://{where.target}"
    proofs = " --token TOKEN" * tokens.required
    if certificate.self_signed and league.server.tls_cert:
        proofs += f" --ca {shlex.quote(league.server.tls_cert.name)}"
    yield f"To enter: arena submit my_bot.py --to {scheme}://{public.target} --name NAME{proofs}"
    games = plural(league.games_per_bot or GAMES_PER_BOT, "game")
    owners = "There are no tokens, so everyone is one local owner"
    if tokens.required:
        owners = f"Tokens in use: {sum(not holder.revoked for holder in tokens.holders.values()):,}"
    yield f"Each bot gets {games}. {owners}."
    if closes := league.server.closes:
        yield f"The deadline for submissions is {closes.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC."
    ignored = ["seed"] * (league.seed is not None) + ["shared deals"] * league.shared_deals
    if ignored:
        yield f"Ignoring the league's {' and '.join(ignored)}: each game gets its own secret deal."
    yield from league.notes
