"""`arena standings`"""

import argparse

from arena.api.reading import standings
from arena.cli import arguments
from arena.cli.output import add_table_options, print_csv, print_json
from arena.errors import InputError
from arena.reports import export
from arena.reports.reader import Report
from arena.reports.values import Row
from arena.terminal.screen import show
from arena.terminal.table import StandingsTable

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
    names = *_DETAILS, "results", "token", "ca", "anchor", "bot", "baselines"
    options = {name: getattr(args, name) for name in names}
    # The main CSV has the times. Asking for them keeps --bot from adding every other table.
    view = standings(args.source, **options | {"times": args.times or args.csv})
    if args.json:
        print_json(view.report)
    elif args.csv:
        asked = [name for name in _DETAILS if getattr(args, name)]
        print_csv(_csv_rows(view.report, view.rows, asked))
    else:
        show(StandingsTable(view.report.standings), *view.further_tables())
    return 0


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
