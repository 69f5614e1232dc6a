"""Rating a server's games in a process of its own.

SQLite and NumPy give up the interpreter's lock hundreds of times for one table. On a thread, that
means as many waits behind the games, and with many bots the games would wait for it in turn.
"""

import asyncio
import contextlib
import os
import pickle
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from arena.errors import ArenaError
from arena.results.values import Game
from arena.standings.values import Standings

_LATEST_GAMES = 5
_LENGTH = 8  # bytes before each pickle


class Snapshot(NamedTuple):
    standings: Standings
    latest: list[Game]
    faults: list[str]  # lines for the organiser, about the games since the last snapshot
    cost: float  # CPU seconds


@contextlib.asynccontextmanager
async def snapshots(results: Path) -> AsyncIterator[Callable[[], Awaitable[Snapshot]]]:
    """Gives a function that takes one. The process ends with its input, so after `kill -9` too."""
    program = f"from {__name__} import answer; answer()"
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", program, str(results)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,  # after Ctrl-C, it still has the last table to make
    )

    async def take() -> Snapshot:
        assert child.stdin
        assert child.stdout
        child.stdin.write(b"?")
        try:
            length = int.from_bytes(await child.stdout.readexactly(_LENGTH))
            answer: Snapshot | str = pickle.loads(await child.stdout.readexactly(length))
        except asyncio.IncompleteReadError:
            answer = "the process that rates the games has ended. Start the server again"
        if isinstance(answer, str):
            raise ArenaError(answer)
        return answer

    try:
        yield take
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.communicate()


def answer() -> None:
    """The child's work: a snapshot for each byte of its input, or else what went wrong."""
    from arena.standings.scoreboard import Scoreboard
    from arena.tournament.fault_lines import FaultLines

    path = Path(sys.argv[1])
    try:
        with Scoreboard(path) as board:
            faults = FaultLines(board.results, path.with_suffix(".logs"))
            while os.read(sys.stdin.fileno(), 1):
                started = time.process_time()
                standings = board.standings()
                latest = list(board.results.games(newest_first=True, limit=_LATEST_GAMES))
                lines = list(faults.new())
                _send(Snapshot(standings, latest, lines, time.process_time() - started))
    except ArenaError as error:
        _send(str(error))


def _send(answer: Snapshot | str) -> None:
    data = pickle.dumps(answer)
    try:
        sys.stdout.buffer.write(len(data).to_bytes(_LENGTH) + data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(0)  # the server has been killed
