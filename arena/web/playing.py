"""`arena play --web`: one game after another, with a person's seat in a browser.

The bots play on the main thread. Whoever can reach the routes plays, but no other site can.
"""

import ipaddress
import json
import secrets
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from arena.errors import ArenaError
from arena.hints import hint
from arena.model.bots import GameSpec
from arena.model.games import ContinuedRecord, Fault, Record
from arena.narration import seat_names
from arena.referee import Referee, is_forced
from arena.terminal.commentary import Commentary, show_result
from arena.terminal.exhibition import started
from arena.web.choices import Draft, choices, reason
from arena.web.export import viewer_page
from arena.web.game_data import Access, MoveLog, TooLong, ending, replay, setting, shown_fault
from arena.web.responses import UNFRAMED, asset, check_same_origin, number
from arena.web.reviews import Reviewer
from arena.web.serving import http_server, url
from powergrid import IllegalMove, InvalidMove, Move, Pass, State, View, parse_move

_PACES = {"slow": 1.8, "normal": 0.9, "fast": 0.3, "instant": 0.0}  # seconds before a bot's move

_LONG_POLL = 10.0  # seconds
_WAKE_INTERVAL = 0.5  # Ctrl-C does not end a wait on Windows.
_MAX_BODY = 1000  # bytes
_MOST_PAID = 20  # cities

_Endpoint = Callable[[Request], Awaitable[Response]]


class Refused(ArenaError):
    """The page asked for what cannot be done now. The message is for the player."""


class Known(NamedTuple):
    """What a tab has been sent so far."""

    game: str = ""
    moves: int = 0
    version: int = 0


