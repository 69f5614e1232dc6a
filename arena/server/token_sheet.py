"""The CSV file that `arena token issue --out` adds new tokens to."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arena.errors import ArenaError, InputError
from arena.results.tokens import Deliver
from arena.standings.export import write_csv

HEADER = ("owner", "token")


@contextmanager
def token_sheet(path: Path) -> Iterator[Deliver]:
    """Yields what adds tokens to the file. If issuing them then fails, they are taken out again."""
    size: int | None = None

    def add(issued: dict[str, str]) -> None:
        nonlocal size
        try:
            opening = _opening(path)
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                size, text = file.tell(), io.StringIO()
                write_csv(text, issued.items())
                file.write((opening + text.getvalue()).encode(errors="backslashreplace"))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise ArenaError(
                f"cannot write {path}: {error.strerror}. No token was issued"
            ) from error

    try:
        yield add
    except ArenaError:
        if size is not None:
            with suppress(OSError):
                os.truncate(path, size)
        raise


def _opening(path: Path) -> str:
    """What must come before new rows: the header, the end of the last line, or nothing."""
    header = ",".join(HEADER)
    if not (path.is_file() and path.stat().st_size):
        return header + "\n"
    with path.open("rb") as file:
        first = file.readline(200).decode("utf-8-sig", "replace")
        if not first.replace('"', "").lower().startswith(header):
            raise InputError(
                f"{path} is not a file of tokens: its first line is not {header}. "
                "Name a new file with --out. No token was issued"
            )
        file.seek(-1, os.SEEK_END)
        return "" if file.read() == b"\n" else "\n"
