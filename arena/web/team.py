"""The page's "My team": who is asking, and its routes.

Only the server checks tokens. Whatever changes the contest or fetches a team's files is a call to
its gRPC service with the entrant's own token, so the page has no limit or rule of its own.

The browser keeps the token in its storage, and sends it in a header with each request. There is no
cookie that another site could have it send, and no session that could outlive the token.
"""

import asyncio
import contextlib
import functools
import io
import json
import math
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from datetime import UTC
from typing import NamedTuple
from urllib.parse import quote

import anyio.to_thread
from grpc import StatusCode
from markdown_it import MarkdownIt
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from arena.client.calls import Away, Client
from arena.client.submit import about, latest_uploads, terms, verdict
from arena.errors import InputError
from arena.model.bots import clean_name, name_key
from arena.model.leagues import ContestSettings, ServiceAddress, endpoint, is_loopback
from arena.programs import packing, starters
from arena.programs.paths import written_size
from arena.v1 import arena_pb2 as pb
from arena.web.game_data import latest_games
from arena.web.league_data import Answer, answering, versions
from arena.web.page_reader import NotReady, PageReader
from arena.web.responses import PRIVATE, check_same_origin
from arena.wire.connections import ARRIVED, FORWARDED_FOR, Refusal

HEADER = "Arena-Token"  # not Authorization, which a proxy may want for a password of its own

_IN_THE_CLEAR = (
    "This page has no HTTPS, so it takes no token. The organiser can give it that with "
    "--web https://HOST:PORT."
)
_NO_TOKENS = "The organiser has issued no tokens, so nobody can sign in yet."
_WRONG = "That token is wrong, or was revoked. Ask the organiser for one."
_AWAY = "The server could not do that just now. Try again, or tell the organiser."
_NO_VERDICT = "The server gave no verdict."
_KEPT = "There is no verdict yet. The server keeps the upload, and will judge it."
_READ_AHEAD = 4  # parts of an upload, each of up to a few hundred kilobytes
_MAX_CONNECTIONS = 512
_FRESH = 2  # seconds for which the server is not asked again about a token
_LATEST_GAMES = 10
_MAX_FORM = 4096  # bytes
_DRAIN_TIMEOUT = 3.0  # seconds to take in the rest of a refused upload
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
        self._due, self._answered = 0.0, False

    def contest(self) -> pb.GetContestResponse | None:
        """What the server last told this caller, or None if it refused them."""
        if time.monotonic() >= self._due or not self._answered:
            self._due = time.monotonic() + _FRESH  # Meanwhile, other threads take the last answer.
            try:
                with self.calling() as client:
                    self._contest = client.contest()
            except HTTPException as error:
                if error.status_code == 401:
                    self._contest = None
                elif not self._answered:  # Once the server has stopped, tabs get its last table.
                    raise
            self._answered = True
        return self._contest

    def changed(self) -> None:
        """Have `contest` ask again, since the caller has changed something."""
        self._due = time.monotonic()

    @contextlib.contextmanager
    def calling(self) -> Iterator[Client]:
        if not self._service.done():
            raise NotReady
        try:
            if self._client is None:
                self._client = Client(endpoint(self._service.result().target), self._token)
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
        self._connection = functools.lru_cache(_MAX_CONNECTIONS)(Connection)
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
        connection = self.connection(request)
        if contest := connection.contest():
            return Caller(connection, contest)
        raise HTTPException(401, _WRONG)

    def connection(self, request: Request) -> Connection:
        """The line for the request's token, which the server has not yet been asked about."""
        if not (token := request.headers.get(HEADER, "").strip()):
            raise HTTPException(401, "Sign in with your token.")
        check_same_origin(request)
        if obstacle := self.obstacle():
            raise HTTPException(401, obstacle)
        return self._connection(self.service, token)


class _Body:
    """An upload's bytes. They are read at once, since a hang-up discards what is still unread."""

    def __init__(self, request: Request) -> None:
        self.ended: float | None = None  # the Unix time of the last byte, once that has come
        self._loop = asyncio.get_running_loop()
        self._parts = asyncio.Queue[bytes](_READ_AHEAD)  # An empty one is the last.
        self._over = False
        self._reading = asyncio.create_task(self._read(request))

    def chunks(self) -> Iterator[bytes]:
        """This runs on a thread of gRPC's."""
        with contextlib.suppress(CancelledError):
            while data := asyncio.run_coroutine_threadsafe(self._next(), self._loop).result():
                yield data

    async def close(self) -> None:
        """A client that is still sending would see a broken connection, and not its refusal."""
        with anyio.move_on_after(_DRAIN_TIMEOUT):
            while await self._next():
                pass
        self._reading.cancel()
        self._end()

    async def _read(self, request: Request) -> None:
        with contextlib.suppress(ClientDisconnect):
            async for data in request.stream():
                if data:
                    await self._parts.put(data)
            self.ended = time.time()
        await self._parts.put(b"")

    async def _next(self) -> bytes:
        data = b"" if self._over else await self._parts.get()
        if not data:
            self._end()
        return data

    def _end(self) -> None:
        """Wake any other reader too."""
        self._over = True
        if self._parts.empty():
            self._parts.put_nowait(b"")


