"""`arena serve`, which runs a league that is open to submissions."""

import argparse
import shlex
import socket
import sys
from collections.abc import Iterator
from functools import partial

from arena.api import inputs
from arena.cli import arguments, matches
from arena.cli.arguments import Parser
from arena.cli.page import add_option
from arena.league.play import Options
from arena.league.signals import Stop
from arena.model.leagues import (
    DEFAULT_ADDRESS,
    GAMES_PER_BOT,
    GAMES_PER_NEWCOMER,
    ContestSettings,
    Endpoint,
    League,
    ServiceAddress,
    endpoint,
)
from arena.programs.paths import shown
from arena.results.rows import written_time
from arena.results.tokens import Tokens
from arena.results.versions import with_kept_versions
from arena.seats.process import raise_file_limit
from arena.server import season
from arena.server.exposure import Certificate, check_exposure, examine
from arena.server.startup import Serving
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plural
from arena.web.serving import introduce, report, serving
from arena.wire.connections import tls_credentials


def configure_serve(parser: Parser) -> None:
    parser.add_league()
    parser.add(
        "--listen HOST:PORT",
        "port 0 takes any free one; beyond loopback, it needs tokens and TLS "
        f"(default: {DEFAULT_ADDRESS})",
        type=endpoint,
        default=DEFAULT_ADDRESS,
    )
    parser.add(
        "--no-tls", "listen beyond loopback without TLS, on a trusted network or behind a proxy"
    )
    matches.add_restart(parser)
    matches.add_options(
        parser,
        "games of uploads and house bots at once; 1 plays them in the server, without Ray "
        "(default: one for each core with uploads, and else 1)",
    )
    add_option(parser, "also show the league in a browser, where entrants can sign in", https=True)


def serve_command(args: argparse.Namespace) -> None:
    path = arguments.results_path(args).absolute()
    league = inputs.league(args.league, served=True)
    if not args.restart:
        league = with_kept_versions(league, path)
    tokens = Tokens(path)
    league = season.prepare(league, tokens)
    check_exposure(
        args.listen, league.server, tokens=tokens.required, waive_tls=args.no_tls, page=args.web
    )
    cert, key = league.server.tls_cert, league.server.tls_key
    certificate = examine(cert, key) if cert and key else Certificate()
    contest = ContestSettings(league.server.watch_needs_token, args.no_tls)
    if args.web and args.web.tls and cert and key:
        tls_credentials(cert, key)  # This says what is wrong with them, which the page could not.
        host = _public(args.web, certificate).host
        contest = contest._replace(cert=str(cert.absolute()), key=str(key.absolute()), host=host)
    raise_file_limit()
    stop = Stop(service=True)
    try:
        with stop.listening():
            display = stop.cleanup.enter_context(LiveDisplay(tables=True))
            page = None
            if args.web is not False:
                web = serving(path, args.web, hand_over=True, contest=contest)
                site = stop.cleanup.enter_context(web)
                display.notice(f"The page is at {site.url}")
                page = site.process
            options = Options(path, args.workers, args.ray, args.restart)

            def started(where: Endpoint, inside: str, page_key: str) -> None:
                command = _command(league, where, tokens, certificate)
                if page:
                    introduce(page, ServiceAddress(inside, command, page_key))
                display.notice("\n".join(_opening(league, where, tokens, command)))

            monitor = partial(report, page) if page else None
            job = Serving(league, options, tokens, args.listen, display, page, started, monitor)
            job.serve(stop)
    except KeyboardInterrupt:
        print(f"Stopped. {shown(path)} keeps every bot, upload and finished game.", file=sys.stderr)
        if stop.status:
            raise


def _public(where: Endpoint, certificate: Certificate) -> Endpoint:
    """The address as entrants should write it."""
    own = socket.gethostname() if where.host in ("0.0.0.0", "::") else where.host
    return where._replace(host=certificate.host_for(own))


def _url(where: Endpoint) -> str:
    return f"{'grpcs' if where.tls else 'grpc'}://{where.target}"


def _command(league: League, where: Endpoint, tokens: Tokens, certificate: Certificate) -> str:
    proofs = " --token TOKEN" if tokens.required else ""
    if certificate.self_signed and league.server.tls_cert:
        proofs += f" --ca {shlex.quote(league.server.tls_cert.name)}"
    bot = "my_bot.py --upload" if league.server.uploads else "my_bot.py"
    return f"arena submit {bot} --to {_url(_public(where, certificate))} --name NAME{proofs}"


def _opening(league: League, where: Endpoint, tokens: Tokens, command: str) -> Iterator[str]:
    yield f"Serving {league.name} at {_url(where)}"
    yield f"To enter: {command}"
    share = f"Each bot gets {plural(league.games_per_bot or GAMES_PER_BOT, 'game')}"
    if league.server.continuous:
        games = plural(league.games_per_bot or GAMES_PER_NEWCOMER, "game")
        share = f"Play never stops, and a newcomer goes first for {games}"
    owners = "There are no tokens, so everyone is one local owner"
    if tokens.required:
        owners = f"Tokens in use: {sum(not holder.revoked for holder in tokens.holders.values()):,}"
    yield f"{share}. {owners}."
    if league.server.continuous and not tokens.invite:
        yield "Nobody can sign up until 'arena token invite' has made a code."
    if closes := league.server.closes:
        yield f"The deadline for submissions is {written_time(closes.timestamp())}."
    settings = {"seed": league.seed is not None, "shared deals": league.shared_deals}
    if ignored := [name for name, is_set in settings.items() if is_set]:
        yield f"Ignoring the league's {' and '.join(ignored)}: each game gets its own secret deal."
    yield from league.notes
