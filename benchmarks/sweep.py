"""The CPU time and peak memory of every command, call and view, at two sizes.

    python -m benchmarks.sweep [ROW...]

A ROW is a name, as it is printed, or a pattern such as 'teams/*'. One that starts with ! is left
out. The larger input is ten times the usual one: 300 teams, 5,000 games, 100 versions of one bot,
or a bot of 100 MB. A row misses its target if its time or its memory grows faster than that.
No row starts Ray, whose processes would not be counted.
"""

import contextlib
import fnmatch
import os
import shlex
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.measure import Figure, report
from benchmarks.running import ARENA
from benchmarks.server import await_line, running
from benchmarks.sweep_inputs import MAKERS

_SCALES = 1, 10
_NOISE = 0.05  # seconds, below which a time says nothing about growth

# The rows are listed by input. Each is a command, a call that starts with `arena.`, a view that
# starts with a slash, or a command that does not end, with the line that says it is ready after
# a bar. What comes before && prepares the row, and is not measured.
_ROWS = {
    "few": {
        "help": "--help",
        "new": "new fresh",
        "bots": "bots",
        "play": "play teams/team0.py greedy greedy --league league.toml",
        "play-web": "play human greedy greedy --web 127.0.0.1:0 | http://",
        "check": "check league.toml",
        "run": "run league.toml --games-per-bot 4 --workers 1",
        "duel": "duel teams/team0.py greedy --max-games {games} --workers 1",
        "tune": "tune keen.py --option margin=0..9 --games {games} --workers 1",
        "versus": "stats league.toml --bot team0 --versus greedy --games {games} --workers 1",
        "arena.play": "arena.play(['greedy'] * 4, seed=1, max_rounds=2 * {scale})",
        "arena.run": "arena.run(dict(bots=['greedy', 'miser']), results='api.db', "
        "games_per_bot=20 * {scale}, workers=1)",
        "arena.duel": "arena.duel('miser', 'greedy', max_games={games}, workers=1)",
        "arena.tune": "arena.tune('keen.py', option='margin=0..9', games={games}, "
        "results='tune.db', workers=1)",
    },
    "teams": {
        "dry-run": "run league.toml --dry-run",
        "play": "play team0 team1 greedy --league league.toml",
        "standings": "standings league.toml",
        "standings-json": "standings league.db --json",
        "standings-bot": "standings league.db --bot team0",
        "baselines": "standings league.db --baselines",
        "head-to-head": "standings league.db --head-to-head",
        "splits": "standings league.db --close --by-board --by-start --times",
        "watch": "watch league.toml --once",
        "games": "games league.toml",
        "games-json": "games league.toml --json",
        "games-csv": "games league.toml --csv",
        "stats": "stats league.toml",
        "stats-bot": "stats league.toml --bot team0",
        "replay": "replay league.toml 1",
        "replay-html": "replay league.toml 1 --html game.html",
        "review": "review league.toml 1 --seat 0",
        "review-bot": "review league.toml --bot team0 --games 2",
        "verify": "verify league.toml",
        "rate": "rate games.csv",
        "backup": "backup league.toml copy.zip",
        "export": "web league.toml --export site",
        "arena.standings": "arena.standings('league.toml')",
        "arena.games": "arena.games('league.toml')",
        "web": "web league.toml --listen 127.0.0.1:0 | http://",
        "page-league": "/data/league",
        "page-names": "/data/names",
        "page-bot": "/data/bot?name=team0",
        "page-games": "/data/games",
        "page-faults": "/data/games?faults",
        "page-replay": "/data/replay?game=1",
        "page-status": "/data/status",
    },
    "versions": {
        "standings-bot": "standings league.toml --bot mine",
        "games": "games league.toml --bot mine@2",
        "duel": "duel mine mine@previous --league league.toml --max-games 4 --workers 1",
        "page-bot": "/data/bot?name=mine",
        "run": "run league.toml --games-per-bot 4 --workers 1",
    },
    "heavy": {
        "standings": "standings league.toml",
        "play": "play net greedy greedy",
        "check": "check net",
        "host": "host net --listen 127.0.0.1:0 | Serving",
        "arena.ask": "arena.ask('net', powergrid.new_game(4, seed=1))",
        "run": "run league.toml --games-per-bot 4 --workers 1",
        "duel": "duel net greedy --max-games 4 --workers 1",
        "backup": "backup league.toml copy.zip",
        "restore": "backup league.toml back.zip && restore other.db back.zip",
    },
    "audited": {"audit": "admin audit league.toml"},
    "contest": {
        "status": "admin status league.toml",
        "code": "admin code league.toml code",
        "final": "run final.toml --dry-run",
        "token-list": "token list league.toml",
        "token-issue": "token issue league.toml --roster roster.txt",
        "token-replace": "token replace league.toml team1",
        "token-revoke": "token revoke league.toml team2",
        "rename": "admin rename league.toml team3 third",
        "hide": "admin hide league.toml team4",
        "extend": "admin extend league.toml team5 2100-01-01",
        "ban": "admin ban league.toml team6",
        "void": "admin void league.toml 2",
        "undo": "admin void league.toml 3 && admin undo league.toml 1",
        "log": "admin log league.toml",
        "serve": "serve league.toml --listen 127.0.0.1:0 --workers 1 | Serving",
        "standings": "standings {server} --bot team0",
        "games": "games {server}",
        "replay": "replay {server} 1",
        "about": "watch {server} --about",
        "page-team": "/data/team",
        "download": "download team0 --from {server}",
        "submit": "submit net --upload --to {server}",
        "withdraw": "withdraw team0 --to {server}",
    },
}
_JOB_GROWTH = {"teams/head-to-head": 100}  # It has a line for each pair.

