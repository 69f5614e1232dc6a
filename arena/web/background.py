"""The page beside a run, in a process of its own.

In a thread, every visitor would take the interpreter's lock from the referee, and so time from
the bots' clocks.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arena.errors import ArenaError
from arena.model.endpoint import Endpoint, endpoint
from arena.web.listening import listen, serve, url


@contextmanager
def serving(results: Path, where: Endpoint | None) -> Iterator[str]:
    """Gives the page's URL. The results file need not exist yet."""
    command = [sys.executable, "-P", "-m", __name__, str(results.absolute())]
    with subprocess.Popen(
        [*command, *([where.target] if where else [])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # the page outlasts Ctrl-C for as long as the run does
    ) as child:
        try:
            assert child.stdout
            answer = child.stdout.readline().strip()
            if not answer.startswith("http://"):
                raise ArenaError(answer or "the page's process did not start")
            yield answer
        finally:
            child.kill()


def _main(results: str, target: str | None = None) -> None:
    """Writes a line, the URL or else an error, and serves until its input is closed."""
    try:
        listener = listen(endpoint(target) if target else None)
    except ArenaError as error:
        os.write(sys.stdout.fileno(), f"{error}\n".encode())
        return
    # Visitors queue at the socket while the rest loads, so the run need not wait for that.
    os.write(sys.stdout.fileno(), f"{url(*listener.getsockname()[:2])}\n".encode())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    serve(Path(results), listener, ready=lambda: None)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    _main(*sys.argv[1:])
