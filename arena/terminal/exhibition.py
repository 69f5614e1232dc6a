"""One game in this terminal, told as it goes, between any kinds of bot and people."""

import contextlib
from collections.abc import Collection

import powergrid
from arena.driver import History, Seating
from arena.errors import ArenaError
from arena.faults import Faulted
from arena.narration import seat_names
from arena.record import Record
from arena.referee.game import play_game, preflight
from arena.runner.venue import token_names
from arena.seats.inprocess import InProcessSeat
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.seats.seat import Seat
from arena.specs import Address, BotSpec, File, GameSpec, Plugin
from arena.terminal.commentary import Commentary, show_setting
from arena.terminal.human import HumanSeat
from powergrid import Move, Result, View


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
        if self._commentary:
            self._commentary.catch_up(history)
            self._commentary.announce(view)
        with in_its_folder(self._bot):
            return self._seat.decide(view, history, bank)

    def finish(self, result: Result, history: History) -> None:
        if self._commentary:
            self._commentary.catch_up(history)
        with in_its_folder(self._bot):
            self._seat.finish(result, history)

    def close(self) -> None:
        self._seat.close()

    def cpu_time(self, think_time: float) -> float | None:
        return self._seat.cpu_time(think_time)
