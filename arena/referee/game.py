"""Playing one game: asking for moves, keeping the banks, replacing bots that fault."""

import contextlib
import functools
import sys
from collections.abc import Mapping, Sequence
from typing import Protocol

import powergrid
from arena.driver import History, Seating
from arena.errors import ArenaError
from arena.model.faults import Faulted, one_line
from arena.model.league import League
from arena.model.record import Fault, FaultKind, Record, SeatRecord, pack, pack_notes
from arena.model.specs import BotSpec, Clocks, GameSpec, Plugin
from arena.seats.inprocess import InProcessSeat
from arena.seats.logs import GameLog
from arena.seats.seat import Seat
from powergrid import Board, IllegalMove, Move, Offer, Result, Rules, State

STAND_IN = "greedy"


class Observer(Protocol):
    """Whatever follows a game as it is played. It must not change the states that it is given."""

    def before_move(self, state: State) -> None:
        """A move is due. Its bot has not been asked yet."""

    def after_move(self, before: State, move: Move, after: State) -> None:
        """A move has been played."""

    def on_fault(self, seat: int, fault: Fault) -> None:
        """A bot has faulted, and the stand-in is about to take its seat."""


class BotFailed(ArenaError):
    """A fault under a strict referee. Its `__cause__` is what the bot raised, if anything."""

    def __init__(self, seat: int, fault: Fault) -> None:
        super().__init__(fault.message)
        self.seat, self.fault = seat, fault


def play_game(
    game: GameSpec, seats: Sequence[Seat], logs: Mapping[int, GameLog] | None = None
) -> Record:
    """Play a game to its end and close its seats. Raises `Voided` if we, not a bot, failed."""
    if any(bot.sandbox for bot in game.bots):
        from arena.seats.turns import taking_turns

        seats = taking_turns(seats)
    with contextlib.closing(Referee(game, seats, logs=logs)) as referee:
        referee.start()
        referee.run()
        referee.finish()
        return referee.record()


def preflight(seat: Seat, board: Board, rules: Rules, seats: int, clocks: Clocks) -> Fault | None:
    """Have a bot get ready for a game that is never played. Returns what stopped it."""
    areas = board.zones(seats)[0]
    with contextlib.closing(seat):
        try:
            seat.start(Seating(board, rules, seats, 0, 0, clocks, areas, preflight=True))
        except Faulted as fault:
            return Fault(fault.kind, fault.message)
    return None


def preflight_in(league: League, seat: Seat) -> Fault | None:
    """`preflight`, with a league's settings."""
    return preflight(seat, league.boards[0], league.rules, league.seats, league.clocks)


def is_forced(state: State, legal: Sequence[Move]) -> bool:
    """Whether the player to move has no choice. A lone offer leaves one, if it can be raised."""
    if len(legal) > 1:
        return False
    move = legal[0]
    if isinstance(move, Offer) and len(state.active) > 1:
        assert state.to_move is not None
        return state.players[state.to_move].money == move.bid
    return True


def final_places(places: Sequence[int], faulted: Sequence[bool]) -> list[int]:
    """Seats that faulted share the last place, and the others move up to fill the gaps."""
    faultless = [place for place, out in zip(places, faulted, strict=True) if not out]
    last = len(faultless) + 1 if faultless else len(places)  # if all faulted, nobody wins
    return [
        last if out else 1 + sum(other < place for other in faultless)
        for place, out in zip(places, faulted, strict=True)
    ]


