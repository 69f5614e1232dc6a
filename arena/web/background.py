"""Serving the page beside a run, in a helper process.

In a thread, every visitor would take the GIL from the referee, and so time from the bots' clocks.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from arena import helper_process
from arena.model.endpoint import Endpoint, endpoint
from arena.web.listening import listen, serve, url


@contextmanager
def serving(results: Path, where: Endpoint | None) -> Iterator[str]:
    """Gives the page's URL. The results file need not exist yet."""
    with helper_process.start(_serve, str(results.absolute()), where.target if where else "") as it:
        yield helper_process.receive(it, "the page's process did not start")


def _serve(parent: BinaryIO, results: str, target: str) -> None:
    def end_with_parent() -> None:
        parent.read()
        os.kill(os.getpid(), signal.SIGTERM)

    listener = listen(endpoint(target) if target else None)
    # Visitors queue at the socket while the rest loads, so the run need not wait for that.
    helper_process.send(url(*listener.getsockname()[:2]))
    threading.Thread(target=end_with_parent, daemon=True).start()
    serve(Path(results), listener, ready=lambda: None)
