"""Seats for games, and the processes and connections that are kept between them."""

import contextlib
import functools
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from arena.loading import edits, scratch
from arena.model.faults import SHUTTING_DOWN, Faulted, Voided
from arena.model.specs import (
    Address,
    BotSpec,
    Broken,
    Caller,
    Clocks,
    Command,
    Connection,
    File,
    Human,
    Object,
    Plugin,
)
from arena.seats.broken import BrokenSeat
from arena.seats.inprocess import ForegroundSeat, InProcessSeat
from arena.seats.seat import Seat

# The modules that use gRPC are imported when needed: a league of built-in bots never waits for it.
if TYPE_CHECKING:
    from arena.protocol.dialer import Dialer
    from arena.protocol.stream import Stream
    from arena.seats.build import Builder
    from arena.seats.child import Child

_ALWAYS_KEPT = 512 * 2**20  # bytes of idle children; to stop these would free too little
_MAX_IDLE_ON_GPUS = 12  # we cannot see how much of a GPU's memory they hold
_FILES_PER_CHILD, _SPARE_FILES = 4, 128
_MAX_DEALS = 10_000  # A sandboxed child is replaced after so many, which bounds our record of them.
_MAX_TAKING_TURNS = 12  # idle children of a sandboxed bot: two copies that play a deal six times
_MEMORY_INTERVAL = 1.0  # seconds between looks at the machine's memory, unless a child is started


