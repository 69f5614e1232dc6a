"""What a server tells its page of its own state, for `/healthz` and `/metrics`."""

from collections.abc import Mapping
from typing import NamedTuple

PATIENCE = 30.0  # seconds for which a part of the server may be silent and still count as well


class Vitals(NamedTuple):
    """A server's state at one moment. Anybody may see it, so it has no name, path or message."""

    troubles: tuple[str, ...]  # why games have stopped, where the reason is the server's
    games: int  # all that were ever stored
    faults: Mapping[str, int]  # in those games, by kind
    void_games: int  # since the server started
    games_under_way: int
    bots_online: int
    waiting_uploads: int
    workers: int
    free_bytes: int
    reserve_bytes: int
