"""What every route shares: the page's own files, the headers, and who may ask."""

import ipaddress
from functools import cache
from pathlib import Path

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from arena.model.leagues import Endpoint

# These are listed here because, on Windows, `mimetypes` may call a script plain text.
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
_HEADERS = {
    "Content-Security-Policy": SERVED_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# Another site must not be able to lay its own page over one that changes things.
UNFRAMED = _HEADERS | {"X-Frame-Options": "DENY"}
# An answer that may depend on who is asking must not be stored.
PRIVATE = _HEADERS | {"Cache-Control": "no-store"}

_MAX_DIGITS = 18


def index(mode: str) -> str:
    """The league's page, which its scripts will know to be "exported" or beside a "contest"."""
    return assets()["league/index.html"].replace("<html ", f'<html data-mode="{mode}" ', 1)


@cache
def assets() -> dict[str, str]:
    """The text of each file, by its path in `static`, such as "shared/dom.js"."""
    root = Path(__file__).with_name("static")
    files = (file for file in root.rglob("*") if file.suffix in MEDIA)
    return {file.relative_to(root).as_posix(): file.read_text("utf-8") for file in files}


def asset(name: str, headers: dict[str, str] = _HEADERS) -> Response:
    if name not in assets():
        raise HTTPException(404)
    return Response(assets()[name], headers=headers, media_type=MEDIA[Path(name).suffix])


def number(query: QueryParams, key: str) -> int | None:
    if (text := query.get(key)) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS):
        raise HTTPException(400, f"In this address, '{key}' must be a whole number.")
    return int(text)


def host_names(host: str) -> list[str]:
    """On loopback, only local names: any site could point a name of its own at 127.0.0.1."""
    if not ipaddress.ip_address(host).is_loopback:
        return ["*"]
    return ["localhost", "127.0.0.1", "[::1]", Endpoint(host, 0, None).target.removesuffix(":0")]


def check_same_origin(request: Request) -> None:
    """Refuse a request that another site's page had the browser send."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    else:  # browsers leave that header out over plain HTTP, except on loopback
        origin = headers.get("origin")
        # A proxy passes on the visitor's host in a header, which no other site's page may set.
        host = headers.get("x-forwarded-host") or headers.get("host")
        ours = origin is None or origin.partition("://")[2] == host
    if not ours:
        raise HTTPException(403, "Only the page itself may ask for this.")
