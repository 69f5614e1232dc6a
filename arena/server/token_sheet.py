"""Issuing tokens, and the CSV file from which the organiser hands them out."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from arena.errors import ArenaError, InputError
from arena.model.bots import name_key
from arena.reports.standings import write_csv
from arena.results.tokens import Deliver, Tokens

Emails = Mapping[str, list[str]]  # by owner

_HEADER = "owner,token"


def issue_tokens(
    tokens: Tokens, named: list[str], listed: Sequence[str], deliver: Deliver
) -> tuple[dict[str, str], int]:
    """New tokens by owner, and how many of the `listed` were skipped since they had one before."""
    for owner in named:
        if (holder := tokens.holders.get(name_key(owner))) and not holder.revoked:
            raise InputError(
                f"{holder.owner} has a token, which cannot be shown again. 'arena token replace' "
                "gives a new one in its place, and 'arena token revoke' ends it"
            )
    new = [owner for owner in listed if name_key(owner) not in tokens.holders]
    return tokens.issue([*named, *new], deliver), len(listed) - len(new)


def token_rows(issued: dict[str, str], emails: Emails | None) -> Iterator[tuple[str, ...]]:
    """A header and the tokens, with a third column if there are `emails`."""
    if emails is None:
        yield "owner", "token"
        yield from issued.items()
    else:
        yield "owner", "token", "email"
        for owner, token in issued.items():
            yield owner, token, "; ".join(emails.get(owner, ()))


@contextmanager
def token_sheet(path: Path, emails: Emails | None = None) -> Iterator[Deliver]:
    """Yields what adds tokens to the file. If issuing them then fails, they are taken out again."""
    size: int | None = None

    def add(issued: dict[str, str]) -> None:
        nonlocal size
        try:
            header, opening = _opening(path)
            if header:  # A file keeps the columns that it began with.
                _, *rows = token_rows(issued, (emails or {}) if "email" in header else None)
            else:
                rows = list(token_rows(issued, emails))
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                size, text = file.tell(), io.StringIO()
                write_csv(text, rows)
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


def _opening(path: Path) -> tuple[str, str]:
    """The file's header if it has one, and the end of its last line if it lacks that."""
    if not (path.is_file() and path.stat().st_size):
        return "", ""
    with path.open("rb") as file:
        first = file.readline(200).decode("utf-8-sig", "replace")
        if not first.replace('"', "").lower().startswith(_HEADER):
            raise InputError(
                f"{path} is not a file of tokens: its first line is not {_HEADER}. "
                "Name a new file with --out. No token was issued"
            )
        file.seek(-1, os.SEEK_END)
        return first.lower(), "" if file.read() == b"\n" else "\n"
