"""`arena check LEAGUE`"""

import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from arena.errors import ArenaError
from arena.executors.game_host import check_sandbox
from arena.executors.resources import cores
from arena.model.faults import one_line, summary
from arena.model.league import League
from arena.model.specs import BotSpec, Broken, Command, File, token_names
from arena.referee.checkup import Checkup
from arena.referee.game import preflight_in
from arena.seats.pool import Pool
from arena.terminal.folding import columns, fold, say
from arena.terminal.screen import Lines, show
from arena.terminal.text import duration, plain, plural


class _Verdict(NamedTuple):
    word: str
    detail: str


def check_league(league: League, path: Path, seed: int) -> int:
    """Load each bot and have it play a game on each board. Rows come as they are ready."""
    check_sandbox(league)
    bots, in_rows = league.listed, tuple(f"{_name(bot)} is left out" for bot in league.failed)
    for note in league.notes:
        if not note.startswith(in_rows):
            say(plain(note), sys.stderr)
    width = max(cell_len(plain(_name(bot))) for bot in bots)
    failed = []
    threads = ThreadPoolExecutor(cores())
    with Pool(hidden=token_names(league.bots), idle=cores()) as pool:
        try:
            apart = {b.name: threads.submit(_try, b, pool, league, seed) for b in bots if b.isolate}
            for bot in bots:
                verdict = apart[bot.name].result() if bot.isolate else _try(bot, pool, league, seed)
                name, passed = set_cell_size(plain(_name(bot)), width), verdict.word == "passed"
                word = Text(verdict.word.ljust(7), "green" if passed else "bold red")
                row = Text.assemble(name, "  ", word, "  ")
                margin = " " * row.cell_len
                detail = fold(margin + plain(verdict.detail), columns(sys.stdout)).lstrip(" ")
                show(Lines([row.append(detail)]))
                failed += [] if passed else [bot]
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    print(flush=True)
    if failed:
        more = ""
        if names := [_name(bot) for bot in failed if not isinstance(bot.source, Broken)]:
            again = shlex.join(["arena", "check", names[0], "--league", str(path)])
            more = f" For a bot's output and a longer check: {again}"
        raise ArenaError(f"{len(failed):,} of {plural(len(bots), 'bot')} did not pass.{more}")
    show(Text(f"{plural(len(bots), 'bot')} passed.", "green"))
    return 0


def _name(bot: BotSpec) -> str:
    return bot.shown or bot.name


def _try(bot: BotSpec, pool: Pool, league: League, seed: int) -> _Verdict:
    if isinstance(bot.source, Broken):
        return _Verdict("failed", one_line(bot.source.detail or bot.source.cause))
    if fault := preflight_in(league, pool.seat(bot)):
        return _Verdict("failed", fault.message)
    checkup, longest = Checkup(bot, pool, league), 0.0
    games = [pair for pair in checkup.games(seed) if len(pair[0].bots) == league.seats]
    for game, index in games:
        seat = checkup.play(game, index).seats[index]
        if seat.fault:
            return _Verdict("faulted", summary(bot.name, seat.fault).removeprefix(f"{bot.name}: "))
        longest = max(longest, seat.longest_think)
    played = f"{plural(len(games), 'game')}, longest decision {duration(longest)}"
    return _Verdict("passed", played + _entry_point(bot))


def _entry_point(bot: BotSpec) -> str:
    """Which of a folder's files was taken for the bot."""
    if bot.folder and isinstance(bot.source, File):
        return f", from {bot.source.path.relative_to(bot.folder).as_posix()}"
    return f", from {shlex.join(bot.source.argv)}" if isinstance(bot.source, Command) else ""
