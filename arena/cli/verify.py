"""`arena verify`"""

import argparse
import itertools
import time

from arena.cli import arguments
from arena.errors import ArenaError
from arena.results.audit import file_flaws, game_flaw
from arena.results.database import Damaged
from arena.results.reader import Results
from arena.results.values import Progress
from arena.terminal.folding import say
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plain, plural

_MAX_LISTED = 100


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser, reads_only=True)


def main(args: argparse.Namespace) -> int:
    path = arguments.results_path(args)
    try:
        with Results(path) as results, LiveDisplay(stderr=True) as display:
            total = results.count(everything=True)
            display.update(progress=Progress(0, total, waiting="checking the file"))
            flaws = list(file_flaws(results))
            checked, failed, started = 0, 0, time.perf_counter()
            # A run that is still going would add games for ever.
            for checked, id in enumerate(itertools.islice(results.ids(), total), 1):
                if flaw := game_flaw(results, id):
                    failed += 1
                    flaws += [f"game {id}: {flaw}"] * (failed <= _MAX_LISTED)
                rate = checked / (time.perf_counter() - started)
                display.update(progress=Progress(checked, total, rate))
    except Damaged as error:  # finding damage is this command's job, so it is no bad input
        raise ArenaError(str(error)) from error
    for flaw in flaws:
        say(plain(flaw))
    if failed:
        listed = f"; the first {_MAX_LISTED} are listed" if failed > _MAX_LISTED else ""
        raise ArenaError(
            f"{failed:,} of {plural(checked, 'game')} did not replay as stored{listed}"
        )
    if flaws:
        raise ArenaError(f"every game replays as stored, but {path} is damaged. Restore a copy")
    print(f"Verified {plural(checked, 'game')}: the moves of each lead to its stored result.")
    return 0
