"""The console that everything is drawn on, with its columns, folded lines and progress bars."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import IO

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Text

from arena.model.games import FaultKind
from arena.results.rows import Cause, Game, Progress
from arena.terminal.text import duration, plain, plural

Cell = str | Text
GAP = 2  # between columns

_ASCII = str.maketrans("━╺╸─●○◀▶┊·±…⠋⠙⠹⠸⠼⠴⠦⠧", "===-*o<>:-~~|/-\\|/-\\")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit on the spot, from whichever thread was drawing


def console(*, stderr: bool = False) -> Console:
    """A console that takes text as it is: brackets and colons in a bot's name mean nothing."""
    return _Console(stderr=stderr, force_jupyter=False, markup=False, emoji=False, highlight=False)


def show(*parts: object, on: Console | None = None) -> None:
    """Print renderables. A line that is too long is left for the terminal to fold."""
    screen = on or console()
    for part in parts:
        screen.print(part, crop=False)


class Lines:
    """A renderable of finished lines. They are rendered once, however often they are drawn."""

    def __init__(self, lines: Iterable[Text]) -> None:
        self.lines = list(lines)
        self._segments: list[Segment] | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> list[Segment]:
        if self._segments is None:
            self._segments = []
            for line in self.lines:
                if options.ascii_only:
                    line = Text(line.plain.translate(_ASCII), line.style, spans=line.spans)
                self._segments += Text().append_text(line).render(console, end="\n")
        return self._segments


