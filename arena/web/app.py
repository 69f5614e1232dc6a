"""The league's page as a web application. It only reads, but for the routes of "My team"."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from arena.web.league_data import ROUTES, Answer, answering
from arena.web.page_reader import PageReader
from arena.web.responses import UNFRAMED, asset, check_same_origin, index, number
from arena.web.reviews import Reviewer

if TYPE_CHECKING:
    from arena.web.team import TeamRoutes

_RECENT = 5.0  # seconds in which an open tab asks at least once
_MAX_TABS = 1000
_MAX_TAB_NAME = 40


class Tabs:
    """The open tabs. Each calls in once a second, under a name of its own. Thread-safe."""

    def __init__(self) -> None:
        self.closing = False
        self._changed = threading.Condition()
        self._seen: dict[str, float] = {}

    def call_in(self, tab: str, done: bool) -> None:
        """A tab is `done` once it has the last table, or when it is closed."""
        with self._changed:
            self._seen.pop(tab, None)
            if not done:
                self._seen[tab] = time.monotonic()
            if len(self._seen) > _MAX_TABS:
                del self._seen[next(iter(self._seen))]
            self._changed.notify_all()

    def hand_over(self, seconds: float) -> None:
        """Tell the tabs that the page is about to stop, and wait that long at most for them."""
        deadline = time.monotonic() + seconds
        with self._changed:
            self.closing = True
            while self._seen:
                left = min(max(self._seen.values()) + _RECENT, deadline) - time.monotonic()
                if left <= 0:
                    return
                self._changed.wait(left)


TABS = Tabs()  # A process serves one page.


def create_app(
    reader: PageReader, reviewer: Reviewer, hosts: list[str], teams: "TeamRoutes | None"
) -> Starlette:
    """`hosts` are the names that it answers to. There are `teams` only beside a server."""

    def status(request: Request) -> Answer:
        if teams:
            teams.sign_in.visitor(request)
        closing, query = TABS.closing, request.query_params
        TABS.call_in(query.get("tab", "")[:_MAX_TAB_NAME], "done" in query)
        return {"closing": closing, "edition": reader.edition()}

    def data(name: str) -> Callable[[Request], Answer]:
        def answer(request: Request) -> Answer:
            caller = teams.sign_in.visitor(request) if teams else None
            lineage = reader.lineage(caller.contest.team.id if caller else 0)
            body = ROUTES[name](reader, lineage, request.query_params)
            return body | {"terms": teams.terms(caller)} if teams and name == "league" else body

        return answer

    def review(request: Request) -> Answer:
        check_same_origin(request)
        if teams:
            teams.sign_in.visitor(request)
        game, seat = (number(request.query_params, key) or 0 for key in ("game", "seat"))
        edition, record = reader.edition(), reader.results.record(game)
        if request.query_params.get("edition", edition) != edition:
            raise HTTPException(409, "This game is no longer among the league's results.")
        return reviewer.answer(record, seat)

    async def front(request: Request) -> Response:
        if teams:
            return HTMLResponse(index("contest"), headers=UNFRAMED)
        return asset("league/index.html")

    async def file(request: Request) -> Response:
        return asset(request.path_params["name"])

    servers_routes: list[Route] = []
    if teams:
        from arena.web.monitoring import MONITOR  # Only a server needs Prometheus's library.

        servers_routes = [*teams.routes(), *MONITOR.routes()]
    return Starlette(
        routes=[
            *(Route(f"/data/{name}", answering(data(name))) for name in ROUTES),
            *servers_routes,
            Route("/data/review", answering(review)),
            Route("/data/status", answering(status)),
            Route("/", front),
            Route("/static/{name:path}", file),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
            Middleware(GZipMiddleware, compresslevel=3),
        ],
    )
