"""`arena check LEAGUE`"""

import functools
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from arena.errors import ArenaError
from arena.executors.game_host import check_sandbox
from arena.executors.resources import cores
from arena.model.faults import Damaged, one_line, summary
from arena.model.league import League
from arena.model.specs import BotSpec, Failed, token_names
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
    bots = league.listed
    for note in league.notes:
        if all(note != each.note for each in league.failed):  # Those get a row.
            say(plain(note), sys.stderr)
    width = max(cell_len(plain(_name(bot))) for bot in bots)
    failed = []
    threads = ThreadPoolExecutor(cores())
    with Pool(hidden=token_names(league.bots), idle=cores()) as pool:
        try:
            try_bot = functools.partial(_try, pool=pool, league=league, seed=seed)
            apart = {bot.name: threads.submit(try_bot, bot) for bot in league.bots if bot.isolate}
            for bot in bots:
                if isinstance(bot, Failed):
                    verdict = _Verdict("failed", one_line(bot.detail or bot.cause))
                else:
                    verdict = apart[bot.name].result() if bot.isolate else try_bot(bot)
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
        if names := [_name(bot) for bot in failed if not isinstance(bot, Failed)]:
            again = shlex.join(["arena", "check", names[0], "--league", str(path)])
            more = f" For a bot's output and a longer check: {again}"
        raise ArenaError(f"{len(failed):,} of {plural(len(bots), 'bot')} did not pass.{more}")
    show(Text(f"{plural(len(bots), 'bot')} passed.", "green"))
    return 0


def _name(listed: BotSpec | Failed) -> str:
    bot = listed.bot if isinstance(listed, Failed) else listed
    return bot.shown or bot.name


def _try(bot: BotSpec, pool: Pool, league: League, seed: int) -> _Verdict:
    try:
        fault = preflight_in(league, pool.seat(bot))
    except Damaged as error:
        return _Verdict("failed", str(error))
    if fault:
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
    program, files = bot.program, bot.files
    if program and program.command:
        return f", from {shlex.join(program.command)}"
    if program and files and files.root:
        return f", from {PurePosixPath(files.bundle.folder, program.file)}"
    return ""