class Session:
    """One game after another, as the browser sees them.

    It is given views and never the state, so the page cannot learn the order of the deck. Every
    tab sees the same game, draft and pace. The first group of methods is for the referee's thread.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._version = self._number = 0
        self._id = ""
        self._pace = "normal"
        self._visited = self._closed = False
        self._draft: Draft | None = None
        self._records: dict[int, Record] = {}  # the games that are over, by their numbers

    def begin(
        self, opening: View, names: Sequence[str], humans: Sequence[int], access: Sequence[Access]
    ) -> None:
        drawn = setting(opening) | {"income": list(map(opening.income, range(_MOST_PAID + 1)))}
        with self._changed:
            self._number += 1
            self._id = secrets.token_hex(8)  # A tab may be left open from an earlier command.
            self._setting = drawn | {"id": self._number, "humans": humans}
            self._names, self._position, self._access = names, opening, access
            self._log, self._shown = MoveLog(opening, names), 0
            self._seats: list[dict[str, Any]] = [{"name": name} for name in names]
            self._verdict, self._again = "", False
            self._confirmed: list[Move] = []
            self._share = 1.0  # of the pace, for the pause after the last move
            self._publish()

    def add_move(self, move: Move, after: View) -> None:
        """The page gets it with the next pause, question or ending."""
        with self._changed:
            self._log.add(move, after)
            self._position = after
            self._share = 0.5 if move == Pass() else 1.0
            if self._log.moves[-1]["consequences"]:
                self._share = 1.5

    def add_fault(self, seat: int, fault: Fault) -> None:
        with self._changed:
            shown = shown_fault(fault, self._access[seat])
            self._seats[seat] = self._seats[seat] | {"fault": shown}

    def pause(self) -> None:
        """Show the moves so far, and leave time to read them. A first visit starts the game."""
        with self._changed:
            self._publish()
            self._wait(lambda: self._visited)
            start = time.monotonic()
            while (left := start + self._share * _PACES[self._pace] - time.monotonic()) > 0:
                self._changed.wait(left)

    def ask(self, view: View) -> list[Move]:
        """Wait for the person's next moves, which are legal and can no longer be taken back."""
        with self._changed:
            self._draft, self._confirmed = Draft(view), []
            self._publish()
            self._wait(lambda: self._confirmed)
            return self._confirmed

    def end(self, record: Record) -> None:
        """Show the result, and wait until another game is asked for."""
        with self._changed:
            result = ending(record, [p.city_count for p in self._position.players], self._access)
            self._seats, self._verdict = result["seats"], result["verdict"]
            self._records[self._number] = record
            self._publish()
            self._wait(lambda: self._again)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    # For the server's threads. `game` and `turn` say which decision a tab was showing.

    def news(self, known: Known, *, wait: bool = False) -> dict[str, Any]:
        """What a tab lacks. With `wait`, not until there is something, or some seconds pass."""
        with self._changed:
            if not self._visited:
                self._visited = True
                self._changed.notify_all()
            if wait:
                had = known.game, known.version
                self._changed.wait_for(
                    lambda: self._closed or (self._id, self._version) != had, _LONG_POLL
                )
            if not self._id:
                return {"message": "Starting the bots…"}
            first = min(known.moves, self._shown) if known.game == self._id else 0
            return {
                "game": self._id,
                "version": self._version,
                "setting": None if known.game == self._id else self._setting,
                "first": first,
                "moves": self._log.moves[first : self._shown],
                "draft": self._draft_moves(),
                "choices": self._draft and choices(self._draft.state),
                "seats": list(self._seats),
                "verdict": self._verdict,
                "pace": self._pace,
            }

    def play(self, game: str, turn: int, move: Move) -> None:
        with self._changed:
            draft = self._current_draft(game, turn)
            try:
                self._confirmed = draft.add(move)
            except IllegalMove as error:
                raise Refused(reason(draft.state, move, error)) from None
            if not self._confirmed:
                self._publish()
                return
            self._draft = None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or self._shown > turn, _LONG_POLL)

    def take_back(self, game: str, turn: int) -> None:
        with self._changed:
            self._current_draft(game, turn).take_back()
            self._publish()

    def hint(self, game: str, turn: int) -> dict[str, Any]:
        """The search holds no lock, so the game goes on answering meanwhile."""
        with self._changed:
            view, version = self._current_draft(game, turn).state.view(), self._version
        move, words = hint(view)
        return {"move": str(move), "words": f"Hint: {words}", "version": version}

    def set_pace(self, pace: str) -> None:
        if pace not in _PACES:
            raise Refused(f"The pace is one of {', '.join(_PACES)}.")
        with self._changed:
            self._pace = pace
            self._version += 1
            self._changed.notify_all()

    def play_again(self, game: str) -> None:
        with self._changed:
            if game != self._id or self._number not in self._records:
                raise Refused("A game is under way.")
            self._again = True
            self._changed.notify_all()

    def record(self, game: int) -> Record:
        with self._changed:
            if game not in self._records:
                raise Refused("A game has a replay once it is over.")
            return self._records[game]

    def replay(self, game: int) -> dict[str, Any]:
        """Its `own` seats are the people's, or all of them if the bots played alone."""
        record = self.record(game)
        own = self._setting["humans"] or list(range(len(record.seats)))
        return replay(record, game, self._access) | {"own": own}

    def _current_draft(self, game: str, turn: int) -> Draft:
        if not self._draft or (game, turn) != (self._id, self._shown):
            raise Refused("The game has moved on since that was chosen.")
        return self._draft

    def _draft_moves(self) -> list[dict[str, Any]]:
        if not self._draft:
            return []
        log = MoveLog(self._position, self._names)
        for _, move, after in self._draft.steps():
            log.add(move, after)
        return log.moves

    def _publish(self) -> None:
        self._shown = len(self._log.moves)
        self._version += 1
        self._changed.notify_all()

    def _wait(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.wait(_WAKE_INTERVAL)


def _create_app(session: Session, reviewer: Reviewer) -> Starlette:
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
        check_same_origin(request)
        game = await run_in_threadpool(session.replay, _game_number(request))
        return JSONResponse(game, headers=UNFRAMED)

    async def review(request: Request) -> Response:
        check_same_origin(request)
        record, seat = session.record(_game_number(request)), number(request.query_params, "seat")
        return JSONResponse(reviewer.answer(record, seat or 0), headers=UNFRAMED)

    async def saved_replay(request: Request) -> Response:
        game = await run_in_threadpool(session.replay, _game_number(request))
        saved = {"Content-Disposition": f'attachment; filename="game-{game["id"]}.html"'}
        return HTMLResponse(viewer_page(game), headers=UNFRAMED | saved)

    return Starlette(
        routes=[
            Route("/", _checked(page)),
            Route("/static/{name:path}", _checked(page)),
            Route("/data/play", _checked(news)),
            Route("/data/play/{action}", _checked(act), methods=["POST"]),
            Route("/data/replay", _checked(replay)),
            Route("/data/review", _checked(review)),
            Route("/replay.html", _checked(saved_replay)),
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


def _checked(endpoint: _Endpoint) -> _Endpoint:
    async def respond(request: Request) -> Response:
        try:
            if not is_own_name(_host(request)):
                raise HTTPException(400, "Open the game at the address that the command printed.")
            return await endpoint(request)
        except (Refused, TooLong) as error:
            return JSONResponse({"message": str(error)}, 409, UNFRAMED)
        except HTTPException as error:
            return JSONResponse({"message": error.detail}, error.status_code, UNFRAMED)

    return respond


def _host(request: Request) -> str:
    """The name or address in the Host header, in lower case. Empty if there is none."""
    with suppress(ValueError):
        return urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    return ""


def _known(request: Request) -> Known:
    query = request.query_params
    return Known(query.get("game", ""), number(query, "moves") or 0, number(query, "version") or 0)


def _game_number(request: Request) -> int:
    return number(request.query_params, "game") or 1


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


def play_in_browser(
    games: Iterable[GameSpec], opening: State | None, listener: socket.socket, *, quiet: bool
) -> None:
    """Play each game when the page asks for it, from `opening` if there is one.

    The terminal follows as it does without a page.
    """
    with _serving(listener) as session:
        for game in games:
            names = seat_names([bot.name for bot in game.bots])
            humans = [seat for seat, bot in enumerate(game.bots) if bot.source is None]
            access = [Access.NONE if bot.private else Access.PUBLIC for bot in game.bots]
            observer = _Relay(session, None if quiet else Commentary(names))
            with started(game, observer, opening and opening.copy()) as referee:
                session.begin(referee.state.view(), names, humans, access)
                address = url(*listener.getsockname()[:2])
                print(f"The game is at {address} (Ctrl-C ends it)", flush=True)
                _play_out(referee, session, humans)
                referee.finish()
                record = referee.record()
            if opening:
                record = ContinuedRecord(**vars(record), start=opening)
            show_result(record)
            session.end(record)


def _play_out(referee: Referee, session: Session, humans: list[int]) -> None:
    state = referee.state
    while (seat := state.to_move) is not None:
        if seat in humans and not is_forced(state, state.legal_moves()):
            for move in session.ask(state.view(seat)):
                referee.play(move)
        else:
            session.pause()
            referee.step()


class _Relay:
    """An `Observer` that passes a game on to the page, without its secrets, and to the terminal."""

    def __init__(self, session: Session, commentary: Commentary | None) -> None:
        self._session, self._commentary = session, commentary

    def before_move(self, state: State) -> None:
        if self._commentary:
            self._commentary.before_move(state)

    def after_move(self, before: State, move: Move, after: State) -> None:
        self._session.add_move(move, after.view())
        if self._commentary:
            self._commentary.before_move(before)  # `Referee.play` gives no notice of a move.
            self._commentary.after_move(before, move, after)

    def on_fault(self, seat: int, fault: Fault) -> None:
        self._session.add_fault(seat, fault)
        if self._commentary:
            self._commentary.on_fault(seat, fault)


@contextmanager
def _serving(listener: socket.socket) -> Iterator[Session]:
    session, reviewer = Session(), Reviewer(share=1)
    server = http_server(_create_app(session, reviewer))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield session
    finally:
        server.should_exit = True
        session.close()
        reviewer.close()
        thread.join()
