"""The server's log. What goes to `notices` is shown on the organiser's screen as well."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

from arena.terminal.text import plain

log = logging.getLogger("arena.server")
notices = log.getChild("notices")
log.setLevel(logging.INFO)
log.addHandler(logging.NullHandler())

_MAX_BYTES, _OLD_FILES = 10 * 2**20, 3
_TOKEN = re.compile(r"pga_[0-9a-f]{16,}", re.IGNORECASE)  # pasted as a name by mistake, say


@contextmanager
def written_to(logs: Path) -> Iterator[Path]:
    """Gives the file's path. It has a folder of its own, since a bot may be called "server"."""
    path = logs / "server" / "server.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(path, "a", _MAX_BYTES, _OLD_FILES, "utf-8")
    handler.setFormatter(_Format("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ"))
    logging.raiseExceptions = False  # a full disk loses lines, and prints no tracebacks
    with closing(handler), _attached(log, handler):
        yield path


@contextmanager
def shown_by(show: Callable[[str], None]) -> Iterator[None]:
    """Notices are shown on a thread, so that a terminal that stops reading stops no game."""

    class Shown(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            thread.submit(show, record.getMessage())

    with ThreadPoolExecutor(1, "notices") as thread, _attached(notices, Shown()):
        yield


@contextmanager
def _attached(logger: logging.Logger, handler: logging.Handler) -> Iterator[None]:
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Format(logging.Formatter):
    """One line for each event, whatever an entrant has typed, with its time in UTC."""

    converter = staticmethod(time.gmtime)

    def format(self, record: logging.LogRecord) -> str:
        return _TOKEN.sub("[token]", plain(super().format(record)))