class Pool:
    """The factory of seats, which keeps children and connections. Threads may share one.

    `logs(name, data)` is given whatever a bot prints. Children do not inherit the `hidden`
    environment variables. Those that are not playing are kept while memory allows, up to `idle`.
    With `foreground`, a Python bot plays in this process and prints to the terminal, unless it is
    sandboxed.
    """

    def __init__(
        self,
        logs: Callable[[str, bytes], None] | None = None,
        hidden: Collection[str] = (),
        idle: int | None = None,
        *,
        foreground: bool = False,
    ) -> None:
        self._foreground = foreground
        self._logs = logs or (lambda name, data: None)
        self._hidden = frozenset(hidden)
        self._max_idle = sys.maxsize if idle is None else idle
        self._next_look = 0.0
        self._full = False  # whether a working child has ever been stopped to make room
        self._lock = threading.Lock()
        self._idle: list[Child] = []  # the longest idle first
        self._busy: set[Child] = set()
        self._dialers: dict[Address, Dialer] = {}
        self._builder: Builder | None = None
        self._copies: dict[str, BotSpec] = {}  # of sandboxed bots that came without a bundle
        self._late_ends: Counter[str] = Counter()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def seat(self, bot: BotSpec) -> Seat:
        """A seat for one game. Nothing is loaded, started or dialled before its `start`."""
        bot = edits.runnable(bot)
        match bot.source:
            case Address() | Connection():
                from arena.seats.remote import RemoteSeat

                return RemoteSeat(functools.partial(self._dial, bot.source), bot.options)
            case Broken():
                return BrokenSeat(bot.source)
            case Human() | Caller():
                raise TypeError(f"{bot.name} is not a bot, so the caller must make its moves")
            case Plugin() | File() if bot.sandbox:
                pass
            case Plugin() | File() | Object() if self._foreground or bot.sandbox:
                return ForegroundSeat(bot)
            case Plugin() | File() | Object() if not bot.isolate:
                return InProcessSeat(bot, functools.partial(self._logs, bot.name))
        from arena.seats.child import ChildSeat

        return ChildSeat(bot, self._take, self._give_back, self._late_ends)

    def option_defaults(self, bot: BotSpec, names: Sequence[str], clocks: Clocks) -> dict[str, Any]:
        """The values that a Python bot gives these options itself, as far as they can be found.

        A broken bot has none. Loading it for a game will say what is wrong.
        """
        from arena.seats.child import PipeChild

        if not (names and isinstance(bot.source, File | Plugin)):
            return {}
        with contextlib.suppress(Faulted):
            child = self._take(bot, None)
            try:
                assert isinstance(child, PipeChild)
                return child.option_defaults(bot.options, names, clocks)
            finally:
                self._give_back(child)
        return {}

    def hide(self, variable: str) -> None:
        """Keep one more environment variable from the children that start from now on."""
        self._hidden |= {variable}

    @property
    def warm(self) -> tuple[str, ...]:
        """The bots that have a child, the latest used last. Empty while every child can be kept."""
        if not self._full:
            return ()
        with self._lock:
            return tuple(child.bot.name for child in (*self._idle, *self._busy))

    def built(self, bot: BotSpec) -> BotSpec:
        """The bot once its `build` has run, if it has one. That is on nobody's clock."""
        bot = edits.runnable(bot)
        if bot.sandbox and not bot.mount:
            bot = self._in_sandbox(bot)
        if not (isinstance(bot.source, Command) and bot.source.build):
            return bot
        from arena.seats.build import Builder

        with self._lock:
            self._builder = builder = self._builder or Builder(self._hidden, self._check_open)
        return builder.built(bot, functools.partial(self._logs, bot.name))

    def discard_builds(self) -> None:
        if self._builder:
            self._builder.discard()

    def close(self) -> None:
        """Stop every child and hang up. Games that are under way raise `Voided`."""
        with self._lock:
            self._closed = True
            children, dialers = [*self._idle, *self._busy], list(self._dialers.values())
            self._idle, self._busy, self._dialers = [], set(), {}
        for dialer in dialers:
            dialer.close()
        for child in children:
            child.stop()

    def _in_sandbox(self, bot: BotSpec) -> BotSpec:
        from arena.loading.bundles import Store
        from arena.loading.keeping import keep
        from arena.seats.sandbox import files, require_sandbox

        require_sandbox()
        if not isinstance(bot.source, File | Command):
            return bot
        if not bot.kept:
            if (known := repr(bot)) not in self._copies:
                self._copies[known] = keep(replace(bot, keep_files=True), Store(scratch.folder()))
            bot = self._copies[known]
        return files.placed(bot)

    def _dial(self, address: Address | Connection) -> "Stream":
        from arena.protocol.dialer import Dialer

        if isinstance(address, Connection):
            self._check_open()
            stream: Stream = address.open()
            return stream
        with self._lock:
            self._check_open()
            if address not in self._dialers:
                self._dialers[address] = Dialer(address)
            return self._dialers[address].open()

    def _take(self, bot: BotSpec, deal: int | None) -> "Child":
        """A child for one game. A sandboxed bot gets one that has never met this deal."""
        if not bot.sandbox:
            deal = None
        bot = self.built(bot)
        bot = replace(bot, options={})  # they travel with each game, so any process can play any
        while child := self._take_idle(bot, deal):
            if child.reusable:
                break
            self._give_back(child)  # it died between games, which is not a fault
        else:
            if bot.sandbox:
                self._stop_outworn(bot)
            self._make_room()
            child = self._start_child(bot)  # not under the lock: a sandbox takes a while
            with self._lock:
                self._busy.add(child)
            if self._closed:
                child.stop()
                self._check_open()
        if deal is not None:
            child.deals.add(deal)  # It learns the deck even if the game is never finished.
        child.process.begin_game()
        return child

    def _take_idle(self, bot: BotSpec, deal: int | None) -> "Child | None":
        with self._lock:
            self._check_open()
            for child in reversed(self._idle):
                if child.bot.name == bot.name and deal not in child.deals and child.bot == bot:
                    self._idle.remove(child)
                    self._busy.add(child)
                    return child
        return None

    def _start_child(self, bot: BotSpec) -> "Child":
        from arena.seats.child import PipeChild
        from arena.seats.launch import launch

        output = functools.partial(self._logs, bot.name)
        if not isinstance(bot.source, Command):
            from arena.protocol.compact import Compact

            return PipeChild(bot, launch(bot, self._hidden, output), Compact)
        if bot.source.protocol == "stdio":
            from arena.protocol.stdio import Stdio

            return PipeChild(bot, launch(bot, self._hidden, output), Stdio)
        from arena.seats.remote import GrpcChild

        return GrpcChild(bot, self._hidden, output)

    def _give_back(self, child: "Child") -> None:
        reusable = child.reusable and len(child.deals) < _MAX_DEALS
        with self._lock:
            if child not in self._busy:
                return
            self._busy.remove(child)
            if reusable:
                child.process.end_game()
                self._idle.append(child)
        if not reusable:
            child.stop()
        elif len(self._idle) > self._max_idle or time.monotonic() > self._next_look:
            self._make_room()

    def _stop_outworn(self, bot: BotSpec) -> None:
        """Before a sandboxed bot gets a new child, stop those that are unlikely to play again.

        A server would otherwise keep a process for every upload that has been replaced, and a
        gauntlet one for every time that a deal is played.
        """
        with self._lock:
            own = [child for child in self._idle if child.bot.name == bot.name]
            kept = [child for child in own if child.bot.version == bot.version][-_MAX_TAKING_TURNS:]
            old = [child for child in own if child not in kept]
            self._idle = [child for child in self._idle if child not in old]
        for child in old:
            child.stop()

    def _make_room(self) -> None:
        """Stop the children that have been idle longest, as far as a limit demands."""
        from arena.seats import memory, system

        self._next_look = time.monotonic() + _MEMORY_INTERVAL
        shortfall = memory.shortfall()
        most = min(self._max_idle, (system.max_open_files() - _SPARE_FILES) // _FILES_PER_CHILD)
        with self._lock:
            idle = self._idle
            surplus = set(idle[: max(0, len(idle) - most)])
            surplus.update([child for child in idle if child.bot.gpus][:-_MAX_IDLE_ON_GPUS])
            if shortfall:
                sizes = {child: child.process.resident_memory() for child in idle}
                shortfall = min(shortfall, sum(sizes.values()) - _ALWAYS_KEPT)
                for child in idle:
                    if shortfall > 0:
                        surplus.add(child)
                        shortfall -= sizes[child]
            self._idle = [child for child in idle if child not in surplus]
            self._full |= bool(surplus)
        for child in surplus:
            child.stop()

    def _check_open(self) -> None:
        if self._closed:
            raise Voided(SHUTTING_DOWN)
