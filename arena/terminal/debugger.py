"""Taking a bot through a stored game again, up to where it failed.

A trusted Python bot plays in this process, where pdb can stop it. Any other plays as in a league.
"""

import contextlib
import faulthandler
import os
import pdb
import shlex
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from types import TracebackType

from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec, GameSpec, name_key, token_names, without_number
from arena.model.games import FaultKind, Record, SeenRecord, Turn, is_ours, summary
from arena.model.leagues import League
from arena.narration import Scene, scenes, seat_names
from arena.programs.description import split_options
from arena.programs.parse import is_same_code, parse_bot
from arena.referee import BotFailed, Referee, is_forced
from arena.results.versions import Versions
from arena.seats.inprocess import InProcessSeat
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.seats.seat import Seat
from arena.terminal.position import show_position
from arena.terminal.screen import say
from arena.terminal.text import plural
from arena.workers.executor import check_sandbox
from powergrid import Move, Result, View

_WHY_IT_DIFFERS = (
    "Its code is the same, so it depends on the time, on dice that its seat's seed does not fix, "
    "or on the order of a set (set PYTHONHASHSEED=0)."
)


def debug(
    game: int,
    record: Record,
    league: League,
    versions: Versions | None,
    text: str,
    seat: int | None,
    at: int | None,
) -> None:
    """Give the bot that `text` names a seat's views and seed, until its fault or move number `at`.

    The game follows the stored moves, whatever the bot answers. If the bot fails, this raises
    `ArenaError`, after a post-mortem if there is a terminal to hold one in.
    """
    league = versions.league if versions else league
    bot = _bot(text, league, versions, record)
    seat = _seat(record, bot, seat)
    stored = record.seats[seat]
    say(f"Game {game}: {bot.name} takes seat {seat}.")
    say(f"Then: {summary(stored.bot, stored.fault)}" if stored.fault else "It had no fault.")
    if isinstance(record, SeenRecord) and seat not in record.seeds:
        say("The server gives a seat's seed only to its owner (--token), so self.rng differs.")
    why = _WHY_IT_DIFFERS
    # A league's entry, a kept version and NAME:OPTION=VALUE each say what the options are.
    has_own = bot in league.bots or league.find(text) or _is_earlier(bot) or split_options(text)[1]
    if not has_own and stored.bot == bot.name and stored.options and stored.options != bot.options:
        bot = replace(bot, options=stored.options)  # such as those of a tuning's trial
        say("It gets the options that it had in that game.")
    elif stored.version != bot.version:
        why = ""
        then = versions and versions.name_of(stored.bot, stored.version)
        hint = f" --debug {shlex.quote(then)} runs those." if then else ""
        say(f"Its code, its files or its options are not those that played this game.{hint}")
    choices = [n for n, scene in enumerate(scenes(record), 1) if _is_choice(scene, seat)]
    if at is not None and at not in choices:
        nearest = min(choices, key=lambda number: abs(number - at), default=None)
        raise InputError(f"move {at} is not a choice of seat {seat}. The nearest is move {nearest}")
    bots = tuple(bot if n == seat else BotSpec(each.bot) for n, each in enumerate(record.seats))
    spec = GameSpec(record.seed, record.board, record.rules, league.clocks, bots)
    if bot.sandbox:
        check_sandbox(replace(league, bots=(bot,)))
        say("It plays in the sandbox, where no debugger can stop it.")
    with Pool(pass_on, token_names([bot, *league.bots]), foreground=True) as pool:
        own = pool.seat(bot)
        try:
            with contextlib.closing(own):
                _Rerun(record, seat, own, spec, at).run(choices, why)
        except BotFailed as failed:
            if _can_stop() and (frames := _bots_frames(failed.__cause__)):
                say("This is where it failed. 'p view' prints, 'w' shows the stack and 'q' quits.")
                pdb.post_mortem(frames)
            raise ArenaError(summary(bot.name, failed.fault)) from failed


def _is_earlier(bot: BotSpec) -> bool:
    return bool(bot.files and bot.files.store)


def _bot(text: str, league: League, versions: Versions | None, record: Record) -> BotSpec:
    earlier = versions.bot if versions else None
    bot = parse_bot(text, replace(league, sandbox=False), earlier=earlier)
    # A bot of the league that is named by its file still gets its options.
    if not (league.find(text) or _is_earlier(bot) or bot.options):
        seated = {seat.bot for seat in record.seats}
        same = [each for each in league.bots if is_same_code(each, bot) and each.name in seated]
        bot = same[0] if len(same) == 1 else bot
    if bot.owner is not None:
        bot = replace(bot, sandbox=True)
    # The league file may be missing or broken, so the results are asked too.
    entries = [each for each in league.bots if is_same_code(each, bot)]
    if bot.sandbox:
        is_settled = bool(entries) or _is_earlier(bot)
    else:
        is_settled = any(not each.sandbox for each in entries)
    if versions and bot.program and not is_settled and versions.was_confined(bot):
        raise InputError(
            f"{bot.name} was sandboxed in this league, and no entry of the league file says how to "
            "run this code now. Name its entry, or a kept version such as NAME@1. "
            "If you trust it, give it an entry with sandbox = false"
        )
    return versions.as_stored(bot) if versions else bot


