"""A game in the terminal, move by move: as it is played, or from its record."""

import sys
from collections.abc import Sequence

from rich.text import Text

from arena.driver import History
from arena.model.faults import summary
from arena.model.record import Fault, Record
from arena.narration import Narration, endless, narrate, scenes, seat_names
from arena.referee.game import STAND_IN
from arena.terminal.folding import columns, fold, say
from arena.terminal.screen import Lines, console, grid, show
from arena.terminal.text import duration, plain, plural
from powergrid import Move, Position, State

_NOTABLE_TIME = 0.01  # seconds
_INDENT = 6  # columns, for the move's number


class Commentary:
    """Follows a game from its opening, and prints the moves that it has not yet."""

    def __init__(self, opening: State, names: Sequence[str]) -> None:
        self._state = opening
        self._names = names
        self._told = 0
        self._heading = ""
        self._console = console()

    def catch_up(self, history: History) -> None:
        for _, move in history[self._told :]:
            before = self._state.copy()
            self._state.play(move)
            self.tell(before, narrate(before, move, self._state, self._names))

    def announce(self, position: Position) -> None:
        """Print the round and the phase, if they are new."""
        if (title := heading(position)) != self._heading:
            self._heading = title
            self._print(Text(), Text(title, "bold"))

    def tell(self, before: Position, narration: Narration, seconds: float = 0.0) -> None:
        self.announce(before)
        self._told += 1
        number = f"{self._told:>{_INDENT - 2}}  "
        time = f"  {duration(seconds)}" if seconds >= _NOTABLE_TIME else ""
        self.note(Text.assemble(plain(narration.action), (time, "dim")), number)
        if narration.consequences:
            self.note(Text(plain(" ".join(narration.consequences)), "cyan"))

    def check(self, move: Move) -> None:
        """Raise `IllegalMove` if this cannot come next."""
        self._state.copy().play(move)

    def tell_fault(self, seat: int, fault: Fault) -> None:
        words = f"{summary(self._names[seat], fault)}. From here, {STAND_IN} plays for it."
        self.note(Text(plain(words), "red"))

    def note(self, words: Text, margin: str = "") -> None:
        """Print under the moves' words, wrapped."""
        for line in words.wrap(self._console, max(self._console.width - _INDENT, 20)):
            line.rstrip()
            self._print(Text.assemble((margin.ljust(_INDENT), "dim"), line))
            margin = ""

    def _print(self, *lines: Text) -> None:
        show(Lines(lines), on=self._console)


def heading(position: Position) -> str:
    return f"Round {position.round}, Step {position.step}: {position.phase}"


def show_setting(title: str, opening: Position, names: Sequence[str]) -> None:
    areas = "; ".join(area.name for area in opening.board.areas if area.id in opening.areas)
    order = ", ".join(names[seat] for seat in opening.order)
    console().print(plain(f"{title} on {opening.board.name}"), style="bold")
    for line in (f"Areas: {areas}", f"Order: {order}"):
        say(plain(line), indent=len("Areas: "))
    if warning := endless(opening.board, opening.seats, [opening.areas]):
        say(plain(warning))


def show_game(title: str, record: Record) -> None:
    """A whole stored game, with each fault where it happened."""
    names, opening = seat_names([seat.bot for seat in record.seats]), record.opening()
    show_setting(title, opening, names)
    commentary = Commentary(opening, names)
    for number, scene in enumerate(scenes(record)):
        commentary.announce(scene.before)
        for index, seat in enumerate(record.seats):
            if seat.fault and seat.fault.move == number:
                commentary.tell_fault(index, seat.fault)
        commentary.tell(scene.before, scene.narration, scene.turn.seconds)
    show_result(record)


def show_result(record: Record) -> None:
    names = seat_names([seat.bot for seat in record.seats])
    ranked = sorted(enumerate(record.seats), key=lambda pair: pair[1].place)
    rows = [
        [str(seat.place), names[index], *map(str, (index, seat.powered, seat.money))]
        for index, seat in ranked
    ]
    ending = "Stopped" if record.truncated else "Result"
    lines = [Text(), Text(f"{ending} after {plural(record.rounds, 'round')}", "bold")]
    lines += grid("><>>>", ["Place", "Player", "Seat", "Powered", "Money"], rows)
    faults = [summary(names[index], seat.fault) for index, seat in ranked if seat.fault]
    lines += [Text(fold(plain(fault), columns(sys.stdout), 2), "red") for fault in faults]
    if faults:
        lines.append(Text(f"A fault places a bot last. {STAND_IN} played the rest of its game."))
    show(Lines(lines))
