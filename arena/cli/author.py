"""The commands with which an author starts and tries a bot: `new`, `bots` and `check`."""

import argparse
import contextlib
import functools
import json
import math
import os
import shlex
import signal
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from arena.api import inputs
from arena.checkup import Checkup, DecisionKind
from arena.cli.arguments import BOT_HELP, Parser, print_json, whole_number
from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec, Clocks, Failed, GameSpec, clean_name, name_key, token_names
from arena.model.games import Damaged, one_line, summary
from arena.model.leagues import League
from arena.programs import paths, plugins, starters
from arena.programs.plugins import description_of
from arena.programs.starters import STARTERS
from arena.referee import preflight_in
from arena.seats.pool import Pool
from arena.terminal.position import show_position
from arena.terminal.screen import columns, console, fold, grid, say, show, warn
from arena.terminal.text import build_failed, duration, excerpt, plain, plural
from arena.workers.executor import check_sandbox, cores

_KEPT_BYTES, _SHOWN_LINES = 2**14, 20  # of the output of a bot that is checked
_OPPONENTS = ("random", "greedy", "miser", "builder", "valuer", "haggler", "closer", "planner")
_LEAGUE = """\
# Play it with:  arena run league.toml
# After an edit to your bot, only its games are played again.

name = {name}
seed = 1                # the same deals after each edit
games_per_bot = 160
anchor = "greedy"       # rated 1500

[[bots]]
name = {name}
{source}

# Its opponents, from the weakest to the strongest. Aim for the next one above you.
"""


def configure_new(parser: Parser) -> None:
    parser.add("NAME", "the bot's name, and the folder to write")
    parser.add_argument(
        "--lang",
        choices=[*STARTERS, "proto"],
        type=str.lower,
        default="python",
        help="proto writes only the .proto files, for any other language (default: python)",
    )


def new_command(args: argparse.Namespace) -> None:
    if not args.name.strip():
        raise InputError("the bot needs a name, as in: arena new mine")
    folder = Path(args.name)
    if folder.suffix.lower() in (".py", ".js", ".cpp", ".java", ".rs", ".toml"):
        stem = shlex.quote(str(folder.with_suffix("")))
        raise InputError(f"NAME is for a folder, not a file. Write: arena new {stem}")
    for path in _write_starter(folder, args.lang):
        print(f"Wrote {plain(str(path))}")
    steps = _next_steps(args.lang)
    print(f"\nNext:\n  cd {plain(shlex.quote(str(folder)))}")
    for command, purpose in steps.items():
        print(f"  {command:<{max(map(len, steps))}}  # {purpose}")


def _next_steps(language: str) -> dict[str, str]:
    """Commands to try, each with its purpose."""
    if language == "proto":
        return {'arena check "cmd:./your-bot"': "once it serves BotService, as bot.proto describes"}
    if language == "python":
        return {
            "arena run league.toml": "rate it against the built-in bots",
            "arena play bot.py": "watch one game",
            "arena check bot.py": "after an edit: does it still work?",
            "arena duel bot.py greedy": "is it stronger than greedy?",
        }
    return {
        "arena check .": f"try it. It needs {STARTERS[language].needs}: see bot.toml",
        "arena run league.toml": "rate it against the built-in bots",
        "arena play .": "watch one game",
        "arena duel . greedy": "is it stronger than greedy?",
    }


def _write_starter(folder: Path, language: str) -> list[Path]:
    """Write the files and return them. If any is there already, none is written."""
    files = {folder / name: content for name, content in _files(folder, language).items()}
    if taken := [path for path in files if os.path.lexists(path)]:
        raise InputError(f"{taken[0]} is there already, so nothing was written. Pick another name")
    written: list[Path] = []
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                written.append(path)
                file.write(content)
    except OSError as error:
        for path in written:
            with contextlib.suppress(OSError):
                path.unlink()
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from error
    return written


def _files(folder: Path, language: str) -> dict[str, bytes]:
    if language == "proto":
        return starters.protocol()
    if language == "python":
        return starters.files(language) | {"league.toml": _league(folder, 'file = "bot.py"')}
    league = _league(folder, 'file = "."  # this folder: see bot.toml')
    return starters.files(language) | {"league.toml": league} | starters.protocol()


def _league(folder: Path, source: str) -> bytes:
    name = clean_name(paths.tidy(folder).name)
    if name_key(name) in plugins.built_in():
        raise InputError(f"a built-in bot is called {name_key(name)}. Pick another name")
    quoted = json.dumps(name, ensure_ascii=False)  # which TOML reads alike
    text = _LEAGUE.format(name=quoted, source=source)
    return (text + "".join(f'\n[[bots]]\nname = "{bot}"\n' for bot in _OPPONENTS)).encode()


