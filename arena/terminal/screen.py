"""The console that everything is drawn on, with its columns and folded lines."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import IO

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Span, Text

from arena.terminal.text import plain

Cell = str | Text
GAP = 2  # between columns

_ASCII = str.maketrans("━╺╸─●○◀▶┊·±…⠋⠙⠹⠸⠼⠴⠦⠧", "===-*o<>:-~~|/-\\|/-\\")
# A command is one word, so that it can be copied: up to its closing quote, or else to the end.
_WORD = re.compile(r"( *)('arena [^']*'\S*|(?<=: )arena [a-z]+ .*|^arena [a-z]+ .*|[^ ]+)")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit on the spot, from whichever thread was drawing


def console(*, stderr: bool = False) -> Console:
    """A console that takes text as it is: brackets and colons in a bot's name mean nothing."""
    return _Console(stderr=stderr, force_jupyter=False, markup=False, emoji=False, highlight=False)


def show(lines: Iterable[Text], on: Console | None = None) -> None:
    """Print finished lines. A line that is too long is left for the terminal to fold."""
    (on or console()).print(Lines(lines), crop=False)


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
                if console.color_system is None:  # No style would be written.
                    self._segments.append(Segment(f"{line.plain}\n"))
                else:
                    self._segments += Text().append_text(line).render(console, end="\n")
        return self._segments


def grid(align: str, header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> list[Text]:
    """Set cells in columns under a header. `align` has `<` or `>` for each column.

    A `rich.table.Table` takes ten times as long, which a live display cannot afford.
    """
    titles = [Text(title, "dim") if isinstance(title, str) else title for title in header]
    cells: list[Sequence[Cell]] = [titles, *rows]
    texts = [[plain(cell) if isinstance(cell, str) else cell.plain for cell in r] for r in cells]
    widths = [max(map(cell_len, set(column))) for column in zip(*texts, strict=True)]
    lines = []
    for row, words in zip(cells, texts, strict=True):
        line, spans = "", list[Span]()
        for cell, text, side, width in zip(row, words, align, widths, strict=True):
            if width:
                spare = " " * (width - cell_len(text))
                line += spare if side == ">" else ""
                if isinstance(cell, Text):
                    own = [Span(0, len(text), cell.style)] if cell.style and text else []
                    spans += (span.move(len(line)) for span in (*own, *cell.spans))
                line += text + ("" if side == ">" else spare) + " " * GAP
        lines.append(Text(line, spans=spans))
        lines[-1].plain = line.rstrip()  # This cuts the spans to fit.
    return lines


def shorten(text: str, width: int) -> str:
    """Cut a name in its middle, since names often differ only in their ends."""
    text = plain(text)
    if cell_len(text) <= width:
        return text
    tail = set_cell_size(text[::-1], (width - 1) // 2).rstrip()[::-1]
    return f"{set_cell_size(text, width - 1 - cell_len(tail)).rstrip()}…{tail}"


def prose(text: str, width: int, style: str = "") -> list[Text]:
    """A paragraph, escaped and folded. An empty one has no line."""
    return [Text(line, style) for line in fold(plain(text), width).splitlines()]


def say(*lines: str, indent: int = 0, file: IO[str] | None = None) -> None:
    """Print lines, escaped and folded. A pipe gets each line whole, for scripts to search."""
    file = file or sys.stdout
    for line in lines:
        print(fold(plain(line), columns(file), indent), file=file, flush=True)


def warn(*lines: str) -> None:
    say(*lines, file=sys.stderr)


def columns(file: IO[str]) -> int:
    """The width of the terminal, or 0 if this is none."""
    try:
        return os.get_terminal_size(file.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return 0


def fold(text: str, width: int, indent: int = 0) -> str:
    """Break a line between words, where a terminal would break it anywhere.

    What runs over goes on at column `indent`, and an indented line keeps its indent.
    """
    return "\n".join(_fold_line(line, width, indent) for line in text.split("\n"))


def _fold_line(line: str, width: int, indent: int) -> str:
    if not width or cell_len(line) <= width:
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
