"""The class that every Python bot extends."""

from random import Random

from powergrid import Move, View


class Bot:
    rng: Random

    def act(self, view: View) -> Move:
        raise NotImplementedError
