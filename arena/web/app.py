"""The league's page as a web application, with the routes that give its scripts their JSON."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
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
from arena.web import league_data
from arena.web.game_data import Filter, Lineage, NoSuchBot, TooLong, game_list, stored_replay
from arena.web.league_data import NotReady, PageReader
from arena.web.responses import PRIVATE, UNFRAMED, asset, index, number
from arena.web.serving import Tabs
from powergrid import SetupError

if TYPE_CHECKING:
    from arena.web.team import TeamRoutes


# The league as JSON, for the page's own scripts.
#
# Each answer depends only on the results, a query and who is reading, so it can be written to a
# file.


_LATEST_GAMES = 8

Answer = dict[str, Any]
DataRoute = Callable[[PageReader, Lineage, QueryParams], Answer]


def _league(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = reader.recent(), reader.results
    return league_data.league(snapshot, lineage, number(query, "page") or 1) | {
        **league_data.progress(results.progress(), snapshot.progress, results.settings.kind),
        "latest": game_list(results, lineage, size=_LATEST_GAMES)["games"],
    }


def _names(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    return league_data.names(reader.recent(), lineage)


def _bot(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    results = reader.results
    bot = lineage.version(query.get("name", ""), number(query, "version"))
    lists = {
        key: game_list(results, lineage, Filter(bot.name, bot, faults), size=_LATEST_GAMES)["games"]
        for key, faults in (("latest", False), ("faults", True))
    }
    stats = reader.statistics(bot) if bot.in_table else None
    return (
        league_data.bot(reader, lineage, bot, number(query, "page") or 1) | lists | {"stats": stats}
    )


def _games(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    snapshot, results = reader.recent(), reader.results
    name, version = query.get("bot") or None, number(query, "version")
    bot = None if name is None else lineage.version(name, version)
    # A bot that has left the league has no games that count, so it shows its last version's.
    only = bot if bot and (version or not bot.counts) else None
    kept = Filter(name, only, "faults" in query)
    page = game_list(results, lineage, kept, number(query, "before"), number(query, "after"))
    return page | {
        "name": results.settings.name,
        "total": league_data.total(snapshot, results, kept),
    }


def _replay(reader: PageReader, lineage: Lineage, query: QueryParams) -> Answer:
    edition, results = reader.edition(), reader.results
    record = results.record(number(query, "game") or 0)
    return stored_replay(record, results.settings.name, lineage) | {"edition": edition}


DATA: dict[str, DataRoute] = {
    "league": _league,
    "names": _names,
    "bot": _bot,
    "games": _games,
    "replay": _replay,
}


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
            status, body = (
                error.status_code,
                {"message": error.detail, "locked": error.status_code == 401},
            )
        except (ArenaError, SetupError):
            status, body = 500, {"message": "The results cannot be read. 'arena verify' says why."}
        return body if isinstance(body, Response) else JSONResponse(body, status, PRIVATE)

    return respond


# The league's page as a web application. It only reads, but for the routes of "My team".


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
