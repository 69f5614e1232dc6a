"""Serving the page beside a run, in a helper process.

In a thread, every visitor would take the GIL from the referee, and so time from the bots' clocks.
"""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from arena import helper_process
from arena.errors import ArenaError
from arena.model.endpoint import Endpoint, endpoint
from arena.reports.process import ReaderProcess, answer_calls
from arena.web.contest import ContestSettings, ServiceAddress
from arena.web.listening import listen, serve, url
from arena.web.tabs import Tabs

_HANDOVER = 15.0  # seconds that a run's end waits, at most, for open tabs to fetch the last table
_SWITCH_INTERVAL = 0.001  # so that visitors do not hold up the rating for a server


class Page(NamedTuple):
    """A page that is being served, and the process that serves it."""

    url: str
    process: ReaderProcess


# In the helper, these are what the parent's calls reach.
_TABS, _SERVICE = Tabs(), Future[ServiceAddress]()


@contextmanager
def serving(
    results: Path,
    where: Endpoint | None,
    *,
    hand_over: bool = False,
    contest: ContestSettings | None = None,
    service: Future[ServiceAddress] | None = None,
) -> Iterator[Page]:
    """The results file need not exist yet.

    With `hand_over`, leaving the block first gives every open tab the last table. Beside a
    `contest`, the page reaches its server once the caller has completed `service`.
    """

    def tell(function: Callable[..., None], *args: object) -> None:
        with suppress(ArenaError):  # The games go on even if the page's process has died.
            page.process.call(function, *args)

    given = str(results.absolute()), where.target if where else "", json.dumps(contest)
    with helper_process.start(_serve, *given) as helper:
        address = helper_process.receive(helper, "the page's process did not start")
        page = Page(address, ReaderProcess(helper))
        if service:
            service.add_done_callback(lambda known: tell(_reach_server, known.result()))
        try:
            yield page
        finally:
            if hand_over:
                tell(_hand_over)


def _serve(parent: BinaryIO, results: str, target: str, settings: str) -> None:
    contest = ContestSettings(*fields) if (fields := json.loads(settings)) else None
    listener = listen(endpoint(target) if target else None)
    # Visitors queue at the socket while the rest loads, so the run need not wait for that.
    helper_process.send(url(*listener.getsockname()[:2], contest=contest))
    from arena.web.reader import PageReader

    def end_with_parent() -> None:
        try:
            answer_calls(parent, reader)
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    sys.setswitchinterval(_SWITCH_INTERVAL)
    with PageReader(Path(results)) as reader:
        threading.Thread(target=end_with_parent, daemon=True).start()
        serve(reader, listener, lambda: None, _TABS, contest, _SERVICE)


def _reach_server(reader: object, address: ServiceAddress) -> None:
    _SERVICE.set_result(address)


def _hand_over(reader: object) -> None:
    _TABS.hand_over(_HANDOVER)
