"""Results files with real games, and the page that serves them."""

import http.server
import itertools
import json
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import arena
from arena.errors import ArenaError
from arena.model.games import Fault, FaultKind
from arena.model.leagues import Endpoint
from arena.web import serving
from arena.web.app import create_app
from arena.web.export import export
from arena.web.page_reader import PageReader
from arena.web.reviews import Reviewer
from support import records

MARKUP = "<img src=x onerror=alert(1)></script><!--$&"
FAULT = Fault(FaultKind.CRASH, f"ValueError: {MARKUP}", 120, 4, "auction")

_keys = itertools.count(1)
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def played(names, board="europe", seed=1, faults=None, **rules):
    """A real game of `greedy` bots, under other names. `faults` is by seat."""
    record = arena.play(["greedy"] * len(names), seed=seed, board=board, **rules)
    seats = tuple(
        replace(seat, bot=name, version="", fault=(faults or {}).get(number))
        for number, (seat, name) in enumerate(zip(record.seats, names, strict=True))
    )
    return replace(record, key=next(_keys), deal=next(_keys), seats=seats)


def store(path, games, **settings):
    names = sorted({seat.bot for game in games for seat in game.seats})
    settings |= {"seats": len(games[0].seats), "rules": games[0].rules}
    boards = list(dict.fromkeys(game.board for game in games))
    with records.writer(path, names, boards=boards, **settings) as writer:
        writer.store(games)
    return path


@contextmanager
def page_server(path, port=0):
    """The address of the league's page, served by a thread. A process takes seconds to start."""
    where = Endpoint("127.0.0.1", port, None)
    with serving.listen(where) as listener, PageReader(path) as reader, Reviewer() as reviewer:
        with suppress(ArenaError):  # As `arena web` does, it rates the games before it answers.
            reader.snapshot(charts=True)
        server = serving.http_server(create_app(reader, reviewer, ["127.0.0.1"], None))
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = serving.url(*listener.getsockname())
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def exported_site(path):
    """The address of the league's export, on a plain web server."""

    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *words):
            pass

    export(path, folder := path.with_name("site"), lambda progress: None, lambda notice: None)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as web:
        threading.Thread(target=web.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{web.server_port}/"
        finally:
            web.shutdown()


def fetch(url, status=200, **request):
    """The text of an answer, which must have this status."""
    try:
        answer = _direct.open(urllib.request.Request(url, **request), timeout=60)
    except urllib.error.HTTPError as error:
        answer = error
    with answer:
        text = answer.read().decode()
    assert answer.status == status, text
    return text


def data(url, what, status=200):
    return json.loads(fetch(f"{url}data/{what}", status))


def post(url, action, status=200, headers=None, **fields):
    """Ask a game in the browser for an action. `action` may have a query."""
    headers = {"Content-Type": "application/json"} | (headers or {})
    body = json.dumps(fields).encode()
    return json.loads(fetch(f"{url}data/play/{action}", status, data=body, headers=headers))


def leave(page, *allowed):
    """Go away, and forgive the console these complaints."""
    page.goto("about:blank")
    page.problems[:] = [each for each in page.problems if not any(a in each for a in allowed)]
