"""The games between a schedule and an executor: ready, under way, void or postponed.

The games of a bot that keeps failing to answer are postponed or, with `forfeit = true`, lost.
"""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import dataclass, replace

from arena.model.bots import BotSpec, GameSpec
from arena.model.games import Fault, Record, failed_to_answer
from arena.model.leagues import League
from arena.schedules.schedule import Schedule
from arena.workers.executor import Fits, Resources, needs

_FAULTS_IN_A_ROW = 3
_FIRST_PAUSE = 2.0
_MAX_PAUSE = 300.0
_PAUSE_PER_TRY = 4
_MAX_LOSSES = 3
_LOOK_AHEAD = 2000  # games passed over at a time, or kept for another kind of worker
_WINDOW = 256  # games among which a worker that is short of memory may choose


@dataclass
class Absence:
    """A bot whose games are postponed. Times are those of `time.monotonic`."""

    fault: Fault
    since: float
    last_try: float
    pause: float = _FIRST_PAUSE
    due: bool = False  # True if its next game is a try.


class Absences:
    """The count of each bot's failures in a row, and the policy of postponing its games."""

    def __init__(self, timeout: float) -> None:
        """A run that has nothing else to play waits until a bot has been away for `timeout`."""
        self.away: dict[str, Absence] = {}
        self._timeout = timeout
        self._in_a_row: Counter[str] = Counter()

    def __contains__(self, name: object) -> bool:
        """Whether this bot is to get no game now."""
        absence = self.away.get(str(name))
        return absence is not None and not absence.due

    def leaves_for_last(self, game: GameSpec) -> bool:
        """Whether this game is to wait until there is no other to play."""
        return False

    def applied(self, game: GameSpec) -> GameSpec:
        """The game as it is to be played now."""
        return game

    def observe(self, record: Record, now: float) -> list[tuple[str, str]]:
        """Take note of a finished game. Returns each bot that left or came back, with its news."""
        failed = failed_to_answer(record)
        if not (failed or self._in_a_row):
            return []
        news = []
        for name in dict.fromkeys(seat.bot for seat in record.seats):
            if name not in failed:
                if self.forget(name):
                    news.append((name, "answers again, and its games go on."))
                continue
            self._in_a_row[name] += 1
            if self._in_a_row[name] >= _FAULTS_IN_A_ROW:
                self._note_absent(name, failed[name], now)
            if self._in_a_row[name] == _FAULTS_IN_A_ROW:
                what = (
                    f"failed to answer in {_FAULTS_IN_A_ROW} games in a row. "
                    "Its games are postponed, and it will be tried again now and then."
                )
                news.append((name, what))
        return news

    def forget(self, name: str) -> bool:
        """The bot is back. Returns whether it was away."""
        self.away.pop(name, None)
        return self._in_a_row.pop(name, 0) >= _FAULTS_IN_A_ROW

    def due(self, now: float, idle_since: float | None, trying: Container[str]) -> Iterator[str]:
        """The bots whose next try is now. `idle_since` is when all the other games were done."""
        for name, absence in self.away.items():
            due = absence.last_try + absence.pause
            if idle_since is not None:
                if absence.last_try >= self._final_try_due(absence, idle_since):
                    continue
                due = min(due, self._final_try_due(absence, idle_since))
            if now >= due and name not in trying:
                absence.last_try, absence.due = now, True
                absence.pause = min(2 * absence.pause, _MAX_PAUSE)
                yield name

    def hopeless(self, idle_since: float) -> bool:
        """Whether each absent bot has had its final try."""
        return all(a.last_try >= self._final_try_due(a, idle_since) for a in self.away.values())

    def _final_try_due(self, absence: Absence, idle_since: float) -> float:
        return max(idle_since, absence.since + min(self._timeout, _MAX_PAUSE))

    def _note_absent(self, name: str, fault: Fault, now: float) -> None:
        absence = self.away.setdefault(name, Absence(fault, now, now))
        # A try of a bot that hangs takes long, and must leave time for the others.
        absence.pause = max(absence.pause, _PAUSE_PER_TRY * (now - absence.last_try))
        absence.fault, absence.last_try = fault, now


