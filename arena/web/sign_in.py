"""Who is asking.

The page keeps an entrant's token in the browser's storage, and sends it in a header with each
request. There is no cookie that another site could have the browser send, and no session that
could outlive the token.
"""

import contextlib
import threading
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request

from arena.errors import ArenaError
from arena.model.endpoint import is_loopback
from arena.results.tokens import Tokens
from arena.web.contest import ContestSettings
from arena.web.responses import check_same_origin

HEADER = "Arena-Token"  # not Authorization, which a proxy may want for a password of its own

_IN_THE_CLEAR = (
    "This page has no HTTPS, so it takes no token. The organiser can give it that with "
    "--web https://HOST:PORT."
)
_NO_TOKENS = "The organiser has issued no tokens, so nobody can sign in yet."


class Caller(NamedTuple):
    """A signed-in entrant. `owner` is their stored name."""

    owner: str
    token: str


class SignIn:
    """`host` is the IP address that the page listens on. Thread-safe."""

    def __init__(self, results: Path, contest: ContestSettings, host: str) -> None:
        self._tokens, self._lock = Tokens(results), threading.Lock()
        self._watch_needs_token = contest.watch_needs_token
        self._safe = bool(contest.cert) or contest.waive_tls or is_loopback(host)

    def obstacle(self) -> str | None:
        """Why nobody can sign in, if so."""
        with self._lock, contextlib.suppress(ArenaError):  # the server reports a damaged file
            self._tokens.refresh()
        if not self._tokens.required:
            return _NO_TOKENS
        return None if self._safe else _IN_THE_CLEAR

    def watcher(self, request: Request) -> Caller | None:
        """Who is asking, or None for a visitor, if watching is open. A wrong token is refused."""
        return (
            self.entrant(request) if self._watch_needs_token or HEADER in request.headers else None
        )

    def entrant(self, request: Request) -> Caller:
        if not (token := request.headers.get(HEADER, "").strip()):
            raise HTTPException(401, "Sign in with your token.")
        check_same_origin(request)
        if obstacle := self.obstacle():
            raise HTTPException(401, obstacle)
        if owner := self._tokens.owner(token):
            return Caller(owner, token)
        raise HTTPException(401, "That token is wrong, or was revoked. Ask the organiser for one.")
