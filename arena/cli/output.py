"""What the commands that show results share: their options, and printing JSON and CSV."""

import argparse
import io
import json
import sys
from collections.abc import Iterable

from arena.errors import InputError, suggestion
from arena.model.names import NUMBERED
from arena.reports import export
from arena.reports.values import Standings


def add_formats(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--csv", action="store_true", help="print CSV")


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add_formats(parser)
    parser.add_argument("--anchor", metavar="NAME", help="put this bot at 1500")


def require_bot(name: str | None, known: Iterable[str]) -> None:
    if name is not None and name not in (names := sorted(set(known))):
        if (found := NUMBERED.fullmatch(name)) and found[1] in names:
            raise InputError(
                f"{name} is not in the table. Write --bot {found[1]}, or enter its earlier "
                f"versions with keep_versions. 'arena games' takes --bot {name}"
            )
        raise InputError(f"these results have no bot {name!r}. {suggestion(name, names)}")


def print_json(standings: Standings, **more: object) -> None:
    print(json.dumps(standings.to_dict() | more, allow_nan=False))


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