def grid(align: str, header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> list[Text]:
    """Set cells in columns under a header. `align` has `<` or `>` for each column.

    A `rich.table.Table` takes ten times as long, which a live display cannot afford.
    """
    titles = [Text(title, "dim") if isinstance(title, str) else title for title in header]
    cells = [titles, *([_text(cell) for cell in row] for row in rows)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        line = Text()
        for cell, side, width in zip(row, align, widths, strict=True):
            if width:
                spare = " " * (width - cell.cell_len)
                line.append(spare if side == ">" else "").append_text(cell)
                line.append(("" if side == ">" else spare) + " " * GAP)
        line.rstrip()
        lines.append(line)
    return lines


def shorten(text: str, width: int) -> str:
    """Cut a name in its middle, since names often differ only in their ends."""
    text = plain(text)
    if cell_len(text) <= width:
        return text
    tail = set_cell_size(text[::-1], (width - 1) // 2).rstrip()[::-1]
    return f"{set_cell_size(text, width - 1 - cell_len(tail)).rstrip()}…{tail}"


def _text(cell: Cell) -> Text:
    return Text(plain(cell)) if isinstance(cell, str) else cell


# Long lines, broken between words for a terminal, which would break them anywhere.
#
# A pipe gets each line whole, for scripts to search.


# A command is one word, so that it can be copied: up to its closing quote, or else to the end.
_WORD = re.compile(r"( *)('arena [^']*'\S*|(?<=: )arena [a-z]+ .*|^arena [a-z]+ .*|[^ ]+)")


def say(text: str, file: IO[str] | None = None, indent: int = 0) -> None:
    file = file or sys.stdout
    print(fold(text, columns(file), indent), file=file, flush=True)


def columns(file: IO[str]) -> int:
    """The width of the terminal, or 0 if this is none."""
    try:
        return os.get_terminal_size(file.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return 0


def fold(text: str, width: int, indent: int = 0) -> str:
    """What runs over goes on at column `indent`, and an indented line keeps its indent."""
    if not width:
        return text
    return "\n".join(_fold_line(line, width, indent) for line in text.split("\n"))


def _fold_line(line: str, width: int, indent: int) -> str:
    if cell_len(line) <= width:
        return line
    indent = max(indent, len(line) - len(line.lstrip(" ")))
    margin = " " * (indent if indent <= width // 2 else 2)
    parts: list[str] = []
    used = 0
    for gap, word in _WORD.findall(line):
        size = cell_len(word)
        if parts and used + len(gap) + size > width:
            parts.append(f"\n{margin}{word}")
            used = len(margin) + size
        else:
            parts.append(gap + word)
            used += len(gap) + size
    return "".join(parts)


_MIN_BAR = 8
_WORDS = 52  # columns kept for the figures, so that the bar does not wobble as they change
_MAX_WIDTH = 100


def figures(progress: Progress) -> list[str]:
    done, total, rate = progress.done, progress.total, progress.rate
    if progress.waiting and not done and total is None:  # it has not counted its games yet
        return []
    facts = [f"{done:,} of {plural(total, 'game')}" if total else plural(done, "game")]
    if progress.running and rate:
        facts.append(_speed(rate))
    if (left := progress.seconds_left) is not None:
        facts.append(f"{duration(max(round(left), 1))} left")
    return facts


def sentence(progress: Progress) -> str:
    return "; ".join(filter(None, [", ".join(figures(progress)), plain(progress.waiting)]))


def bar(progress: Progress, width: int) -> Text:
    words = Text(" · ", "dim").join(Text(fact, "not dim") for fact in figures(progress))
    length = min(width, _MAX_WIDTH) - GAP - max(words.cell_len, _WORDS)
    if not progress.total or length < _MIN_BAR:
        return words
    whole, half = divmod(2 * length * min(progress.done, progress.total) // progress.total, 2)
    filled = ("━" * whole + ("╸" if half else ""), "green")
    return Text.assemble(filled, ("─" * (length - whole - half), "dim"), " " * GAP, words)


def _speed(rate: float) -> str:
    for unit, seconds in (("a second", 1), ("a minute", 60), ("an hour", 3600)):
        if (games := rate * seconds) >= 1:
            return f"{games:,.{0 if games >= 9.95 else 1}f} {unit}"
    return "under 1 an hour"


# Games and faults, a line each. The columns are sized beforehand, so that lists can stream.


FINISHERS = "Finishing order (cities powered)"


def finishers(game: Game) -> str:
    """The bots in finishing order, each with the cities that it powered or with its fault."""
    words, place = [], None
    for seat in sorted(game.seats, key=lambda seat: seat.place):
        words.append("" if place is None else " = " if seat.place == place else " > ")
        words.append(f"{plain(seat.bot)} ({seat.fault.kind if seat.fault else seat.powered})")
        place = seat.place
    return "".join(words)


def game_lines(games: Iterable[Game], last: int, boards: Iterable[str]) -> Iterator[str]:
    """A header, then the games, which are numbered up to `last` and played on `boards`."""
    digits, width = _widest("Game", str(last)), _widest("Board", *boards)
    yield f"{'Game':>{digits}}  {'Board':<{width}}  Rounds  {FINISHERS}"
    for game in games:
        board = set_cell_size(plain(game.board), width)
        remarks = ("  (cut short)" if game.truncated else "") + _exclusion(game)
        yield f"{game.id:>{digits}}  {board}  {game.rounds:>6}  {finishers(game)}{remarks}"


def fault_lines(games: Iterable[Game], last: int, bots: Collection[str]) -> Iterator[str]:
    """A header, then the faults of `bots`."""
    digits, width, kinds = _widest("Game", str(last)), _widest("Bot", *bots), _widest(*FaultKind)
    yield f"{'Game':>{digits}}  {'Bot':<{width}}  {'Fault':<{kinds}}  Cause"
    for game in games:
        for seat in game.seats:
            if (fault := seat.fault) and seat.bot in bots:
                when = ", ".join(filter(None, [f"round {fault.round}", fault.phase]))
                bot = set_cell_size(plain(seat.bot), width)
                cause = plain(f"{when}: {fault.message}" if fault.message else when)
                yield f"{game.id:>{digits}}  {bot}  {fault.kind:<{kinds}}  {cause}"


def _exclusion(game: Game) -> str:
    if game.cause == Cause.VOID:
        return f"  (void: {plain(game.reason)})" if game.reason else "  (void)"
    if game.cause == Cause.REPLAYED:
        return "  (set aside to be played again)"
    return "" if game.counts else "  (out of the table)"


def _widest(*texts: str) -> int:
    return max(cell_len(plain(text)) for text in texts)
