"""`arena restore`"""

import argparse
from pathlib import Path

from arena.cli import arguments
from arena.results.restoring import restore
from arena.terminal.backups import described, steps_on_screen
from arena.terminal.folding import say
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="what 'arena backup' wrote, or a .backup-N.db"
    )


def main(args: argparse.Namespace) -> int:
    path = arguments.results_path(args)
    with steps_on_screen() as steps:
        contents, kept = restore(path, args.file, steps)
    say(plain(f"{path} now holds {described(contents)}."))
    if kept:
        say(plain(f"What it replaced is kept in {', '.join(map(str, kept))}."))
    if any(part.suffix == ".secrets" for part in kept):
        say("Owners who got their first token after the backup was made need a new one.")
    return 0
