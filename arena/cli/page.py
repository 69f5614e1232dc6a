"""`arena web`, and the --web option of other commands."""

import argparse
import shlex
import sys
from pathlib import Path

from arena.cli import arguments
from arena.cli.arguments import Parser
from arena.errors import InputError
from arena.model.leagues import Endpoint, endpoint
from arena.programs.paths import written_size
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.terminal.text import plain, plural
from arena.web.serving import DEFAULT_ADDRESS, listen, serve, url

_WHERE = (
    f"default: {DEFAULT_ADDRESS.target}, or a free port; 0.0.0.0:PORT lets other machines see it"
)


def configure_web(parser: Parser) -> None:
    parser.add_league(reads_only=True)
    how = parser.add_mutually_exclusive_group()
    parser.add("--listen HOST:PORT", f"where to serve it ({_WHERE})", type=_address, group=how)
    parser.add(
        "--export FOLDER", "write it as a static site instead, for any web server", group=how
    )


def web_command(args: argparse.Namespace) -> None:
    path = arguments.results_path(args)
    if args.export:
        _export(args.league, path, args.export)
        return
    from arena.web.page_reader import PageReader  # No other command waits for its imports.

    try:
        Results(path).close()
    except NoResults:
        print(plain(f"There are no results in {path} yet: the page waits."), file=sys.stderr)
    with listen(args.listen) as listener, PageReader(path) as reader:
        line = f"The page is at {url(*listener.getsockname()[:2])} (Ctrl-C stops it)"
        serve(reader, listener, ready=lambda: print(line, flush=True))


def add_option(
    parser: Parser, does: str = "also show the league in a browser", *, https: bool = False
) -> None:
    """Add --web. It is False if it is not given, and None if it is given without an address."""
    parser.add(
        "--web HOST:PORT",
        f"{does} ({_WHERE}{'; https:// before it uses the certificate' if https else ''})",
        nargs="?",
        type=_secure_address if https else _address,
        default=False,
    )


def _export(league: Path, results: Path, folder: Path) -> None:
    from arena.terminal.live import LiveDisplay  # No other command waits for these imports.
    from arena.web.export import export

    with LiveDisplay(stderr=True) as display:
        site = export(
            results, folder, lambda now: display.update(progress=now), display.notice, league
        )
    what = f"{plural(site.bots, 'bot')} and {plural(site.games, 'game')}"
    print(plain(f"Exported {what} to {folder} ({written_size(site.size)})."))
    command = f"python -m http.server -b 127.0.0.1 -d {shlex.quote(str(folder))}"
    print(plain(f"Put it on any web server, or try it with: {command}"))


def _secure_address(text: str) -> Endpoint:
    scheme, _, rest = text.strip().partition("://")
    return _address(rest)._replace(tls=True) if scheme.lower() == "https" else _address(text)


def _address(text: str) -> Endpoint:
    if text.strip().lower().startswith("https://"):
        raise InputError(
            "only 'arena serve --web' has HTTPS, with the league's certificate. Write HOST:PORT, "
            "and put a reverse proxy in front if you need it"
        )
    try:
        where = endpoint(text.strip().removeprefix("http://").removesuffix("/"))
        if where.tls is None:
            return where
    except InputError:
        pass
    # An option whose value may be left out takes the next word, even when that is LEAGUE or a BOT.
    order = "" if ":" in text or text.isdigit() else ", or put this option last"
    if text.lower().endswith(".toml"):
        order = ", or put the league before this option"
    raise InputError(
        f"{text[:300]!r} is not an address for the page. Write HOST:PORT, as in "
        f"{DEFAULT_ADDRESS.target}{order}"
    )