# A process inherits its parent's peak memory, so a small one stands between.
_MEASURE = """import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))"""
_CALL = """import arena, collections.abc, powergrid
if isinstance(result := {}, collections.abc.Iterator): collections.deque(result, 0)"""
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class _Cost(NamedTuple):
    """The CPU time of some processes, and the peak memory of the largest."""

    seconds: float
    megabytes: float


class _Input:
    """A folder with one league, and its server or page once a row needs that."""

    def __init__(self, kind: str, scale: int, cleanup: contextlib.ExitStack) -> None:
        self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._scale, self._cleanup = scale, cleanup
        MAKERS[kind](self._folder, scale)
        self._token = (self._folder / "token").read_text() if kind == "contest" else ""
        self._server: psutil.Process | None = None
        self._address = self._page = ""

    def measure(self, row: str) -> _Cost:
        if row.startswith("/") or "{server}" in row:
            self._serve()
        filled = row.format(scale=self._scale, games=8 * self._scale, server=self._address)
        *steps, last = filled.split(" && ")
        for step in steps:
            self._command(step)
        before = _so_far(self._server).seconds
        cost = self._view(last) if last.startswith("/") else self._command(last)
        if last.startswith("/") or "{server}" in row:
            server = _so_far(self._server)
            return _Cost(
                cost.seconds + server.seconds - before, max(cost.megabytes, server.megabytes)
            )
        return cost

    def _command(self, text: str) -> _Cost:
        text, _, ready = text.partition(" | ")
        if ready:
            with running(self._folder, *(words := shlex.split(text))) as process:
                await_line(self._folder / f"{words[0]}.out", ready, process)
                return _so_far(psutil.Process(process.pid))
        if text.startswith("arena."):
            command = [sys.executable, "-P", "-c", _CALL.format(text)]
        else:
            command = [*ARENA, *shlex.split(text)]
        done = subprocess.run(
            [sys.executable, "-S", "-P", "-c", _MEASURE, *command],
            cwd=self._folder,
            env=os.environ | {"ARENA_TOKEN": self._token},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode not in ((0, 1, 3) if text.startswith("duel") else (0,)):
            raise RuntimeError(f"{done.stdout[-500:]}{done.stderr[-500:]}")
        return _Cost(*map(float, done.stderr.split()[-2:]))

    def _serve(self) -> None:
        if self._server:
            return
        words = ["web", "league.toml", "--listen", "127.0.0.1:0"]
        if self._token:
            words = ["serve", *words[1:], "--web", "127.0.0.1:0", "--workers", "1"]
        process = self._cleanup.enter_context(running(self._folder, *words))
        output = self._folder / f"{words[0]}.out"
        if self._token:
            self._address = await_line(output, r"at (grpc://\S+)\n", process)[1]
        self._page = await_line(output, r"(http://\S+)/", process)[1]
        self._server = psutil.Process(process.pid)
        self._view("/data/status")

    def _view(self, route: str) -> _Cost:
        """The cost is all the server's, and includes what it works out after answering."""
        request = urllib.request.Request(self._page + route, headers={"Arena-Token": self._token})
        with _direct.open(request) as answer:
            answer.read()
        before = 0.0
        while (now := _so_far(self._server).seconds) > before + 0.02:
            before = now
            time.sleep(0.3)
        return _Cost(0, 0)


def _so_far(process: psutil.Process | None) -> _Cost:
    seconds = megabytes = 0.0
    for each in [process, *process.children(recursive=True)] if process else []:
        with contextlib.suppress(psutil.Error, OSError, IndexError):  # It has ended.
            seconds += sum(each.cpu_times()[:4])
            peak = Path(f"/proc/{each.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            megabytes = max(megabytes, int(peak) / 1024)
    return _Cost(seconds, megabytes)


def figures(patterns: Sequence[str] = ()) -> Iterator[Figure]:
    for kind, rows in _ROWS.items():
        chosen = {f"{kind}/{name}": row for name, row in rows.items()}
        chosen = {name: row for name, row in chosen.items() if _is_chosen(name, patterns)}
        with contextlib.ExitStack() as cleanup:
            inputs = [_Input(kind, scale, cleanup) for scale in _SCALES if chosen]
            for name, row in chosen.items():
                yield _figure(name, row, inputs)


def _is_chosen(name: str, patterns: Sequence[str]) -> bool:
    wanted = [each for each in patterns if not each.startswith("!")] or ["*"]
    unwanted = [each[1:] for each in patterns if each.startswith("!")]
    return any(fnmatch.fnmatch(name, each) for each in wanted) and not any(
        fnmatch.fnmatch(name, each) for each in unwanted
    )


def _figure(name: str, row: str, inputs: Sequence[_Input]) -> Figure:
    try:
        small, large = (each.measure(row) for each in inputs)
    except (RuntimeError, OSError) as error:
        print(error, file=sys.stderr)
        return Figure(f"{name} failed", 1, "", at_most=0)
    growth = max(large.seconds / max(small.seconds, _NOISE), large.megabytes / small.megabytes)
    times = f"{small.seconds:5.2f} to {large.seconds:5.2f} s"
    memory = f"{small.megabytes:3.0f} to {large.megabytes:3.0f} MB"
    most = _JOB_GROWTH.get(name, _SCALES[1])
    return Figure(f"{name:<23}{times}, {memory}", growth, "times", at_most=most)


if __name__ == "__main__":
    asked = sys.argv[1:]
    names = [f"{kind}/{name}" for kind, rows in _ROWS.items() for name in rows]
    if unknown := [each for each in asked if not fnmatch.filter(names, each.removeprefix("!"))]:
        sys.exit(f"There is no row {unknown[0]!r}. Use: {', '.join(names)}")
    sys.exit(not report(figures(asked)))
