"""Playing one game: asking for moves, keeping the banks, replacing bots that fault."""

import contextlib
from collections.abc import Sequence

import powergrid
from arena.driver import Seating
from arena.errors import ArenaError
from arena.loading import plugins
from arena.model.faults import Faulted
from arena.model.record import Fault, FaultKind, Record, SeatRecord, pack
from arena.model.specs import Clocks, GameSpec
from arena.seats.inprocess import InProcessSeat
from arena.seats.seat import Seat
from powergrid import Board, IllegalMove, Move, Offer, Result, Rules, State

STAND_IN = "greedy"


def play_game(game: GameSpec, seats: Sequence[Seat]) -> Record:
    """Play a game to its end and close its seats. Raises `Voided` if we, not a bot, failed."""
    try:
        return _Table(game, seats).play()
    finally:
        for seat in seats:
            seat.close()


def preflight(seat: Seat, board: Board, rules: Rules, seats: int, clocks: Clocks) -> Fault | None:
    """Have a bot get ready for a game that is never played. Returns what stopped it."""
    areas = board.zones(seats)[0]
    with contextlib.closing(seat):
        try:
            seat.start(Seating(board, rules, seats, 0, 0, clocks, areas, rehearsal=True))
        except Faulted as fault:
            return Fault(fault.kind, fault.message)
    return None


def seating(game: GameSpec, seat: int, areas: tuple[str, ...] = ()) -> Seating:
    seed = game.bot_seeds[seat]
    return Seating(game.board, game.rules, len(game.bots), seat, seed, game.clocks, areas)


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
    """Seats that faulted share the place after all the others, which close up."""
    sound = [place for place, out in zip(places, faulted, strict=True) if not out]
    last = len(sound) + 1 if sound else len(places)  # a table of faults has no winner
    return [
        last if out else 1 + sum(other < place for other in sound)
        for place, out in zip(places, faulted, strict=True)
    ]


class _Table:
    def __init__(self, game: GameSpec, seats: Sequence[Seat]) -> None:
        self._game = game
        self._seats = seats
        self._state = powergrid.new_game(len(seats), game.board, game.seed, **game.rules.to_dict())
        self._deciders = [seat.decide for seat in seats]
        self._faults: list[Fault | None] = [None] * len(seats)
        self._history: list[tuple[int, Move]] = []
        self._seconds: list[float] = []  # for each move
        self._thinks: list[list[float]] = [[] for _ in seats]  # for each seat's decisions
        # Once a seat has faulted, how many of those were its bot's and not the stand-in's.
        self._decisions: list[int | None] = [None] * len(seats)

    def play(self) -> Record:
        first_order = list(self._state.order)
        for index, seat in enumerate(self._seats):
            try:
                seat.start(seating(self._game, index, self._state.areas))
            except Faulted as fault:
                self._replace(index, Fault(fault.kind, fault.message))
        self._play_moves()
        result = self._result()
        for seat, lost in zip(self._seats, self._faults, strict=True):
            if not lost:
                seat.finish(result, self._history)
                seat.close()
        return self._record(result, first_order)

    def _play_moves(self) -> None:
        # A league's hottest loop, hence the local names.
        state, history, times = self._state, self._history, self._seconds
        deciders, thinks, free = self._deciders, self._thinks, self._game.clocks.move
        banks = [self._game.clocks.bank] * len(deciders)
        while (seat := state.to_move) is not None:
            legal = state.legal_moves()
            if len(legal) == 1 and is_forced(state, legal):
                move, seconds = legal[0], 0.0
                state.play(move)
            else:
                try:
                    move, seconds = deciders[seat](state.view(seat), history, banks[seat])
                    state.play(move)
                except IllegalMove as error:
                    illegal = Faulted(FaultKind.ILLEGAL, f"{move}: {error}", seconds)
                    move, seconds = self._take_over(seat, illegal)
                except Faulted as fault:
                    move, seconds = self._take_over(seat, fault)
                thinks[seat].append(seconds)
                if seconds > free:
                    banks[seat] = max(0.0, banks[seat] - (seconds - free))
            history.append((seat, move))
            times.append(seconds)

    def _take_over(self, seat: int, fault: Faulted) -> tuple[Move, float]:
        """Make the move that a bot failed to. The time that it took stays on the record."""
        state, number = self._state, len(self._history)
        if self._faults[seat]:
            raise ArenaError(f"the stand-in, {STAND_IN}, failed: {fault.message}") from fault
        self._replace(seat, Fault(fault.kind, fault.message, number, state.round, str(state.phase)))
        self._decisions[seat] = len(self._thinks[seat]) + 1
        move, _ = self._deciders[seat](state.view(seat), self._history, 0.0)
        state.play(move)
        return move, fault.seconds

    def _replace(self, seat: int, fault: Fault) -> None:
        self._faults[seat] = fault
        self._decisions[seat] = 0
        self._seats[seat].close()
        stand_in = InProcessSeat(plugins.built_in()[STAND_IN])
        stand_in.start(seating(self._game, seat))
        self._deciders[seat] = lambda *asked: (stand_in.decide(*asked)[0], 0.0)

    def _result(self) -> Result:
        result = self._state.result()
        if not any(self._faults):
            return result
        places = final_places(result.places, [fault is not None for fault in self._faults])
        return Result(tuple(places), result.powered, result.money, result.truncated)

    def _record(self, result: Result, first_order: list[int]) -> Record:
        game, seats = self._game, []
        for index, bot in enumerate(game.bots):
            thinks = self._thinks[index][: self._decisions[index]]
            think_time = sum(thinks, 0.0)
            seats.append(
                SeatRecord(
                    bot=bot.name,
                    version=bot.version,
                    place=result.places[index],
                    powered=result.powered[index],
                    money=result.money[index],
                    start=first_order.index(index) + 1,
                    fault=self._faults[index],
                    decisions=len(thinks),
                    think_time=think_time,
                    longest_think=max(thinks, default=0.0),
                    cpu_time=self._seats[index].cpu_time(think_time),
                )
            )
        movers, moves = zip(*self._history, strict=True)
        return Record(
            key=game.key,
            deal=game.deal,
            seed=game.seed,
            board=game.board,
            rules=game.rules,
            rounds=self._state.round,
            truncated=result.truncated,
            seats=tuple(seats),
            transcript=pack(movers, moves, self._seconds),
        )
