"""Setting one bot at a table of built-in ones, and watching what becomes of its process."""

import contextlib
import json
import re
import subprocess
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import psutil

from arena.model.bots import BotSpec, Clocks, GameSpec, Installed, Limits
from arena.programs.description import BotConfig
from arena.programs.resolve import Terms, read_bot
from arena.referee import play_game, preflight
from arena.seats.pool import Pool
from powergrid import Rules, load_board
from support.cli import ARENA
from support.leagues import write

BOTS = Path(__file__).parents[1] / "fixtures" / "bots"
GREEDY = BotSpec("greedy", Installed("greedy"), isolate=False)
PATIENT = Clocks(move=30, bank=30, start=120)


def described(name, folder, *, confined=False, **keys):
    """The bot of a league's entry with these keys."""
    return replace(read_bot(BotConfig(**keys), Path(folder), Terms(confined)), name=name)


def file_bot(file, class_name=None, *, isolate=True, memory=None, **options):
    written = f"{file}:{class_name}" if class_name else str(file)
    bot = described(class_name or str(file), BOTS, file=written)
    return replace(bot, options=options, isolate=isolate, limits=Limits(memory))


def faulty(class_name, **settings):
    return file_bot("faulty.py", class_name, **settings)


def stdio_bot(folder, files, command, build=""):
    """Write a bot's folder, and read it as a league would."""
    settings = f'protocol = "stdio"\ncommand = {json.dumps(command)}\n'
    if build:
        settings += f"build = {json.dumps(build)}\n"
    write(folder, files | {"bot.toml": settings})
    return described(folder.name, folder, file=".")


def game(*bots, seats=3, seed=1, board="europe", clocks=PATIENT, max_rounds=3, **rules):
    bots = (*bots, *[GREEDY] * (seats - len(bots)))
    rules = Rules(max_rounds=max_rounds, **rules)
    return GameSpec(seed, load_board(board), rules, clocks, bots, key=7, deal=8)


def moves(record):
    return [(turn.seat, turn.move) for turn in record.moves]


class RecordingPool(Pool):
    """A pool that keeps its bots' output at hand."""

    def __init__(self, **settings):
        self._printed = defaultdict(bytearray)
        super().__init__(lambda name, data: self._printed[name].extend(data), **settings)

    def play(self, *bots, **settings):
        spec = game(*bots, **settings)
        return play_game(spec, [self.seat(bot) for bot in spec.bots])

    def preflight(self, bot, clocks=PATIENT):
        return preflight(self.seat(bot), load_board("europe"), Rules(), 4, clocks)

    def log(self, bot):
        return self._printed[bot.name].decode(errors="replace")

    def pids(self, bot):
        return pids_in(self.log(bot))


def pids_in(text):
    return [int(pid) for pid in re.findall(r"pid (\d+)\s", text)]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextlib.contextmanager
def hosted(bot, *options, listen="127.0.0.1:0", **popen):
    """Run `arena host`. Gives its process, with the HOST:PORT that it serves as `.target`."""
    argv = [*ARENA, "host", str(bot), "--listen", listen, *map(str, options)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            process.target = process.stdout.readline().split("://")[1].strip()
            yield process
        finally:
            process.kill()
