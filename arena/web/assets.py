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


@cache
def assets() -> dict[str, str]:
    """The text of each file, by name."""
    files = Path(__file__).with_name("static").iterdir()
    return {file.name: file.read_text("utf-8") for file in files if file.suffix in MEDIA}
