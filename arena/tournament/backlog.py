"""The games that are still to be played, and which of them a worker gets next."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from arena.errors import ArenaError
from arena.executors.resources import ONE_CORE, needs
from arena.model.record import Record
from arena.model.specs import GameSpec
from arena.tournament.absences import Absences, no_shows

MAX_LOSSES = 3
_LOOK_AHEAD = 2000  # games passed over at a time, or kept for the large workers


class Backlog:
    """Draws on a schedule as games are needed, so its memory is level.

    A postponed game is not kept: when its bot is back, `games` is gone over again.
    """

    def __init__(
        self,
        games: Callable[[], Iterable[GameSpec]],
        count: int,
        is_stored: Callable[[int], bool],
        absences: Absences,
    ) -> None:
        self.unfinished = count
        self.under_way: dict[int, GameSpec] = {}
        self._games = games
        self._is_stored = is_stored
        self._first_pass = True
        self._absences = absences
        self._schedule: Iterator[GameSpec] | None = iter(games())
        self._ready: dict[bool, deque[GameSpec]] = {False: deque(), True: deque()}  # by largeness
        self._losses: Counter[int] = Counter()
        self._postponed: dict[str, GameSpec] = {}  # for each absent bot, a game to try it with
        self._stale = False  # the schedule has gone past games of a bot that is back
        self._trial: int | None = None
        self._idle_since: float | None = None

    def take(self, most: int, held: Iterable[int] = (), *, large: bool = True) -> list[GameSpec]:
        """Games for a worker that holds `held`, and may be too small for those with needs.

        A game that was lost is played alone, so that a second loss is its own.
        """
        held = list(held)
        if self._losses and any(key in self._losses for key in held):
            return []
        games: list[GameSpec] = []
        while len(games) < most and (game := self._next(large)):
            suspect = game.key in self._losses
            if suspect and (games or held):
                self._put_first(game)
                break
            games.append(game)
            self.under_way[game.key] = game
            if suspect:
                break
        return games

    def finish(self, record: Record) -> bool:
        """Whether to store this game. A try that finds its bot still away costs it nothing."""
        game = self.under_way.pop(record.key)
        self._losses.pop(record.key, None)
        if record.key == self._trial:
            self._trial = None
            if not self._absences.away.keys().isdisjoint(no_shows(record)):
                self._postpone(game)
                return False
        self.unfinished -= 1
        return True

    def give_back(self, key: int) -> None:
        """A worker returns a game that it has not begun."""
        self._put_first(self.under_way.pop(key))

    def lose(self, key: int, cause: str) -> None:
        """Void a game that failed through no bot's fault, and play it again."""
        game = self.under_way[key]
        self._losses[key] += 1
        if self._losses[key] == MAX_LOSSES:
            raise ArenaError(
                f"the game of {', '.join(bot.name for bot in game.bots)} on {game.board.id} "
                f"was lost {MAX_LOSSES} times, last because {cause}. No bot is blamed. If one "
                "of them has isolate = false, isolating it may show a fault of its own."
            )
        self.give_back(key)

    def settle(self) -> bool:
        """Call back absent bots and go over the schedule again, when due. False ends the run."""
        now = time.monotonic()
        for back in self._postponed.keys() - self._absences.away.keys():
            del self._postponed[back]
            self._stale, self._idle_since = True, None
        others_done = not (self.drawing or self.under_way)
        if others_done and self._stale:
            self._postponed.clear()
            self._schedule, self._first_pass = iter(self._games()), False
            self._stale = False
            return True
        if not self._postponed:
            return not others_done
        if others_done and self._idle_since is None:
            self._idle_since = now
        if self._trial is None:
            name = self._absences.call(now, self._idle_since)
            if name in self._postponed:
                self._trial = self._postponed[name].key
                self._put_first(self._postponed[name])
            elif others_done and self._absences.hopeless(self._idle_since or now):
                return False
        return True

    @property
    def drawing(self) -> bool:
        """Whether there may be games to take."""
        return self._schedule is not None or any(self._ready.values())

    @property
    def only_waiting(self) -> bool:
        """Whether nothing is left but postponed games."""
        return bool(self._postponed) and self._idle_since is not None

    @property
    def awaited(self) -> list[str]:
        """The bots that have games postponed."""
        return sorted(self._postponed)

    def _next(self, large: bool) -> GameSpec | None:
        for _ in range(_LOOK_AHEAD):
            if queue := (large and self._ready[True]) or self._ready[False]:
                game = queue.popleft()
            elif self._schedule is not None and len(self._ready[True]) < _LOOK_AHEAD:
                if (drawn := next(self._schedule, None)) is None:
                    self._schedule = None
                    return None
                if not self._first_pass and self._is_stored(drawn.key):
                    continue
                game = drawn
            else:
                return None
            if self._absences.away and game.key != self._trial and self._absent(game):
                self._postpone(game)
            elif large or needs(game.bots) == ONE_CORE:
                return game
            else:
                self._ready[True].append(game)
        return None

    def _put_first(self, game: GameSpec) -> None:
        self._ready[needs(game.bots) != ONE_CORE].appendleft(game)

    def _absent(self, game: GameSpec) -> set[str]:
        return {bot.name for bot in game.bots if bot.name in self._absences.away}

    def _postpone(self, game: GameSpec) -> None:
        for name in self._absent(game):
            self._postponed[name] = game