def configure_bots(parser: Parser) -> None:
    parser.add("--json", "print JSON")


def bots_command(args: argparse.Namespace) -> None:
    catalogue = plugins.catalogue()
    others = {f"{kind}s": list(catalogue.offers(kind)) for kind in ("board", "schedule")}
    bots = sorted(catalogue.bots.values(), key=lambda bot: (not bot.built_in, bot.package))
    problems = [*catalogue.broken, *catalogue.clashes.values()]
    if args.json:
        listing = [
            {"name": bot.name, "package": bot.package, "summary": description_of(bot.make)}
            for bot in bots
        ]
        print_json({"bots": listing, **others, "problems": problems})
    else:
        rows = [
            [bot.name, "built in" if bot.built_in else bot.package, description_of(bot.make)]
            for bot in bots
        ]
        header, *lines = grid("<<<", ["Bot", "From", "How it plays"], rows)
        show([header])
        say(*(line.plain for line in lines), indent=header.plain.index("How"))
    warn(*(f"warning: {problem}" for problem in problems))


def configure_check(parser: Parser) -> None:
    parser.epilog = "Exit status: 0 it passed, 1 it faulted. The check stops at the first fault."
    either = f"{BOT_HELP}; or a .toml league file, to try each of its bots"
    parser.add("BOT", either)
    parser.add(
        "--seed N",
        "the first game's; the others count on from it (default: 1)",
        type=whole_number(0, 2**63),
        default=1,
    )
    parser.add_league_option()


