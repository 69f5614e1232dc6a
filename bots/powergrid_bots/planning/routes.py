"""Where to build next."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid_bots.planning.survey import FAR, LONGEST_ROUTE, Firm, Route, Survey, connect

NOWHERE: Final = -1
_NEAR: Final = 20  # a rival further from a city than this is no threat to it
_START_NEIGHBOURS: Final = 7
_HOME_STRAIGHT: Final = 7  # this close to the end size, only price counts


def route_of(survey: Survey, firm: Firm) -> Route:
    if firm.route.stale:
        lay_out(survey, firm, firm.route, NOWHERE)
    return firm.route


def lay_out(survey: Survey, firm: Firm, route: Route, first: i64) -> None:
    """Fill in a route, to one city past what the player can afford. `first` may fix its start."""
    chart, weights = survey.chart, firm.weights
    slots = slot_prices(survey, firm)
    rivals = _rivals_links(survey, firm)
    links = firm.links[:]
    picky = 1.0 if firm.size + _HOME_STRAIGHT < survey.end else 0.0
    remoteness, frontier = picky * weights.remoteness, picky * weights.frontier
    longest = min(i64(LONGEST_ROUTE), survey.box.max_cities - firm.size)
    count: i64 = 0
    while count < longest and route.costs[count] <= firm.money:
        starting = firm.size + count == 0
        best: i64 = first if count == 0 else NOWHERE
        if best == NOWHERE:
            least = float(FAR)
            for city in range(chart.size):
                if slots[city] == FAR:
                    continue
                if starting:
                    price = _start_price(survey, firm, city, slots)
                else:
                    price = float(slots[city] + links[city]) + frontier * float(rivals[city])
                    price += remoteness * chart.remoteness[city]
                if price < least:
                    best, least = city, price
        if best == NOWHERE:
            break
        route.cities[count] = best
        route.costs[count + 1] = route.costs[count] + slots[best] + (0 if starting else links[best])
        slots[best] = FAR
        connect(links, chart.distances[best])
        count += 1
    route.length = count
    route.stale = False


def first_choices(survey: Survey, firm: Firm) -> list[int]:
    """The cities that are open to a player, the most promising first."""
    slots = slot_prices(survey, firm)
    priced: list[tuple[float, int]] = []
    for city in range(survey.chart.size):
        if slots[city] != FAR and firm.size == 0:
            priced.append((_start_price(survey, firm, city, slots), int(city)))
        elif slots[city] != FAR:
            priced.append((float(slots[city] + firm.links[city]), int(city)))
    return [choice for _, choice in sorted(priced)]


def _start_price(survey: Survey, firm: Firm, city: i64, slots: vec[i64]) -> float:
    """A first city is as good as the open cities around it are near."""
    weights, paths = firm.weights, survey.chart.distances[city]
    price, share = float(slots[city]), 1.0
    found: i64 = 0
    for other in survey.chart.nearest[city]:
        if slots[other] != FAR:
            price += share * float(paths[other])
            share *= weights.start_room
            found += 1
            if found == _START_NEIGHBOURS:
                break
    return price


def slot_prices(survey: Survey, firm: Firm) -> vec[i64]:
    """By city. FAR where the player cannot build."""
    slots, costs = survey.taken[:], survey.box.slot_costs
    for city in range(len(slots)):
        closed = slots[city] >= survey.step or firm.cities >> city & 1 != 0
        slots[city] = FAR if closed else costs[slots[city]]
    return slots


def _rivals_links(survey: Survey, firm: Firm) -> vec[i64]:
    links = vec[i64]([_NEAR] * survey.chart.size)
    if firm.size + _HOME_STRAIGHT < survey.end:
        for rival in survey.firms:
            if rival is not firm:
                connect(links, rival.links)
    return links
