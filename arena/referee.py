"""Playing one game: asking for moves, keeping the banks, and replacing bots that fail."""

import contextlib
import functools
import operator
import secrets
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import powergrid
from arena.errors import ArenaError, InputError
from arena.model.bots import NO_CLOCKS, BotSpec, Clocks, GameSpec, Installed
from arena.model.games import (
    FORFEITED,
    Fault,
    Faulted,
    FaultKind,
    Record,
    SeatRecord,
    one_line,
    pack,
    pack_notes,
)
from arena.model.leagues import League
from arena.programs import plugins
from arena.programs.driver import History, Seating
from arena.programs.parse import Player, parse_player
from arena.seats.inprocess import InProcessSeat
from arena.seats.logs import GameLog, pass_on
from arena.seats.pool import Pool
from arena.seats.seat import Decide, Seat, Turns, on_one_core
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


def play(
    bots: Iterable[Player],
    seed: int | None = None,
    *,
    board: str | Path | Board = "europe",
    **rules: Any,
) -> Record:
    """Play one game in this process, without clocks, and return its record.

    Each seat's bot is an installed bot's name, the path of a `.py` file, a `Bot` class or an
    instance. `rules` are the options of `powergrid.new_game`. One seed always gives one game.

        record = arena.play([MyBot, "greedy", "greedy"], seed=1)
        print([seat.place for seat in record.seats], record.moves[0])

    A bot that raises or moves illegally is placed last, as in a league, and its seat in the
    record has a `fault`. Its traceback goes to standard error. A bot in a file works in its own
    folder, and one in a zip file plays in a sandbox.
    """
    if isinstance(bots, str):
        raise InputError(f"give a list with a bot for each seat, such as {[bots] * 4}")
    players = [parse_player(bot) for bot in bots]
    seed = secrets.randbits(63) if seed is None else operator.index(seed)
    if "areas" in rules:
        raise InputError("a refereed game draws its areas from its seed, so 'areas' cannot be set")
    opening = powergrid.new_game(len(players), plugins.load_board(board), seed, **rules)
    game = GameSpec(seed, opening.board, opening.rules, NO_CLOCKS, tuple(players))
    with Pool(pass_on, foreground=True) as pool:
        return play_game(game, list(map(pool.seat, players)))


def play_game(
    game: GameSpec,
    seats: Sequence[Seat],
    logs: Mapping[int, GameLog] | None = None,
    cores: threading.Semaphore | None = None,
) -> Record:
    """Play a game to its end and close its seats. Raises `Voided` if we, not a bot, failed."""
    with contextlib.closing(Referee(game, seats, logs=logs, cores=cores)) as referee:
        # Games that wait for `cores` are played many at once, so none has a core to itself.
        with contextlib.nullcontext() if cores else on_one_core(seats, game.seed):
            referee.start()
            referee.run()
            referee.finish()
        return referee.record()


def preflight(
    seat: Seat, board: Board, rules: Rules, seats: int, clocks: Clocks, attempt: int = 0
) -> Fault | None:
    """Have a bot get ready for a game that is never played. Returns what stopped it."""
    areas = board.zones(seats)[0]
    seating = Seating(board, rules, seats, attempt % seats, attempt, clocks, areas, preflight=True)
    with contextlib.closing(seat):
        try:
            seat.start(seating)
        except Faulted as error:
            return error.to_fault()
    return None


