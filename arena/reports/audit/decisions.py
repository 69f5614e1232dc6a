"""The decisions that a bot made in its stored games, and what another bot would have made of them.

A forced move is no decision, and neither is one that the stand-in made after a fault.
"""

import contextlib
import functools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from arena.errors import ArenaError
from arena.model.bots import NO_CLOCKS, BotSpec, Clocks, bot_seeds
from arena.model.games import Record, bare_moves
from arena.programs import plugins, starters
from arena.programs.driver import Seating
from arena.referee import built_in, is_forced
from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.seats.inprocess import InProcessSeat
from arena.seats.seat import Seat
from powergrid import IllegalMove, Move, View

STARTER, SEARCH = "starter", "search"


@functools.cache
def known_bots() -> dict[str, BotSpec]:
    """The starter and the built-in bots. Without playouts, `search` gives its first idea."""
    # Every language's starter plays as this one does.
    module: dict[str, object] = {}
    exec(starters.files("python")[starters.STARTERS["python"].source], module)
    bots = {STARTER: BotSpec.of(module["Starter"])}
    bots |= {name: built_in(name) for name in plugins.built_in()}
    bots[SEARCH] = BotSpec(SEARCH, bots[SEARCH].source, options={"playouts": 1})
    return bots


@functools.lru_cache(2**14, typed=True)
def _turn(seat: int, move: Move) -> tuple[int, Move]:
    """Hands share these pairs, which would otherwise be most of an audit's memory."""
    return seat, move


class Hand:
    """One seat of one stored game. `chosen` and `kinds` have an entry for each of its decisions."""

    def __init__(self, record: Record, seat: int) -> None:
        assert record.id
        self.record, self.seat, self.game = record, seat, record.id
        self.history: list[tuple[int, Move]] = []
        self.numbers: list[int] = []  # of the moves that were its decisions
        self.kinds: list[type[Move]] = []  # what it could do, other than pass
        self._answers: dict[str, list[Move]] = {}
        state, fault = record.opening(), record.seats[seat].fault
        try:
            for move in bare_moves(record)[: fault.move if fault else None]:
                if (mover := state.to_move) is None:
                    raise IllegalMove("the game is over")
                if mover == seat and not is_forced(state, legal := state.legal_moves()):
                    self.numbers.append(len(self.history))
                    self.kinds.append(type(legal[0]))
                self.history.append(_turn(mover, move))
                state.play(move)
        except IllegalMove as error:
            raise ArenaError(f"the game's stored moves are damaged: {error}") from error
        self.chosen = [self.history[number][1] for number in self.numbers]

    def views(self) -> Iterator[View]:
        """What the bot saw at each decision. They take less time to make again than to keep."""
        state, played = self.record.opening(), 0
        for number in self.numbers:
            for _, move in self.history[played:number]:
                state.play(move)
            played = number
            yield state.view(self.seat)

    def ask(self, seat: Seat, clocks: Clocks) -> Iterator[tuple[Move, float]]:
        """What another bot answers at each decision, and its seconds. Raises `Faulted`.

        It gets this seat's dice, so a copy of a bot that draws lots makes the same draws.
        """
        record = self.record
        seed, areas = bot_seeds(record.seed)[self.seat], record.opening().areas
        seats = len(record.seats)
        with contextlib.closing(seat):
            seat.start(Seating(record.board, record.rules, seats, self.seat, seed, clocks, areas))
            for number, view in zip(self.numbers, self.views(), strict=True):
                yield seat.decide(view, self.history[:number], clocks.bank)
            if seat.own_process:  # It must hear that this game has ended before it gets the next.
                state = record.opening()
                for move in bare_moves(record):
                    state.play(move)
                seat.finish(state.result(), self.history)

    def answers(self, known: str) -> list[Move]:
        """The moves of one of the `known_bots`."""
        if known not in self._answers:
            asked = self.ask(InProcessSeat(known_bots()[known]), NO_CLOCKS)
            self._answers[known] = [move for move, _ in asked]
        return self._answers[known]


@dataclass
class Sample:
    """A bot's stored games, which are read as they are needed."""

    bot: Entrant
    results: Results
    seats: dict[tuple[int, int], int] = field(default_factory=dict)  # games, by deal and seat
    seconds: float = 0.0  # what it thinks in one of them, on average
    damaged: set[int] = field(default_factory=set)
    _hands: dict[tuple[int, int], Hand] = field(default_factory=dict)

    def hand(self, place: tuple[int, int]) -> Hand | None:
        """Its game in this seat of this deal, unless that is damaged."""
        if place not in self._hands:
            try:
                self._hands[place] = Hand(self.results.record(self.seats[place]), place[1])
            except ArenaError:
                self.damaged.add(self.seats[place])
        return self._hands.get(place)

    def hands(self, most: int) -> Iterator[Hand]:
        """So many of its games, from the whole of its career. A longer list begins the same."""
        return filter(None, map(self.hand, self._mixed[:most]))

    @functools.cached_property
    def _mixed(self) -> Sequence[tuple[int, int]]:
        return random.Random(self.bot.id).sample(list(self.seats), len(self.seats))
