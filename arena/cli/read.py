"""The commands that read results: `standings`, `games`, `verify` and `rate`."""

import argparse
import itertools
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from arena.api import inputs
from arena.cli import arguments
from arena.cli.arguments import Parser, print_csv, print_json
from arena.errors import ArenaError, InputError
from arena.reports.league_reader import Outline, Report, require_bot
from arena.reports.standings import Row, Rows, game_rows, matchup_rows, split_rows, standings_rows
from arena.results.database import Damaged
from arena.results.reader import Results
from arena.results.rows import Game, Progress
from arena.results.verify import MAX_LISTED, verify
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import columns, fold, say, show, warn
from arena.terminal.tables import fault_lines, game_lines, show_standings
from arena.terminal.text import plural

# From these sizes it takes seconds, so it says what it is doing.
_LARGE_FILE, _MANY_BOTS = 20 * 2**20, 1000
_DETAILS = {
    "head_to_head": "each pair of bots, with the chance that one is the stronger",
    "close": "neighbours in the table that cannot yet be told apart",
    "by_board": "wins and mean place on each board",
    "by_start": "wins and mean place from each position in the starting order",
    "times": "think times and CPU times",
}


def configure_standings(parser: Parser) -> None:
    parser.add_league_or_server()
    parser.add_table_options()
    more = parser.add_argument_group("more tables")
    for name, text in _DETAILS.items():
        parser.add(f"--{name.replace('_', '-')}", text, group=more)
    parser.add(
        "--baselines",
        "the mark sheet: how often each bot finished ahead of each baseline",
        group=more,
    )
    parser.add(
        "--bot NAME", "only this bot; alone, it shows them all, and its versions", group=more
    )


def standings_command(args: argparse.Namespace) -> None:
    from arena.api.functions import standings  # The other commands here need no NumPy.

    names = *_DETAILS, "results", "token", "ca", "anchor", "bot", "baselines"
    options = {name: getattr(args, name) for name in names}
    # The main CSV has the times. Asking for them keeps --bot from adding every other table.
    view = standings(args.source, **options | {"times": args.times or args.csv})
    if args.json:
        print_json(view.to_dict())
    elif args.csv:
        asked = [name for name in _DETAILS if getattr(args, name)]
        print_csv(_csv_rows(view.report, view.rows, asked))
    else:
        show_standings(view.report.standings)
        show(view.further_tables())
    if (marks := view.report.baselines) and marks.warning:
        sys.stdout.flush()
        raise ArenaError(marks.warning)


def _csv_rows(report: Report, rows: list[Row], asked: list[str]) -> Rows:
    tables = [name for name in asked if name != "times"]  # The main table has the times.
    if len(tables) + bool(report.baselines) > 1:
        raise InputError("a CSV file holds one table: ask for one at a time, or use --json")
    if report.baselines:
        return report.baselines.csv_rows()
    match tables:
        case []:
            return standings_rows(rows)
        case ["by_board"]:
            return split_rows("board", {row.name: row.by_board for row in rows})
        case ["by_start"]:
            return split_rows("start", {row.name: row.by_start for row in rows})
    return matchup_rows(report.head_to_head or report.close or [])


def configure_games(parser: Parser) -> None:
    parser.add_league_or_server()
    parser.add("--bot NAME", "only the games of this bot, or of NAME@N or NAME@previous")
    parser.add("--lost", "with --bot: those that it did not win")
    parser.add("--faults", "only games with a fault, and why")
    parser.add("--all", "also the games that are out of the table")
    form = parser.add_mutually_exclusive_group()
    parser.add("--json", "print JSON, one game a line", group=form)
    parser.add("--csv", "print CSV, one seat a row", group=form)


def games_command(args: argparse.Namespace) -> None:
    if args.lost and args.bot is None:
        raise InputError("--lost goes with --bot NAME")
    with arguments.reader(args) as reader:
        bot, version = None, None
        if args.bot is not None:
            inputs.find_unplayed(reader, args.source)
            bot, version = reader.find(args.bot)
            inputs.say_changed(reader, [args.bot])

        def games(*, everything: bool = args.all or version is not None) -> Iterator[Game]:
            for game in reader.games(bot, version, faults=args.faults, everything=everything):
                if not (args.lost and any(s.bot == bot and s.place == 1 for s in game.seats)):
                    yield game

        if args.json:
            sys.stdout.writelines(json.dumps(game.to_dict()) + "\n" for game in games())
        elif args.csv:
            print_csv(game_rows(games()))
        elif not _print_lines(games(), reader.outline(), bot, faults=args.faults):
            what = "faults" if args.faults else "lost games" if args.lost else "games"
            hidden = any(games(everything=True))
            hint = " --all lists those that are out of the table." if hidden else ""
            say(f"No {what}.{hint}")
        if args.faults and (advice := reader.why_faults_are_blank()):
            sys.stdout.flush()
            warn(f"A fault's message is shown only to the bot's owner: {advice}.")


def _print_lines(games: Iterable[Game], league: Outline, bot: str | None, *, faults: bool) -> bool:
    """Returns whether there was any game to print."""
    if faults:
        lines = fault_lines(games, league.last_game, league.faulty_bots, bot)
    else:
        lines = game_lines(games, league.last_game, league.boards)
    header, first = next(lines), next(lines, None)
    if first is None:
        return False
    # The last column takes what room is left.
    width, indent = columns(sys.stdout), header.rindex("  ") + 2
    lines = itertools.chain([header, first], lines)
    sys.stdout.writelines(fold(line, width, indent) + "\n" for line in lines)
    return True


def configure_verify(parser: Parser) -> None:
    parser.add_league(reads_only=True)


def verify_command(args: argparse.Namespace) -> None:
    path = arguments.results_path(args)
    try:
        with Results(path) as results, LiveDisplay(stderr=True) as display:
            checked, failed, flaws = verify(results, lambda now: display.update(progress=now))
    except Damaged as error:  # Finding damage is this command's job, so it is no bad input.
        raise ArenaError(str(error)) from error
    say(*flaws)
    if failed:
        listed = f"; the first {MAX_LISTED} are listed" if failed > MAX_LISTED else ""
        raise ArenaError(
            f"{failed:,} of {plural(checked, 'game')} did not replay as stored{listed}"
        )
    if flaws:
        raise ArenaError(
            f"every game replays as stored, but {path} is damaged. "
            "'arena restore' puts back a backup"
        )
    print(f"Verified {plural(checked, 'game')}: the moves of each lead to its stored result.")


def configure_rate(parser: Parser) -> None:
    parser.add(
        "file FILE.csv",
        "a row for each player of each game, with the columns game, bot and place (1 is "
        "best), and optionally deal, which is equal for games that share their luck",
        type=Path,
    )
    parser.add_encoding()
    parser.add_table_options()


def rate_command(args: argparse.Namespace) -> None:
    from arena.reports.imported import read_results  # The other commands here need no SciPy.

    large = args.file.is_file() and args.file.stat().st_size > _LARGE_FILE
    with LiveDisplay(stderr=True) as display:
        if large:
            display.update(progress=Progress(waiting=f"reading {args.file.name}"))
        rater, bots = read_results(args.file, warn, args.encoding)
        require_bot(args.anchor, (bot.name for bot in bots))
        if large or len(bots) > _MANY_BOTS:
            display.update(progress=Progress(waiting=f"rating {len(bots):,} bots"))
        standings = rater.standings(bots, args.anchor)
    if args.json:
        print_json(standings.to_dict())
    elif args.csv:
        print_csv(standings_rows(standings.bots))
    else:
        show_standings(replace(standings, name=args.file.name))
