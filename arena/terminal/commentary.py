"""A game's moves and result in the terminal, as it is played or from its record."""

import sys
from collections.abc import Mapping, Sequence

from rich.text import Text

from arena.model.games import Fault, Record, summary
from arena.narration import (
    Narration,
    endless,
    narrate,
    powered_by,
    scenes,
    seat_names,
    unknown_colours,
)
from arena.referee import STAND_IN
from arena.results.rows import Game
from arena.terminal.position import heading
from arena.terminal.screen import columns, console, fold, grid, say, shorten, show
from arena.terminal.text import duration, plain, plural
from powergrid import Move, Position

_NOTABLE_TIME = 0.01  # seconds
_MAX_NAME = 24
_INDENT = 6  # columns, for the move's number


class Commentary:
    """An `Observer` that prints each move of a game in words."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.notes: Mapping[int, str] = {}  # A live game's notes, by the moves before each.
        self._told = 0
        self._heading = ""
        self._console = console()

    def before_move(self, state: Position) -> None:
        """Print the round and the phase, if they are new."""
        if (title := heading(state)) != self._heading:
            self._heading = title
            show([Text(), Text(title, "bold")], self._console)

    def after_move(self, before: Position, move: Move, after: Position) -> None:
        self.tell(narrate(before, move, after, self._names), note=self.notes.get(self._told))

    def tell(self, narration: Narration, seconds: float = 0.0, note: str | None = None) -> None:
        self._told += 1
        number = f"{self._told:>{_INDENT - 2}}  "
        time = f"  {duration(seconds)}" if seconds >= _NOTABLE_TIME else ""
        self._indented(Text.assemble(plain(narration.action), (time, "dim")), number)
        if note:
            self._indented(Text(f"# {plain(note)}", "italic"))
        if narration.consequences:
            self._indented(Text(plain(" ".join(narration.consequences)), "cyan"))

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
        show([Text(), *grid("<>>>><", header, rows)], self._console)

    def on_fault(self, seat: int, fault: Fault) -> None:
        words = f"{summary(self._names[seat], fault)}. From here, {STAND_IN} plays for it."
        self._indented(Text(plain(words), "red"))

    def _indented(self, words: Text, margin: str = "") -> None:
        """Print wrapped text, indented to line up with the moves."""
        for line in words.wrap(self._console, max(self._console.width - _INDENT, 20)):
            line.rstrip()
            show([Text.assemble((margin.ljust(_INDENT), "dim"), line)], self._console)
            margin = ""


def show_setting(title: str, opening: Position, names: Sequence[str]) -> None:
    areas = "; ".join(area.name for area in opening.board.areas if area.id in opening.areas)
    order = ", ".join(names[seat] for seat in opening.order)
    console().print(plain(f"{title} on {opening.board.name}"), style="bold")
    say(f"Areas: {areas}", f"Order: {order}", indent=len("Areas: "))
    warnings = (
        endless(opening.board, opening.seats, [opening.areas]),
        unknown_colours(opening.board),
    )
    say(*filter(None, warnings))


def show_game(game: Game, record: Record) -> None:
    """A whole stored game, with each fault where it happened."""
    names, opening = seat_names([seat.bot for seat in record.seats]), record.opening()
    show_setting(f"Game {game.id}", opening, names)
    if game.annulment:
        say(game.annulment)
    commentary, powered = Commentary(names), [0] * len(names)
    for number, scene in enumerate(scenes(record)):
        commentary.before_move(scene.before)
        for index, seat in enumerate(record.seats):
            if seat.fault and seat.fault.move == number:
                commentary.on_fault(index, seat.fault)
        commentary.tell(scene.narration, scene.turn.seconds, scene.turn.note)
        before, after = scene.before, scene.after
        powered[scene.turn.seat] = powered_by(before, scene.turn.move)  # Its last move is to run.
        if after.is_over:
            commentary.close_round(before.round, after, after.result().powered)
        elif after.round != before.round:
            commentary.close_round(before.round, after, powered)
    show_result(record, game.annulment)


def show_result(record: Record, annulled: str = "") -> None:
    """A game that is `annulled` has no places, and ends with that sentence."""
    names = seat_names([seat.bot for seat in record.seats])
    ranked = sorted(enumerate(record.seats), key=lambda pair: pair[1].place)
    rows = [
        [
            "-" if annulled else str(seat.place),
            names[index],
            *map(str, (index, seat.powered, seat.money)),
        ]
        for index, seat in ranked
    ]
    ending = "Stopped" if record.truncated else "Result"
    if annulled:
        ending = "No result"
    lines = [Text(), Text(f"{ending} after {plural(record.rounds, 'round')}", "bold")]
    lines += grid("><>>>", ["Place", "Player", "Seat", "Powered", "Money"], rows)
    faults = [summary(names[index], seat.fault) for index, seat in ranked if seat.fault]
    lines += [Text(fold(plain(fault), columns(sys.stdout), 2), "red") for fault in faults]
    if faults:
        lines.append(Text(f"A fault places a bot last. {STAND_IN} played the rest of its game."))
    if annulled:
        lines.append(Text(fold(plain(annulled), columns(sys.stdout)), "red"))
    show(lines)
