"""Who is asking. Only the server checks tokens, so the page asks it.

The page keeps an entrant's token in the browser's storage, and sends it in a header with each
request. There is no cookie that another site could have the browser send, and no session that
could outlive the token.
"""

import contextlib
import functools
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

from grpc import StatusCode
from starlette.exceptions import HTTPException
from starlette.requests import Request

from arena.client.calls import Away, Client
from arena.errors import InputError
from arena.model.endpoint import endpoint, is_loopback
from arena.protocol.refusals import Refusal
from arena.v1 import arena_pb2 as pb
from arena.web.contest import ContestSettings, ServiceAddress
from arena.web.reader import NotReady
from arena.web.responses import check_same_origin

HEADER = "Arena-Token"  # not Authorization, which a proxy may want for a password of its own

_IN_THE_CLEAR = (
    "This page has no HTTPS, so it takes no token. The organiser can give it that with "
    "--web https://HOST:PORT."
)
_NO_TOKENS = "The organiser has issued no tokens, so nobody can sign in yet."
_WRONG = "That token is wrong, or was revoked. Ask the organiser for one."
_AWAY = "The server could not do that just now. Try again, or tell the organiser."
_MAX_CONNECTIONS = 512
_FRESH = 2  # seconds for which the server is not asked again about a token
_STATUS = {
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
}


class Connection:
    """The page's line to the server for one token, or for the visitors who have none."""

    def __init__(self, service: Future[ServiceAddress], token: str | None) -> None:
        self._service, self._token = service, token
        self._client: Client | None = None
        self._contest: pb.GetContestResponse | None = None
        self._due = 0.0

    def contest(self) -> pb.GetContestResponse | None:
        """What the server last told this caller, or None if it refused them."""
        if time.monotonic() >= self._due:
            try:
                with self.calling() as client:
                    self._contest = client.contest()
            except HTTPException as error:
                if error.status_code == 401:
                    self._contest = None
                elif not self._due:  # Once the server has stopped, tabs still get its last table.
                    raise
            self._due = time.monotonic() + _FRESH
        return self._contest

    def changed(self) -> None:
        """Have `contest` ask again, since the caller has changed something."""
        self._due = time.monotonic()

    @contextlib.contextmanager
    def calling(self) -> Iterator[Client]:
        if not self._service.done():
            raise NotReady
        try:
            self._client = self._client or Client(
                endpoint(self._service.result().target), self._token
            )
            yield self._client
        except Refusal as refusal:
            raise HTTPException(_STATUS.get(refusal.code, 400), f"Refused: {refusal}") from None
        except InputError:  # It does not even look like a token.
            raise HTTPException(401, _WRONG) from None
        except Away:
            raise HTTPException(503, _AWAY) from None


class Caller(NamedTuple):
    """A signed-in entrant, and what the server says of the contest and of their team."""

    connection: Connection
    contest: pb.GetContestResponse

    @property
    def owner(self) -> str:
        return self.contest.team.owner


class SignIn:
    """The page's door. `host` is the IP address that it listens on. Thread-safe."""

    def __init__(
        self, contest: ContestSettings, host: str, service: Future[ServiceAddress]
    ) -> None:
        self.service = service
        self.public = Connection(service, None)
        self._connection = functools.lru_cache(_MAX_CONNECTIONS)(
            functools.partial(Connection, service)
        )
        self._watch_needs_token = contest.watch_needs_token
        self._safe = bool(contest.cert) or contest.waive_tls or is_loopback(host)

    def obstacle(self) -> str | None:
        """Why nobody can sign in, if so."""
        contest = self.public.contest()
        if contest and contest.HasField("team"):  # Without tokens, everyone is one owner.
            return _NO_TOKENS
        return None if self._safe else _IN_THE_CLEAR

    def visitor(self, request: Request) -> Caller | None:
        """Who is asking, or None for a stranger, if watching is open. A wrong token is refused."""
        if self._watch_needs_token or HEADER in request.headers:
            return self.entrant(request)
        return None

    def entrant(self, request: Request) -> Caller:
        if not (token := request.headers.get(HEADER, "").strip()):
            raise HTTPException(401, "Sign in with your token.")
        check_same_origin(request)
        if obstacle := self.obstacle():
            raise HTTPException(401, obstacle)
        connection = self._connection(token)
        if contest := connection.contest():
            return Caller(connection, contest)
        raise HTTPException(401, _WRONG)
