"""`arena standings`"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from arena.cli import arguments
from arena.cli.output import add_table_options, print_csv, print_json, require_bot
from arena.errors import InputError
from arena.reports import export
from arena.reports.marks import MarkSheet
from arena.reports.scoreboard import Scoreboard
from arena.reports.values import Matchup, Row, Standings
from arena.reports.versions import versions_of
from arena.terminal import details
from arena.terminal.screen import show
from arena.terminal.table import StandingsTable
from arena.terminal.text import plain

if TYPE_CHECKING:
    from arena.client.scoreboard import RemoteScoreboard

_DETAILS = {
    "head_to_head": "each pair of bots, with the chance that one is the stronger",
    "close": "neighbours in the table that cannot yet be told apart",
    "by_board": "wins and mean place on each board",
    "by_start": "wins and mean place from each position in the starting order",
    "times": "think times and CPU times",
}


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league_or_server(parser)
    add_table_options(parser)
    more = parser.add_argument_group("more tables")
    for name, text in _DETAILS.items():
        more.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)
    more.add_argument(
        "--baselines",
        action="store_true",
        help="the mark sheet: how often each bot finished ahead of each baseline",
    )
    more.add_argument(
        "--bot", metavar="NAME", help="only this bot; alone, it shows them all, and its versions"
    )


def main(args: argparse.Namespace) -> int:
    with _scoreboard(args) as scoreboard:
        standings = scoreboard.standings()
        for name in (args.anchor, args.bot):
            require_bot(name, (row.name for row in standings.bots))
        asked = [name for name in _DETAILS if getattr(args, name)]
        marks = None
        if args.baselines:
            if not isinstance(scoreboard, Scoreboard):
                raise InputError("--baselines reads the results file. Give the league")
            marks = MarkSheet.of(scoreboard, standings, args.bot)
        if listing := args.bot and not (asked or marks or args.csv):
            if isinstance(scoreboard, Scoreboard):
                versions = versions_of(args.bot, scoreboard.results, standings, args.anchor)
            else:
                versions = scoreboard.versions(args.bot)
            asked = [name for name in _DETAILS if name != "close"]
        pairs = {
            "head_to_head": scoreboard.matchups(args.bot) if "head_to_head" in asked else [],
            "close": scoreboard.close_matchups(args.bot) if "close" in asked else [],
        }
    if isinstance(scoreboard, Scoreboard):
        _say_changed(args.league, standings)
    rows = [row for row in standings.bots if args.bot in (None, row.name)]
    if args.json:
        more = {name: list(map(asdict, pairs[name])) for name in asked if name in pairs}
        if listing:
            more["versions"] = [version.to_dict() for version in versions]
        if marks:
            more["baselines"] = marks.to_list()
        print_json(standings, **more)
    elif args.csv:
        print_csv(_csv_rows(rows, asked, pairs, marks))
    else:
        rank = {row.name: number for number, row in enumerate(standings.bots)}
        once = [p for p in pairs["head_to_head"] if args.bot or rank[p.bot] < rank[p.other]]
        tables = {
            "head_to_head": details.head_to_head(once),
            "close": details.close_neighbours(pairs["close"]),
            "by_board": details.by_board(rows),
            "by_start": details.by_start(rows),
            "times": details.times(rows),
        }
        listed = [details.versions(versions)] if listing else []
        listed += [details.mark_sheet(marks)] if marks else []
        show(StandingsTable(standings), *(tables[name] for name in asked), *listed)
    return 0


@contextmanager
def _scoreboard(args: argparse.Namespace) -> "Iterator[Scoreboard | RemoteScoreboard]":
    if client := arguments.server(args):
        from arena.client.scoreboard import RemoteScoreboard

        with client:
            yield RemoteScoreboard(client, args.anchor)
    else:
        with Scoreboard(arguments.results_path(args), args.anchor, for_organiser=True) as board:
            yield board


def _say_changed(path: Path, standings: Standings) -> None:
    """Point out the bots whose ratings are those of code that the league no longer has."""
    if path.suffix.lower() != ".toml":
        return
    from arena.config.file import load_league

    try:
        league = load_league(path, served=True)
    except InputError:  # the results do not depend on it
        return
    now = {bot.shown or bot.name: bot.version for bot in league.bots}
    if changed := [r.name for r in standings.bots if now.get(r.name, r.version) != r.version]:
        names = ", ".join(changed[:10]) + ", ..." * (len(changed) > 10)
        said = f"{names} {'have' if changed[1:] else 'has'} changed since these games."
        print(plain(f"{said} Run the league again to rate the new code."), file=sys.stderr)


def _csv_rows(
    rows: list[Row], asked: list[str], pairs: dict[str, list[Matchup]], marks: MarkSheet | None
) -> export.Rows:
    match [name for name in asked if name != "times"]:  # the main table has the times
        case [] if marks:
            return marks.csv_rows()
        case _ if marks:
            pass
        case []:
            return export.standings_rows(rows)
        case ["by_board"]:
            return export.split_rows("board", {row.name: row.by_board for row in rows})
        case ["by_start"]:
            return export.split_rows("start", {row.name: row.by_start for row in rows})
        case [name]:
            return export.matchup_rows(pairs[name])
    raise InputError("a CSV file holds one table: ask for one at a time, or use --json")
