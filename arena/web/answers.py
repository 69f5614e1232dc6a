"""Turning what a route returns or raises into a response."""

from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.errors import ArenaError
from arena.results.database import NoResults
from arena.results.reader import NoSuchGame
from arena.web.lineage import NoSuchBot
from arena.web.reader import NotReady
from arena.web.replay import TooLong
from arena.web.responses import PRIVATE
from arena.web.routes import Answer
from powergrid import SetupError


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