class Forfeits(Absences):
    """The policy under which a bot that never answers loses its games without being asked.

    A bot is given up once it has failed on every board in every seat, and has finished no game.
    It is still asked to play its 2nd, 4th, 8th... game from then on, and the others are left for
    last. So a bot that finishes one of those tries has not yet forfeited anything.
    """

    def __init__(self, league: League, finishers: Container[tuple[str, str]] = ()) -> None:
        """`finishers` has the name and version of each bot that has finished a stored game."""
        super().__init__(timeout=0)
        self._positions = len(league.boards) * league.seats
        self._finishers = {bot.name for bot in league.bots if (bot.name, bot.version) in finishers}
        self._failed_at: dict[str, set[tuple[str, int]]] = defaultdict(set)  # boards and seats
        self._given_up: dict[str, int] = {}  # with the number of games that each has had since
        self._is_try: dict[int, bool] = {}  # by the keys of those games

    def leaves_for_last(self, game: GameSpec) -> bool:
        if game.key in self._is_try or not (names := self._given_up_in(game)):
            return False
        for name in names:
            self._given_up[name] += 1
        numbers = (self._given_up[name] for name in names)
        self._is_try[game.key] = any(n > 1 and n.bit_count() == 1 for n in numbers)
        return not self._is_try[game.key]

    def applied(self, game: GameSpec) -> GameSpec:
        if self._is_try.get(game.key, True):
            return game
        return replace(game, forfeits=self._given_up_in(game))

    def observe(self, record: Record, now: float) -> list[tuple[str, str]]:
        news = []
        for number, seat in enumerate(record.seats):
            if seat.fault is None:
                self._finishers.add(seat.bot)
                if self._given_up.pop(seat.bot, None) is not None:
                    news.append((seat.bot, "has finished a game, and forfeits none."))
            elif seat.bot not in self._finishers:
                self._failed_at[seat.bot].add((record.board.digest, number))
        for name in failed_to_answer(record):
            self._in_a_row[name] += 1
            everywhere = len(self._failed_at[name]) == self._positions
            hopeless = everywhere and self._in_a_row[name] >= _FAULTS_IN_A_ROW
            if hopeless and name not in self._finishers and name not in self._given_up:
                self._given_up[name] = 0
                what = (
                    "has failed on every board and in every seat. It forfeits its games, unless "
                    "it finishes one of a few more tries."
                )
                news.append((name, what))
        return news

    def _given_up_in(self, game: GameSpec) -> frozenset[str]:
        return frozenset(bot.name for bot in game.bots if bot.name in self._given_up)


