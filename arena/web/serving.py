"""Taking a port for the page, and serving it there, alone or beside a run.

Beside a run it has a helper process. In a thread, every visitor would take the GIL from the
referee, and so time from the bots' clocks.
"""

import ipaddress
import json
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from arena import helper_process
from arena.errors import ArenaError
from arena.model.leagues import ContestSettings, Endpoint, ServiceAddress, endpoint
from arena.model.vitals import Vitals
from arena.reports.league_reader import ReaderProcess, answer_calls

if TYPE_CHECKING:
    import uvicorn
    from starlette.types import ASGIApp

    from arena.web.page_reader import PageReader

DEFAULT_ADDRESS = Endpoint("127.0.0.1", 8050, None)

_HANDOVER = 15.0  # seconds that a run's end waits, at most, for open tabs to fetch the last table
_SWITCH_INTERVAL = 0.001  # Visitors must not hold up the rating for a server.


# A process serves one page. In a helper, the parent's call reaches this.
_SERVICE = Future[ServiceAddress]()


def listen(where: Endpoint | None) -> socket.socket:
    """With no address, the default port on loopback, or any free one when that is taken."""
    if where is None:
        with suppress(ArenaError):
            return listen(DEFAULT_ADDRESS)
        where = DEFAULT_ADDRESS._replace(port=0)
    family = socket.AF_INET6 if ":" in where.host else socket.AF_INET
    try:
        listener = socket.create_server((where.host, where.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise ArenaError(
            f"cannot serve the page on {where.target}: {cause}. Choose another address or port"
        ) from error
    # Connections inherit it. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url(host: str, port: int, *, contest: ContestSettings | None = None) -> str:
    """The URL at which others reach a socket that is bound to this address."""
    name = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
    if contest and contest.cert:
        return f"https://{Endpoint(contest.host or name, port, None).target}/"
    return f"http://{Endpoint(name, port, None).target}/"


def serve(
    reader: "PageReader",
    listener: socket.socket,
    ready: Callable[[], object],
    contest: ContestSettings | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM. It calls `ready` once the page can answer at once."""
    from arena.seats.process import raise_file_limit
    from arena.web.app import create_app
    from arena.web.responses import host_names
    from arena.web.reviews import Reviewer

    raise_file_limit()
    host, teams = listener.getsockname()[0], None
    if contest:
        from arena.web.team import SignIn, TeamRoutes  # These load gRPC.

        teams = TeamRoutes(reader, SignIn(contest, host, _SERVICE))
    # With HTTPS, the certificate keeps other sites from reaching it under names of their own.
    hosts = ["*"] if contest and contest.cert else host_names(host)
    with Reviewer() as reviewer:
        server = http_server(create_app(reader, reviewer, hosts, teams), contest)
        with suppress(ArenaError):  # The first visitor hears of it.
            reader.snapshot(charts=True)
        ready()
        server.run([listener])


def http_server(app: "ASGIApp", contest: ContestSettings | None = None) -> "uvicorn.Server":
    import uvicorn

    from arena.web.impatience import Impatient

    config = uvicorn.Config(
        app,
        # Lines on the terminal would tear the live table of a run.
        log_level="critical",
        server_header=False,
        lifespan="off",
        http=Impatient,
        ws="none",
        timeout_graceful_shutdown=2,
        ssl_certfile=(contest and contest.cert) or None,
        ssl_keyfile=(contest and contest.key) or None,
    )
    return uvicorn.Server(config)


class Page(NamedTuple):
    """A page that is being served, and the process that serves it."""

    url: str
    process: ReaderProcess


@contextmanager
def serving(
    results: Path,
    where: Endpoint | None,
    *,
    hand_over: bool = False,
    contest: ContestSettings | None = None,
) -> Iterator[Page]:
    """The results file need not exist yet.

    With `hand_over`, leaving the block first gives every open tab the last table. Beside a
    `contest`, the page reaches its server once the caller has called `introduce`.
    """
    given = str(results.absolute()), where.target if where else "", json.dumps(contest)
    with helper_process.start(_serve, *given) as helper:
        address = helper_process.receive(helper, "the page's process did not start")
        page = Page(address, ReaderProcess(helper))
        try:
            yield page
        finally:
            if hand_over:
                _tell(page.process, _hand_over)


def introduce(page: ReaderProcess, server: ServiceAddress) -> None:
    """Tell the page of a contest where its server listens."""
    _tell(page, _reach_server, server)


def report(page: ReaderProcess, vitals: Vitals) -> None:
    """Tell the page of a contest how its server is."""
    _tell(page, _take_vitals, vitals)


def _tell(page: ReaderProcess, function: Callable[..., None], *args: object) -> None:
    with suppress(ArenaError):  # The games go on even if the page's process has died.
        page.call(function, *args)


def _serve(parent: BinaryIO, results: str, target: str, settings: str) -> None:
    contest = ContestSettings(*fields) if (fields := json.loads(settings)) else None
    listener = listen(endpoint(target) if target else None)
    # Visitors queue at the socket while the rest loads, so the run need not wait for that.
    helper_process.send(url(*listener.getsockname()[:2], contest=contest))
    from arena.web.page_reader import PageReader

    def end_with_parent() -> None:
        try:
            answer_calls(parent, reader)
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    sys.setswitchinterval(_SWITCH_INTERVAL)
    with PageReader(Path(results)) as reader:
        threading.Thread(target=end_with_parent, daemon=True).start()
        serve(reader, listener, lambda: None, contest)


def _reach_server(reader: object, address: ServiceAddress) -> None:
    _SERVICE.set_result(address)


def _take_vitals(reader: object, vitals: Vitals) -> None:
    from arena.web.monitoring import MONITOR

    MONITOR.take(vitals, time.monotonic())


def _hand_over(reader: object) -> None:
    from arena.web.app import TABS

    TABS.hand_over(_HANDOVER)
