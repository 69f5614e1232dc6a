"""`arena verify`"""

import argparse

from arena.cli import arguments
from arena.errors import ArenaError
from arena.results.audit import MAX_LISTED, verify
from arena.results.database import Damaged
from arena.results.reader import Results
from arena.terminal.folding import say
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plain, plural


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)


def main(args: argparse.Namespace) -> int:
    path = arguments.results_path(args)
    try:
        with Results(path) as results, LiveDisplay(stderr=True) as display:
            checked, failed, flaws = verify(results, lambda now: display.update(progress=now))
    except Damaged as error:  # finding damage is this command's job, so it is no bad input
        raise ArenaError(str(error)) from error
    for flaw in flaws:
        say(plain(flaw))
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
    return 0
