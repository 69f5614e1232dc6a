"""The routes of a game in the browser. Whoever can reach them plays, but no other site can."""

import ipaddress
import json
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from arena.web.offline import viewer_page
from arena.web.play.session import Known, Refused, Session
from arena.web.replay import TooLong
from arena.web.responses import UNFRAMED, asset, check_same_origin, host_of, number
from powergrid import InvalidMove, parse_move

_MAX_BODY = 1000  # bytes


def create_app(session: Session) -> Starlette:
    async def page(request: Request) -> Response:
        return asset(request.path_params.get("name", "play/play.html"), UNFRAMED)

    async def news(request: Request) -> Response:
        check_same_origin(request)
        body = await run_in_threadpool(session.news, _known(request), wait=True)
        return JSONResponse(body, headers=UNFRAMED)

    async def act(request: Request) -> Response:
        check_same_origin(request)
        action, fields = request.path_params["action"], await _fields(request)
        body = await run_in_threadpool(_act, session, action, _known(request), fields)
        return JSONResponse(body, headers=UNFRAMED)

    async def replay(request: Request) -> Response:
        game = await run_in_threadpool(session.replay)
        saved = {"Content-Disposition": f'attachment; filename="game-{game["id"]}.html"'}
        return HTMLResponse(viewer_page(game), headers=UNFRAMED | saved)

    return Starlette(
        routes=[
            Route("/", _checked(page)),
            Route("/static/{name:path}", _checked(page)),
            Route("/data/play", _checked(news)),
            Route("/data/play/{action}", _checked(act), methods=["POST"]),
            Route("/replay.html", _checked(replay)),
        ]
    )


def is_own_name(host: str) -> bool:
    """Whether no site could have pointed this name at us, which would make our page its own."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        machine = socket.gethostname().lower()
        return host in ("localhost", machine, f"{machine.partition('.')[0]}.local")
    return True


def _checked(
    endpoint: Callable[[Request], Awaitable[Response]],
) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            if not is_own_name(host_of(request.headers.get("host", ""))):
                raise HTTPException(400, "Open the game at the address that the command printed.")
            return await endpoint(request)
        except (Refused, TooLong) as error:
            return JSONResponse({"message": str(error)}, 409, UNFRAMED)
        except HTTPException as error:
            return JSONResponse({"message": error.detail}, error.status_code, UNFRAMED)

    return respond


def _known(request: Request) -> Known:
    query = request.query_params
    return Known(query.get("game", ""), number(query, "moves") or 0, number(query, "version") or 0)


async def _fields(request: Request) -> dict[str, Any]:
    # A form cannot send this type, and another site's script needs a permission that we never give.
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "Send JSON.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_BODY:
            raise HTTPException(413, f"Send at most {_MAX_BODY} bytes.")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise HTTPException(400, "Send a JSON object.")
    return fields


def _act(session: Session, action: str, known: Known, fields: dict[str, Any]) -> dict[str, Any]:
    """Do it, and give the news. A refusal is an ordinary part of play, so it comes with them."""
    more: dict[str, Any] = {}
    try:
        match action, fields:
            case "move", {"turn": int(turn), "move": str(text)}:
                session.play(known.game, turn, parse_move(text))
            case "undo", {"turn": int(turn)}:
                session.take_back(known.game, turn)
            case "hint", {"turn": int(turn)}:
                more["hint"] = session.hint(known.game, turn)
            case "pace", {"pace": str(pace)}:
                session.set_pace(pace)
            case "again", _:
                session.play_again(known.game)
            case _:
                raise HTTPException(400, "There is no such action, or it lacks a field.")
    except (Refused, InvalidMove) as error:
        more["refusal"] = str(error).encode(errors="replace").decode()
    return session.news(known) | more