def check_command(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    league = inputs.optional_league(args.league)
    path = Path(args.bot)
    if _is_league_file(args.bot) and not league.find(args.bot):
        if args.league:
            raise InputError(f"{path} is a league file, so leave --league out")
        inputs.judge_uploads(path)
        _check_league(inputs.league(path), path, args.seed)
    else:
        _check_bot(inputs.bot(args.bot, league), league, args)


def _check_bot(bot: BotSpec, league: League, args: argparse.Namespace) -> None:
    inputs.say_classes([bot])
    start, end = bytearray(), bytearray()  # of its output

    def keep(name: str, data: bytes) -> None:
        start.extend(data[: _KEPT_BYTES - len(start)])
        end[:] = (end + data)[-_KEPT_BYTES:]

    with Pool(keep, token_names([bot, *league.bots])) as pool:
        checkup = Checkup(bot, pool, league)
        failure = _start(bot, pool, league) or _games(checkup, args) or _drills(checkup, bot, args)
    _show_times(checkup, league.clocks, finished=not failure)
    if failure:  # Closing the pool has brought in the last of the output.
        part, output = ("start", start) if build_failed(failure) else ("end", end)
        if lines := excerpt(bytes(output), failure, _SHOWN_LINES):
            print(f"\nThe {part} of its output:\n{lines}", file=sys.stderr)
        raise ArenaError(failure)
    decisions = plural(sum(map(len, checkup.times.values())), "decision")
    console().print(f"\n{plain(bot.name)} passed: {decisions} and no fault.", style="green")


def _is_league_file(text: str) -> bool:
    """A command or an option may end in .toml too."""
    named = text.lower().endswith(".toml") and Path(text).name != "bot.toml"
    return named and (paths.is_file(text) or ":" not in text)


def _start(bot: BotSpec, pool: Pool, league: League) -> str | None:
    started = time.perf_counter()
    if fault := preflight_in(league, pool.seat(bot)):
        return summary(bot.name, fault)
    where = "" if bot.isolate else " It runs in the referee's process, where no clock can stop it."
    say(f"{bot.name} was ready in {duration(time.perf_counter() - started)}.{where}")
    return None


def _games(checkup: Checkup, args: argparse.Namespace) -> str | None:
    games = list(checkup.games(args.seed))
    width = max(len(plain(game.board.name)) for game, _ in games)
    print()
    for game, index in games:
        print(f"{plain(game.board.name):<{width}}  {len(game.bots)} seats  ", end="", flush=True)
        seat = checkup.play(game, index).seats[index]
        if seat.fault:
            print(seat.fault.kind)
            if seat.fault.missed_file:  # `arena play` would find that file.
                return summary(seat.bot, seat.fault)
            again = _play_command(game, index, args)
            return f"{summary(seat.bot, seat.fault)}\nTo play that game here: {again}"
        print(f"place {seat.place}, powering {seat.powered}", flush=True)
    return None


def _drills(checkup: Checkup, bot: BotSpec, args: argparse.Namespace) -> str | None:
    for drill in checkup.drills(args.seed):
        if fault := checkup.drill(drill):
            own, seats = drill.position.to_move, range(drill.position.seats)
            show_position(drill.position, [bot.name if n == own else f"seat {n}" for n in seats])
            return (
                f"{summary(bot.name, fault)}\nIts own games did not call for '{drill.kind}', "
                "so it was given the position above"
            )
    return None


def _play_command(game: GameSpec, seat: int, args: argparse.Namespace) -> str:
    bots = [args.bot if index == seat else bot.name for index, bot in enumerate(game.bots)]
    words = ["arena", "play", *bots, "--board", game.board.id, "--seed", str(game.seed)]
    return shlex.join(words + (["--league", str(args.league)] if args.league else []))


def _show_times(checkup: Checkup, clocks: Clocks, *, finished: bool) -> None:
    if not checkup.times:
        return
    rows = []
    for kind in DecisionKind:
        if times := checkup.times.get(kind):
            spans = statistics.fmean(times), max(times)
            rows.append([kind, f"{len(times):,}", *map(duration, spans)])
        elif finished:
            rows.append([kind, "did not arise", "", ""])
    show([Text(), *grid("<>>>", ["Decision", "Asked", "Mean", "Longest"], rows)])
    # The decision that failed is not among the times, and may have emptied the bank.
    if finished and not math.isinf(clocks.move):
        over = sum(seconds > clocks.move for times in checkup.times.values() for seconds in times)
        drew = f"{plural(over, 'decision')} drew" if over else "No decision drew"
        print(f"A move has {duration(clocks.move)} free. {drew} on the bank.", flush=True)


def _check_league(league: League, path: Path, seed: int) -> None:
    """Load each bot and have it play a game on each board. Rows come as they are ready."""
    check_sandbox(league)
    bots = league.listed
    for note in league.notes:
        if all(note != each.note for each in league.failed):  # Those get a row.
            warn(note)
    width = max(cell_len(plain(_name(bot))) for bot in bots)
    failed, without = [], 0
    threads = ThreadPoolExecutor(cores())
    with Pool(hidden=token_names(league.bots), idle=cores()) as pool:
        try_bot = functools.partial(_try, pool=pool, league=league, seed=seed)
        try:
            apart = {bot.name: threads.submit(try_bot, bot) for bot in league.bots if bot.isolate}
            for bot in bots:
                if isinstance(bot, Failed) and bot.bot.receipt and bot.bot.receipt.status:
                    word, detail = "no bot", one_line(bot.reason)
                    without += 1
                elif isinstance(bot, Failed):
                    word, detail = "failed", one_line(bot.reason)
                else:
                    word, detail = apart[bot.name].result() if bot.isolate else try_bot(bot)
                _show_verdict(set_cell_size(plain(_name(bot)), width), word, detail)
                if word not in ("passed", "no bot"):
                    failed.append(bot)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    print(flush=True)
    tried = plural(len(bots) - without, "bot")
    if failed:
        more = ""
        if names := [_name(bot) for bot in failed if not isinstance(bot, Failed)]:
            again = shlex.join(["arena", "check", names[0], "--league", str(path)])
            more = f" For a bot's output and a longer check: {again}"
        raise ArenaError(f"{len(failed):,} of {tried} did not pass.{more}")
    console().print(f"{tried} passed.", style="green")


def _show_verdict(name: str, word: str, detail: str) -> None:
    row = Text.assemble(
        name, "  ", (word.ljust(7), "green" if word == "passed" else "bold red"), "  "
    )
    folded = fold(" " * row.cell_len + plain(detail), columns(sys.stdout))
    show([row.append(folded.lstrip(" "))])


def _name(listed: BotSpec | Failed) -> str:
    bot = listed.bot if isinstance(listed, Failed) else listed
    return bot.shown or bot.name


def _try(bot: BotSpec, pool: Pool, league: League, seed: int) -> tuple[str, str]:
    """The verdict in a word, and its detail."""
    try:
        fault = preflight_in(league, pool.seat(bot))
    except Damaged as error:
        return "failed", str(error)
    if fault:
        return "failed", fault.message
    checkup, longest = Checkup(bot, pool, league), 0.0
    games = [pair for pair in checkup.games(seed) if len(pair[0].bots) == league.seats]
    for game, index in games:
        seat = checkup.play(game, index).seats[index]
        if seat.fault:
            return "faulted", summary(bot.name, seat.fault).removeprefix(f"{bot.name}: ")
        longest = max(longest, seat.longest_think)
    played = f"{plural(len(games), 'game')}, longest decision {duration(longest)}"
    return "passed", played + _entry_point(bot)


def _entry_point(bot: BotSpec) -> str:
    """Which of a folder's files was taken for the bot."""
    program, files = bot.program, bot.files
    if program and program.command:
        return f", from {shlex.join(program.command)}"
    if program and files and files.root:
        return f", from {PurePosixPath(files.bundle.folder, program.file)}"
    return ""
