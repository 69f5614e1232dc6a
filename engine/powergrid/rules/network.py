"""Cities: their slots, and the paths between them."""

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.game import Company, Game
from powergrid.errors import IllegalMove


def city_named(game: Game, name: str) -> i64:
    city = game.layout.zone.find(name)
    if city == NONE:
        raise IllegalMove(game.layout.zone.why_absent(name))
    return city


def open_to(game: Game, player: Company) -> i64:
    """The cities where a player could build, given the money."""
    if player.size >= game.layout.max_cities:
        return 0
    step = game.step
    full = game.one_taken if step == 1 else game.two_taken if step == 2 else game.three_taken
    return game.layout.zone.everywhere & ~full & ~player.cities


def price(game: Game, player: Company, city: i64) -> i64:
    """The cheapest empty slot, plus the cheapest path from the player's network."""
    return game.layout.slot_costs[game.generators_in(city)] + player.links[city]


def settle(game: Game, company: Company, city: i64) -> None:
    """Put a generator on the city's cheapest empty slot."""
    here = bits.only(city)
    taken = game.generators_in(city)
    if taken == 0:
        game.one_taken |= here
        company.first_slots |= here
    elif taken == 1:
        game.two_taken |= here
        company.second_slots |= here
    else:
        game.three_taken |= here
    paths = game.layout.zone.distances[city]
    company.links = _cheaper(company.links, paths) if company.cities else paths
    company.cities |= here
    company.size += 1


def owners(game: Game, city: i64) -> tuple[int | str, ...]:
    """Who holds each taken slot, cheapest first: a seat, or "trust"."""
    first: int | str = "trust"
    second: int | str = "trust"
    third: int | str = "trust"
    for seat in range(len(game.players)):
        player = game.players[seat]
        if bits.has(player.first_slots, city):
            first = seat
        elif bits.has(player.second_slots, city):
            second = seat
        elif bits.has(player.cities, city):
            third = seat
    taken = game.generators_in(city)
    if taken < 2:
        return (first,) if taken else ()
    return (first, second) if taken == 2 else (first, second, third)


def _cheaper(known: vec[i64], paths: vec[i64]) -> vec[i64]:
    links = known[:]
    for city in range(len(links)):
        links[city] = min(links[city], paths[city])
    return links
