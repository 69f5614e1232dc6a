"""All that every player can see. `State` and `View` both have it."""

from typing import SupportsIndex

from mypy_extensions import i64, mypyc_attr

from powergrid.board import Board
from powergrid.components import Phase, Plant
from powergrid.core import bits, stock
from powergrid.core.bits import NONE
from powergrid.core.game import BIDDING, IN_DECK, IN_MARKET, OVER, SCRAPPING, Company, Game
from powergrid.moves import Move, bounded, integer
from powergrid.options import Rules
from powergrid.parts import Auction, Deck, Player, Trust
from powergrid.rules import bureaucracy, deck, market, network, resources, turns


@mypyc_attr(acyclic=True)
class Position:
    """The questions that a state and a view both answer.

    Where `seat` is left out, it is the view's own, or in a state the seat to move.
    """

    __slots__ = ("_game",)

    def __init__(self, game: Game) -> None:
        self._game = game

    @property
    def board(self) -> Board:
        return self._game.layout.board

    @property
    def rules(self) -> Rules:
        return self._game.layout.rules

    @property
    def seats(self) -> int:
        return self._game.layout.seats

    @property
    def areas(self) -> tuple[str, ...]:
        """The areas in play."""
        return self._game.layout.zone.areas

    @property
    def cities(self) -> tuple[str, ...]:
        """The cities in play."""
        return self._game.layout.zone.cities

    @property
    def step2_cities(self) -> int:
        """The size of network that starts Step 2."""
        return self._game.layout.step2_cities

    @property
    def end_cities(self) -> int:
        """The size of network that ends the game."""
        return self._game.layout.end_cities

    @property
    def round(self) -> int:
        return self._game.round

    @property
    def step(self) -> int:
        return self._game.step

    @property
    def phase(self) -> Phase:
        return turns.PHASES[self._game.asked]

    @property
    def is_over(self) -> bool:
        return self._game.asked == OVER

    @property
    def to_move(self) -> int | None:
        """The seat whose turn it is, or None when the game is over."""
        return None if self._game.to_move == NONE else int(self._game.to_move)

    @property
    def order(self) -> tuple[int, ...]:
        """The seats in player order. The Trust, which is not listed, acts between the two."""
        return tuple([int(seat) for seat in self._game.order])

    @property
    def players(self) -> tuple[Player, ...]:
        """By seat."""
        return tuple([self._player(seat) for seat in range(self._game.layout.seats)])

    @property
    def trust(self) -> Trust | None:
        """The third party of a two-player game."""
        trust = self._game.trust
        if trust is None:
            return None
        cities = self._game.layout.zone.listed(trust.cities)
        return Trust(trust.portfolio.plants, stock.by_name(trust.stock), cities, self._game.reserve)

    @property
    def market(self) -> tuple[Plant, ...]:
        """Every face-up plant, lowest first."""
        return self._plants(self._game.market)

    @property
    def current_market(self) -> tuple[Plant, ...]:
        """The plants that can be offered."""
        return self._plants(market.current(self._game))

    @property
    def future_market(self) -> tuple[Plant, ...]:
        return self._plants(self._game.market & ~market.current(self._game))

    @property
    def step3_in_market(self) -> bool:
        """Whether the Step 3 card has come up in this auction phase."""
        return self._game.card == IN_MARKET

    @property
    def discount(self) -> Plant | None:
        """The plant under the discount token."""
        game = self._game
        return None if game.discount == NONE else game.layout.catalogue.plants[game.discount]

    @property
    def auction(self) -> Auction | None:
        """The bidding under way."""
        game = self._game
        if game.asked != BIDDING:
            return None
        plant = game.layout.catalogue.plants[game.lot]
        return Auction(plant, game.bid, game.leader, tuple(bits.listed(game.bidders)))

    @property
    def active(self) -> tuple[int, ...]:
        """The seats that are not yet done with this auction phase."""
        return tuple(bits.listed(self._game.active))

    @property
    def sold(self) -> bool:
        """Whether a player has bought a plant in this auction phase."""
        return self._game.sold

    @property
    def scrapping(self) -> Plant | None:
        """The fourth plant, while its buyer chooses an older one to scrap."""
        game = self._game
        return game.layout.catalogue.plants[game.lot] if game.asked == SCRAPPING else None

    @property
    def deck(self) -> Deck:
        game = self._game
        return Deck(
            size=deck.size(game),
            top=deck.top_back(game),
            unseen=self._plants(game.unseen),
            dark=game.pile_dark,
            buried=self._plants(game.buried),
            step3=game.card == IN_DECK,
        )

    @property
    def tracks(self) -> dict[str, int]:
        """The tokens on sale, by fuel."""
        return stock.by_name(self._game.tracks)

    @property
    def supply(self) -> dict[str, int]:
        """The tokens that are neither on sale nor held."""
        return stock.by_name(self._game.supply())

    @property
    def refill(self) -> dict[str, int]:
        """What a round of this Step adds to the tracks, as far as the supply lasts."""
        return stock.by_name(self._game.layout.refills[self._game.step - 1])

    def legal_moves(self) -> list[Move]:
        """The moves on offer, in a fixed order with `Pass` last.

        Each offer and bid is listed at its minimum. Any higher one that you can pay is legal too.
        """
        return turns.legal_moves(self._game)

    def player(self, seat: SupportsIndex | None = None) -> Player:
        return self._player(self._seat_or_own(seat))

    def plant(self, number: SupportsIndex) -> Plant:
        """The plant with this number, wherever it is."""
        return self._game.layout.catalogue.plants[self._rank(number)]

    def cost(self, move: Move | object) -> int:
        """The Elektro that a move costs; for an offer or a bid, if it wins."""
        return turns.cost(self._game, self._company(None), move)

    def min_bid(self, plant: SupportsIndex) -> int:
        return market.minimum_bid(self._game, self._rank(plant))

    def fuel_cost(self, fuel: str, count: SupportsIndex = 1) -> int | None:
        """The price of the cheapest `count` tokens, or None if the track has too few."""
        kind, wanted = stock.fuel_named(fuel), bounded(integer(count))
        if not 0 <= wanted <= stock.amount(self._game.tracks, kind):
            return None
        return int(resources.price(self._game, kind, wanted))

    def city_cost(self, city: str, seat: SupportsIndex | None = None) -> int | None:
        """The slot plus the path, or None if this seat cannot build there in this Step."""
        game, player = self._game, self._company(seat)
        if city not in game.layout.zone.ranks and any(c.id == city for c in self.board.cities):
            return None
        site = self._site(city)
        if not bits.has(network.open_to(game, player), site):
            return None
        return int(network.price(game, player, site))

    def city_costs(self, seat: SupportsIndex | None = None) -> dict[str, int]:
        """`city_cost` for each city where this seat can build, whatever its money."""
        game, player = self._game, self._company(seat)
        sites = bits.listed(network.open_to(game, player))
        return {self.cities[site]: int(network.price(game, player, site)) for site in sites}

    def path_cost(self, city: str, seat: SupportsIndex | None = None) -> int:
        """The cheapest path from this seat's network to any city in play; 0 with no network."""
        return self._company(seat).links[self._site(city)]

    def distance(self, a: str, b: str) -> int:
        """The cheapest path between two cities in play."""
        return self._game.layout.zone.distances[self._site(a)][self._site(b)]

    def slots(self, city: str) -> tuple[int | str, ...]:
        """Who holds each taken slot of a city in play, cheapest first: a seat, or "trust"."""
        return network.owners(self._game, self._site(city))

    def income(self, cities: SupportsIndex) -> int:
        """What supplying this many cities pays."""
        return bureaucracy.income(self._game, max(bounded(integer(cities)), i64(0)))

    def __repr__(self) -> str:
        turn = "" if self.is_over else f", seat {self.to_move} to move"
        where = f"round {self.round}, Step {self.step}, {self.phase}{turn}"
        return f"<{type(self).__name__} on {self.board.id}: {where}>"

    def _own_seat(self) -> i64:
        return max(self._game.to_move, i64(0))

    def _seat_or_own(self, seat: SupportsIndex | None) -> i64:
        if seat is None:
            return self._own_seat()
        number = bounded(integer(seat))
        if not 0 <= number < self._game.layout.seats:
            raise ValueError(f"there is no seat {seat}: they are 0 to {self.seats - 1}")
        return number

    def _company(self, seat: SupportsIndex | None) -> Company:
        return self._game.players[self._seat_or_own(seat)]

    def _player(self, seat: i64) -> Player:
        game = self._game
        company = game.players[seat]
        portfolio = company.portfolio
        if game.asked == SCRAPPING and seat == game.to_move:
            portfolio = game.layout.catalogue.portfolio(portfolio.members | bits.only(game.lot))
        return Player(seat, company, portfolio, game.layout.zone)

    def _plants(self, members: i64) -> tuple[Plant, ...]:
        return self._game.layout.catalogue.listed(members)

    def _rank(self, number: SupportsIndex) -> i64:
        catalogue = self._game.layout.catalogue
        plant = catalogue.find(bounded(integer(number)), catalogue.everything)
        if plant == NONE:
            raise ValueError(f"there is no plant {number}")
        return plant

    def _site(self, city: str) -> i64:
        return network.city_named(self._game, city)
