"""Reading the files that people type: boards here, league and CSV files in `arena`."""

import codecs
import re
import unicodedata
from pathlib import Path
from typing import Any

from powergrid.errors import SetupError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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


def read_text(path: Path, limit: int) -> str:
    """Read a file of at most `limit` bytes, however an editor or a spreadsheet encoded it."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SetupError(f"cannot read {path}: {reason}") from error
    if len(data) > limit:
        raise SetupError(f"{path} is larger than the limit of {limit / 2**20:g} MB")
    try:
        text = _decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}, line {line}: this is not text. Save it as UTF-8") from error
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path, limit: int) -> dict[str, Any]:
    """Read a TOML file. A syntax error quotes its line."""
    import tomllib  # a bot's own process reads no file, and should start quickly

    text = read_text(path, limit).rstrip("\x1a")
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


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252")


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
