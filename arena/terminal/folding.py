"""Long lines, broken between words for a terminal, which would break them anywhere.

A pipe gets each line whole, for scripts to search.
"""

import os
import re
import sys
from typing import IO

from rich.cells import cell_len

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
