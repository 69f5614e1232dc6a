"""Formatting numbers, and making users' text safe to show."""

from datetime import UTC, datetime

# A notebook would take the text between two dollar signs for a formula.
NO_FORMULAS = 'class="tex2jax_ignore mathjax_ignore"'

_JOINERS = "\u200c\u200d"  # not printable, but Persian words and emoji need them
_BUILD_LINES = 20
_MAX_LINE_LENGTH = 500


def plain(text: str) -> str:
    """Escape control characters, which a terminal would otherwise act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text)


def plain_lines(text: str) -> str:
    """As `plain`, but line breaks are kept."""
    return "\n".join(map(plain, text.split("\n")))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float | None) -> str:
    """A share is never rounded to 0% or 100%. An unknown one is a dash."""
    if share is None:
        return "-"
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    """A span of time to about two digits: `0.04 ms`, `12 ms`, `1.5 s`, `3 min 20 s`."""
    if 0 < seconds < 0.000005:
        return "<0.01 ms"
    if seconds < 0.9995:
        milliseconds = seconds * 1000
        digits = 0 if milliseconds >= 9.95 or not seconds else 1 if milliseconds >= 0.995 else 2
        return f"{milliseconds:.{digits}f} ms"
    if seconds < 9.95:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s".removesuffix(" 0 s")
    hours, rest = divmod(round(seconds / 60), 60)
    if hours < 48:
        return f"{hours} h {rest} min".removesuffix(" 0 min")
    return plural(round(seconds / 86_400), "day")


def utc_minute(seconds: int | None) -> str:
    """A Unix time for a table's cell, which is empty if the time is unknown."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}" if seconds else ""


def build_failed(failure: str) -> bool:
    """Whether this message is about a build. Only the message comes back from a server."""
    return "startup: its build " in failure


def excerpt(output: bytes, failure: str, most: int) -> str:
    """The last `most` lines, indented. Of a build, the first: its first error causes the rest."""
    lines = output.decode(errors="replace").expandtabs().splitlines()
    if build_failed(failure):
        if len(lines) > _BUILD_LINES:
            lines = [*lines[:_BUILD_LINES], "..."]
    elif len(lines) > most:
        lines = ["...", *lines[-most:]]
    return "".join(f"  {plain(line[:_MAX_LINE_LENGTH])}\n" for line in lines)
