"""A person's turn before it is confirmed."""

from collections import Counter
from collections.abc import Iterator

from powergrid import Build, Buy, Move, State, View


class Draft:
    """Purchases and builds that can still be taken back.

    They are played on a copy whose secrets are made up, so no draft can show a real card.
    """

    def __init__(self, view: View) -> None:
        self._states = [view.sample(0)]
        self._moves: list[Move] = []

    @property
    def state(self) -> State:
        return self._states[-1]

    def add(self, move: Move) -> list[Move]:
        """Raises `IllegalMove`. If the move is final, returns all that is to be played."""
        after = self.state.copy()
        after.play(move)
        if is_final(self.state, move, after):
            return [*_merged(self._moves), move]
        self._moves.append(move)
        self._states.append(after)
        return []

    def take_back(self) -> None:
        if self._moves:
            self._moves.pop()
            self._states.pop()

    def steps(self) -> Iterator[tuple[State, Move, State]]:
        """Each move, between the positions before and after it."""
        return zip(self._states, self._moves, self._states[1:], strict=False)


def is_final(before: State, move: Move, after: State) -> bool:
    """Whether a move ends the turn, or draws a card."""
    return not isinstance(move, Buy | Build) or after.deck != before.deck


def _merged(moves: list[Move]) -> list[Move]:
    """With one purchase for each fuel, since the page buys a token at a time."""
    bought: Counter[str] = Counter()
    for move in moves:
        if isinstance(move, Buy):
            bought[move.fuel] += move.count
    return [Buy(fuel, count) for fuel, count in bought.items()] or moves
