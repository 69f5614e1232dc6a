"""`arena backup`"""

import argparse
from pathlib import Path

from arena.cli import arguments
from arena.results.restoring import back_up
from arena.terminal.backups import described, steps_on_screen
from arena.terminal.folding import say
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)
    parser.add_argument("file", metavar="FILE", type=Path, help="the file to write, a zip")


def main(args: argparse.Namespace) -> int:
    with steps_on_screen() as steps:
        contents = back_up(arguments.results_path(args), args.file, steps)
    private = " Keep it private." * (contents.secrets or contents.bundles)
    say(plain(f"{args.file} holds {described(contents)}.{private}"))
    return 0
