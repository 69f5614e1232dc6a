"""One of Ray's workers. It plays in a thread, so that it can report while a game goes on."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from arena.executors.game_host import GameHost
from arena.model.faults import describe
from arena.model.record import Record
from arena.model.specs import GameSpec
from arena.tournament.absences import no_shows

REPORT_EVERY = 0.2  # seconds; a call through Ray costs about as much CPU as one fast game
_LONGEST_IN_HAND = 1.0  # a game that has waited this long may find an idle worker elsewhere


@dataclass
class Report:
    """What became of some games, which all but `records` name by their keys."""

    records: list[Record] = field(default_factory=list)
    not_begun: list[int] = field(default_factory=list)
    lost: dict[int, str] = field(default_factory=dict)  # and why
    seconds: float = 0.0  # spent on `records`
    output: dict[str, bytes] = field(default_factory=dict)  # by bot, from another machine

    def keys(self) -> list[int]:
        return [*(record.key for record in self.records), *self.not_begun, *self.lost]


class Worker:
    """Its calls take and give pickles, since Ray's own pickler is several times slower."""

    def __init__(self, make_host: Callable[[], GameHost]) -> None:
        self._host = make_host()
        self._changed = threading.Condition()
        self._hand: deque[tuple[float, GameSpec]] = deque()
        self._playing = False
        self._report = Report()
        threading.Thread(target=self._keep_playing, daemon=True).start()

    def exchange(self, packed_games: bytes, recall: bool) -> bytes:
        """Take more games, or with `recall` give back those in hand. Answers with a `Report`.

        The answer comes when there is nothing left to play, or else within `REPORT_EVERY` of there
        being something to tell.
        """
        games, now = pickle.loads(packed_games), time.monotonic()
        with self._changed:
            self._hand.extend((now, game) for game in games)
            if recall:
                self._give_back()
            self._changed.notify_all()
            while self._hand or self._playing:
                self._changed.wait(REPORT_EVERY)
                if self._hand and time.monotonic() - self._hand[0][0] > _LONGEST_IN_HAND:
                    self._give_back()
                if self._report.keys():
                    break
            report, self._report = self._report, Report()
        report.output = self._host.take_output()
        return pickle.dumps(report)

    def close(self) -> None:
        with self._changed:
            self._give_back()
        self._host.close()

    def _keep_playing(self) -> None:
        while True:
            with self._changed:
                while not self._hand:
                    self._changed.notify_all()
                    self._changed.wait()
                _, game = self._hand.popleft()
                self._playing = True
            began = time.monotonic()
            outcome: Record | str
            try:
                outcome = self._host.play(game)
            except BaseException as error:  # if this thread ended, the run would wait for ever
                outcome = describe(error)
            with self._changed:
                self._playing = False
                if isinstance(outcome, str):
                    self._report.lost[game.key] = outcome
                    continue
                self._report.records.append(outcome)
                self._report.seconds += time.monotonic() - began
                if no_shows(outcome):  # that bot's other games may be about to be postponed
                    self._give_back()

    def _give_back(self) -> None:
        self._report.not_begun += [game.key for _, game in self._hand]
        self._hand.clear()
