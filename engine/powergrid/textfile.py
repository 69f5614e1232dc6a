"""Reading the files that people type: boards here, league and CSV files in `arena`."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from powergrid.errors import SetupError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_HINTS = (  # for a line that is not TOML; the first that matches is given
    ("[\u2018\u2019\u201c\u201d]", 'Use straight quotes (") in place of the curly ones.'),
    (r"\\", "Write a path with / or put it in 'single quotes'."),
    (r"^(//|;)", "A comment starts with #."),
    (r"^[\w -]+:[^=]*$", "Write = after a key, in place of the colon."),
    (r"= *(True|False|TRUE|FALSE)\b", "Write true and false in small letters."),
    (r"= *\d+([, ]\d+)+$", "Write a number as 1000 or 1.5, without commas or spaces."),
    (r'^([^"]*"[^"]*")*[^"]*"[^"]*$', "A quotation mark is missing."),
    (r"""^[\w. -]+=[^"'{]*[^\W\d][^"'{]*$""", 'Put text in "quotes".'),
)
_MAX_DOTS = 32  # in a key; reading one takes memory by the square of their number
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""


class MaybeThousands(float):
    """A number that was written like 1.000, which in many countries is a thousand."""


def read_text(
    path: Path, limit: int, encoding: str | None = None, code_pages: tuple[str, ...] = ("cp1252",)
) -> tuple[str, str]:
    """The text of a file of at most `limit` bytes, and the name of its encoding.

    Unless the `encoding` is given, the file may be Unicode or in one of the `code_pages`.
    """
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SetupError(f"cannot read {path}: {reason}") from error
    if len(data) > limit:
        size = f"{limit / 2**30:g} GB" if limit >= 2**30 else f"{limit / 2**20:g} MB"
        raise SetupError(f"{path} is larger than the limit of {size}")
    if encoding is None:
        import chardet  # A bot's process reads only our own boards, and should start quickly.

        allowed = _UNICODE + code_pages
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=allowed)
        encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise SetupError(f"there is no encoding {encoding!r}. Name one such as cp1252") from error
    except ValueError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        problem = f"this is not text in {encoding}. Save it as UTF-8"
        raise SetupError(f"{path}, line {line}: {problem}") from error
    text = text.lstrip("\ufeff").rstrip("\x1a\0")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


def read_toml(path: Path, limit: int, encoding: str | None = None) -> dict[str, Any]:
    """Read a TOML file. A syntax error quotes its line."""
    import tomllib  # Most bots' processes read no file, and should start quickly.

    text, _ = read_text(path, limit, encoding)
    if deep := re.search(rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_MAX_DOTS + 1}}}", text):
        line = text.count("\n", 0, deep.start()) + 1
        raise SetupError(f"{path}, line {line}: a key may have at most {_MAX_DOTS} dots")
    try:
        return tomllib.loads(text, parse_float=_float)
    except RecursionError as error:
        raise SetupError(f"{path} is nested too deeply") from error
    except ValueError as error:
        raise SetupError(f"{path} is not valid TOML: {error}{_quote(text, error)}") from error


def identifier(name: str) -> str:
    """The spelling-free form of a name: "North America" and "north-america" are `north_america`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def _float(text: str) -> float:
    return MaybeThousands(text) if re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text) else float(text)


def _quote(text: str, error: ValueError) -> str:
    where = re.search(r"at line (\d+)", str(error))
    lines = text.rstrip().split("\n")
    line = lines[min(int(where[1]), len(lines)) - 1] if where else lines[-1]
    line = line.strip(" \t")
    return f"\n    {line[:200]}\n{_hint(line, str(error))}".rstrip()


def _hint(line: str, complaint: str) -> str:
    import tomllib

    if complaint.startswith(("Cannot overwrite", "Cannot declare")):
        return "This is set twice. Each entry of a list starts with a line in [[double brackets]]."
    if "\xa0" in line:
        return "The line holds a no-break space: type an ordinary one."
    try:
        tomllib.loads(line)
    except (ValueError, RecursionError):
        return next((hint for sign, hint in _HINTS if re.search(sign, line[:200])), "")
    return "Is a bracket or a quotation mark left open above this line?"