class Referee:
    """One game in progress: `start`, then `step` or `run`, then `finish`, and always `close`.

    A seat that is None belongs to the caller, who makes its choices with `play`. While `strict` is
    set, a fault raises `BotFailed` and no stand-in takes over. `opening` and the bots' `seeds`
    replace those that the game's seed gives, and such a game has no valid `record`. `logs` take
    what the bots in some seats print, and are told of their faults.
    """

    def __init__(
        self,
        game: GameSpec,
        seats: Sequence[Seat | None],
        observer: Observer | None = None,
        *,
        strict: bool = False,
        opening: State | None = None,
        seeds: Sequence[int] = (),
        logs: Mapping[int, GameLog] | None = None,
    ) -> None:
        self.state = opening or powergrid.new_game(
            len(seats), game.board, game.seed, **game.rules.to_dict()
        )
        self.history: list[tuple[int, Move]] = []
        self.strict = strict
        self._game = game
        self._seeds = seeds or game.bot_seeds
        self._observer = observer
        self._logs = logs or {}
        self.notes: dict[int, str] = {}  # by the move's number
        self._seats = {index: seat for index, seat in enumerate(seats) if seat is not None}
        self._deciders = {index: seat.decide for index, seat in self._seats.items()}
        self._first_order, self._areas = list(self.state.order), self.state.areas
        self._banks = [game.clocks.bank] * len(seats)
        self._faults: list[Fault | None] = [None] * len(seats)
        self._seconds: list[float] = []  # for each move
        self._thinks: list[list[float]] = [[] for _ in seats]  # for each seat's decisions
        # Once a seat has faulted, how many of those were its bot's and not the stand-in's.
        self._decisions: list[int | None] = [None] * len(seats)

    def start(self) -> None:
        """Get every bot ready."""
        for index, seat in self._seats.items():
            try:
                seat.start(self._seating(index))
            except Faulted as error:
                self._replace(index, Fault(error.kind, error.message), error)

    def step(self) -> bool:
        """Play one move. False if the game is over, or if the next choice is the caller's."""
        return self.run(1) == 1

    def run(self, limit: int = sys.maxsize) -> int:
        """Play until the end, a choice of the caller's, or `limit` moves. Returns how many."""
        # A league's hottest loop, so it uses local names and repeats the few lines of `play`.
        state, history, times, observer = self.state, self.history, self._seconds, self._observer
        deciders, thinks, banks = self._deciders, self._thinks, self._banks
        free = self._game.clocks.move
        for played in range(limit):
            if (seat := state.to_move) is None:
                return played
            if observer is not None:
                observer.before_move(before := state.copy())
            legal = state.legal_moves()
            if len(legal) == 1 and is_forced(state, legal):
                move, seconds = legal[0], 0.0
                state.play(move)
            elif seat not in deciders:
                return played
            else:
                try:
                    move, seconds = deciders[seat](state.view(seat), history, banks[seat])
                    state.play(move)
                except IllegalMove as error:
                    move, seconds = self._take_over(seat, _illegal(move, error, seconds))
                except Faulted as error:
                    move, seconds = self._take_over(seat, error)
                thinks[seat].append(seconds)
                if seconds > free:
                    self._charge(seat, seconds)
            history.append((seat, move))
            times.append(seconds)
            if observer is not None:
                observer.after_move(before, move, state)
        return limit

    def play(self, move: Move, seconds: float = 0.0) -> None:
        """Make a move for whoever is to move. An `IllegalMove` leaves the game as it was."""
        seat, before = self.state.to_move, self.state.copy() if self._observer else self.state
        self.state.play(move)
        assert seat is not None
        if seconds:
            self._charge(seat, seconds)
        self.history.append((seat, move))
        self._seconds.append(seconds)
        if self._observer:
            self._observer.after_move(before, move, self.state)

    def ask(self) -> tuple[Move, float]:
        """The next bot's move and its time, without playing it. A fault raises `BotFailed`."""
        state, seat = self.state, self.state.to_move
        assert seat is not None
        try:
            move, seconds = self._deciders[seat](state.view(seat), self.history, self._banks[seat])
            state.copy().play(move)
        except IllegalMove as error:
            raise BotFailed(seat, self._fault_now(_illegal(move, error, seconds))) from None
        except Faulted as error:
            raise BotFailed(seat, self._fault_now(error)) from error.__cause__
        return move, seconds

    def finish(self, result: Result | None = None) -> Result:
        """Tell the bots how the game ended. `result` replaces the one that the referee finds."""
        result = result or self._result()
        for index, seat in self._seats.items():
            if not self._faults[index]:
                try:
                    seat.finish(result, self.history)
                except Faulted as error:  # too late to affect the places
                    if self.strict:
                        raise BotFailed(index, self._fault_now(error)) from error.__cause__
                seat.close()
        return result

    def close(self) -> None:
        for seat in self._seats.values():
            seat.close()
        for log in self._logs.values():
            log.close()

    def record(self) -> Record:
        """The game as it is stored. Call it after `finish`."""
        game, result, seats = self._game, self._result(), []
        for index, bot in enumerate(game.bots):
            seat = self._seats.get(index)
            thinks = self._thinks[index][: self._decisions[index]]
            think_time = sum(thinks, 0.0)
            seats.append(
                SeatRecord(
                    bot=bot.name,
                    version=bot.version,
                    place=result.places[index],
                    powered=result.powered[index],
                    money=result.money[index],
                    start=self._first_order.index(index) + 1,
                    fault=self._faults[index],
                    decisions=len(thinks),
                    think_time=think_time,
                    longest_think=max(thinks, default=0.0),
                    cpu_time=seat.cpu_time(think_time) if seat else None,
                    options=bot.options,
                    bundle=bot.bundle,
                )
            )
        # Not zip(*history), whose iterator for each move sets the garbage collector off.
        movers, moves = [seat for seat, _ in self.history], [move for _, move in self.history]
        return Record(
            key=game.key,
            deal=game.deal,
            seed=game.seed,
            board=game.board,
            rules=game.rules,
            rounds=self.state.round,
            truncated=result.truncated,
            seats=tuple(seats),
            transcript=pack(movers, moves, self._seconds),
            clocks=game.clocks,
            notes=pack_notes(self.notes),
        )

    def _seating(self, seat: int) -> Seating:
        game, seats, seed = self._game, len(self._faults), self._seeds[seat]
        # Not a method: in a cycle with its seats, a referee would wait for the garbage collector.
        on_note = functools.partial(_keep_note, self.notes, self.history)
        output = self._logs[seat].write if seat in self._logs else None
        table = game.board, game.rules, seats, seat, seed, game.clocks, self._areas
        return Seating(*table, on_note=on_note, output=output)

    def _charge(self, seat: int, seconds: float) -> None:
        if (overrun := seconds - self._game.clocks.move) > 0:
            self._banks[seat] = max(0.0, self._banks[seat] - overrun)

    def _fault_now(self, error: Faulted) -> Fault:
        state = self.state
        return Fault(error.kind, error.message, len(self.history), state.round, str(state.phase))

    def _take_over(self, seat: int, error: Faulted) -> tuple[Move, float]:
        """Make the move that a bot failed to. The time that it took stays on the record."""
        if self._faults[seat]:
            raise ArenaError(f"the stand-in, {STAND_IN}, failed: {error.message}") from error
        self._replace(seat, self._fault_now(error), error)
        self._decisions[seat] = len(self._thinks[seat]) + 1
        move, _ = self._deciders[seat](self.state.view(seat), self.history, 0.0)
        self.state.play(move)
        return move, error.seconds

    def _replace(self, seat: int, fault: Fault, error: Faulted) -> None:
        if self.strict:
            raise BotFailed(seat, fault) from error.__cause__
        if self._observer:
            self._observer.on_fault(seat, fault)
        self._faults[seat] = fault
        self._decisions[seat] = 0
        self.notes.pop(len(self.history), None)  # the move will be the stand-in's
        self._seats[seat].close()
        if seat in self._logs:
            self._logs[seat].mark_fault(fault)
        stand_in = InProcessSeat(built_in(STAND_IN))
        stand_in.start(self._seating(seat))
        self._deciders[seat] = lambda *asked: (stand_in.decide(*asked)[0], 0.0)

    def _result(self) -> Result:
        result = self.state.result()
        if not any(self._faults):
            return result
        places = final_places(result.places, [fault is not None for fault in self._faults])
        return Result(tuple(places), result.powered, result.money, result.truncated)


def built_in(name: str) -> BotSpec:
    """A built-in bot that plays in the referee's process."""
    return BotSpec(name, Plugin(name), isolate=False)


def _keep_note(notes: dict[int, str], history: History, text: str) -> None:
    if note := one_line(text):
        notes[len(history)] = note


def _illegal(move: Move, error: IllegalMove, seconds: float) -> Faulted:
    return Faulted(FaultKind.ILLEGAL, f"{move}: {error}", seconds)
