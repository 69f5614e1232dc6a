"""Reading a CSV file that a spreadsheet has saved in its country's code page, not as UTF-8."""

import re
from pathlib import Path

from arena.errors import InputError
from powergrid import SetupError
from powergrid.textfile import read_text

# The first wins a tie.
_CODE_PAGES = {
    "cp1252": "Windows-1252 (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "gbk": "GBK (Chinese)",
}
_SAMPLE = 2000  # words
_WORD = re.compile(rb"[A-Za-z]*[\x80-\xff][A-Za-z\x80-\xff]*")
_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")
_RARE = frozenset("ðþýìÐÞÌ")  # rare in Western text; their bytes are common letters in cp1250


def read_spreadsheet_text(path: Path, limit: int) -> tuple[str, str]:
    """The text, and a note for the user if its encoding had to be guessed."""
    try:
        if path.is_file() and path.stat().st_size <= limit and (guess := _guessed(path)):
            return guess
        return read_text(path, limit), ""
    except SetupError as error:
        raise InputError(str(error)) from error


def _guessed(path: Path) -> tuple[str, str] | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None  # `read_text` says why
    if data.isascii() or data.startswith(_MARKS) or b"\0" in data[:2] or _decoded(data, "utf-8"):
        return None
    words = [found[0] for found, _ in zip(_WORD.finditer(data), range(_SAMPLE), strict=False)]
    scores = {page: sum(_is_word(_decoded(w, page)) for w in words) for page in _CODE_PAGES}
    for page in sorted(scores, key=lambda page: -scores[page]):
        if text := _decoded(data, page):
            examples = ", ".join(list(dict.fromkeys(w.decode(page, "replace") for w in words))[:3])
            note = (
                f"{path} is not UTF-8, and was read as {_CODE_PAGES[page]}: {examples[:100]}. "
                "If that looks wrong, save it as CSV UTF-8."
            )
            return text.replace("\r\n", "\n").replace("\r", "\n"), note
    return None


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return ""


def _is_word(text: str) -> bool:
    """Whether this could be a word of the language that its letters are from."""
    foreign = [letter for letter in text if not letter.isascii()]
    if not text.isalpha() or _RARE.intersection(foreign):
        return False
    if all("\u4e00" <= letter <= "\u9fff" for letter in foreign):
        return len(foreign) == len(text) and text.encode("gb2312", "ignore") == text.encode("gbk")
    cased = text.istitle() or text.islower() or (text.isupper() and len(text) % 2 == 1)
    if all("\u0400" <= letter <= "\u04ff" for letter in foreign):
        return cased and len(foreign) == len(text)
    return (cased or text.isupper()) and len(foreign) < len(text)
