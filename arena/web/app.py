"""The league's page as a web application. It only reads, but for the routes of "My team"."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from arena.web.answers import answering
from arena.web.assets import index
from arena.web.reader import PageReader
from arena.web.responses import UNFRAMED, asset
from arena.web.routes import DATA, Answer
from arena.web.tabs import Tabs

if TYPE_CHECKING:
    from arena.web.team import TeamRoutes

_MAX_TAB_NAME = 40


def create_app(
    reader: PageReader, tabs: Tabs, hosts: list[str], teams: "TeamRoutes | None"
) -> Starlette:
    """`hosts` are the names that it answers to. There are `teams` only beside a server."""

    def status(request: Request) -> Answer:
        if teams:
            teams.sign_in.visitor(request)
        closing, query = tabs.closing, request.query_params
        tabs.call_in(query.get("tab", "")[:_MAX_TAB_NAME], "done" in query)
        return {"closing": closing, "edition": reader.edition()}

    def data(name: str) -> Callable[[Request], Answer]:
        def answer(request: Request) -> Answer:
            caller = teams.sign_in.visitor(request) if teams else None
            lineage = reader.lineage(caller.contest.team.id if caller else 0)
            body = DATA[name](reader, lineage, request.query_params)
            return body | {"terms": teams.terms(caller)} if teams and name == "league" else body

        return answer

    async def front(request: Request) -> Response:
        return (
            HTMLResponse(index("contest"), headers=UNFRAMED)
            if teams
            else asset("league/index.html")
        )

    async def file(request: Request) -> Response:
        return asset(request.path_params["name"])

    return Starlette(
        routes=[
            *(Route(f"/data/{name}", answering(data(name))) for name in DATA),
            *(teams.routes() if teams else []),
            Route("/data/status", answering(status)),
            Route("/", front),
            Route("/static/{name:path}", file),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
            Middleware(GZipMiddleware, compresslevel=3),
        ],
    )
