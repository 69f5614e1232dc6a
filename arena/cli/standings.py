"""`arena standings`"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from arena.cli import arguments
from arena.cli.output import add_table_options, print_csv, print_json
from arena.errors import InputError
from arena.reports import export
from arena.reports.reader import Query, Report
from arena.reports.values import Row, Standings
from arena.terminal import details
from arena.terminal.screen import Lines, show
from arena.terminal.table import StandingsTable
from arena.terminal.text import plain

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
    asked = [name for name in _DETAILS if getattr(args, name)]
    if whole := bool(args.bot) and not (asked or args.baselines or args.csv):
        asked = [name for name in _DETAILS if name != "close"]
    query = Query(args.anchor, args.bot, "head_to_head" in asked, args.close, whole, args.baselines)
    with arguments.reader(args) as reader:
        report = reader.report(query)
    _say_changed(Path(args.source), args.results, report.standings)
    rows = [row for row in report.standings.bots if args.bot in (None, row.name)]
    if args.json:
        print_json(report)
    elif args.csv:
        print_csv(_csv_rows(report, rows, asked))
    else:
        show(StandingsTable(report.standings), *_tables(report, rows, asked, args.bot))
    return 0


def _tables(report: Report, rows: list[Row], asked: list[str], bot: str | None) -> Iterator[Lines]:
    if report.head_to_head is not None:
        rank = {row.name: number for number, row in enumerate(report.standings.bots)}
        once = [pair for pair in report.head_to_head if bot or rank[pair.bot] < rank[pair.other]]
        yield details.head_to_head(once)
    if report.close is not None:
        yield details.close_neighbours(report.close)
    if "by_board" in asked:
        yield details.by_board(rows)
    if "by_start" in asked:
        yield details.by_start(rows)
    if "times" in asked:
        yield details.times(rows)
    if report.versions is not None:
        yield details.versions(report.versions)
    if report.baselines:
        yield details.mark_sheet(report.baselines)


def _say_changed(path: Path, results: Path | None, standings: Standings) -> None:
    """Point out the bots whose ratings are those of code that the league no longer has."""
    if path.suffix.lower() != ".toml":
        return
    from arena.config.file import load_league
    from arena.results.versions import Versions

    try:
        league = load_league(path, served=True)
    except InputError:  # the results do not depend on it
        return
    versions = Versions(league, results or path.with_suffix(".db"))
    now = {bot.shown or bot.name: bot.version for bot in versions.league.bots}
    if changed := [r.name for r in standings.bots if now.get(r.name, r.version) != r.version]:
        names = ", ".join(changed[:10]) + (", ..." if len(changed) > 10 else "")
        said = f"{names} {'have' if changed[1:] else 'has'} changed since these games."
        print(plain(f"{said} Run the league again to rate the new code."), file=sys.stderr)


def _csv_rows(report: Report, rows: list[Row], asked: list[str]) -> export.Rows:
    tables = [name for name in asked if name != "times"]  # The main table has the times.
    if len(tables) + bool(report.baselines) > 1:
        raise InputError("a CSV file holds one table: ask for one at a time, or use --json")
    if report.baselines:
        return report.baselines.csv_rows()
    match tables:
        case []:
            return export.standings_rows(rows)
        case ["by_board"]:
            return export.split_rows("board", {row.name: row.by_board for row in rows})
        case ["by_start"]:
            return export.split_rows("start", {row.name: row.by_start for row in rows})
    return export.matchup_rows(report.head_to_head or report.close or [])
