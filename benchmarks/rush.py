"""A deadline's rush: every team uploads in the last ten seconds, and then the server fails.

    python -m benchmarks.rush [TEAMS] [SEED] [WORKERS]

A third of the teams use the page, and half hang up without a verdict. Most send twice, and one of
the two may be broken. The server is killed as soon as it has acknowledged the last upload. It is
started again, and stopped after its first verdict. The final must then play each team's last good
upload. `benchmarks.chaos` includes this.
"""

import contextlib
import hashlib
import http.client
import json
import math
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from arena.client.calls import Client
from arena.errors import ArenaError
from arena.model.leagues import endpoint
from arena.programs.store import Store
from arena.results.arrivals import waiting
from arena.results.reader import Results
from arena.results.tokens import Tokens
from benchmarks.measure import Figure, report
from benchmarks.running import arena
from benchmarks.server import await_line, running

_CONTEST = """
rules.max_rounds = 1
clock = {{ move = "30s", start = "120s" }}
boards = ["north_america"]
bots = ["greedy"]
[server]
uploads = true
bots_per_owner = 1
closes = {closes}
"""
_FINAL = """
rules.max_rounds = 1
schedule = "gauntlet"
games_per_bot = 1
boards = ["europe"]
bots = [{ entrants = "contest.toml" }, { name = "greedy", baseline = true }]
"""
_GOOD = """
import time
from powergrid_bots import Greedy

class Ours(Greedy):
    mark = {mark!r}

    def act(self, view):
        time.sleep(0.1 if view.board.id == "north_america" else 0)  # The final need not be slow.
        return super().act(view)
"""
_BROKEN = "raise RuntimeError({mark!r})"
_HISTORIES = [_GOOD], [_BROKEN, _GOOD], [_GOOD, _BROKEN], [_GOOD, _GOOD]
_DAY = 86_400
_PATIENCE = 60  # seconds for an acknowledgement that is overdue
_FIRST_BY, _SECOND_BY = 1.0, 0.5  # A team sends no later than these seconds before the deadline.


@dataclass
class _Team:
    """What one team sends, and how long each upload waited for its acknowledgement."""

    name: str
    token: str
    history: list[str]
    by_page: bool
    hangs_up: bool
    early: float  # It begins this many seconds before the deadline.
    delays: list[float] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    last_good: str | None = None  # the digest of the last one that it sent in time and is good

    def rush(self, address: str, page: str, closes: float, held: contextlib.ExitStack) -> None:
        client = held.enter_context(Client(endpoint(address), self.token))
        client.contest()
        time.sleep(max(0, closes - self.early - time.time()))
        for number, template in enumerate(self.history):
            code = template.format(mark=f"{self.name}, try {number}").encode()
            if (sent := time.time()) > closes - _SECOND_BY and number:
                return
            if template is _GOOD:
                self.last_good = hashlib.sha256(code).hexdigest()
            try:
                call = self._post(page, code, sent) if self.by_page else self._send(client, code)
            except (ArenaError, OSError) as error:
                self.refusals.append(f"{self.name}: {error}")
            else:
                self.delays.append(time.time() - sent)
                held.push(call)

    def _send(self, client: Client, code: bytes) -> contextlib.ExitStack:
        """Returns once the server has acknowledged the upload, with whatever is still open."""
        responses = client.upload(self.name, "bot.py", len(code), [code])
        next(response for response in responses if response.HasField("received"))
        held = contextlib.ExitStack()
        if not self.hangs_up:  # Otherwise dropping the responses cancels the call.
            held.callback(lambda: responses)
        return held

    def _post(self, page: str, code: bytes, sent: float) -> contextlib.ExitStack:
        """The page acknowledges an upload by listing it."""
        headers, held = {"Arena-Token": self.token}, contextlib.ExitStack()
        upload = held.enter_context(contextlib.closing(http.client.HTTPConnection(page)))
        upload.request("POST", f"/data/team/upload?name={self.name}&file=bot.py", code, headers)
        with contextlib.closing(http.client.HTTPConnection(page)) as tab:
            while time.time() < sent + _PATIENCE:
                time.sleep(0.25)
                tab.request("GET", "/data/team", headers=headers)
                team = json.load(tab.getresponse()).get("team") or {"uploads": []}
                if any(each["arrived"] + 1 >= 1000 * sent for each in team["uploads"]):
                    if self.hangs_up:
                        held.close()
                    return held
                if team.get("refusal"):
                    raise ArenaError(team["refusal"])
        raise ArenaError("the page never listed its upload")


