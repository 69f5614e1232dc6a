"""The routes. All of them only read, and those under data/ are for the page's own scripts."""

from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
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
from arena.web import standings
from arena.web.game_lists import game_list
from arena.web.replay import TooLong, stored_replay
from arena.web.responses import HEADERS, asset, host_names, number
from arena.web.watcher import NotReady, Watcher
from powergrid import SetupError

_LATEST_GAMES = 8

_Page = Callable[[Watcher, QueryParams], dict[str, Any]]


def create_app(watcher: Watcher, host: str) -> Starlette:
    """`host` is the IP address that it listens on."""
    pages = {"league": _league, "bot": _bot, "games": _games, "replay": _replay}
    routes = [Route(f"/data/{name}", _answer(page, watcher)) for name, page in pages.items()]
    return Starlette(
        routes=[*routes, Route("/", _file), Route("/static/{name}", _file)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=host_names(host), www_redirect=False),
            Middleware(GZipMiddleware, compresslevel=3),
        ],
    )


def _league(watcher: Watcher, query: QueryParams) -> dict[str, Any]:
    snapshot, results = watcher.snapshot(), watcher.results()
    page = standings.league(
        snapshot._replace(progress=results.progress()), number(query, "page") or 1
    )
    return page | {"latest": game_list(results, size=_LATEST_GAMES)["games"]}


def _bot(watcher: Watcher, query: QueryParams) -> dict[str, Any]:
    name, snapshot, results = query.get("name", ""), watcher.snapshot(), watcher.results()
    page = standings.bot(snapshot, name, watcher.matchups(name), number(query, "page") or 1)
    if page is None:
        raise HTTPException(404, "This league has no such bot.")
    return page | {
        "latest": game_list(results, name, size=_LATEST_GAMES)["games"],
        "faults": game_list(results, name, faults=True, size=_LATEST_GAMES)["games"],
    }


def _games(watcher: Watcher, query: QueryParams) -> dict[str, Any]:
    results = watcher.results()
    bounds = number(query, "before"), number(query, "after")
    page = game_list(results, query.get("bot"), "faults" in query, *bounds)
    return page | {"name": results.settings.name}


def _replay(watcher: Watcher, query: QueryParams) -> dict[str, Any]:
    return stored_replay(watcher.results(), number(query, "game") or 0)


def _answer(page: _Page, watcher: Watcher) -> Callable[[Request], Response]:
    """Our errors name files, so visitors get fixed messages. Waiting for results gives a 200."""

    def respond(request: Request) -> Response:
        status = 200
        try:
            body = page(watcher, request.query_params)
        except NoResults:
            body = {"message": "No games yet. They will appear here once the league runs."}
        except NotReady:
            body = {"message": "Reading the results…"}
        except NoSuchGame:
            status, body = 404, {"message": "This league has no such game."}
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
