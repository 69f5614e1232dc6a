"""Seats for games, and the processes and connections that are kept between them."""

import contextlib
import functools
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from arena.model.bots import Address, BotSpec, Clocks, Files, Object, Remote
from arena.model.games import SHUTTING_DOWN, Faulted, Voided
from arena.programs import importing
from arena.seats.inprocess import InProcessSeat, SeatInFolder
from arena.seats.seat import Seat

# These modules are imported when needed, so a league of built-in bots never waits for them.
if TYPE_CHECKING:
    from arena.seats.child import Child
    from arena.seats.launch import Launcher, Workspace
    from arena.wire.connections import Dialer
    from arena.wire.streams import Stream

_ALWAYS_KEPT = 512 * 2**20  # bytes of idle children. To stop these would free too little.
_MAX_IDLE_ON_GPUS = 12  # We cannot see how much of a GPU's memory they hold.
_FILES_PER_CHILD, _SPARE_FILES = 4, 128
_MAX_DEALS = 10_000  # A sandboxed child is replaced after so many, which bounds our record of them.
_MAX_TAKING_TURNS = 12  # idle children of a sandboxed bot: two copies that play a deal six times
_MEMORY_INTERVAL = 1.0  # seconds between looks at the machine's memory, unless a child is started


class Pool:
    """The factory of seats, which keeps children and connections. Threads may share one.

    `logs(name, data)` is given whatever a bot prints. Children do not inherit the `hidden`
    environment variables. Those that are not playing are kept while memory allows, up to `idle`.
    With `foreground`, a trusted Python bot plays in this process, from its author's own file, and
    prints to the terminal. `data` holds each trusted bot's `$ARENA_DATA`. On a node, `relocate`
    finds a bundle there.
    """

    def __init__(
        self,
        logs: Callable[[str, bytes], None] | None = None,
        hidden: Collection[str] = (),
        idle: int | None = None,
        *,
        foreground: bool = False,
        data: Path | None = None,
        relocate: Callable[[Files], Files] | None = None,
    ) -> None:
        self._foreground = foreground
        self._logs = logs or (lambda name, data: None)
        self._hidden = {name.upper() for name in hidden}
        self._max_idle = sys.maxsize if idle is None else idle
        self._next_look = 0.0
        self._full = False  # whether a working child has ever been stopped to make room
        self._lock = threading.Lock()
        self._idle: list[Child] = []  # the longest idle first
        self._busy: set[Child] = set()
        self._dialers: dict[Address, Dialer] = {}
        self._data, self._relocate = data, relocate
        self._made_launcher: Launcher | None = None  # Built-in bots never need one.
        self._imported: set[Path] = set()  # the copies of files that this process has imported from
        self.late_ends: Counter[str] = Counter()  # by bot: late `game_over`s in a row
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def seat(self, bot: BotSpec) -> Seat:
        """A seat for one game. Nothing is loaded, started or dialled before its `start`."""
        if isinstance(bot.source, Remote):
            from arena.seats.remote import RemoteSeat

            return RemoteSeat(functools.partial(self._dial, bot.source), bot.options)
        if bot.source is None:
            raise TypeError(f"{bot.name} is not a bot, so the caller must make its moves")
        here = self._foreground or not bot.isolate
        if isinstance(bot.source, Object) or (here and bot.is_python and not bot.sandbox):
            return self._in_process(bot)
        from arena.seats.child import ChildSeat

        return ChildSeat(_with_paths(bot), self)

    def option_defaults(self, bot: BotSpec, names: Sequence[str], clocks: Clocks) -> dict[str, Any]:
        """The values that a Python bot gives these options itself, as far as they can be found.

        A broken bot has none. Loading it for a game will say what is wrong.
        """
        if not (names and bot.is_python) or isinstance(bot.source, Object):
            return {}
        with contextlib.suppress(Faulted):
            child = self.borrow(bot, None)
            try:
                return child.option_defaults(_with_paths(bot), names, clocks)
            finally:
                self.give_back(child)
        return {}

    def hide(self, variable: str) -> None:
        """Keep one more environment variable from the children that start from now on."""
        self._hidden.add(variable.upper())

    @property
    def warm(self) -> tuple[str, ...]:
        """The bots that have a child, the latest used last. Empty while every child can be kept."""
        if not self._full:
            return ()
        with self._lock:
            return tuple(child.bot.name for child in (*self._idle, *self._busy))

    def prepare(self, bot: BotSpec) -> "Workspace | None":
        """Copy the bot's files and run its `build`, unless that is done, on nobody's clock."""
        return self._launcher.workspace(bot) if bot.files else None

    def discard_builds(self) -> None:
        self._launcher.builds.discard()

    def borrow(self, bot: BotSpec, deal: int | None) -> "Child":
        """A child for one game. A sandboxed bot gets one that has never met this deal."""
        if child := self.borrow_idle(bot, deal):
            return child
        bot = _without_options(bot)
        if bot.sandbox:
            self._stop_outworn(bot)
        self._make_room()
        child = self._start_child(bot)  # A sandbox takes a while, so the lock is not held.
        with self._lock:
            self._busy.add(child)
        if self._closed:
            child.stop()
            self._check_open()
        return _lent(child, deal)

    def borrow_idle(self, bot: BotSpec, deal: int | None) -> "Child | None":
        """As `borrow`, if no process has to be started for it."""
        bot = _without_options(bot)
        while child := self._take_idle(bot, deal):
            if child.reusable:
                return _lent(child, deal)
            self.give_back(child)  # It died between games, which is not a fault.
        return None

    def give_back(self, child: "Child") -> None:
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
        for root in self._imported:
            importing.forget(root)
        if self._made_launcher:
            self._made_launcher.close()

    @property
    def _launcher(self) -> "Launcher":
        from arena.seats.launch import Launcher

        with self._lock:
            if self._made_launcher is None:
                self._made_launcher = Launcher(
                    self._logs, self._hidden, self._check_open, self._data, self._relocate
                )
            return self._made_launcher

    def _in_process(self, bot: BotSpec) -> Seat:
        output = None if self._foreground else functools.partial(self._logs, bot.name)
        if self._foreground and bot.files and bot.files.home:
            bot = replace(bot, files=replace(bot.files, in_place=True))
        if not (bot.files and (workspace := self.prepare(bot))):
            return InProcessSeat(_with_paths(bot), output)
        if not bot.files.in_place:
            self._imported.add(workspace.root)
        env, bot = self._launcher.variables(bot), _with_paths(bot)
        if bot.program:
            bot = replace(bot, source=bot.program.at(workspace.folder))
        return SeatInFolder(bot, workspace, env, output)

    def _dial(self, remote: Remote) -> "Stream":
        from arena.wire.connections import Dialer

        if (address := remote.address) is None:
            self._check_open()
            assert remote.open
            stream: Stream = remote.open()
            return stream
        with self._lock:
            self._check_open()
            if address not in self._dialers:
                self._dialers[address] = Dialer(address)
            return self._dialers[address].open()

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
        from arena.seats.child import Child

        workspace = self.prepare(bot)
        launch = functools.partial(self._launcher.launch, bot, workspace)
        if bot.is_python or (bot.program and bot.program.protocol == "stdio"):
            return Child(bot, workspace, launch())
        from arena.seats.remote import GrpcChild

        return GrpcChild(bot, workspace, launch)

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
        from arena.seats import process, usage

        self._next_look = time.monotonic() + _MEMORY_INTERVAL
        shortfall = usage.shortfall()
        most = min(self._max_idle, (process.max_open_files() - _SPARE_FILES) // _FILES_PER_CHILD)
        with self._lock:
            idle = self._idle
            surplus = set(idle[: max(0, len(idle) - most)])
            surplus.update([child for child in idle if child.bot.limits.gpus][:-_MAX_IDLE_ON_GPUS])
            if shortfall:
                sizes = {child: usage.resident(child.process.tree.members()) for child in idle}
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


def _lent(child: "Child", deal: int | None) -> "Child":
    if child.bot.sandbox and deal is not None:
        child.deals.add(deal)  # It learns the deck even if the game is never finished.
    child.process.begin_game()
    return child


def _without_options(bot: BotSpec) -> BotSpec:
    """Options travel with each game, so any process of a bot can play with any."""
    return replace(bot, options={}) if bot.options else bot


def _with_paths(bot: BotSpec) -> BotSpec:
    """The bot with its options as it is given them: a path leads to the file in its bundle."""
    if bot.files and bot.options:
        return replace(bot, options=bot.files.located(bot.options))
    return bot
