"""The floor of every table."""

from mypy_extensions import mypyc_attr

import arena
from powergrid import Move, View


@mypyc_attr(allow_interpreted_subclasses=True)
class Random(arena.Bot):
    """Picks any listed move."""

    def act(self, view: View) -> Move:
        return self.rng.choice(view.legal_moves())