def _upload_row(upload: pb.ReceivedUpload) -> Answer:
    return {
        "name": upload.name,
        "state": upload.state,
        "arrived": upload.arrived.ToMilliseconds(),
        "stage": upload.stage,
        "reason": upload.reason,
        "output": upload.output.decode(errors="replace"),
    }


def _refusal(team: pb.Team) -> Answer | None:
    """The last refusal, if it is newer than any upload, and no upload's row has it already."""
    refusal = team.last_refusal
    arrivals = [each.arrived.seconds for each in team.versions]
    arrivals += [each.arrived.seconds for each in team.uploads]
    told = [each.reason.partition("\n")[0] for each in latest_uploads(team)]
    if refusal.time.seconds <= max(arrivals, default=0) or refusal.reason in told:
        return None
    return {"reason": _for_the_page(refusal.reason), "time": refusal.time.ToMilliseconds()}


def _for_the_page(refusal: str) -> str:
    """Without the advice that is for a terminal."""
    return refusal.removesuffix(", with --name")


def _name_to_offer(team: pb.Team) -> str:
    """That of the bot which an upload would replace, or else the team's own."""
    entered = [each.name for each in team.versions if each.current]
    entered += [each.name for each in team.uploads if each.state == "waiting"]
    # The server refuses a new spelling of a name that it knows.
    alike = [each.name for each in team.versions if name_key(each.name) == name_key(team.owner)]
    return (entered or alike or [team.owner])[-1]


def _starter(request: Request) -> Response:
    """The bot that `arena new` hands out, as a file that can be uploaded as it is."""
    language = request.query_params.get("language", "")
    if language not in starters.STARTERS:
        raise HTTPException(404, f"There are starters in {', '.join(starters.STARTERS)}.")
    files = starters.files(language)
    if language == "python":
        [(name, content)] = files.items()
    else:
        files |= starters.protocol()
        packed = {path: packing.Packed(text, len(text)) for path, text in files.items()}
        packing.pack(packed, archive := io.BytesIO())
        name, content = f"starter-{language}.zip", archive.getvalue()
    return Response(content, 200, _saved_as(name), "application/octet-stream")


def _saved_as(name: str) -> dict[str, str]:
    return PRIVATE | {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}


@functools.lru_cache(1)
def _html(markdown: str) -> str:
    """Raw HTML stays text. The page may load nothing from elsewhere, so an image becomes a link."""
    html: str = MarkdownIt("js-default", {"html": False}).disable("image").render(markdown)
    return html


