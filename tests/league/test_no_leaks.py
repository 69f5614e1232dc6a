"""However long a league goes on, it holds no more memory, files or threads."""

import threading
import weakref

import psutil

from arena.cli.main import main
from arena.results.writer import Writer
from support import runs
from support.cli import wait_until
from support.scripted import Scripted
from support.tables import RecordingPool, faulty


def test_a_run_lets_go_of_its_games_and_opens_no_more_files(tmp_path, monkeypatch):
    stored, held, files, store = weakref.WeakSet(), [], [], Writer.store

    def watched(writer, records):
        stored.update(records)
        held.append(len(stored))
        files.append(psutil.Process().num_fds())
        return store(writer, records)

    monkeypatch.setattr(Writer, "store", watched)
    league = runs.league(tmp_path, '[[bots]]\nname = "other"\nplugin = "random"', games=80)
    assert main(["run", str(league), "--workers", "1"]) == 0
    assert runs.stored(league) == len(held) == 80
    assert max(held) < 5
    assert files[-1] <= max(files[: len(files) // 2])


def test_streams_and_dead_children_leave_no_file_or_thread_behind():
    us = psutil.Process()
    with RecordingPool() as pool, Scripted() as server:

        def play(games):
            for _ in range(games):
                bots = faulty("Dies", round=1), faulty("Sensible"), server.bot
                dead, *others = pool.play(*bots, max_rounds=1).seats
                assert [dead.fault.kind, *(seat.fault for seat in others)] == ["crash", None, None]

        play(1)
        files, threads = us.num_fds(), len(_ours())
        play(3)
        wait_until(lambda: us.num_fds() <= files and len(_ours()) <= threads)


def _ours():
    """Every Python thread but those of the scripted bot's pool."""
    return [each for each in threading.enumerate() if not each.name.startswith("ThreadPool")]