class Backlog:
    """The next games. They are drawn as needed, so memory use does not grow with the schedule.

    A postponed game is not kept: when its bot is back, the schedule is gone over again.
    """

    def __init__(
        self, schedule: Schedule, is_stored: Callable[[int], bool], absences: Absences
    ) -> None:
        self.closed = False
        self.under_way: dict[int, GameSpec] = {}
        self._schedule, self._is_stored, self._absences = schedule, is_stored, absences
        schedule.absent = absences
        self._games: Iterator[GameSpec | None] = schedule.games()
        self._no_game_now = False  # True if the schedule has ended, or is waiting for results.
        self._first_pass = True
        self._ready: dict[Resources, deque[GameSpec]] = defaultdict(deque)
        self._losses: Counter[int] = Counter()
        self._postponed: dict[str, GameSpec] = {}  # for each absent bot, a game to try it with
        self._stale = False  # True if the schedule has gone past games that can now be played.
        self._tries: dict[int, list[str]] = {}  # the absent bots of each game that tries them
        self._idle_since: float | None = None

    @property
    def remaining(self) -> int:
        """The games that workers may share among them now."""
        return self._schedule.ahead

    @property
    def drawing(self) -> bool:
        return not self.closed and (not self._no_game_now or any(self._ready.values()))

    @property
    def awaited(self) -> list[str]:
        """The bots that have games postponed."""
        return sorted(self._postponed)

    @property
    def only_waiting(self) -> bool:
        """Whether nothing is left but postponed games."""
        return bool(self._postponed) and self._idle_since is not None

    def take(
        self,
        most: int,
        held: Collection[int] = (),
        fits: Fits = lambda needs: True,
        warm: Sequence[str] = (),
    ) -> list[GameSpec]:
        """A game that was lost is given out alone, so that a second loss is its own."""
        if self.closed or (self._losses and any(key in self._losses for key in held)):
            return []
        games: list[GameSpec] = []
        while len(games) < most and (game := self._next_for(warm, fits)):
            suspect = game.key in self._losses
            if suspect and (games or held):
                self._put_first(game)
                break
            games.append(self._absences.applied(game))
            self.under_way[game.key] = game
            if suspect:
                break
            if warm:
                started = [bot.name for bot in game.bots if _needs_start(bot, warm)]
                warm = [*warm, *started][-len(warm) :]
        return games

    def finish(self, record: Record) -> bool:
        """Whether to store this game. A try that finds its bot still away is not stored."""
        game = self.under_way.pop(record.key)
        self._losses.pop(record.key, None)
        self._no_game_now = False
        tried = self._tries.pop(record.key, ())
        if any(name in self._absences.away and name in failed_to_answer(record) for name in tried):
            self._postpone(game)
            return False
        return True

    def give_back(self, key: int) -> None:
        """A worker returns a game that it has not begun."""
        self._put_first(self.under_way.pop(key))

    def lose(
        self, key: int, cause: str, called: Callable[[str], str] = lambda name: name
    ) -> str | None:
        """Play again a game that failed through no bot's fault, or say why it is given up."""
        game, reason = self.under_way.pop(key), None
        self._losses[key] += 1
        if self._losses[key] == _MAX_LOSSES:
            names = ", ".join(called(bot.name) for bot in game.bots)
            reason = (
                f"the game of {names} on {game.board.id} "
                f"was lost {_MAX_LOSSES} times, last because {cause}. No bot is blamed. If one "
                "of them has isolate = false, isolating it may show a fault of its own."
            )
            self._schedule.give_up(game, reason)
        elif again := self._schedule.again(game):
            self._put_first(again)
            return None
        del self._losses[key]
        self._tries.pop(key, None)
        return reason

    def settle(self) -> bool:
        """Try absent bots and go over the schedule again, when due. False ends the run."""
        schedule, absences, now = self._schedule, self._absences, time.monotonic()
        for back in self._postponed.keys() - absences.away.keys():
            del self._postponed[back]
            self._stale, self._idle_since = True, None
        idle = not (schedule.endless or self.drawing or self.under_way)
        if not (schedule.endless or schedule.remaining):
            return False
        if idle and self._stale:
            self._postponed.clear()
            self._games, self._first_pass = schedule.games(), False
            self._stale = self._no_game_now = False
            return True
        if idle and not self._postponed:
            return False
        if idle and self._idle_since is None:
            self._idle_since = now
        if absences.away:
            trying = {name for names in self._tries.values() for name in names}
            for name in absences.due(now, self._idle_since, trying):
                game = self._postponed.get(name)
                if game and game.key not in self._tries and (game := schedule.again(game)):
                    self._begin_try(game)
                    self._put_first(game)
        return not (idle and not self._tries and absences.hopeless(self._idle_since or now))

    def _next_for(self, warm: Sequence[str], fits: Fits) -> GameSpec | None:
        """Of the next games, the first that starts the fewest processes on a worker."""
        # An endless schedule chooses each game for this moment, so its order is kept.
        if not warm or self._schedule.endless:
            return self._next(fits)
        # Two workers would each start the bots of a lineup that they shared.
        elsewhere = {_lineup(game) for game in self.under_way.values()}
        window: list[tuple[int, GameSpec]] = []
        while len(window) < _WINDOW and (game := self._next(fits)):
            starts = sum(_needs_start(bot, warm) for bot in game.bots)
            if starts and _lineup(game) in elsewhere:
                starts += 1
            window.append((starts, game))
            if not starts:
                break
        best = min(window, key=lambda pair: pair[0])[1] if window else None
        for _, game in reversed(window):
            if game is not best:
                self._put_first(game)
        return best

    def _next(self, fits: Fits) -> GameSpec | None:
        for _ in range(_LOOK_AHEAD):
            # The largest go first, since the games that any worker can play are soon taken.
            if kinds := [kind for kind, games in self._ready.items() if games and fits(kind)]:
                game = self._ready[max(kinds)].popleft()
            elif (queued := sum(map(len, self._ready.values()))) >= _LOOK_AHEAD:
                return None
            else:
                self._schedule.queued = queued
                drawn = next(self._games, None)
                self._no_game_now = drawn is None
                if drawn is None:
                    return None
                if not self._first_pass and self._is_stored(drawn.key):
                    continue
                game = drawn
            if self._absences.leaves_for_last(game):
                self._stale = True
                continue
            if self._absences.away and game.key not in self._tries:
                if any(bot.name in self._absences for bot in game.bots):
                    self._postpone(game)
                    continue
                self._begin_try(game)
            if fits(kind := needs(game.bots)):
                return game
            self._ready[kind].append(game)
        return None

    def _put_first(self, game: GameSpec) -> None:
        self._ready[needs(game.bots)].appendleft(game)

    def _absent(self, game: GameSpec) -> list[str]:
        return [bot.name for bot in game.bots if bot.name in self._absences.away]

    def _begin_try(self, game: GameSpec) -> None:
        for name in (absent := self._absent(game)):
            absence = self._absences.away[name]
            absence.due, absence.last_try = False, time.monotonic()
            self._tries[game.key] = absent

    def _postpone(self, game: GameSpec) -> None:
        self._schedule.postpone(game)
        for name in self._absent(game):
            self._postponed[name] = game


def _needs_start(bot: BotSpec, warm: Sequence[str]) -> bool:
    """Whether a worker must start a process for this bot."""
    return bot.isolate and bot.is_local and bot.name not in warm


def _lineup(game: GameSpec) -> frozenset[str]:
    return frozenset(bot.name for bot in game.bots)
