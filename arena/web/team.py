"""The routes of "My team".

Whatever changes the contest or fetches a team's files is a call to the server's gRPC service with
the entrant's own token, so the page has no limit or rule of its own.
"""

import asyncio
import contextlib
import functools
import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from urllib.parse import quote

import anyio.to_thread
from grpc import StatusCode
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from arena.client.session import verdict
from arena.loading.sizes import written_size
from arena.protocol.refusals import Refusal
from arena.results.uploads import uploads
from arena.terminal.about import about, terms
from arena.v1 import arena_pb2 as pb
from arena.web import standings
from arena.web.answers import answering
from arena.web.game_lists import game_line
from arena.web.reader import NotReady, PageReader
from arena.web.responses import PRIVATE
from arena.web.routes import Answer
from arena.web.sign_in import Caller, SignIn

_LATEST_GAMES = 10
_DRAIN_TIMEOUT = 3.0  # seconds to take in the rest of a refused upload


class TeamRoutes:
    """The entrants' side of a contest."""

    def __init__(self, reader: PageReader, sign_in: SignIn) -> None:
        self.sign_in, self._reader = sign_in, reader
        self._stages: dict[str, str] = {}  # what the server is doing with an upload, by owner

    def routes(self) -> list[Route]:
        return [
            Route("/data/team", answering(self._page)),
            Route("/data/team/download", answering(self._download)),
            Route("/data/team/withdraw", answering(self._withdraw), methods=["POST"]),
            Route("/data/team/upload", self._upload, methods=["POST"]),
        ]

    def terms(self, caller: Caller | None) -> list[str]:
        """The deadline and the clock, or nothing while the server does not answer."""
        with contextlib.suppress(HTTPException, NotReady):
            return list(terms(self._contest(caller)))
        return []

    def _page(self, request: Request) -> Answer:
        if not self.sign_in.service.done():
            return {"message": "The server is starting…", "pending": True}
        caller = self.sign_in.visitor(request)
        contest = self._contest(caller)
        general = pb.GetContestResponse()
        general.CopyFrom(contest)
        general.ClearField("team")
        most = contest.upload_limits.bytes
        return {
            "name": contest.league,
            "about": list(about(general)),
            "command": self.sign_in.service.result().command,
            "obstacle": self.sign_in.obstacle(),
            "limit": {"bytes": most, "words": written_size(most)} if contest.uploads else None,
            "team": caller and self._team(contest.team),
        }

    def _team(self, team: pb.Team) -> Answer:
        results, lineage = self._reader.results, self._reader.lineage(team.id)
        owner = results.owner_names().first(team.owner)
        uploaded = {(each.name, each.number) for each in team.versions if each.uploaded}
        names = [name for name in lineage.names() if lineage.is_own(lineage.version(name))]
        accepted = [each.arrived.seconds for each in team.versions]
        accepted += [each.time for each in uploads(results) if each.owner == owner]
        refusal = team.last_refusal

        def latest(*, faults: bool) -> list[Answer]:
            games = results.games(
                owner=team.id, faults=faults, newest_first=True, limit=_LATEST_GAMES
            )
            return [game_line(game, lineage) for game in games]

        return {
            "owner": team.owner,
            "stored": written_size(team.stored_bytes),
            "stage": self._stages.get(team.owner),
            "refusal": refusal.reason if refusal.time.seconds > max(accepted, default=0) else None,
            "bots": names,
            "versions": [
                row | {"uploaded": (name, row["version"] or 1) in uploaded}
                for name in reversed(names)
                for row in standings.versions(self._reader, lineage, name)
            ],
            "latest": latest(faults=False),
            "faults": latest(faults=True),
        }

    def _download(self, request: Request) -> Response:
        query = request.query_params
        with self.sign_in.entrant(request).connection.calling() as client:
            name, chunks = client.download(query.get("name", ""), logs="logs" in query)
        saved = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        return StreamingResponse(chunks, 200, PRIVATE | saved, "application/octet-stream")

    def _withdraw(self, request: Request) -> Answer:
        connection = self.sign_in.entrant(request).connection
        with connection.calling() as client:
            client.withdraw(request.query_params.get("name", ""))
        connection.changed()
        return {}

    async def _upload(self, request: Request) -> Response:
        """The body is the file. It is passed on as it comes, and the answer is the verdict."""
        loop, body, reading = asyncio.get_running_loop(), request.stream(), asyncio.Lock()

        async def receive() -> bytes:
            async with reading:
                return await anext(body, b"")

        def chunks() -> Iterator[bytes]:  # on a thread of gRPC's
            with contextlib.suppress(ClientDisconnect, CancelledError):
                while data := asyncio.run_coroutine_threadsafe(receive(), loop).result():
                    yield data

        # A trial may take minutes, so it has a thread of its own, and leaves the page its pool.
        respond = answering(functools.partial(self._judge, chunks()))
        try:
            return await anyio.to_thread.run_sync(
                respond, request, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf)
            )
        finally:  # a client that is still sending would see a broken connection, not the refusal
            with anyio.move_on_after(_DRAIN_TIMEOUT), contextlib.suppress(ClientDisconnect):
                while await receive():
                    pass

    def _judge(self, chunks: Iterator[bytes], request: Request) -> Answer:
        caller, query = self.sign_in.entrant(request), request.query_params
        size = request.headers.get("content-length", "")
        if not (size.isascii() and size.isdigit() and len(size) < 18):
            raise HTTPException(411, "Give the size of the file in Content-Length.")
        answer = {"accepted": False, "verdict": "The server gave no verdict.", "output": ""}
        with caller.connection.calling() as client:
            try:
                for news in client.upload(
                    query.get("name", ""), query.get("file", ""), int(size), chunks
                ):
                    if news.HasField("accepted"):
                        answer |= {"accepted": True, "verdict": verdict(news.accepted)}
                    elif news.HasField("output"):
                        answer["output"] = news.output.decode(errors="replace")
                    else:
                        self._stages[caller.owner] = news.stage
            except Refusal as refusal:
                if refusal.code is StatusCode.UNAUTHENTICATED:
                    raise
                answer["verdict"] = f"Refused: {refusal}"
            finally:
                self._stages.pop(caller.owner, None)
                caller.connection.changed()
        return answer

    def _contest(self, caller: Caller | None) -> pb.GetContestResponse:
        if contest := caller.contest if caller else self.sign_in.public.contest():
            return contest
        raise HTTPException(401, "Sign in with your token.")