def rush(
    count: int = 200, seed: int = 1, workers: int = 2, window: float = 10, *, timed: bool = True
) -> Iterator[Figure]:
    """The teams have `window` seconds. Unless it is `timed`, the server's deadline is far off."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        contest = folder / "contest.db"
        tokens = Tokens(contest).issue([f"team{number}" for number in range(count)])
        teams = [
            _Team(
                *holder,
                history=_HISTORIES[number % len(_HISTORIES)],
                by_page=number % 3 == 2,
                hangs_up=rng.random() < 0.5,
                early=rng.uniform(_FIRST_BY, window),
            )
            for number, holder in enumerate(tokens.items())
        ]
        left = _serve(folder, teams, workers, window, timed)
        (folder / "final.toml").write_text(_FINAL)
        arena("run", folder / "final.toml", "--workers", workers)
        played = _code_played(folder / "final.db")
        with Results(contest) as results:
            unjudged = len(waiting(results))
    refusals = [refusal for team in teams for refusal in team.refusals]
    print(*refusals, sep="\n", end="\n" if refusals else "", file=sys.stderr)
    delays = [delay for team in teams for delay in team.delays]
    wrong = sum(played.get(team.name) != team.last_good for team in teams)
    yield Figure(f"rush: uploads of {count} teams", len(delays), "")
    yield Figure("rush: slowest acknowledgement", max(delays), "s", at_most=2)
    yield Figure("rush: sent in time, and not taken", len(refusals), "", at_most=0)
    yield Figure("rush: waiting after the kill", left[0], "", at_least=1)
    yield Figure("rush: waiting after the stop", left[1], "", at_least=1)
    yield Figure("rush: waiting after the final", unjudged, "", at_most=0)
    yield Figure("rush: teams without their last good upload", wrong, "", at_most=0)


def _serve(
    folder: Path, teams: list[_Team], workers: int, window: float, timed: bool
) -> tuple[int, int]:
    """Returns how many uploads wait after the kill, and after the stop."""

    def set_deadline(closes: float) -> None:
        when = datetime.fromtimestamp(closes, UTC).isoformat()
        (folder / "contest.toml").write_text(_CONTEST.format(closes=when))

    def end(server: "subprocess.Popen[bytes]", number: signal.Signals) -> int:
        server.send_signal(number)
        server.wait()
        return _waiting(folder)

    set_deadline(closes := time.time() + _DAY)
    if timed:
        began = time.time()
        with _serving(folder, workers):  # This shows how long a start takes.
            start = time.time() - began
        set_deadline(closes := math.ceil(time.time() + 2 * start + window))
    with _serving(folder, workers) as (server, address, page), contextlib.ExitStack() as held:
        ends = closes if timed else time.time() + window
        with ThreadPoolExecutor(len(teams)) as threads:
            list(threads.map(lambda team: team.rush(address, page, ends, held), teams))
        killed = end(server, signal.SIGKILL)
    with _serving(folder, workers) as (server, _, _):
        while _waiting(folder) == killed > 0 and server.poll() is None:
            time.sleep(0.05)
        return killed, end(server, signal.SIGTERM)


@contextlib.contextmanager
def _serving(folder: Path, workers: int) -> Iterator[tuple["subprocess.Popen[bytes]", str, str]]:
    flags = "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", "--workers", str(workers)
    with running(folder, "serve", "contest.toml", *flags) as server:
        address = await_line(folder / "serve.out", r"Serving .* at grpc://(\S+)\n", server)[1]
        page = await_line(folder / "serve.out", r"page is at http://([^/\s]+)", server)[1]
        yield server, address, page


def _waiting(folder: Path) -> int:
    with Results(folder / "contest.db") as results:
        return len(waiting(results))


def _code_played(final: Path) -> dict[str, str]:
    """The digest of the one file of each team that has played in the final."""
    store = Store.beside(final)
    with Results(final) as results:
        teams = [bot for bot in results.entrants() if bot.owner_id and results.totals(bot)[0]]
    return {bot.name: store.bundle(bot.bundle).files[0].digest for bot in teams}


if __name__ == "__main__":
    sys.exit(not report(rush(*map(int, sys.argv[1:]))))
