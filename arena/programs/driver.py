"""Calling a Python bot's methods through one game, in the referee's process or in its own."""

import contextlib
import contextvars
import copy
import functools
import inspect
import math
import os
import reprlib
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from time import perf_counter, thread_time
from typing import Any, NamedTuple, TypeVar, cast

from arena.bot import Bot, Clock, seat_clock, seat_note, seat_rng
from arena.errors import ArenaError, InputError, suggestion
from arena.model.bots import BotSpec, Clocks, Installed, Object, Program, Source
from arena.model.games import Faulted, FaultKind, describe, is_ours, one_line
from arena.programs import importing, plugins
from powergrid import Board, Move, Result, Rules, View

History = Sequence[tuple[int, Move]]  # every move of the game so far, and the seat that made it

_T = TypeVar("_T")
_LOADING_RNG = Random(0)
_loading = threading.RLock()
_MAX_LOADED = 4  # sets of options for each bot: a tuner plays thousands
# A thread's CPU time is too slow to read for each move, so a decision this brief counts as work
# throughout. Windows counts CPU time in steps of 16 ms.
_BRIEF = 0.05 if sys.platform == "win32" else 0.0002  # seconds
_REMEDIES = {
    "attempted relative import with no known parent package": (
        ". A bot's file is not in a package, so leave out the dot: from util import x"
    ),
    "on <module '__main__'": (
        ". The script that pickled it defined that class. Define or import it in the bot's file"
    ),
}


class _Loaded(NamedTuple):
    bot: str
    attributes: dict[str, Any]  # those that its `load` set


