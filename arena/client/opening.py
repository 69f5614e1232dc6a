"""Opening the league that a user names, which is a file or a server's address."""

import os
import re
from pathlib import Path

from arena.loading import paths
from arena.model.endpoint import endpoint
from arena.reports.reader import FileReader, LeagueReader


def is_address(source: str | os.PathLike[str]) -> bool:
    if not isinstance(source, str):
        return False
    return bool(re.search(r"://|:\d+/?$", source)) and not paths.is_file(source)


def open_league(
    source: str | os.PathLike[str],
    *,
    results: str | os.PathLike[str] | None = None,
    token: str | None = None,
    ca: Path | None = None,
) -> LeagueReader:
    """`source` is a league file, a results file or an address. Use the reader in a `with`."""
    if not is_address(source):
        path = paths.results_file(Path(source)) if results is None else Path(results)
        return FileReader(path, for_organiser=True)
    from arena.client.calls import Client  # Reading a file does not wait for gRPC.
    from arena.client.reader import RemoteReader

    return RemoteReader(Client(endpoint(str(source)), token or os.environ.get("ARENA_TOKEN"), ca))
