"""A finished game as a server tells it: what the players saw, and not the seed of its deal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from arena.model.record import Record, Turn
from powergrid import State, View


@dataclass(frozen=True)
class SeenRecord(Record):
    """Each of its states agrees with a view, and has a made-up order of the unseen cards.

    So a move that draws a card does not lead to the next state: take that from `state`.
    """

    views: Sequence[View] = field(default=(), repr=False)  # before each move, and after the last
    seeds: Mapping[int, int] = field(default_factory=dict, repr=False)  # of the reader's own seats

    def state(self, moves: int) -> State:
        """The position after so many moves."""
        return self.views[moves].sample(0)

    def opening(self) -> State:
        return self.state(0)

    def positions(self) -> Iterator[tuple[State, Turn]]:
        return ((self.state(number), turn) for number, turn in enumerate(self.moves))
