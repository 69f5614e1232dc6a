"""`arena replay`"""

import argparse
import json
import sys
from pathlib import Path

from arena.cli import arguments
from arena.errors import InputError
from arena.loading import paths
from arena.model.league import League
from arena.model.record import Record
from arena.model.seen import SeenRecord
from arena.model.specs import Clocks
from arena.reports.reader import LeagueReader
from arena.results.versions import Versions
from arena.terminal.commentary import show_game
from arena.terminal.folding import say
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league_or_server(parser)
    parser.add_argument(
        "game",
        metavar="GAME",
        type=arguments.whole_number(0, 2**63 - 1),
        help="its number, as 'arena games' lists it",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument(
        "--html", metavar="FILE", type=Path, help="write a viewer that works offline, as one file"
    )
    form.add_argument(
        "--debug",
        metavar="BOT",
        help="give a Python bot this game's views and seed, in this process, up to its fault",
    )
    parser.add_argument(
        "--seat",
        metavar="N",
        type=arguments.whole_number(0, 5),
        help="with --debug: the seat to take, from 0 (default: the bot's own)",
    )
    parser.add_argument(
        "--at",
        metavar="MOVE",
        type=arguments.whole_number(1, 10**9),
        help="with --debug: stop in the debugger at the move of this number",
    )


def main(args: argparse.Namespace) -> int:
    if args.debug is None and (args.seat is not None or args.at):
        raise InputError("--seat and --at go with --debug BOT")
    with arguments.reader(args) as reader:
        if args.html:
            _write_page(reader, args.game, args.html)
            return 0
        game, record = reader.replay(args.game, positions=not args.json)
    if args.json:
        moves = [
            turn._asdict() | {"move": str(turn.move), "note": turn.note} for turn in record.moves
        ]
        print(json.dumps(game.to_dict() | {"moves": moves}))
    elif args.debug is not None:
        _debug(args, record)
    else:
        show_game(f"Game {game.id}", record)
    return 0


def _write_page(reader: LeagueReader, game: int, path: Path) -> None:
    from arena.web.offline import replay_page

    if paths.is_file(path) and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} exists and is not a web page. Name a file that ends in .html")
    page = replay_page(reader, game)
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    print(f"Wrote {plain(str(path))}. Open it in a browser.")


def _debug(args: argparse.Namespace, record: Record) -> None:
    from arena.terminal.debugging import debug

    if isinstance(record, SeenRecord):
        league, versions = League(clocks=record.clocks or Clocks()), None
    else:
        args.league = Path(args.source)
        league = _league(args.league)
        versions = Versions(league, arguments.results_path(args), record)
    debug(args.game, record, league, versions, args.debug, args.seat, args.at)


def _league(given: Path) -> League:
    """The league, for its bots' options and its clock. The results may have travelled alone."""
    from arena.config.file import load_league

    path = given.with_suffix(".toml") if given.suffix.lower() == ".db" else given
    if not paths.is_file(path):
        return League()
    try:
        return load_league(path, served=True)
    except InputError as error:
        note = f"Going on without the league's options and clock: {error}"
        say("\n".join(map(plain, note.splitlines())), sys.stderr)
        return League()
