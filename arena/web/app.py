"""The league's page as a web application. It only reads."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from arena.errors import ArenaError
from arena.results.database import NoResults
from arena.results.reader import NoSuchGame
from arena.web.lineage import Lineage, NoSuchBot
from arena.web.replay import TooLong
from arena.web.responses import HEADERS, asset, host_names
from arena.web.routes import DATA, Answer, DataRoute
from arena.web.tabs import Tabs
from arena.web.watcher import NotReady, Watcher
from powergrid import SetupError

_MAX_TAB_NAME = 40


def create_app(watcher: Watcher, tabs: Tabs, host: str) -> Starlette:
    """`host` is the IP address that it listens on."""

    def status(request: Request) -> Answer:
        closing, query = tabs.closing, request.query_params
        tabs.call_in(query.get("tab", "")[:_MAX_TAB_NAME], "done" in query)
        return {"closing": closing, "edition": watcher.edition()}

    def data(route: DataRoute) -> Callable[[Request], Answer]:
        return lambda request: route(watcher, Lineage(watcher.results()), request.query_params)

    pages = {name: data(route) for name, route in DATA.items()} | {"status": status}
    routes = [Route(f"/data/{name}", _answer(page)) for name, page in pages.items()]
    return Starlette(
        routes=[*routes, Route("/", _file), Route("/static/{name}", _file)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=host_names(host), www_redirect=False),
            Middleware(GZipMiddleware, compresslevel=3),
        ],
    )


def _answer(page: Callable[[Request], Answer]) -> Callable[[Request], Response]:
    """Our errors name files, so visitors get fixed messages. Waiting for results gives a 200."""

    def respond(request: Request) -> Response:
        status = 200
        try:
            body = page(request)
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
            status, body = error.status_code, {"message": error.detail}
        except (ArenaError, SetupError):
            status, body = 500, {"message": "The results cannot be read. 'arena verify' says why."}
        return JSONResponse(body, status, HEADERS)

    return respond


async def _file(request: Request) -> Response:
    return asset(request.path_params.get("name", "index.html"))
