"""What the map holds for each player: the next cities, and the price of growing to the end."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid_bots.planning.survey import Firm, Survey, connect

MAX_CITY: Final = 50  # what a city is said to cost when none is open or near
_NEXT_CITIES: Final = 6
_STEP3_WITHIN: Final = 4  # Step 3 is expected when a network is this close to the end


def growth_prices(survey: Survey) -> list[vec[float]]:
    """By seat: what its next 0, 1, 2... cities will cost in all, up to the size that ends the game.

    The players take their cheapest city in turns, in building order, so they get in each other's
    way. The Steps begin as the networks grow.
    """
    firms, costs, taken = survey.firms, survey.box.slot_costs, survey.taken[:]
    step, step2 = survey.step, i64(survey.position.step2_cities)
    links = vec[vec[i64]]([firm.links[:] for firm in firms])
    held = vec[i64]([firm.cities for firm in firms])
    order, most = vec[i64]([0] * len(firms)), i64(0)
    for firm in firms:
        order[len(firms) - 1 - firm.turn] = firm.seat
        most = max(most, survey.end - firm.size)
    prices = [vec[float]([0.0] * (most + 1)) for _ in firms]
    for count in range(1, most + 1):
        largest: i64 = 0
        for seat in order:
            own, size, paths, mine = prices[seat], firms[seat].size + count, links[seat], held[seat]
            own[count] = own[count - 1]
            if size > survey.end:
                continue
            largest = max(largest, size)
            best: i64 = -1
            least: i64 = MAX_CITY
            for city in range(len(paths)):
                path, slots = paths[city], taken[city]
                if slots < step and path + costs[slots] < least and not mine >> city & 1:
                    best, least = city, path + costs[slots]
            own[count] += float(least)
            if best >= 0:
                taken[best] += 1
                held[seat] = mine | i64(1) << best
                connect(paths, survey.chart.distances[best])
        if largest >= step2:
            step = max(step, i64(3 if largest + _STEP3_WITHIN >= survey.end else 2))
    return prices


def next_cities(survey: Survey, firm: Firm, step: i64) -> vec[float]:
    """The lowest prices of the cities that would be open to the player in this Step."""
    lowest = vec[float]([float(MAX_CITY)] * _NEXT_CITIES)
    for city in range(survey.chart.size):
        if survey.taken[city] < step and not firm.cities >> city & 1:
            price = float(firm.links[city] + survey.box.slot_costs[survey.taken[city]])
            at: i64 = _NEXT_CITIES - 1
            if price < lowest[at]:
                while at > 0 and price < lowest[at - 1]:
                    lowest[at] = lowest[at - 1]
                    at -= 1
                lowest[at] = price
    return lowest


def room(survey: Survey, firm: Firm) -> tuple[float, float]:
    """How cheap the cities are that the player lacks: all, and the open ones nearest to them."""
    total: i64 = 0
    own: i64 = 0
    for city in range(survey.chart.size):
        if not firm.cities >> city & 1 and survey.taken[city] < 3:
            saving = MAX_CITY - firm.links[city] - survey.box.slot_costs[survey.taken[city]]
            if saving > 0:
                total += saving
                nearer = survey.taken[city]
                for rival in survey.firms:
                    if 0 < rival.links[city] < firm.links[city]:
                        nearer += 1
                if nearer < survey.step:
                    own += saving
    return float(total), float(own)


def overlap(survey: Survey, firm: Firm) -> float:
    """How near the rivals are: the sum of the ways in which each city borders their networks."""
    nearness: i64 = 0
    for city in range(survey.chart.size):
        if firm.cities >> city & 1:
            for rival in survey.firms:
                if rival is not firm:
                    nearness += max(i64(0), 20 - rival.links[city])
    return float(nearness) / float(max(firm.size, i64(1)))
