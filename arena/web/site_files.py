"""An exported site's data files, and the processes that write its replays.

Those processes import this module, so it needs neither the web server nor the ratings.
"""

import functools
import hashlib
import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path

import orjson
from zlib_ng import zlib_ng

from arena.errors import ArenaError
from arena.results.reader import Results
from arena.web.game_data import Lineage, stored_replay

_BATCH = 25  # replays that a process writes at a time
_GZIP = 16 + zlib_ng.MAX_WBITS  # This asks for the header of gzip.


@contextmanager
def writing_replays(
    results: Path, data: Path, ids: Sequence[int], cores: int
) -> Iterator[Iterator[str]]:
    """Write them on these cores. Gives an item for each one that is done: its problem, if any."""
    batches = [ids[first : first + _BATCH] for first in range(0, len(ids), _BATCH)]
    count = max(min(cores, len(batches)), 1)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        yield chain.from_iterable(pool.map(partial(_write_replays, results, data), batches))
    except BrokenProcessPool:
        raise ArenaError("a process that was writing the replays has ended") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """A pool's workers would outlive a parent that is killed, and each would report Ctrl-C."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _write_replays(path: Path, data: Path, ids: Sequence[int]) -> list[str]:
    results, lineage = _opened(path)
    problems = []
    with results.database.transaction():
        league = results.settings.name
        for id in ids:
            try:
                game = stored_replay(results.record(id), league, lineage, by_round=True)
                game["map"] = _write_map(data, game["map"])
                problems.append("")
            except ArenaError as error:
                game = {"message": "This game has no replay here."}
                problems.append(f"Game {id} has no replay: {error}")
            # The standard encoder would take a seventh of the time of a replay.
            text = orjson.dumps(game, option=orjson.OPT_NON_STR_KEYS)
            (data / f"games/{id}.json.gz").write_bytes(_packed(text))
    return problems


@functools.cache
def _opened(path: Path) -> tuple[Results, Lineage]:
    """A process keeps the file open until it ends, so it reads the bots and boards only once."""
    results = Results(path)
    return results, Lineage(results.entrants(), all_private=True)


@functools.lru_cache(256)
def _write_map(data: Path, drawing: str) -> str:
    """A map is most of a replay, and many games share one, so it is kept apart. Gives its name."""
    name = hashlib.sha256(drawing.encode()).hexdigest()[:16]
    with suppress(FileExistsError), (data / f"maps/{name}.json.gz").open("xb") as file:
        file.write(_packed(json.dumps(drawing).encode()))
    return name


def write_data(path: Path, value: object) -> None:
    path.write_bytes(_packed(json.dumps(value, separators=(",", ":")).encode()))


def _packed(text: bytes) -> bytes:
    """With no date in it, so that an export of the same games has the same bytes."""
    return zlib_ng.compress(text, 6, wbits=_GZIP)
