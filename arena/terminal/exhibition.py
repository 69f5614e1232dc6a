"""One game in this terminal, told as it goes, between any kinds of bot and people."""

import contextlib
import sys
import traceback
from collections.abc import Collection

import powergrid
from arena import driver
from arena.driver import History, Seating
from arena.errors import ArenaError
from arena.model.faults import Faulted
from arena.model.record import Fault, FaultKind, Record
from arena.model.specs import Address, BotSpec, File, GameSpec, Plugin, token_names
from arena.narration import seat_names
from arena.referee.game import play_game, preflight
from arena.seats.inprocess import InProcessSeat
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.seats.seat import Seat
from arena.terminal.commentary import Commentary, show_setting
from arena.terminal.human import HumanSeat
from arena.terminal.text import plain
from powergrid import IllegalMove, Move, Result, View

_MAX_FRAMES = 10


def play_here(game: GameSpec, humans: Collection[int], *, quiet: bool) -> Record:
    """Python bots play in this process. `humans` are seats. With `quiet`, no move is shown."""
    names = seat_names([bot.name for bot in game.bots])
    opening = powergrid.new_game(len(names), game.board, game.seed, **game.rules.to_dict())
    show_setting(f"Seed {game.seed}", opening, names)
    commentary = None if quiet else Commentary(opening, names)
    with Pool(pass_on, token_names(game.bots)) as pool:
        # A game would wait all the start-up allowance for an address where nothing listens.
        for bot in (bot for bot in game.bots if isinstance(bot.source, Address)):
            if fault := preflight(pool.seat(bot), game.board, game.rules, len(names), game.clocks):
                raise ArenaError(f"{bot.name} cannot start: {fault.message}")

        def seat(index: int, bot: BotSpec) -> Seat:
            if index in humans:
                return HumanSeat(names)
            return InProcessSeat(bot) if isinstance(bot.source, File | Plugin) else pool.seat(bot)

        seats = [
            _Followed(seat(index, bot), bot, commentary) for index, bot in enumerate(game.bots)
        ]
        record = play_game(game, seats)
    if commentary:
        commentary.catch_up([(turn.seat, turn.move) for turn in record.moves])
    return record


def in_its_folder(bot: BotSpec) -> contextlib.AbstractContextManager[None]:
    """Work where a league would run this bot, so that it finds its files here too."""
    if isinstance(bot.source, File) and bot.isolate:
        return contextlib.chdir(bot.source.path.parent)
    return contextlib.nullcontext()


def _show_stack(bot: BotSpec, view: View, interrupt: KeyboardInterrupt) -> None:
    heard = interrupt.__context__ or interrupt  # the driver raises one of its own
    frames = traceback.extract_tb(heard.__traceback__)
    ours = [index for index, frame in enumerate(frames) if frame.filename == driver.__file__]
    if ours and (stack := frames[ours[-1] + 1 :]):
        lines = "".join(traceback.format_list(stack[-_MAX_FRAMES:])).splitlines()
        title = f"Stopped in round {view.round}, {view.phase}, while {bot.name} was at:"
        print("", *map(plain, [title, *lines]), sep="\n", file=sys.stderr)


class _Followed:
    """A seat that brings the commentary up to date first, so that a bot's prints fall in place."""

    def __init__(self, seat: Seat, bot: BotSpec, commentary: Commentary | None) -> None:
        self._seat = seat
        self._bot = bot
        self._commentary = commentary

    def start(self, seating: Seating) -> None:
        try:
            with in_its_folder(self._bot):
                self._seat.start(seating)
        except Faulted as fault:  # a game of the stand-in's would only bury the cause
            raise ArenaError(f"{self._bot.name} cannot start: {fault.message}") from fault

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        if not (commentary := self._commentary):
            return self._ask(view, history, bank)
        commentary.catch_up(history)
        commentary.announce(view)
        try:
            move, seconds = self._ask(view, history, bank)
            try:
                commentary.check(move)
            except IllegalMove as error:
                raise Faulted(FaultKind.ILLEGAL, f"{move}: {error}", seconds) from None
        except Faulted as fault:
            lost = Fault(fault.kind, fault.message, len(history), view.round, view.phase)
            commentary.tell_fault(view.seat, lost)
            raise
        return move, seconds

    def _ask(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        try:
            with in_its_folder(self._bot):
                return self._seat.decide(view, history, bank)
        except KeyboardInterrupt as interrupt:
            if isinstance(self._bot.source, File):  # no clock ends its endless loop here
                _show_stack(self._bot, view, interrupt)
            raise

    def finish(self, result: Result, history: History) -> None:
        if self._commentary:
            self._commentary.catch_up(history)
        with in_its_folder(self._bot):
            self._seat.finish(result, history)

    def close(self) -> None:
        self._seat.close()

    def cpu_time(self, think_time: float) -> float | None:
        return self._seat.cpu_time(think_time)