def preflight_in(league: League, seat: Seat, attempt: int = 0) -> Fault | None:
    """`preflight`, with a league's settings. Attempts go through its boards, seats and dice."""
    board = league.boards[attempt // league.seats]
    return preflight(seat, board, league.rules, league.seats, league.clocks, attempt)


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
    last = len(faultless) + 1 if faultless else len(places)  # If all faulted, nobody wins.
    return [
        last if out else 1 + sum(other < place for other in faultless)
        for place, out in zip(places, faulted, strict=True)
    ]


@dataclass(slots=True)
class _Player:
    """The referee's account of one seat."""

    seat: Seat | None  # None if the caller makes its choices.
    decide: Decide | None  # After a fault, this asks the stand-in.
    seed: int
    log: GameLog | None
    bank: float
    thinks: list[float] = field(default_factory=list)  # the seconds of its bot's own decisions
    fault: Fault | None = None


class Referee:
    """One game in progress: `start`, then `step` or `run`, then `finish`, and always `close`.

    A seat that is None belongs to the caller, who makes its choices with `play`. While `strict` is
    set, a fault raises `BotFailed` and no stand-in takes over. `opening` and the bots' `seeds`
    replace those that the game's seed gives, and such a game has no valid `record`. `logs` take
    what the bots in some seats print, and are told of their faults. `cores` is as for `Turns`.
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
        cores: threading.Semaphore | None = None,
    ) -> None:
        self.state = opening or powergrid.new_game(
            len(seats), game.board, game.seed, **game.rules.to_dict()
        )
        self.history: list[tuple[int, Move]] = []
        self.strict = strict
        self._game = game
        self._observer = observer
        self.notes: dict[int, str] = {}  # by the move's number
        self._first_order, self._areas = list(self.state.order), self.state.areas
        self._seconds: list[float] = []  # for each move
        self._turns = turns = Turns(filter(None, seats), cores)
        seeds, logs, bank = seeds or game.bot_seeds, logs or {}, game.clocks.bank
        self._players = [
            _Player(seat, turns.decider(seat) if seat else None, seeds[n], logs.get(n), bank)
            for n, seat in enumerate(seats)
        ]

    def start(self) -> None:
        """Get every bot ready."""
        for index, player in enumerate(self._players):
            try:
                if self._game.bots[index].name in self._game.forfeits:
                    raise Faulted(FaultKind.TIMEOUT, FORFEITED)
                if player.seat:
                    player.seat.start(self._seating(index))
            except Faulted as error:
                self._replace(index, error.to_fault(), error)

    def step(self) -> bool:
        """Play one move. False if the game is over, or if the next choice is the caller's."""
        return self.run(1) == 1

    def run(self, limit: int = sys.maxsize) -> int:
        """Play until the end, a choice of the caller's, or `limit` moves. Returns how many."""
        with self._turns:
            return self._run(limit)

    def _run(self, limit: int) -> int:
        # This is a league's hottest loop, so it uses local names and repeats some of `play`.
        state, history, times, observer = self.state, self.history, self._seconds, self._observer
        players, free = self._players, self._game.clocks.move
        for played in range(limit):
            if (seat := state.to_move) is None:
                return played
            if observer is not None:
                observer.before_move(before := state.copy())
            legal = state.legal_moves()
            if len(legal) == 1 and is_forced(state, legal):
                move, seconds = legal[0], 0.0
                state.play(move)
            else:
                player = players[seat]
                if (decide := player.decide) is None:
                    return played
                try:
                    move, seconds = decide(state.view(seat), history, player.bank)
                    state.play(move)
                except IllegalMove as error:
                    move, seconds = self._take_over(seat, _illegal(move, error, seconds))
                except Faulted as error:
                    move, seconds = self._take_over(seat, error)
                if player.fault is None:
                    player.thinks.append(seconds)
                if seconds > free:
                    self._charge(seat, seconds)
            history.append((seat, move))
            times.append(seconds)
            if observer is not None:
                observer.after_move(before, move, state)
        return limit

    def play(self, move: Move, seconds: float = 0.0) -> None:
        """Make a move for whoever is to move. An `IllegalMove` leaves the game as it was."""
        seat = self.state.to_move
        before = self.state.copy() if self._observer else self.state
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
        player = self._players[seat]
        assert player.decide
        try:
            with self._turns:
                move, seconds = player.decide(state.view(seat), self.history, player.bank)
            state.copy().play(move)
        except IllegalMove as error:
            raise BotFailed(seat, self._fault_now(_illegal(move, error, seconds))) from None
        except Faulted as error:
            raise BotFailed(seat, self._fault_now(error)) from error.__cause__
        return move, seconds

    def finish(self, result: Result | None = None) -> Result:
        """Tell the bots how the game ended. `result` replaces the one that the referee finds."""
        result = result or self._result()
        for index, player in enumerate(self._players):
            if (seat := player.seat) and not player.fault:
                try:
                    seat.finish(result, self.history)
                except Faulted as error:  # It is too late to affect the places.
                    if self.strict:
                        raise BotFailed(index, self._fault_now(error)) from error.__cause__
                seat.close()
        return result

    def close(self) -> None:
        for player in self._players:
            if player.seat:
                player.seat.close()
            if player.log:
                player.log.close()

    def record(self) -> Record:
        """The game as it is stored. Call it after `finish`."""
        game, result, seats = self._game, self._result(), []
        for index, (bot, player) in enumerate(zip(game.bots, self._players, strict=True)):
            seat, thinks = player.seat, player.thinks
            think_time = sum(thinks, 0.0)
            seats.append(
                SeatRecord(
                    bot=bot.name,
                    version=bot.version,
                    place=result.places[index],
                    powered=result.powered[index],
                    money=result.money[index],
                    start=self._first_order.index(index) + 1,
                    fault=player.fault,
                    decisions=len(thinks),
                    think_time=think_time,
                    longest_think=max(thinks, default=0.0),
                    cpu_time=seat.cpu_time(think_time) if seat else None,
                    options=bot.options,
                    bundle=bot.bundle,
                )
            )
        # zip(*history) would make an iterator for each move, and set the garbage collector off.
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
        game, player = self._game, self._players[seat]
        return Seating(
            board=game.board,
            rules=game.rules,
            seats=len(self._players),
            seat=seat,
            seed=player.seed,
            clocks=game.clocks,
            areas=self._areas,
            deal=game.seed,
            # A method would put the referee in a cycle with its seats, for the garbage collector.
            on_note=functools.partial(_keep_note, self.notes, self.history),
            output=player.log.write if player.log else None,
        )

    def _charge(self, seat: int, seconds: float) -> None:
        if (overrun := seconds - self._game.clocks.move) > 0:
            player = self._players[seat]
            player.bank = max(0.0, player.bank - overrun)

    def _fault_now(self, error: Faulted) -> Fault:
        return error.to_fault(len(self.history), self.state.round, str(self.state.phase))

    def _take_over(self, seat: int, error: Faulted) -> tuple[Move, float]:
        """Make the move that a bot failed to. The time that it took stays on the record."""
        player = self._players[seat]
        if player.fault:
            raise ArenaError(f"the stand-in, {STAND_IN}, failed: {error.message}") from error
        stand_in = self._replace(seat, self._fault_now(error), error)
        player.thinks.append(error.seconds)
        move, _ = stand_in(self.state.view(seat), self.history, 0.0)
        self.state.play(move)
        return move, error.seconds

    def _replace(self, seat: int, fault: Fault, error: Faulted) -> Decide:
        """Give a seat to the stand-in, whose moves are charged no time."""
        if self.strict:
            raise BotFailed(seat, fault) from error.__cause__
        if self._observer:
            self._observer.on_fault(seat, fault)
        player = self._players[seat]
        assert player.seat
        player.fault = fault
        self.notes.pop(len(self.history), None)  # The move will be the stand-in's.
        player.seat.close()
        if player.log:
            player.log.mark_fault(fault)
        stand_in = InProcessSeat(built_in(STAND_IN))
        stand_in.start(self._seating(seat))
        decide = self._turns.decider(stand_in)
        player.decide = lambda view, history, bank: (decide(view, history, bank)[0], 0.0)
        return player.decide

    def _result(self) -> Result:
        result = self.state.result()
        faulted = [player.fault is not None for player in self._players]
        if not any(faulted):
            return result
        return replace(result, places=tuple(final_places(result.places, faulted)))


def built_in(name: str) -> BotSpec:
    """A built-in bot that plays in the referee's process."""
    return BotSpec(name, Installed(name), isolate=False)


def _keep_note(notes: dict[int, str], history: History, text: str) -> None:
    if note := one_line(text):
        notes[len(history)] = note


def _illegal(move: Move, error: IllegalMove, seconds: float) -> Faulted:
    return Faulted(FaultKind.ILLEGAL, f"{move}: {error}", seconds)
