"""The page's own files, which the server and the one-file viewer both give out."""

from functools import cache
from pathlib import Path

# Not from `mimetypes`, which on Windows may call a script plain text.
MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
# The map brings its style with it, and bars get their lengths from a style attribute.
POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'"
)


SERVED_POLICY = f"{POLICY}; script-src 'self'; connect-src 'self'"


def index(mode: str) -> str:
    """The league's page, which its scripts will know to be "exported" or beside a "contest"."""
    return assets()["league/index.html"].replace("<html ", f'<html data-mode="{mode}" ', 1)


@cache
def assets() -> dict[str, str]:
    """The text of each file, by its path in `static`, such as "shared/dom.js"."""
    root = Path(__file__).with_name("static")
    files = (file for file in root.rglob("*") if file.suffix in MEDIA)
    return {file.relative_to(root).as_posix(): file.read_text("utf-8") for file in files}
