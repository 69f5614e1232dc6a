"""What the commands that show results share: their options, and printing JSON and CSV."""

import argparse
import io
import json
import sys

from arena.reports import export
from arena.reports.reader import Report
from arena.reports.values import Standings


def add_formats(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--csv", action="store_true", help="print CSV")


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add_formats(parser)
    parser.add_argument("--anchor", metavar="NAME", help="put this bot at 1500")


def print_json(result: Standings | Report) -> None:
    print(json.dumps(result.to_dict(), allow_nan=False))


def print_csv(rows: export.Rows) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    export.write_csv(sys.stdout, rows)


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        metavar="NAME",
        help="the file's encoding, such as windows-1252 (default: it is detected)",
    )