class TeamRoutes:
    """The entrants' side of a contest."""

    def __init__(self, reader: PageReader, sign_in: SignIn) -> None:
        self.sign_in, self._reader = sign_in, reader

    def routes(self) -> list[Route]:
        return [
            Route("/data/team", answering(self._page)),
            Route("/data/team/starter", answering(_starter)),
            Route("/data/team/download", answering(self._download)),
            Route("/data/team/withdraw", answering(self._withdraw), methods=["POST"]),
            Route("/data/team/join", self._join, methods=["POST"]),
            Route("/data/team/upload", self._upload, methods=["POST"]),
        ]

    def terms(self, caller: Caller | None) -> list[str]:
        """The deadline and the clock, or nothing while the server does not answer."""
        with contextlib.suppress(HTTPException, NotReady):
            return list(terms(self._contest(caller), UTC))
        return []

    def _page(self, request: Request) -> Answer:
        if not self.sign_in.service.done():
            return {"message": "The server is starting…", "pending": True}
        caller = self.sign_in.visitor(request)
        contest = self._contest(caller)
        most = contest.upload_limits.bytes
        return {
            "name": contest.league,
            "about": list(about(contest, UTC, with_team=False)),
            "closed": contest.HasField("closes") and contest.closes.seconds <= contest.now.seconds,
            "text": _html(contest.about),
            "sign_ups": contest.sign_ups,
            "languages": dict(sorted(contest.software.languages.items())),
            "command": self.sign_in.service.result().command,
            "obstacle": self.sign_in.obstacle(),
            "limit": {"bytes": most, "words": written_size(most)} if contest.uploads else None,
            "team": caller and self._team(contest.team),
        }

    def _team(self, team: pb.Team) -> Answer:
        reader = self._reader
        results, lineage = reader.results, reader.lineage(team.id)
        uploaded = {(each.name, each.number) for each in team.versions if each.uploaded}
        names = [name for name in lineage.names() if lineage.is_own(lineage.version(name))]
        own = {"owner": team.id, "limit": _LATEST_GAMES}
        return {
            "owner": team.owner,
            "stored": written_size(team.stored_bytes),
            "uploads": list(map(_upload_row, latest_uploads(team))),
            "refusal": _refusal(team),
            "offered": _name_to_offer(team),
            "entered": [each.name for each in team.versions if each.current],
            "bots": names,
            "versions": [
                row | {"uploaded": (name, row["version"] or 1) in uploaded}
                for name in reversed(names)
                for _, row in versions(reader, lineage, name, reader.recent().standings)
            ],
            "latest": latest_games(results, lineage, **own),
            "faults": latest_games(results, lineage, faults=True, **own),
        }

    def _download(self, request: Request) -> Response:
        query = request.query_params
        with self.sign_in.entrant(request).connection.calling() as client:
            name, chunks = client.download(query.get("name", ""), logs="logs" in query)
        return StreamingResponse(chunks, 200, _saved_as(name), "application/octet-stream")

    def _withdraw(self, request: Request) -> Answer:
        connection = self.sign_in.entrant(request).connection
        with connection.calling() as client:
            client.withdraw(request.query_params.get("name", ""))
        connection.changed()
        return {}

    async def _join(self, request: Request) -> Response:
        """The code comes in the body, since proxies write addresses into their logs."""
        form = b""
        with contextlib.suppress(ClientDisconnect), anyio.move_on_after(_DRAIN_TIMEOUT):
            async for data in request.stream():
                if len(form := form + data) > _MAX_FORM:
                    break
        respond = answering(functools.partial(self._sign_up, form))
        return await anyio.to_thread.run_sync(respond, request)

    def _sign_up(self, form: bytes, request: Request) -> Answer:
        check_same_origin(request)
        if obstacle := self.sign_in.obstacle():
            raise HTTPException(403, obstacle)
        try:
            fields = json.loads(form[:_MAX_FORM])
            code, name = str(fields["code"]), str(fields["name"])
        except (ValueError, TypeError, KeyError, RecursionError):
            raise HTTPException(400, "Give a code and a name, and keep them short.") from None
        caller = [(FORWARDED_FOR, quote(request.client.host, ":"))] if request.client else []
        with self.sign_in.public.calling() as client:
            try:
                joined = client.join(code, clean_name(name), caller)
            except InputError as error:
                raise HTTPException(400, f"Refused: {error}") from None
        return {"owner": joined.owner, "token": joined.token}

    async def _upload(self, request: Request) -> Response:
        """The body is the file. It is passed on as it comes, and the answer is the verdict."""
        body = _Body(request)
        # A trial may take minutes, so it has a thread of its own, and leaves the page its pool.
        respond = answering(functools.partial(self._judge, body))
        try:
            return await anyio.to_thread.run_sync(
                respond, request, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf)
            )
        finally:
            await body.close()

    def _judge(self, body: "_Body", request: Request) -> Answer:
        connection, query = self.sign_in.connection(request), request.query_params
        size = request.headers.get("content-length", "")
        if not (size.isascii() and size.isdigit() and len(size) < 18):
            raise HTTPException(411, "Give the size of the file in Content-Length.")
        answer: Answer = {"accepted": False, "verdict": _NO_VERDICT, "output": "", "received": None}
        with connection.calling() as client:
            name, file = query.get("name", ""), query.get("file", "")
            # On a busy machine, the server may get a file well after the page has had all of it.
            ended, key = body.ended, self.sign_in.service.result().key
            vouched = [(ARRIVED, f"{key} {ended}")] if ended else []
            try:
                for news in client.upload(name, file, int(size), body.chunks(), vouched):
                    connection.changed()
                    if news.HasField("received"):
                        answer["received"] = news.received.arrived.ToMilliseconds()
                    elif news.HasField("accepted"):
                        answer |= {"accepted": True, "verdict": verdict(news.accepted)}
                    elif news.HasField("output"):
                        answer["output"] = news.output.decode(errors="replace")
            except Refusal as refusal:
                if refusal.code is StatusCode.UNAUTHENTICATED:
                    raise
                answer["verdict"] = _for_the_page(f"Refused: {refusal}")
            except Away:
                if not answer["received"]:
                    raise
                answer |= {"waiting": True, "verdict": _KEPT}
            finally:
                connection.changed()
        return answer

    def _contest(self, caller: Caller | None) -> pb.GetContestResponse:
        if contest := caller.contest if caller else self.sign_in.public.contest():
            return contest
        raise HTTPException(401, "Sign in with your token.")
