"""`arena replay`"""

import argparse
import json
import sys
from pathlib import Path

from arena.cli import arguments
from arena.errors import InputError
from arena.loading import paths
from arena.model.faults import summary
from arena.model.league import League
from arena.model.names import name_key
from arena.model.record import Record
from arena.model.specs import BotSpec, File, Plugin
from arena.results.reader import Results
from arena.terminal.commentary import show_game
from arena.terminal.folding import say
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)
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
    with Results(arguments.results_path(args)) as results:
        if args.html:
            _write_page(results, args.game, args.html)
            return 0
        game, record = results.game(args.game), results.record(args.game)
    if args.json:
        moves = [turn._asdict() | {"move": str(turn.move)} for turn in record.moves]
        print(json.dumps(game.to_dict() | {"moves": moves}))
    elif args.debug is not None:
        _debug(args, record)
    else:
        show_game(f"Game {game.id}", record)
    return 0


def _write_page(results: Results, game: int, path: Path) -> None:
    from arena.web.offline import replay_page

    if paths.is_file(path) and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} exists and is not a web page. Name a file that ends in .html")
    page = replay_page(results, game)
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    print(f"Wrote {plain(str(path))}. Open it in a browser.")


def _debug(args: argparse.Namespace, record: Record) -> None:
    from arena.terminal.debugging import debug

    league = _league(args.league)
    bot = arguments.bot(args.debug, league)
    if not league.find(args.debug):  # a listed bot, named by its file, still has its options
        seated = {seat.bot for seat in record.seats}
        same = [each for each in league.bots if each.source == bot.source and each.name in seated]
        bot = same[0] if len(same) == 1 else bot
    if not isinstance(bot.source, File | Plugin):
        raise InputError(
            f"--debug is for Python bots, and {bot.name} is a program of its own. "
            "--json gives the game's moves"
        )
    index = _seat(record, bot, args.seat)
    seat = record.seats[index]
    say(plain(f"Game {args.game}: {bot.name} takes seat {index}."))
    say(plain(f"Then: {summary(seat.bot, seat.fault)}" if seat.fault else "It had no fault."))
    if seat.version != bot.version:
        say("Its code, its files or its options are not those that played this game.")
    debug(record, index, bot, league.clocks, args.at)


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


def _seat(record: Record, bot: BotSpec, wanted: int | None) -> int:
    """The seat with this bot's name, or its code, or else the only one that faulted."""
    seats = dict(enumerate(record.seats))
    if wanted in seats:
        return wanted
    faulted = [index for index, seat in seats.items() if seat.fault]
    own = [index for index, seat in seats.items() if name_key(seat.bot) == name_key(bot.name)]
    own = own or [index for index, seat in seats.items() if seat.version == bot.version]
    if not own and len({seats[index].bot for index in faulted}) == 1:
        own = faulted
    if wanted is None and own:
        return next((index for index in own if index in faulted), own[0])
    problem = f"{bot.name} has no seat" if wanted is None else f"there is no seat {wanted}"
    listing = ", ".join(f"{index} ({seat.bot})" for index, seat in seats.items())
    raise InputError(f"{problem} in this game. Give --seat, one of {listing}")
