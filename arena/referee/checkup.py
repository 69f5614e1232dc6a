"""Trying a bot at every size of table and on every kind of decision."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from random import Random

import powergrid
from arena.driver import Seating
from arena.model.faults import Faulted
from arena.model.record import Fault, FaultKind, Record
from arena.model.specs import BotSpec, Clocks, GameSpec, Plugin
from arena.referee.game import is_forced, play_game
from arena.seats.pool import Pool
from powergrid import Board, IllegalMove, Move, Phase, Rules, SetupError, State

_OPPONENTS = ("greedy", "random", "greedy", "greedy", "greedy")
_SEARCHED_GAMES = 300  # of random play, for a kind of decision that the bot's own games lacked


class Decision(StrEnum):
    TRUST = "place the Trust"
    FIRST_OFFER = "offer in round 1"
    OFFER = "offer"
    LATE_OFFER = "offer in Step 3"
    BID = "bid"
    SCRAP = "scrap"
    MIXED_SCRAP = "scrap, choosing gas or oil"
    BUY = "buy fuel"
    BUILD = "build"
    RUN = "run plants"
    MIXED_RUN = "run, choosing gas or oil"


@dataclass(frozen=True)
class Drill:
    """A position in which the player to move has a decision of one kind, and the way there."""

    kind: Decision
    opening: State
    moves: tuple[Move, ...]
    position: State


class Checkup:
    """One bot under a league's settings. `times` gathers the seconds of each of its decisions."""

    def __init__(
        self, bot: BotSpec, pool: Pool, boards: Sequence[Board], rules: Rules, clocks: Clocks
    ) -> None:
        self._bot, self._pool, self._rules, self._clocks = bot, pool, rules, clocks
        self._tables = [
            (board, seats) for board in boards for seats in range(2, 7) if _fits(board, seats)
        ]
        self.times: dict[Decision, list[float]] = defaultdict(list)

    def games(self, seed: int) -> Iterator[tuple[GameSpec, int]]:
        """A game for each board and size of table, and the bot's seat in it."""
        for number, (board, seats) in enumerate(self._tables, seed):
            bots = [BotSpec(name, Plugin(name), isolate=False) for name in _OPPONENTS[: seats - 1]]
            bots.insert(seat := number % seats, self._bot)
            setting = board, self._rules, self._clocks
            yield GameSpec(0, 0, number, *setting, tuple(bots)), seat

    def play(self, game: GameSpec, seat: int) -> Record:
        record = play_game(game, [self._pool.seat(bot) for bot in game.bots])
        state, fault = record.opening(), record.seats[seat].fault
        for turn in record.moves[: fault.move if fault else None]:
            if turn.seat == seat and (kind := _decision(state)):
                self.times[kind].append(turn.seconds)
            state.play(turn.move)
        return record

    def drills(self, seed: int) -> Iterator[Drill]:
        """A position for each kind of decision that has not come up, if random play meets one."""
        dice = Random(seed)
        for board, seats in itertools.islice(itertools.cycle(self._tables), _SEARCHED_GAMES):
            state = powergrid.new_game(seats, board, dice.getrandbits(32), **self._rules.to_dict())
            opening, moves = state.copy(), list[Move]()
            while not state.is_over:
                if len(self.times) == len(Decision):
                    return
                if (kind := _decision(state)) and kind not in self.times:
                    yield Drill(kind, opening, tuple(moves), state.copy())
                moves.append(dice.choice(state.legal_moves()))
                state.play(moves[-1])

    def drill(self, drill: Drill) -> Fault | None:
        """Ask the bot about a game that it did not play."""
        try:
            try:
                seconds = self._ask(drill, from_the_start=False)
            except Faulted as fault:
                if fault.kind not in (FaultKind.CRASH, FaultKind.ILLEGAL):
                    raise
                # It may only lack what it sets up on its first turn, which a league always gives.
                seconds = self._ask(drill, from_the_start=True)
        except Faulted as fault:
            when = len(drill.moves), drill.position.round, drill.position.phase
            return Fault(fault.kind, fault.message, *when)
        self.times[drill.kind].append(seconds)
        return None

    def _ask(self, drill: Drill, *, from_the_start: bool) -> float:
        state, own, bank = drill.opening.copy(), drill.position.to_move, self._clocks.bank
        assert own is not None
        history: list[tuple[int, Move]] = []
        with contextlib.closing(self._pool.seat(self._bot)) as seat:
            seat.start(Seating(state.board, self._rules, state.seats, own, 0, self._clocks))
            for played in drill.moves:
                assert state.to_move is not None
                if from_the_start and state.to_move == own and _decision(state):
                    seat.decide(state.view(own), history, bank)
                history.append((state.to_move, played))
                state.play(played)
            move, seconds = seat.decide(state.view(own), history, bank)
        try:
            state.play(move)
        except IllegalMove as error:
            raise Faulted(FaultKind.ILLEGAL, f"{move}: {error}") from error
        return seconds


def _decision(state: State) -> Decision | None:
    """What the player to move has to decide, unless the move is forced."""
    legal = state.legal_moves()
    if is_forced(state, legal):
        return None
    mixed = any(getattr(move, "gas", None) is not None for move in legal)
    if state.scrapping:
        return Decision.MIXED_SCRAP if mixed else Decision.SCRAP
    if state.auction:
        return Decision.BID
    later_offer = Decision.LATE_OFFER if state.step == 3 else Decision.OFFER
    return {
        Phase.SETUP: Decision.TRUST,
        Phase.AUCTION: Decision.FIRST_OFFER if state.round == 1 else later_offer,
        Phase.RESOURCES: Decision.BUY,
        Phase.BUILDING: Decision.BUILD,
        Phase.BUREAUCRACY: Decision.MIXED_RUN if mixed else Decision.RUN,
    }[state.phase]


def _fits(board: Board, seats: int) -> bool:
    try:
        return bool(board.zones(seats))
    except SetupError:
        return False
