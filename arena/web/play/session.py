"""The game on show, which the referee's thread and the server's threads share."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from arena.errors import ArenaError
from arena.model.record import Fault, Record, Turn
from arena.narration import narrate
from arena.web.game_lists import shown_fault
from arena.web.masking import Access
from arena.web.play.choices import choices, hint, reason
from arena.web.play.draft import Draft
from arena.web.positions import MoveLog, setting
from arena.web.replay import ending, replay
from powergrid import IllegalMove, Move, Pass, View

PACES = {"slow": 1.8, "normal": 0.9, "fast": 0.3, "instant": 0.0}  # seconds before a bot's move

_LONG_POLL = 10.0  # seconds
_WAKE_INTERVAL = 0.5  # Ctrl-C does not end a wait on Windows


class Refused(ArenaError):
    """The page asked for what cannot be done now. The message is for the player."""


class Known(NamedTuple):
    """What a tab has been sent so far."""

    game: str = ""
    moves: int = 0
    version: int = 0


class Session:
    """One game after another, as the browser sees them.

    It is given views and never the state, so the page cannot learn the order of the deck. Every
    tab sees the same game, draft and pace. The first group of methods is for the referee's thread.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._version = self._number = 0
        self._id = ""
        self._pace = "normal"
        self._visited = self._closed = False
        self._draft: Draft | None = None
        self._record: Record | None = None

    def begin(
        self, opening: View, names: Sequence[str], humans: Sequence[int], access: Sequence[Access]
    ) -> None:
        drawn = setting(opening)
        with self._changed:
            self._number += 1
            self._id = secrets.token_hex(8)  # a tab may be left open from an earlier command
            self._setting = drawn | {"id": self._number, "humans": humans}
            self._names, self._position, self._access = names, opening, access
            self._log, self._shown = MoveLog(opening, names), 0
            self._seats: list[dict[str, Any]] = [{"name": name} for name in names]
            self._verdict, self._record, self._again = "", None, False
            self._confirmed: list[Move] = []
            self._share = 1.0  # of the pace, for the pause after the last move
            self._publish()

    def add_move(self, move: Move, after: View) -> None:
        """The page gets it with the next pause, question or ending."""
        before = self._position
        assert before.to_move is not None
        narration = narrate(before, move, after, self._names)
        with self._changed:
            self._log.add(Turn(before.to_move, move, 0.0), after, narration)
            self._position = after
            self._share = 1.5 if narration.consequences else 0.5 if move == Pass() else 1.0

    def add_fault(self, seat: int, fault: Fault) -> None:
        with self._changed:
            self._seats[seat] = self._seats[seat] | {
                "fault": shown_fault(fault, self._access[seat])
            }

    def pause(self) -> None:
        """Show the moves so far, and leave time to read them. A first visit starts the game."""
        with self._changed:
            self._publish()
            self._wait(lambda: self._visited)
            start = time.monotonic()
            while (left := start + self._share * PACES[self._pace] - time.monotonic()) > 0:
                self._changed.wait(left)

    def ask(self, view: View) -> list[Move]:
        """Wait for the person's next moves, which are legal and can no longer be taken back."""
        with self._changed:
            self._draft, self._confirmed = Draft(view), []
            self._publish()
            self._wait(lambda: self._confirmed)
            return self._confirmed

    def end(self, record: Record) -> None:
        """Show the result, and wait until another game is asked for."""
        with self._changed:
            result = ending(record, [p.city_count for p in self._position.players], self._access)
            self._record, self._seats, self._verdict = record, result["seats"], result["verdict"]
            self._publish()
            self._wait(lambda: self._again)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    # For the server's threads. `game` and `turn` say which decision a tab was showing.

    def news(self, known: Known, *, wait: bool = False) -> dict[str, Any]:
        """What a tab lacks. With `wait`, not until there is something, or some seconds pass."""
        with self._changed:
            if not self._visited:
                self._visited = True
                self._changed.notify_all()
            if wait:
                had = known.game, known.version
                self._changed.wait_for(
                    lambda: self._closed or (self._id, self._version) != had, _LONG_POLL
                )
            if not self._id:
                return {"message": "Starting the bots…"}
            first = min(known.moves, self._shown) if known.game == self._id else 0
            return {
                "game": self._id,
                "version": self._version,
                "setting": None if known.game == self._id else self._setting,
                "first": first,
                "moves": self._log.moves[first : self._shown],
                "draft": self._draft_moves(),
                "choices": self._draft and choices(self._draft.state),
                "seats": list(self._seats),
                "verdict": self._verdict,
                "pace": self._pace,
            }

    def play(self, game: str, turn: int, move: Move) -> None:
        with self._changed:
            draft = self._current_draft(game, turn)
            try:
                self._confirmed = draft.add(move)
            except IllegalMove as error:
                raise Refused(reason(draft.state, move, error)) from None
            if not self._confirmed:
                self._publish()
                return
            self._draft = None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or self._shown > turn, _LONG_POLL)

    def take_back(self, game: str, turn: int) -> None:
        with self._changed:
            self._current_draft(game, turn).take_back()
            self._publish()

    def hint(self, game: str, turn: int) -> dict[str, Any]:
        with self._changed:
            return hint(self._current_draft(game, turn).state)

    def set_pace(self, pace: str) -> None:
        if pace not in PACES:
            raise Refused(f"The pace is one of {', '.join(PACES)}.")
        with self._changed:
            self._pace = pace
            self._version += 1
            self._changed.notify_all()

    def play_again(self, game: str) -> None:
        with self._changed:
            if game != self._id or not self._record:
                raise Refused("A game is under way.")
            self._again = True
            self._changed.notify_all()

    def replay(self) -> dict[str, Any]:
        with self._changed:
            record, number = self._record, self._number
        if not record:
            raise Refused("A game has a replay once it is over.")
        return replay(record, number, self._access)

    def _current_draft(self, game: str, turn: int) -> Draft:
        if not self._draft or (game, turn) != (self._id, self._shown):
            raise Refused("The game has moved on since that was chosen.")
        return self._draft

    def _draft_moves(self) -> list[dict[str, Any]]:
        if not self._draft:
            return []
        log = MoveLog(self._position, self._names)
        for before, move, after in self._draft.steps():
            seat = before.player().seat
            log.add(Turn(seat, move, 0.0), after, narrate(before, move, after, self._names))
        return log.moves

    def _publish(self) -> None:
        self._shown = len(self._log.moves)
        self._version += 1
        self._changed.notify_all()

    def _wait(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.wait(_WAKE_INTERVAL)
