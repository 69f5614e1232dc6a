"""Serving the page beside a run, in a helper process.

In a thread, every visitor would take the GIL from the referee, and so time from the bots' clocks.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from arena import helper_process
from arena.errors import ArenaError
from arena.model.endpoint import Endpoint, endpoint
from arena.web.listening import listen, serve, url
from arena.web.tabs import Tabs

_HANDOVER = 15.0  # seconds that a run's end waits, at most, for open tabs to fetch the last table


@contextmanager
def serving(results: Path, where: Endpoint | None, *, hand_over: bool = False) -> Iterator[str]:
    """Gives the page's URL. The results file need not exist yet.

    With `hand_over`, leaving the block first gives every open tab the last table.
    """
    with helper_process.start(_serve, str(results.absolute()), where.target if where else "") as it:
        address = helper_process.receive(it, "the page's process did not start")
        try:
            yield address
        finally:
            if hand_over and it.stdin:
                with suppress(OSError, ArenaError):
                    os.write(it.stdin.fileno(), b"\n")
                    helper_process.receive(it, "the page's process has ended")


def _serve(parent: BinaryIO, results: str, target: str) -> None:
    tabs = Tabs()

    def end_with_parent() -> None:
        if parent.read(1):
            tabs.hand_over(_HANDOVER)
            helper_process.send(None)
            parent.read()
        os.kill(os.getpid(), signal.SIGTERM)

    listener = listen(endpoint(target) if target else None)
    # Visitors queue at the socket while the rest loads, so the run need not wait for that.
    helper_process.send(url(*listener.getsockname()[:2]))
    threading.Thread(target=end_with_parent, daemon=True).start()
    serve(Path(results), listener, lambda: None, tabs)
