"""A board's plants and tables, in a form that compiled code reads quickly."""

from functools import lru_cache
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import FUELS, Board, Plant

COAL: Final = 0
GAS: Final = 1  # hybrids burn this and the next
OIL: Final = 2
URANIUM: Final = 3
HYBRID: Final = 4
TRACKS: Final = 4
KINDS: Final = (*FUELS, "hybrid", "green")
MOST_PLANTS: Final = 3


@final
class Card:
    """A plant. `kind` is its place in KINDS, and `bit` stands for it in a set."""

    def __init__(self, plant: Plant, rank: i64) -> None:
        self.number: i64 = plant.number
        self.kind: i64 = KINDS.index(plant.fuel)
        self.burns: i64 = plant.burns
        self.powers: i64 = plant.powers
        self.rank = rank
        self.bit: i64 = i64(1) << rank


@final
class Fleet:
    """Plants that one player might own, or run together."""

    def __init__(self, cards: list[Card]) -> None:
        self.cards = cards
        self.members: i64 = 0
        self.capacity: i64 = 0
        self.burns: i64 = 0
        self.highest: i64 = 0
        self.need = vec[i64]([0] * len(KINDS))  # for one run
        self.parts: list[Fleet] = []  # every choice of these plants, the strongest first
        self.grown: list[Fleet | None] = []  # by the rank of a plant that joins
        for card in cards:
            self.members |= card.bit
            self.capacity += card.powers
            self.burns += card.burns
            self.highest = max(self.highest, card.number)
            self.need[card.kind] += card.burns


@final
class Box:
    """What is the same in every game on a board."""

    def __init__(self, board: Board) -> None:
        self._cards = {p.number: Card(p, rank) for rank, p in enumerate(board.plants)}
        self._fleets: dict[int, Fleet] = {}
        self._payout = vec[float]([float(amount) for amount in board.payout])
        self.slot_costs = vec[i64](board.slot_costs)
        self.max_cities: i64 = board.max_cities
        # By fuel and by the tokens on its track, which lie on the dearest spaces: their total.
        self._totals = vec[vec[i64]]([_totals(board.prices[fuel]) for fuel in FUELS])

    def card(self, number: int) -> Card:
        return self._cards[number]

    def fleet(self, members: i64) -> Fleet:
        fleet = self._fleets.get(members)
        if fleet is None:
            fleet = Fleet([card for card in self._cards.values() if card.bit & members])
            if len(fleet.cards) > MOST_PLANTS:
                return fleet  # it lasts only until one is scrapped, and there are too many to keep
            parts, part = [fleet], members
            while part:
                part = (part - 1) & members
                parts.append(self.fleet(part))
            fleet.parts = sorted(parts, key=_weakness)
            self._fleets[members] = fleet
        return fleet

    def joined(self, fleet: Fleet, card: Card) -> Fleet:
        """`fleet(fleet.members | card.bit)`, but quicker."""
        if not fleet.grown:
            fleet.grown = [None] * len(self._cards)
        grown = fleet.grown[card.rank]
        if grown is None:
            grown = fleet.grown[card.rank] = self.fleet(fleet.members | card.bit)
        return grown

    def income(self, cities: i64) -> float:
        return self._payout[min(cities, len(self._payout) - 1)]

    def spaces(self, fuel: i64) -> i64:
        return len(self._totals[fuel]) - 1

    def price(self, fuel: i64, level: i64, count: i64) -> i64:
        """Of the cheapest `count` tokens, on a track that holds `level`: at least as many."""
        totals = self._totals[fuel]
        return totals[level] - totals[level - count]


@lru_cache(maxsize=16)
def box_of(board: Board) -> Box:
    return Box(board)


def _weakness(fleet: Fleet) -> int:
    return -fleet.capacity


def _totals(prices: tuple[int, ...]) -> vec[i64]:
    return vec[i64]([sum(prices[len(prices) - level :]) for level in range(len(prices) + 1)])