def _seat(record: Record, bot: BotSpec, wanted: int | None) -> int:
    """The seat with this bot's name, or its code, or else the only one that faulted."""
    seats = dict(enumerate(record.seats))
    if wanted in seats:
        return wanted
    faulted = [index for index, seat in seats.items() if seat.fault]
    own = [index for index, seat in seats.items() if name_key(seat.bot) == name_key(bot.name)]
    own = own or [index for index, seat in seats.items() if seat.version == bot.version]
    stem = name_key(without_number(bot.name))  # another version of that bot
    own = own or [index for index, seat in seats.items() if name_key(seat.bot) == stem]
    if isinstance(record, SeenRecord) and record.seeds:  # the seats of the token's owner
        own = [index for index in own if index in record.seeds] or sorted(record.seeds)
    if not own and len({seats[index].bot for index in faulted}) == 1:
        own = faulted
    if wanted is None and own:
        return next((index for index in own if index in faulted), own[0])
    problem = f"{bot.name} has no seat" if wanted is None else f"there is no seat {wanted}"
    listing = ", ".join(f"{index} ({seat.bot})" for index, seat in seats.items())
    raise InputError(f"{problem} in this game. Give --seat, one of {listing}")


class _Rerun:
    """A stored game that is played again, with one seat's bot asked at each of its choices."""

    def __init__(
        self, record: Record, seat: int, own: Seat, game: GameSpec, at: int | None
    ) -> None:
        self._record, self._bot, self._clocks = record, game.bots[seat], game.clocks
        self._fault = fault = record.seats[seat].fault
        self._stop = at or (fault.move + 1 if fault and fault.phase else None)
        self._asked_to_stop = at is not None
        self._here = own if isinstance(own, InProcessSeat) else None  # Any other has a real clock.
        self._decisions = self._differences = 0
        seats = [own if index == seat else None for index in range(len(record.seats))]
        if isinstance(record, SeenRecord):
            seeds = [record.seeds.get(index, 0) for index in range(len(seats))]
            self._referee = Referee(game, seats, strict=True, opening=record.opening(), seeds=seeds)
        else:
            self._referee = Referee(game, seats, strict=True)

    def run(self, choices: Collection[int], why: str) -> None:
        """`why` explains why moves differ from the stored ones."""
        record, fault, referee = self._record, self._fault, self._referee
        with _watchdog(self._clocks.start if self._here and fault and not fault.phase else None):
            referee.start()
        for number, turn in enumerate(record.moves, 1):
            if number in choices:
                self._decide(number, turn)
            if number == self._stop:
                break
            referee.play(turn.move, turn.seconds)
            if isinstance(record, SeenRecord):
                referee.state = record.state(number)
        else:
            places, powered, money = zip(
                *((seat.place, seat.powered, seat.money) for seat in record.seats), strict=True
            )
            referee.finish(Result(places, powered, money, record.truncated))
        differed = f" It chose differently in {self._differences}." if self._differences else ""
        decisions = plural(self._decisions, "decision")
        say(f"{self._bot.name} made {decisions} and did not fail.{differed}")
        if self._differences and why:
            say(why)

    def _decide(self, number: int, turn: Turn) -> None:
        last, timeout, fault = number == self._stop, None, self._fault
        if last:
            names = seat_names([seat.bot for seat in self._record.seats])
            show_position(self._referee.state, names, f"Move {number}. ")
            print()
        if last and self._here:
            # An exception brings its own frames. Any other fault leaves none to look at afterwards.
            kind = fault.kind if fault else None
            if _can_stop() and (self._asked_to_stop or kind != FaultKind.CRASH):
                say("This is the start of act. 'n' steps, 'c' goes on (then Ctrl-C stops it).")
                self._here.act_through(_in_the_debugger)
            elif kind == FaultKind.TIMEOUT and not self._asked_to_stop:
                timeout = turn.seconds + 1
        with _watchdog(timeout):
            move, _ = self._referee.ask()
        self._decisions += 1
        if last:
            say(f"It plays '{move}'.")
        if move != turn.move and not (fault and number > fault.move):  # or the stand-in moved
            self._differences += 1
            if self._differences == 1:
                say("It chooses differently at these moves. The game goes on with the stored ones.")
            state = self._referee.state
            say(f"  Move {number}, round {state.round}: '{move}' in place of '{turn.move}'")


def _in_the_debugger(act: Callable[[View], Move], view: View) -> Move:
    debugger = _Debugger()
    move: Move = debugger.runcall(act, view)  # type: ignore[assignment]
    if debugger.left:
        raise KeyboardInterrupt
    return move


class _Debugger(pdb.Pdb):
    left = False  # `runcall` answers None both for a quit and for a bot that returns None

    def set_quit(self) -> None:
        self.left = True
        super().set_quit()


def _is_choice(scene: Scene, seat: int) -> bool:
    return scene.turn.seat == seat and not is_forced(scene.before, scene.before.legal_moves())


def _can_stop() -> bool:
    """Whether somebody is there to use pdb, and has neither another debugger nor turned it off."""
    wanted = os.environ.get("PYTHONBREAKPOINT") != "0" and "pydevd" not in sys.modules
    return wanted and os.isatty(0) and os.isatty(1)


def _bots_frames(error: BaseException | None) -> TracebackType | None:
    frames = error.__traceback__ if error and not isinstance(error, ArenaError) else None
    while frames and is_ours(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    return frames


@contextlib.contextmanager
def _watchdog(seconds: float | None) -> Iterator[None]:
    """Without a terminal, print the stack and exit with 1 if the bot hangs, even in C code."""
    if seconds is None or seconds > 86_400 or os.isatty(0):
        yield
        return
    sys.stdout.flush()
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
