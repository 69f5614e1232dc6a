"""The console that everything is drawn on, and columns of text to draw."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Text

from arena.terminal.text import plain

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
