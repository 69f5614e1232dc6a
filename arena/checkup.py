"""Trying a bot with every number of players and on every kind of decision."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from random import Random

import powergrid
from arena.model.bots import BotSpec, GameSpec
from arena.model.games import Fault, FaultKind, Record
from arena.model.leagues import League
from arena.referee import BotFailed, Referee, built_in, is_forced, play_game
from arena.seats.pool import Pool
from powergrid import Board, Move, Phase, SetupError, State

_OPPONENTS = ("greedy", "random", "greedy", "greedy", "greedy")
_SEARCHED_GAMES = 300  # of random play, for a kind of decision that the bot's own games lacked


class DecisionKind(StrEnum):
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
    """A position in which the player to move has a decision of one kind, and the moves to it."""

    kind: DecisionKind
    game: GameSpec
    moves: tuple[Move, ...]
    position: State


class Checkup:
    """The tests of one bot under a league's settings. `times` has its decisions' seconds."""

    def __init__(self, bot: BotSpec, pool: Pool, league: League) -> None:
        self._bot, self._pool, self._league = bot, pool, league
        setups = itertools.product(league.boards, range(2, 7))
        self._setups = [(board, seats) for board, seats in setups if _fits(board, seats)]
        self.times: dict[DecisionKind, list[float]] = defaultdict(list)

    def games(self, seed: int) -> Iterator[tuple[GameSpec, int]]:
        """A game for each board and number of players, and the bot's seat in it."""
        for number, (board, seats) in enumerate(self._setups, seed):
            seat = number % seats
            yield self._game(number, board, _OPPONENTS[: seats - 1], seat), seat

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
        for board, seats in itertools.islice(itertools.cycle(self._setups), _SEARCHED_GAMES):
            deal, moves = dice.getrandbits(32), list[Move]()
            state = powergrid.new_game(seats, board, deal, **self._league.rules.to_dict())
            while (seat := state.to_move) is not None:
                if len(self.times) == len(DecisionKind):
                    return
                if (kind := _decision(state)) and kind not in self.times:
                    game = self._game(deal, board, ["random"] * (seats - 1), seat)
                    yield Drill(kind, game, tuple(moves), state.copy())
                moves.append(dice.choice(state.legal_moves()))
                state.play(moves[-1])

    def drill(self, drill: Drill) -> Fault | None:
        """Ask the bot about a game that it did not play."""
        try:
            try:
                seconds = self._ask(drill, from_the_start=False)
            except BotFailed as failed:
                if failed.fault.kind not in (FaultKind.CRASH, FaultKind.ILLEGAL):
                    raise
                # It may only lack what it sets up on its first turn, which a league always gives.
                seconds = self._ask(drill, from_the_start=True)
        except BotFailed as failed:
            return failed.fault
        self.times[drill.kind].append(seconds)
        return None

    def _ask(self, drill: Drill, *, from_the_start: bool) -> float:
        own = drill.position.to_move
        seats = [
            self._pool.seat(self._bot) if n == own else None for n in range(len(drill.game.bots))
        ]
        with contextlib.closing(Referee(drill.game, seats, strict=True)) as referee:
            referee.start()
            for move in drill.moves:
                if from_the_start and referee.state.to_move == own and _decision(referee.state):
                    referee.ask()
                referee.play(move)
            return referee.ask()[1]

    def _game(self, seed: int, board: Board, opponents: Sequence[str], seat: int) -> GameSpec:
        bots = list(map(built_in, opponents))
        bots.insert(seat, self._bot)
        return GameSpec(seed, board, self._league.rules, self._league.clocks, tuple(bots))


def _decision(state: State) -> DecisionKind | None:
    """What the player to move has to decide, unless the move is forced."""
    legal = state.legal_moves()
    if is_forced(state, legal):
        return None
    mixed = any(getattr(move, "gas", None) is not None for move in legal)
    if state.scrapping:
        return DecisionKind.MIXED_SCRAP if mixed else DecisionKind.SCRAP
    if state.auction:
        return DecisionKind.BID
    later_offer = DecisionKind.LATE_OFFER if state.step == 3 else DecisionKind.OFFER
    return {
        Phase.SETUP: DecisionKind.TRUST,
        Phase.AUCTION: DecisionKind.FIRST_OFFER if state.round == 1 else later_offer,
        Phase.RESOURCES: DecisionKind.BUY,
        Phase.BUILDING: DecisionKind.BUILD,
        Phase.BUREAUCRACY: DecisionKind.MIXED_RUN if mixed else DecisionKind.RUN,
    }[state.phase]


def _fits(board: Board, seats: int) -> bool:
    try:
        return bool(board.zones(seats))
    except SetupError:
        return False
