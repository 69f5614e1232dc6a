"""`arena run` in the background, and a bot whose strings a test can pull."""

import contextlib
import ipaddress
import json
import os
import uuid
from pathlib import Path

import psutil

from arena.errors import ArenaError
from arena.results.reader import Results
from support import warm
from support.cli import wait_until

PUPPET = '''
import os, subprocess, sys, time
from pathlib import Path

import arena
from powergrid_bots import arena_bots


class Puppet(arena.Bot):
    """Plays as greedy does. At the start of a game it obeys the files in its `strings` folder."""

    def __init__(self, strings, seconds=0):
        self.strings, self.seconds = Path(strings), seconds
        self.greedy, self.begun = arena_bots()["greedy"](), False

    def act(self, view):
        if not self.begun:
            self.begun = True
            self.obey()
        return self.greedy.act(view)

    def obey(self):
        print("a game begins in", Path(__file__).parent)
        time.sleep(self.seconds)
        # A file that the code named outright would count towards its version.
        if Path(f"{self.strings}/crash").exists():
            raise ValueError("no plan")
        if Path(f"{self.strings}/hang").exists():
            time.sleep(600)
        if Path(f"{self.strings}/exit").exists():
            os._exit(1)
        try:  # one game takes it, and goes on when the new file is deleted
            held = Path(f"{self.strings}/hold").rename(self.strings / f"held-{os.getpid()}")
        except FileNotFoundError:
            return
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        while held.exists():
            time.sleep(0.02)
'''
_SHORT_GAMES = "seed = 1\nrules = { max_rounds = 2 }"
BUILT_IN = """
[[bots]]
name = "greedy"
[[bots]]
name = "random"
[[bots]]
name = "twin"
plugin = "greedy"
"""


def league(folder, bots="", games=8, move="60s", start="120s"):
    """Three built-in bots and yours. With one of yours, a round-robin is eight games."""
    path = folder / "league.toml"
    clock = f'clock = {{ move = "{move}", bank = 0, start = "{start}" }}'
    path.write_text(f"{_SHORT_GAMES}\ngames_per_bot = {games}\n{clock}\n{BUILT_IN}\n{bots}\n")
    return path


def puppet(folder, seconds=0):
    """Its entry in a league file."""
    (folder / "puppet.py").write_text(PUPPET)
    options = f"{{ strings = {json.dumps(str(folder))}, seconds = {seconds} }}"
    return f'[[bots]]\nname = "puppet"\nfile = "puppet.py"\noptions = {options}\n'


def stored(path):
    try:
        with Results(path.with_suffix(".db")) as results:
            return results.count(everything=True)
    except ArenaError:
        return 0


def faults(path):
    with Results(path.with_suffix(".db")) as results:
        games = list(results.games(faults=True))
    return [(seat.bot, seat.fault.kind) for game in games for seat in game.seats if seat.fault]


def moves(path):
    """Every stored game's moves, by its key."""
    with Results(path.with_suffix(".db")) as results:
        records = [results.record(id) for id in list(results.ids())]
    return {record.key: [turn.move for turn in record.moves] for record in records}


class Background:
    """A command in a session of its own. Whatever it starts inherits a mark, and can be found."""

    def __init__(self, folder, *args, stdout=None, prefix=()):
        self._mark = uuid.uuid4().hex
        self._output = folder / f"{self._mark}.out"
        with Path(os.devnull).open() as nothing, self._output.open("w") as output:
            streams, env = (nothing, stdout or output, output), {"TEST_MARK": self._mark}
            self.process = warm.start(args, streams, folder, env, prefix=prefix, new_session=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                if "ray.sweeper" not in " ".join(process.cmdline()):
                    process.kill()
        self.process.wait()
        print(self.output)  # pytest shows it if the test fails

    @property
    def output(self):
        return self._output.read_text(encoding="utf-8")

    def until(self, condition, seconds=120):
        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, "the command has ended"
            return value

        return wait_until(met, seconds)

    def says(self, text):
        self.until(lambda: text in self.output)

    def hold(self):
        """Have the puppet's next game stand still. Returns its process, and what holds it."""
        folder = self._output.parent
        (folder / "hold").touch()
        held = self.until(lambda: next(folder.glob("held-*"), None))
        return psutil.Process(int(held.name.removeprefix("held-"))), held

    def press_ctrl_c(self):
        os.killpg(self.process.pid, 2)

    def status(self):
        """Wait for the command, and for all that it started, to end."""
        status = self.process.wait(180)
        wait_until(lambda: not self.processes())
        return status

    def processes(self):
        # The system shows a fork with its parent's variables, so the command itself has no mark.
        found, own = [], self.process.pid if self.process.poll() is None else None
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid == own or process.environ().get("TEST_MARK") == self._mark:
                    found.append(process)
        return found


def assert_private(processes):
    commands, addresses = [], []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            commands.append(" ".join(process.cmdline()))
            for connection in process.net_connections():
                addresses += [end.ip for end in (connection.laddr, connection.raddr) if end]
    assert any("raylet" in command for command in commands)
    assert not any("dashboard/dashboard.py" in command for command in commands)
    assert addresses
    for address in addresses:
        assert ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


def table(standings):
    """The JSON of standings, less the think times."""
    keys = "elo", "low", "high", "games", "win_rate", "mean_place", "faults"
    return {bot["name"]: [round(bot[key], 4) for key in keys] for bot in standings["bots"]}
