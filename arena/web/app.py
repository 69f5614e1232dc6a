"""The league's page as a web application. It only reads, but for the routes of "My team"."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from arena.errors import ArenaError
from arena.results.database import NoResults
from arena.results.reader import NoSuchGame
from arena.web.game_data import NoSuchBot, TooLong
from arena.web.league_data import ROUTES, Answer, NotReady, PageReader
from arena.web.responses import PRIVATE, UNFRAMED, asset, index
from arena.web.serving import Tabs
from powergrid import SetupError

if TYPE_CHECKING:
    from arena.web.team import TeamRoutes

_MAX_TAB_NAME = 40


def answering(route: Callable[[Request], Answer | Response]) -> Callable[[Request], Response]:
    """Our errors name files, so visitors get fixed messages. Waiting for results gives a 200."""

    def respond(request: Request) -> Response:
        status = 200
        try:
            body = route(request)
        except NoResults:
            body = {"message": "No games yet. They will appear here once the league runs."}
        except NotReady:
            body = {"message": "Reading the results…", "pending": True}
        except NoSuchGame:
            status, body = 404, {"message": "This league has no such game."}
        except NoSuchBot as error:
            status, body = 404, {"message": str(error)}
        except TooLong as error:
            status, body = 422, {"message": str(error)}
        except HTTPException as error:
            status = error.status_code
            body = {"message": error.detail, "locked": status == 401}
        except (ArenaError, SetupError):
            status, body = 500, {"message": "The results cannot be read. 'arena verify' says why."}
        return body if isinstance(body, Response) else JSONResponse(body, status, PRIVATE)

    return respond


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
            body = ROUTES[name](reader, lineage, request.query_params)
            return body | {"terms": teams.terms(caller)} if teams and name == "league" else body

        return answer

    async def front(request: Request) -> Response:
        if teams:
            return HTMLResponse(index("contest"), headers=UNFRAMED)
        return asset("league/index.html")

    async def file(request: Request) -> Response:
        return asset(request.path_params["name"])

    return Starlette(
        routes=[
            *(Route(f"/data/{name}", answering(data(name))) for name in ROUTES),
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
