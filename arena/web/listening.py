"""Taking a port for the page, and serving it there."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from arena.errors import ArenaError
from arena.model.endpoint import Endpoint
from arena.web.contest import ContestSettings, ServiceAddress
from arena.web.tabs import Tabs

if TYPE_CHECKING:
    import uvicorn
    from starlette.types import ASGIApp

    from arena.web.reader import PageReader

DEFAULT_ADDRESS = Endpoint("127.0.0.1", 8050, None)


def listen(where: Endpoint | None) -> socket.socket:
    """With no address, the default port on loopback, or any free one when that is taken."""
    if where is None:
        with contextlib.suppress(ArenaError):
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
    tabs: Tabs | None = None,
    contest: ContestSettings | None = None,
    service: Future[ServiceAddress] | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM. It calls `ready` once the page can answer at once."""
    from arena.web.app import create_app
    from arena.web.responses import host_names

    host, teams = listener.getsockname()[0], None
    if contest and service:
        from arena.web.sign_in import SignIn  # These two load gRPC.
        from arena.web.team import TeamRoutes

        teams = TeamRoutes(reader, SignIn(contest, host, service))
    # With HTTPS, the certificate keeps other sites from reaching it under names of their own.
    hosts = ["*"] if contest and contest.cert else host_names(host)
    server = http_server(create_app(reader, tabs or Tabs(), hosts, teams), contest)
    with contextlib.suppress(ArenaError):  # The first visitor hears of it.
        reader.snapshot(charts=True)
    ready()
    server.run([listener])


def http_server(app: "ASGIApp", contest: ContestSettings | None = None) -> "uvicorn.Server":
    import uvicorn

    config = uvicorn.Config(
        app,
        # Lines on the terminal would tear the live table of a run.
        log_level="critical",
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
        ssl_certfile=(contest and contest.cert) or None,
        ssl_keyfile=(contest and contest.key) or None,
    )
    return uvicorn.Server(config)
