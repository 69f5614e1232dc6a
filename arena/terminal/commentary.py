"""A game in the terminal, move by move: as it is played, or from its record."""

import sys
from collections.abc import Mapping, Sequence

from rich.text import Text

from arena.model.faults import summary
from arena.model.record import Fault, Record
from arena.narration import (
    Narration,
    endless,
    narrate,
    powered_by,
    scenes,
    seat_names,
    unknown_colours,
)
from arena.referee.game import STAND_IN
from arena.terminal.folding import columns, fold, say
from arena.terminal.position import move_lines, position_lines
from arena.terminal.screen import Lines, console, grid, shorten, show
from arena.terminal.text import duration, plain, plural
from powergrid import Move, Position

_NOTABLE_TIME = 0.01  # seconds
_MAX_NAME = 24
_INDENT = 6  # columns, for the move's number


class Commentary:
    """An `Observer` that prints each move of a game in words."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.notes: Mapping[int, str] = {}  # a live game's, by the number of moves before
        self._told = 0
        self._heading = ""
        self._console = console()

    def before_move(self, state: Position) -> None:
        """Print the round and the phase, if they are new."""
        if (title := heading(state)) != self._heading:
            self._heading = title
            self._print(Text(), Text(title, "bold"))

    def after_move(self, before: Position, move: Move, after: Position) -> None:
        self.tell(narrate(before, move, after, self._names), note=self.notes.get(self._told))

    def tell(self, narration: Narration, seconds: float = 0.0, note: str | None = None) -> None:
        self._told += 1
        number = f"{self._told:>{_INDENT - 2}}  "
        time = f"  {duration(seconds)}" if seconds >= _NOTABLE_TIME else ""
        self.note(Text.assemble(plain(narration.action), (time, "dim")), number)
        if note:
            self.note(Text(f"# {plain(note)}", "italic"))
        if narration.consequences:
            self.note(Text(plain(" ".join(narration.consequences)), "cyan"))

    def close_round(self, number: int, position: Position, powered: Sequence[int]) -> None:
        """A line for each player: what it powered in that round, and owns after it."""
        rows = [
            [
                f"  {shorten(self._names[player.seat], _MAX_NAME)}",
                *map(str, (player.city_count, player.capacity, supplied, player.money)),
                " ".join(str(int(plant)) for plant in player.plants),
            ]
            for player, supplied in zip(position.players, powered, strict=True)
        ]
        header = [f"After round {number}", "Cities", "Capacity", "Powered", "Money", "Plants"]
        self._print(Text(), *grid("<>>>><", header, rows))

    def on_fault(self, seat: int, fault: Fault) -> None:
        words = f"{summary(self._names[seat], fault)}. From here, {STAND_IN} plays for it."
        self.note(Text(plain(words), "red"))

    def note(self, words: Text, margin: str = "") -> None:
        """Print wrapped text, indented to line up with the moves."""
        for line in words.wrap(self._console, max(self._console.width - _INDENT, 20)):
            line.rstrip()
            self._print(Text.assemble((margin.ljust(_INDENT), "dim"), line))
            margin = ""

    def _print(self, *lines: Text) -> None:
        show(Lines(lines), on=self._console)


def heading(position: Position) -> str:
    return f"Round {position.round}, Step {position.step}: {position.phase}"


def show_position(position: Position, names: Sequence[str], prefix: str = "") -> None:
    """A position and its legal moves, under a heading."""
    width = console().width
    lines = [*position_lines(position, names, width), *move_lines(position, width)]
    show(Lines([Text(), Text(prefix + heading(position), "bold"), *lines]))


def show_setting(title: str, opening: Position, names: Sequence[str]) -> None:
    areas = "; ".join(area.name for area in opening.board.areas if area.id in opening.areas)
    order = ", ".join(names[seat] for seat in opening.order)
    console().print(plain(f"{title} on {opening.board.name}"), style="bold")
    for line in (f"Areas: {areas}", f"Order: {order}"):
        say(plain(line), indent=len("Areas: "))
    board = opening.board
    for warning in filter(
        None, [endless(board, opening.seats, [opening.areas]), unknown_colours(board)]
    ):
        say(plain(warning))


def show_game(title: str, record: Record) -> None:
    """A whole stored game, with each fault where it happened."""
    names, opening = seat_names([seat.bot for seat in record.seats]), record.opening()
    show_setting(title, opening, names)
    commentary, powered = Commentary(names), [0] * len(names)
    for number, scene in enumerate(scenes(record)):
        commentary.before_move(scene.before)
        for index, seat in enumerate(record.seats):
            if seat.fault and seat.fault.move == number:
                commentary.on_fault(index, seat.fault)
        commentary.tell(scene.narration, scene.turn.seconds, scene.turn.note)
        before, after = scene.before, scene.after
        powered[scene.turn.seat] = powered_by(before, scene.turn.move)  # its last move is to run
        if after.is_over:
            commentary.close_round(before.round, after, after.result().powered)
        elif after.round != before.round:
            commentary.close_round(before.round, after, powered)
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
