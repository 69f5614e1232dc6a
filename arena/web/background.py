"""Serving the page beside a run, in a helper process.

In a thread, every visitor would take the GIL from the referee, and so time from the bots' clocks.
"""

import json
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from arena import helper_process
from arena.errors import ArenaError
from arena.model.endpoint import Endpoint, endpoint
from arena.web.contest import ContestSettings, ServiceAddress
from arena.web.listening import listen, serve, url
from arena.web.tabs import Tabs

_HANDOVER = 15.0  # seconds that a run's end waits, at most, for open tabs to fetch the last table


@contextmanager
def serving(
    results: Path,
    where: Endpoint | None,
    *,
    hand_over: bool = False,
    contest: ContestSettings | None = None,
    service: Future[ServiceAddress] | None = None,
) -> Iterator[str]:
    """Gives the page's URL. The results file need not exist yet.

    With `hand_over`, leaving the block first gives every open tab the last table. Beside a
    `contest`, the page reaches its server once the caller has completed `service`.
    """

    def tell(line: str) -> None:
        assert it.stdin
        with suppress(OSError):
            os.write(it.stdin.fileno(), f"{line}\n".encode())

    given = str(results.absolute()), where.target if where else "", json.dumps(contest)
    with helper_process.start(_serve, *given) as it:
        address = helper_process.receive(it, "the page's process did not start")
        if service:
            service.add_done_callback(lambda known: tell(json.dumps(known.result())))
        try:
            yield address
        finally:
            if hand_over:
                tell("")
                with suppress(ArenaError):
                    helper_process.receive(it, "the page's process has ended")


def _serve(parent: BinaryIO, results: str, target: str, settings: str) -> None:
    tabs, service = Tabs(), Future[ServiceAddress]()
    contest = ContestSettings(*fields) if (fields := json.loads(settings)) else None

    def end_with_parent() -> None:
        for line in parent:
            if line.strip():
                service.set_result(ServiceAddress(*json.loads(line)))
            else:
                tabs.hand_over(_HANDOVER)
                helper_process.send(None)
        os.kill(os.getpid(), signal.SIGTERM)

    listener = listen(endpoint(target) if target else None)
    # Visitors queue at the socket while the rest loads, so the run need not wait for that.
    helper_process.send(url(*listener.getsockname()[:2], contest=contest))
    threading.Thread(target=end_with_parent, daemon=True).start()
    serve(Path(results), listener, lambda: None, tabs, contest, service)
