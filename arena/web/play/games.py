"""Playing one game after another for the browser. The bots play here, on the main thread."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from arena.model.record import Fault
from arena.model.specs import GameSpec
from arena.narration import seat_names
from arena.referee.game import Referee, is_forced
from arena.terminal.commentary import Commentary, show_result
from arena.terminal.exhibition import started
from arena.web.listening import http_server, url
from arena.web.masking import Access
from arena.web.play.routes import create_app
from arena.web.play.session import Session
from powergrid import Move, State


def play_in_browser(games: Iterable[GameSpec], listener: socket.socket, *, quiet: bool) -> None:
    """Play each game when the page asks for it. The terminal follows as it does without a page."""
    with _serving(listener) as session:
        for game in games:
            names = seat_names([bot.name for bot in game.bots])
            humans = [seat for seat, bot in enumerate(game.bots) if bot.source is None]
            access = [Access.NONE if bot.private else Access.PUBLIC for bot in game.bots]
            observer = _Relay(session, None if quiet else Commentary(names))
            with started(game, observer) as referee:
                session.begin(referee.state.view(), names, humans, access)
                address = url(*listener.getsockname()[:2])
                print(f"The game is at {address} (Ctrl-C ends it)", flush=True)
                play_out(referee, session, humans)
                referee.finish()
                record = referee.record()
            show_result(record)
            session.end(record)


def play_out(referee: Referee, session: Session, humans: list[int]) -> None:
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
            self._commentary.before_move(before)  # `Referee.play` gives no notice of a move
            self._commentary.after_move(before, move, after)

    def on_fault(self, seat: int, fault: Fault) -> None:
        self._session.add_fault(seat, fault)
        if self._commentary:
            self._commentary.on_fault(seat, fault)


@contextmanager
def _serving(listener: socket.socket) -> Iterator[Session]:
    session = Session()
    server = http_server(create_app(session))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield session
    finally:
        server.should_exit = True
        session.close()
        thread.join()
