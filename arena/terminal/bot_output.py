"""The part of a failed bot's output that is worth showing."""

from arena.terminal.text import plain

_BUILD_LINES = 20
_MAX_LINE_LENGTH = 500


def build_failed(failure: str) -> bool:
    """Whether this message is about a build. Only the message comes back from a server."""
    return "startup: its build " in failure


def excerpt(output: bytes, failure: str, most: int) -> str:
    """The last `most` lines, indented. Of a build, the first: its first error causes the rest."""
    lines = output.decode(errors="replace").expandtabs().splitlines()
    if build_failed(failure):
        lines = lines[:_BUILD_LINES] + ["..."] * (len(lines) > _BUILD_LINES)
    else:
        lines = ["..."] * (len(lines) > most) + lines[-most:]
    return "".join(f"  {plain(line[:_MAX_LINE_LENGTH])}\n" for line in lines)
