"""The cheapest way to add a number of cities. The planner's routes go one city at a time."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import Move
from powergrid_bots.planning.routes import slot_prices
from powergrid_bots.planning.survey import FAR, Firm, Survey, connect

_MAX_STEPS: Final = 1500  # keeps a very long turn within a few milliseconds


def cheapest_cities(survey: Survey, firm: Firm, count: i64) -> tuple[list[Move], i64]:
    """In the order of building, and their price. None for a player who cannot pay for so many."""
    if firm.size == 0 or not 0 < count <= survey.box.max_cities - firm.size:
        return [], 0
    search = _Search(survey, firm, count)
    search.extend(firm.links, 0, 0)
    return [survey.chart.builds[city] for city in search.best], search.least


@final
class _Search:
    """Branch and bound over the sets of cities, the cheapest next city first.

    A set's price is that of its minimum spanning tree, which Prim's order gives. In that order
    a city that was passed over cannot join later, unless a new city has brought it nearer.
    """

    def __init__(self, survey: Survey, firm: Firm, count: i64) -> None:
        self._chart = survey.chart
        self._slots = slot_prices(survey, firm)
        self._count = count
        self._route = vec[i64]([0] * count)
        self._passed = vec[i64]([FAR] * survey.chart.size)  # the link at which it was passed over
        self.least: i64 = firm.money + 1
        self._steps: i64 = 0
        self._lowest_slot: i64 = FAR
        for slot in self._slots:
            self._lowest_slot = min(self._lowest_slot, slot)
        self.best = vec[i64]([])

    def extend(self, links: vec[i64], built: i64, spent: i64) -> None:
        if built == self._count:
            self.least, self.best = spent, self._route[:]
            return
        slots, before = self._slots, self._passed
        self._passed = passed = before[:]
        while self._steps < _MAX_STEPS:
            self._steps += 1
            city: i64 = -1
            price: i64 = FAR
            for each in range(len(slots)):
                if links[each] < passed[each] and slots[each] + links[each] < price:
                    city, price = each, slots[each] + links[each]
            rest = (self._count - built - 1) * self._lowest_slot
            if city < 0 or spent + price + rest >= self.least:
                break
            slot, nearer = slots[city], links[:]
            connect(nearer, self._chart.distances[city])
            slots[city], self._route[built] = FAR, city
            self.extend(nearer, built + 1, spent + price)
            slots[city], passed[city] = slot, links[city]
        self._passed = before
