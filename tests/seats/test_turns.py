"""Games that share a machine's cores."""

import threading

from arena.referee import play_game
from support.tables import GREEDY, RecordingPool, file_bot, game


class Cores(threading.Semaphore):
    taken = 0

    def __enter__(self):
        self.taken += 1
        return super().__enter__()


def test_only_a_bot_in_a_process_of_its_own_waits_for_a_core():
    spec, cores = game(file_bot("steady.py"), GREEDY), Cores(1)
    with RecordingPool() as pool:
        record = play_game(spec, list(map(pool.seat, spec.bots)), cores=cores)
    assert cores.taken == record.seats[0].decisions > 0
    assert cores.acquire(blocking=False)
