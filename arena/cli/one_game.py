"""The commands that show a single game: `play` and `replay`."""

import argparse
import itertools
import json
import secrets
from dataclasses import replace
from pathlib import Path

import powergrid
from arena.api import inputs
from arena.cli import arguments, page
from arena.cli.arguments import BOT_HELP, Parser, print_json, whole_number
from arena.errors import InputError
from arena.model.bots import Clocks, GameSpec
from arena.model.games import Record, SeenRecord
from arena.model.leagues import League
from arena.model.positions import position_records, read_position
from arena.programs import paths, plugins
from arena.referee import STAND_IN
from arena.reports.league_reader import LeagueReader
from arena.results.versions import Versions
from arena.terminal.commentary import show_game, show_result
from arena.terminal.exhibition import Quit, play_in_terminal
from arena.terminal.screen import warn
from arena.terminal.text import plain
from arena.web.serving import listen
from powergrid import Board, State

_MAX_SEATS = 6


def configure_play(parser: Parser) -> None:
    parser.epilog = (
        f"A BOT on its own plays against copies of {STAND_IN}. "
        "With --from, it takes the seat to move."
    )
    parser.add("bots BOT", f"one for each seat: human, {BOT_HELP}", nargs="+")
    parser.add("--board BOARD", "europe (the default), another board's name, or a file")
    parser.add(
        "--seed N",
        "for the deal and the bots' own dice "
        "(default: the league's, or else a random one, which is shown)",
        type=whole_number(0, 2**64),
    )
    parser.add(
        "--from FILE",
        "start from a line of 'arena replay --positions', or from a written position",
        dest="position",
    )
    parser.add("--quiet", "show the result, and not the moves")
    parser.add_league_option()
    page.add_option(parser, "play in a browser")


def play_command(args: argparse.Namespace) -> None:
    if len(args.bots) > _MAX_SEATS:
        raise InputError(f"a game has at most {_MAX_SEATS} seats, and you named {len(args.bots)}")
    league = inputs.optional_league(args.league)
    seed = next(s for s in (args.seed, league.seed, secrets.randbelow(10**6)) if s is not None)
    opening = _opening(args, seed)
    bots = inputs.bots(_seating(args.bots, league, opening), league, also=["human"])
    inputs.say_classes(bots)
    board, rules = (
        (opening.board, opening.rules) if opening else (_board(args, league), league.rules)
    )
    game = GameSpec(seed, board, rules, league.clocks, tuple(bots))
    if args.web is not False:
        from arena.web.playing import play_in_browser  # No other command waits for its imports.

        later = (replace(game, seed=secrets.randbelow(10**6)) for _ in itertools.count())
        with listen(args.web) as listener:
            play_in_browser(itertools.chain([game], later), opening, listener, quiet=args.quiet)
        return
    try:
        show_result(play_in_terminal(game, opening, quiet=args.quiet))
    except Quit:
        print(f"You left the game. --seed {seed} deals it again.")


def _opening(args: argparse.Namespace, seed: int) -> State | None:
    if args.position is None:
        return None
    if args.board is not None:
        raise InputError("the position of --from has its own board, so leave out --board")
    return read_position(args.position, seed)


def _seating(named: list[str], league: League, opening: State | None) -> list[str]:
    """A BOT for each seat."""
    if len(named) == 1:
        seats, own = (opening.seats, opening.to_move) if opening else (league.seats, 0)
        return [named[0] if seat == own else STAND_IN for seat in range(seats)]
    if opening and opening.seats != len(named):
        raise InputError(
            f"the position has {opening.seats} seats, and you named {len(named)} bots. "
            "Name one for each seat, or only the one that is to move"
        )
    return named


def _board(args: argparse.Namespace, league: League) -> Board:
    if args.board is None:
        return league.boards[0] if args.league else powergrid.load_board("europe")
    listed = (board for board in league.boards if board.id == args.board)
    return next(listed, None) or plugins.load_board(args.board)


def configure_replay(parser: Parser) -> None:
    parser.add_league_or_server()
    parser.add_game()
    form = parser.add_mutually_exclusive_group()
    parser.add("--json", "print JSON", group=form)
    parser.add("--html FILE", "write a viewer that works offline, as one file", group=form)
    parser.add(
        "--positions", "print a line of JSON for each move, with the position before it", group=form
    )
    parser.add(
        "--debug BOT",
        "give a bot this game's views and seed, up to its fault, and list where it differs",
        group=form,
    )
    parser.add(
        "--seat N",
        "with --debug: the seat to take, from 0 (default: the bot's own)",
        type=whole_number(0, 5),
    )
    parser.add(
        "--at MOVE",
        "the number of a move: --positions prints only that one, and --debug stops there",
        type=whole_number(1, 10**9),
    )


def replay_command(args: argparse.Namespace) -> None:
    if args.debug is None and args.seat is not None:
        raise InputError("--seat goes with --debug BOT")
    if args.debug is None and args.at and not args.positions:
        raise InputError("--at goes with --positions or --debug BOT")
    with arguments.reader(args) as reader:
        if args.html:
            _write_page(reader, args.game, args.html)
            return
        game, record = reader.replay(args.game, positions=not args.json)
    if args.json:
        moves = [
            turn._asdict() | {"move": str(turn.move), "note": turn.note} for turn in record.moves
        ]
        print(json.dumps(game.to_dict() | {"moves": moves}))
    elif args.positions:
        _print_positions(record, args.at)
    elif args.debug is not None:
        _debug(args, record)
    else:
        show_game(game, record)


def _print_positions(record: Record, at: int | None) -> None:
    if at and at > (last := len(record.moves)):
        raise InputError(f"there is no move {at}: this game's go from 1 to {last}")
    for line in position_records(record):
        if at in (None, line["number"]):
            print_json(line)


def _write_page(reader: LeagueReader, game: int, path: Path) -> None:
    from arena.web.export import replay_page

    if paths.is_file(path) and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} exists and is not a web page. Name a file that ends in .html")
    page = replay_page(reader, game)
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    print(f"Wrote {plain(str(path))}. Open it in a browser.")


def _debug(args: argparse.Namespace, record: Record) -> None:
    from arena.terminal.debugger import debug

    if isinstance(record, SeenRecord):
        league, versions = League(clocks=record.clocks or Clocks()), None
    else:
        args.league = Path(args.source)
        league = _league(args.league)
        versions = Versions(league, arguments.results_path(args), record)
    debug(args.game, record, league, versions, args.debug, args.seat, args.at)


def _league(given: Path) -> League:
    """The league, for its bots' options and its clock. The results may have travelled alone."""
    from arena.league.file import load_league

    path = given.with_suffix(".toml") if given.suffix.lower() == ".db" else given
    if not paths.is_file(path):
        return League()
    try:
        return load_league(path, served=True)
    except InputError as error:
        warn(*f"Going on without the league's options and clock: {error}".splitlines())
        return League()
