"""Everything that changes in a game. The rules read and write it; users see it through `State`.

A `vec` of numbers is never changed once a game holds it, only replaced, so copies share them.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import Portfolio
from powergrid.core.layout import Layout

# What the player to move is asked.
PLACING: Final = 0
OFFERING: Final = 1
BIDDING: Final = 2
SCRAPPING: Final = 3
BUYING: Final = 4
BUILDING: Final = 5
RUNNING: Final = 6
OVER: Final = 7

# Where the Step 3 card is.
IN_DECK: Final = 0
IN_MARKET: Final = 1
GONE: Final = 2

NO_CARDS: Final = vec[i64]()


@final
@mypyc_attr(acyclic=True)
class Company:
    """What a player, or the Trust, owns."""

    def __init__(self, money: i64, portfolio: Portfolio, links: vec[i64]) -> None:
        self.money = money
        self.portfolio = portfolio
        self.stock: i64 = 0
        self.cities: i64 = 0
        self.size: i64 = 0  # of the network
        self.first_slots: i64 = 0  # the cities where it holds the cheapest slot
        self.second_slots: i64 = 0
        self.links = links  # the cheapest path from the network to each city

    def copy(self) -> "Company":
        twin = Company(self.money, self.portfolio, self.links)
        twin.stock = self.stock
        twin.cities = self.cities
        twin.size = self.size
        twin.first_slots = self.first_slots
        twin.second_slots = self.second_slots
        return twin


@final
@mypyc_attr(acyclic=True)
class Game:
    def __init__(
        self, layout: Layout, players: vec[Company], trust: Company | None, order: vec[i64]
    ) -> None:
        self.layout = layout
        self.players = players  # by seat
        self.trust = trust
        self.reserve: i64 = 0  # the Trust's generators that are not on the map
        self.order = order  # seats, first to last
        self.round: i64 = 1
        self.step: i64 = 1
        self.asked: i64 = OFFERING
        self.to_move: i64 = NONE

        self.tracks: i64 = 0  # a stock
        self.one_taken: i64 = 0  # the cities with at least one generator
        self.two_taken: i64 = 0
        self.three_taken: i64 = 0

        self.market: i64 = 0
        self.discount: i64 = NONE  # the plant under the token
        self.active: i64 = 0  # the seats that may still buy a plant this round
        self.sold = False  # whether any has
        self.lot: i64 = NONE  # the plant being bid for, or the fourth that awaits a scrapping
        self.bid: i64 = 0
        self.leader: i64 = NONE
        self.bidders: i64 = 0

        # The deck is the pile, then the Step 3 card, then the buried plants. Once the card is
        # drawn, the buried plants are shuffled and become the pile.
        self.card: i64 = IN_DECK
        self.buried: i64 = 0
        self.unseen: i64 = 0  # the plants that the pile may hold, for all that a player knows
        self.pile_size: i64 = 0
        self.pile_dark: i64 = 0
        self.top_dark = False

        # The two secrets.
        self.pile = NO_CARDS  # from the bottom; those from `pile_size` on have been drawn
        self.shuffle_seed: i64 = 0

    def mover(self) -> Company:
        return self.players[self.to_move]

    def generators_in(self, city: i64) -> i64:
        if not bits.has(self.one_taken, city):
            return 0
        if not bits.has(self.two_taken, city):
            return 1
        return 3 if bits.has(self.three_taken, city) else 2

    def largest_network(self) -> i64:
        largest: i64 = 0
        for player in self.players:
            if player.size > largest:
                largest = player.size
        return largest

    def supply(self) -> i64:
        """The stock that is neither on a track nor held."""
        left = self.layout.tokens - self.tracks
        for player in self.players:
            left -= player.stock
        return left if self.trust is None else left - self.trust.stock

    def without_secrets(self) -> "Game":
        players = vec[Company]([player.copy() for player in self.players])
        trust = None if self.trust is None else self.trust.copy()
        twin = Game(self.layout, players, trust, self.order)
        twin.reserve = self.reserve
        twin.round = self.round
        twin.step = self.step
        twin.asked = self.asked
        twin.to_move = self.to_move
        twin.tracks = self.tracks
        twin.one_taken = self.one_taken
        twin.two_taken = self.two_taken
        twin.three_taken = self.three_taken
        twin.market = self.market
        twin.discount = self.discount
        twin.active = self.active
        twin.sold = self.sold
        twin.lot = self.lot
        twin.bid = self.bid
        twin.leader = self.leader
        twin.bidders = self.bidders
        twin.card = self.card
        twin.buried = self.buried
        twin.unseen = self.unseen
        twin.pile_size = self.pile_size
        twin.pile_dark = self.pile_dark
        twin.top_dark = self.top_dark
        return twin

    def copy(self) -> "Game":
        twin = self.without_secrets()
        twin.pile = self.pile
        twin.shuffle_seed = self.shuffle_seed
        return twin
