"""The league's own bots, which play on the server's machine beside the relaying of all games."""

import threading
import time
from dataclasses import replace
from pathlib import Path

import powergrid
from arena.driver import History, Seating
from arena.errors import ArenaError
from arena.executors.resources import cores
from arena.loading import sources
from arena.model.faults import Faulted
from arena.model.league import League
from arena.model.specs import Address, BotSpec, Clocks, token_names
from arena.referee.game import preflight
from arena.seats.logs import LogFolder
from arena.seats.pool import Pool
from arena.seats.seat import Seat
from arena.tournament.fault_lines import listed
from powergrid import Move, Result, View

_CHILDREN = 8  # for each bot that needs processes
_SAMPLE = 100  # decisions
_QUICK = 0.002  # seconds of CPU for each of them, on average
_BRIEF = Clocks(move=0.5, bank=0.0)  # for the sample: a bot may use all the time that it has


class House:
    """Only quick built-in bots stay in this process: another would stop every game to think."""

    def __init__(self, league: League, logs: Path) -> None:
        self._league = league
        self._logs = logs
        idle = min(_CHILDREN * len(league.bots), 4 * _CHILDREN)
        self._pool = Pool(LogFolder(logs).append, token_names(league.bots), idle)
        self._bots = {bot.name: bot for bot in league.bots}
        self._cores = threading.Semaphore(cores())

    def load(self) -> None:
        league, faults = self._league, {}
        for bot in league.bots:
            bot = self._bots[bot.name] = replace(bot, isolate=not self._is_quick(bot))
            seat = self._pool.seat(bot)
            if fault := preflight(
                seat, league.boards[0], league.rules, league.seats, league.clocks
            ):
                faults[bot.name] = fault
        if faults:
            raise ArenaError(
                f"some of the league's own bots cannot start:{listed(faults, self._logs)}\n"
                "Mend them, or take them out of the league file"
            )

    def seats(self, name: str) -> int:
        """The most that this bot plays at once."""
        unlimited = self._league.server.max_games * self._league.seats
        return _CHILDREN if self._bots[name].isolate else unlimited

    def seat(self, name: str) -> Seat:
        bot = self._bots[name]
        seat = self._pool.seat(bot)
        needs_core = bot.isolate and not isinstance(bot.source, Address)
        return _TakingTurns(seat, self._cores) if needs_core else seat

    def close(self) -> None:
        self._pool.close()

    def _is_quick(self, bot: BotSpec) -> bool:
        if bot.isolate or sources.isolated(bot.source):
            return False
        league, seat = self._league, self._pool.seat(bot)
        state = powergrid.new_game(league.seats, league.boards[0], 0, **league.rules.to_dict())
        try:
            seat.start(Seating(state.board, state.rules, league.seats, 0, 0, _BRIEF))
            allowance = time.thread_time() + _SAMPLE * _QUICK
            for _ in range(_SAMPLE):
                if state.to_move is not None:
                    state.play(seat.decide(state.view(state.to_move), (), 0.0)[0])
                if time.thread_time() > allowance:
                    return False
        except (Faulted, powergrid.IllegalMove):
            return False
        return True


class _TakingTurns:
    """A seat that waits for a free core before its clock starts, so games need not hold one."""

    def __init__(self, seat: Seat, cores: threading.Semaphore) -> None:
        self._seat = seat
        self._cores = cores

    def start(self, seating: Seating) -> None:
        self._seat.start(seating)

    def decide(self, view: View, history: History, bank: float) -> tuple[Move, float]:
        with self._cores:
            return self._seat.decide(view, history, bank)

    def finish(self, result: Result, history: History) -> None:
        self._seat.finish(result, history)

    def close(self) -> None:
        self._seat.close()

    def cpu_time(self, think_time: float) -> float | None:
        return self._seat.cpu_time(think_time)
