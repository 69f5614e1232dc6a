"""A position, read once through its public queries and then kept up to date cheaply."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid import FUELS, Plant, Position
from powergrid_bots.planning.chart import Chart, chart_of
from powergrid_bots.planning.fleets import TRACKS, Fleet
from powergrid_bots.planning.weights import Weights

FAR: Final = 1 << 30  # more than any path, price or purse
LONGEST_ROUTE: Final = 12
_NO_ROUTE: Final = vec[i64]([0] * (LONGEST_ROUTE + 1))


@final
@mypyc_attr(acyclic=True)
class Route:
    """The cities that a player would add next, in order. `costs[n]` is what the first n cost."""

    def __init__(self) -> None:
        self.length: i64 = 0
        self.cities = _NO_ROUTE[:]
        self.costs = _NO_ROUTE[:]
        self.stale = True

    def affordable(self, money: i64) -> i64:
        count: i64 = 0
        while count < self.length and self.costs[count + 1] <= money:
            count += 1
        return count


@final
@mypyc_attr(acyclic=True)
class Firm:
    """One player, and the weights by which they are thought to play."""

    def __init__(self, seat: i64, weights: Weights, chart: Chart) -> None:
        self.seat = seat
        self.weights = weights
        self.turn: i64 = 0  # in player order: 0 is first to offer, and last to buy and build
        self.money: i64 = 0
        self.plants: tuple[Plant, ...] = ()
        self.fleet: Fleet = chart.box.fleet(0)
        self.stock = vec[i64]([0] * TRACKS)
        self.fuelled: i64 = 0  # the capacity that this stock can run
        self.size: i64 = 0
        self.cities: i64 = 0  # a bit for each
        self.links = vec[i64]([FAR] * chart.size)  # the cheapest path to each city
        self.route = Route()


@final
@mypyc_attr(acyclic=True)
class Survey:
    """If the position is a state that is played on, call `update` after each turn."""

    def __init__(self, position: Position, weights: list[Weights]) -> None:
        self.position = position
        self.chart = chart = chart_of(position)
        self.box = chart.box
        self.end: i64 = position.end_cities
        self.last_round: i64 = position.rules.max_rounds
        self.firms = [Firm(seat, each, chart) for seat, each in enumerate(weights)]
        self.taken = vec[i64]([0] * chart.size)  # slots, by city
        self.tracks = vec[i64]([0] * TRACKS)
        self.refill = vec[i64]([0] * TRACKS)
        self.round: i64 = 0
        self.step: i64 = 0
        self.trust: Fleet = chart.box.fleet(0)
        self._trust_cities: i64 = 0
        for firm in self.firms:
            self._read_firm(firm)
        self._read_table()
        self.read_tracks()

    def update(self, firm: Firm) -> None:
        """Take in a turn of this player's, and all that followed from it but the fuel tracks."""
        self._read_firm(firm)
        self._read_table()

    def read_tracks(self) -> None:
        _read_fuel(self.position.tracks, self.tracks)

    def read_order(self) -> None:
        for turn, seat in enumerate(self.position.order):
            self.firms[seat].turn = turn

    def _read_firm(self, firm: Firm) -> None:
        player = self.position.player(firm.seat)
        firm.money = player.money
        firm.fuelled = player.fuelled_capacity
        _read_fuel(player.fuel, firm.stock)
        if player.plants is not firm.plants:
            firm.plants = player.plants
            firm.fleet = self._fleet(player.plants)
        if player.city_count != firm.size:
            firm.size = player.city_count
            for name in player.cities:
                city: i64 = self.chart.ranks[name]
                if not firm.cities >> city & 1:
                    firm.cities |= i64(1) << city
                    self.taken[city] += 1
                    connect(firm.links, self.chart.distances[city])
            self._forget_routes()

    def _read_table(self) -> None:
        position = self.position
        if position.round != self.round or position.step != self.step:
            self.round, self.step = position.round, position.step
            _read_fuel(position.refill, self.refill)
            self.read_tracks()
            self.read_order()
            self._forget_routes()
        elif self.round == 1:  # the first auction changes the order
            self.read_order()
        trust = position.trust
        if trust is not None:
            self.trust = self._fleet(trust.plants)
            for name in trust.cities:
                city: i64 = self.chart.ranks[name]
                if not self._trust_cities >> city & 1:
                    self._trust_cities |= i64(1) << city
                    self.taken[city] += 1
                    self._forget_routes()

    def _fleet(self, plants: tuple[Plant, ...]) -> Fleet:
        members: i64 = 0
        for plant in plants:
            members |= self.box.card(plant).bit
        return self.box.fleet(members)

    def _forget_routes(self) -> None:
        for firm in self.firms:
            firm.route.stale = True


def connect(links: vec[i64], paths: vec[i64]) -> None:
    """Shorten a network's links by the paths from a city that it gains."""
    for city in range(len(links)):
        if paths[city] < links[city]:
            links[city] = paths[city]


def _read_fuel(tokens: dict[str, int], into: vec[i64]) -> None:
    for fuel in range(TRACKS):
        into[fuel] = tokens[FUELS[fuel]]