# By class, and by set of options, with the least recently used first.
_loaded: weakref.WeakKeyDictionary[object, dict[str, _Loaded]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Seating:
    """All that a bot is told before a game. `seed` is the bot's own, of 64 bits at most."""

    board: Board
    rules: Rules
    seats: int
    seat: int
    seed: int
    clocks: Clocks
    areas: tuple[str, ...] = ()  # in play; only a bot on a stream is told before its first view
    preflight: bool = False  # no game follows: this only shows that the bot can start
    timed: bool = True  # False if a referee elsewhere decides when a move is late.
    # Games with one deck have one number. It is for the pool, and no bot is told it.
    deal: int | None = field(default=None, compare=False, repr=False)
    # Takes the whole note of the move that is being chosen, in place of any earlier one.
    on_note: Callable[[str], None] = field(default=lambda note: None, compare=False, repr=False)
    # Takes what a local bot prints during this game, in place of its seat's usual log.
    output: Callable[[bytes], None] | None = field(default=None, compare=False, repr=False)


class _Notes:
    """Joins the notes of each decision. The bot's clock tells one decision from the next."""

    def __init__(self, clock: Clock, on_note: Callable[[str], None]) -> None:
        self._clock, self._on_note = clock, on_note
        self._decision: float | None = None
        self._text = ""

    def add(self, text: str) -> None:
        if (decision := self._clock._started) is None or not (text := one_line(text)):
            return
        self._text = one_line(f"{self._text}; {text}") if decision is self._decision else text
        self._decision = decision
        self._on_note(self._text)


class Driver:
    """The caller of one Python bot's methods. Whatever goes wrong in them raises `Faulted`.

    A bot that is `alone` has the process to itself. Its class is found once, and its CPU time is
    counted from outside.
    """

    def __init__(self, bot: BotSpec | Callable[[], Bot] | Bot, *, alone: bool = False) -> None:
        self._spec = spec = BotSpec.of(bot)
        if spec.sandbox:
            raise InputError(f"{spec.name} is sandboxed, so it cannot run in this process")
        self._file, self._folder = (_place_once if alone else _place)(spec.program)
        self._maker = _maker_once if alone else _maker
        self._context = contextvars.copy_context()
        self._observed = 0
        self.idle_time = 0.0  # the seconds of its decisions in which it was not on a core
        self._cpu_read, self._cpu_read_expires = 0.0, math.inf if alone else 0.0

    def option_defaults(self, names: Sequence[str]) -> dict[str, Any]:
        """The values that the bot gives these options when nobody sets them, if they are plain."""
        return self._call(FaultKind.STARTUP, _option_defaults, self._spec, names)

    def start(self, seating: Seating) -> None:
        self._free = seating.clocks.move
        self._clock = Clock(self._free, seating.clocks.bank)
        self._context.run(seat_note.set, _Notes(self._clock, seating.on_note).add)
        self._bot = self._call(FaultKind.STARTUP, self._make, seating.seed, self._clock)
        self.observes = getattr(self._bot.observe, "__func__", None) is not Bot.observe
        self._use(self._observe_and_act if self.observes else self._bot.act)

    def act_through(self, call: Callable[[Callable[[View], Move], View], Move]) -> None:
        """From now on, get each move from `call(act, view)`, which may open a debugger."""

        def act(view: View) -> Move:
            self._observe()
            return call(self._bot.act, view)

        self._use(act)

    def decide(
        self, view: View, history: History, bank: float, free: float | None = None
    ) -> tuple[Move, float]:
        """The bot's move and the seconds that it took. `free` is what is left of the move time."""
        # The referee's hottest path: it spells out what `_call` does, and sets the clock directly.
        if self._folder:
            self._folder.enter()
        self._history = history
        clock = self._clock
        clock._move = self._free if free is None else free
        clock._bank = bank
        clock._started = started = perf_counter()
        if started > self._cpu_read_expires:
            self._cpu_read, self._cpu_read_expires = thread_time(), started + _BRIEF
        try:
            move = self._context.run(self._act, view)
        except BaseException as error:
            self._count_idle_time(seconds := perf_counter() - started)
            raise self._fault(FaultKind.CRASH, error, seconds) from error
        seconds = perf_counter() - started
        if seconds > _BRIEF:
            self._count_idle_time(seconds)
        if not isinstance(move, Move):
            raise Faulted(FaultKind.ILLEGAL, _not_a_move(move), seconds)
        return move, seconds

    def finish(self, result: Result, history: History) -> None:
        self._history = history
        self._clock._started = None
        if self.observes:
            self._call(FaultKind.CRASH, self._observe)
        self._call(FaultKind.CRASH, self._bot.game_over, result)

    def _use(self, act: Callable[[View], Move]) -> None:
        self._act = act

    def _count_idle_time(self, seconds: float) -> None:
        worked = max(0.0, thread_time() - self._cpu_read)
        self.idle_time += max(0.0, seconds - worked)

    def _make(self, seed: int, clock: Clock) -> Bot:
        seat_clock.set(clock)
        source, options, rng = self._spec.source, self._spec.options, Random(seed)
        if isinstance(source, Object) and isinstance(source.value, Bot):
            seat_rng.set(rng)
            if not getattr(source.value, "_arena_loaded", False):
                source.value.load()
                source.value._arena_loaded = True  # type: ignore[attr-defined]
            return source.value
        # Loading draws from another generator, or a process's first game would be unlike the rest.
        seat_rng.set(_LOADING_RNG)
        make = self._maker(source)
        shared = _load(self._spec.name, make, options)
        seat_rng.set(rng)
        return _set_attributes(_construct(make, options), shared)

    def _observe(self) -> None:
        for seat, move in self._history[self._observed :]:
            self._bot.observe(seat, move)
            self._observed += 1

    def _observe_and_act(self, view: View) -> Move:
        self._observe()
        return self._bot.act(view)

    def _call(self, kind: FaultKind, function: Callable[..., _T], *args: object) -> _T:
        if self._folder:
            self._folder.enter()
        try:
            return self._context.run(function, *args)
        except BaseException as error:
            raise self._fault(kind, error) from error

    def _fault(self, kind: FaultKind, error: BaseException, seconds: float = 0.0) -> Faulted:
        """Print the traceback where the bot's output goes, and sum it up in a line."""
        if _is_user_interrupt(error):
            raise KeyboardInterrupt from None
        frames = error.__traceback__
        while frames and is_ours(frames.tb_frame.f_code.co_filename):
            frames = frames.tb_next
        if not isinstance(error, ArenaError):
            self._report("".join(traceback.format_exception(type(error), error, frames)))
        message = describe(error, self._file)
        remedy = next((fix for sign, fix in _REMEDIES.items() if sign in message), "")
        kind = FaultKind.MEMORY if isinstance(error, MemoryError) else kind
        return Faulted(kind, message + remedy, seconds)

    def _report(self, text: str) -> None:
        sys.stderr.write(text)


def _is_user_interrupt(error: BaseException) -> bool:
    """Whether the user pressed Ctrl-C, which only the main thread hears, or quit the debugger."""
    if isinstance(error, KeyboardInterrupt):
        return threading.current_thread() is threading.main_thread()
    return type(error).__name__ == "BdbQuit" and os.isatty(0)


def _place(program: Program | None) -> tuple[Path | None, importing.Folder | None]:
    """A bot's file, and the modules beside it."""
    if program is None:
        return None, None
    file = Path(program.file).absolute()
    return file, importing.Folder.of(file.parent)


def _maker(source: Source | None) -> Callable[..., Bot]:
    match source:
        case Program(file, class_name):
            return importing.bot_class(Path(file).absolute(), class_name)
        case Installed(name):
            return plugins.built_in().get(name) or plugins.find(name).make
        case Object(make):
            return cast(Callable[..., Bot], make)
    raise TypeError(f"{source} is not a Python bot")


_place_once, _maker_once = functools.cache(_place), functools.cache(_maker)


def _construct(make: Callable[..., Bot], options: Mapping[str, Any]) -> Bot:
    if options:
        _check_options(make, tuple(options))
    # A copy, or one game's changes to a list in the options would reach the next.
    try:
        bot = make(**copy.deepcopy(dict(options))) if options else make()
    except ValueError as error:
        if make in plugins.built_in().values():  # it refuses an option, and no code is at fault
            raise InputError(str(error)) from error
        raise
    if not isinstance(bot, Bot):
        raise TypeError(f"{type(bot).__name__} is not a subclass of arena.Bot")
    return bot


@functools.lru_cache(64)  # reading a signature is slow, and a tuning has options in every seat
def _check_options(make: Callable[..., Bot], options: tuple[str, ...]) -> None:
    """A compiled class without `__init__` would take any option in silence."""
    try:
        parameters = inspect.signature(make).parameters
    except ValueError:
        return
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return
    for name in options:
        if name not in parameters:
            hint = suggestion(name, parameters) if parameters else "It takes none"
            raise InputError(f"it has no option {name!r}. {hint}")


def _set_attributes(bot: Bot, loaded: Mapping[str, Any]) -> Bot:
    # Plain attributes are quicker than the seat's, and the bot's other threads see them too.
    for name, value in {"rng": bot.rng, "clock": bot.clock, **loaded}.items():
        if not isinstance(getattr(type(bot), name, None), property):
            setattr(bot, name, value)
    return bot


def _load(bot_name: str, make: Callable[..., Bot], options: Mapping[str, Any]) -> dict[str, Any]:
    """Run a bot's `load` unless this process has. Returns the attributes that it set."""
    if getattr(make, "load", None) is Bot.load:
        return {}
    with _loading:
        done = _loaded.setdefault(make, {})
        if isinstance(inspect.getattr_static(make, "load", None), classmethod | staticmethod):
            if not done:
                make.load()  # type: ignore[attr-defined]
                done[""] = _Loaded(bot_name, {})
            return {}
        key = repr(options)
        if (loaded := done.pop(key, None)) is None:
            for old in [each for each in done if done[each].bot == bot_name][: 1 - _MAX_LOADED]:
                del done[old]
            # A compiled bot has no __dict__ until it is given an attribute.
            bot = _set_attributes(_construct(make, options), {})
            before = dict(vars(bot))
            bot.load()
            attributes = {
                name: value
                for name, value in vars(bot).items()
                if name not in before or before[name] is not value
            }
            loaded = _Loaded(bot_name, attributes)
        done[key] = loaded
        return loaded.attributes


def _option_defaults(spec: BotSpec, names: Sequence[str]) -> dict[str, Any]:
    make, defaults = _maker(spec.source), {}
    with contextlib.suppress(ValueError):  # A compiled class may have no signature.
        for name, each in inspect.signature(make).parameters.items():
            # An option such as `scale: float = 1` is not tuned in whole numbers.
            is_float = each.annotation in (float, "float") and type(each.default) is int
            defaults[name] = float(each.default) if is_float else each.default
    found = {name: defaults[name] for name in names if is_plain(defaults.get(name))}
    if missing := [name for name in names if name not in found]:
        with contextlib.suppress(Exception):  # It may need an option that has no default.
            found |= _attributes(make(**spec.options), missing)
    return found


def _attributes(bot: object, names: Sequence[str]) -> dict[str, Any]:
    """For a bot that takes `**weights`: its `margin`, or else such as its `weights.margin`."""
    holders = [bot, *(getattr(bot, each, None) for each in dir(bot) if not each.startswith("__"))]
    found = {}
    for name in names:
        for holder in holders:
            value = holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
            if is_plain(value):
                found[name] = value
                break
    return found


def is_plain(value: object) -> bool:
    """Whether this is text, a boolean or a finite number."""
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str)


def _not_a_move(value: object) -> str:
    if isinstance(value, type) and issubclass(value, Move):
        return f"act returned the class {value.__name__}. Call it to make a move, as in Pass()"
    hint = ""
    if value is None:
        hint = ". Is a return missing?"
    elif isinstance(value, str):
        hint = ". powergrid.parse_move turns text into one"
    try:
        shown = reprlib.repr(value)
    except Exception:  # such as an integer with too many digits to print
        shown = f"a value of type {type(value).__name__}"
    return f"act returned {shown}, which is not a move{hint}"
