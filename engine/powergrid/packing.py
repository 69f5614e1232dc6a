"""Boards and views in a form that is quick to read, for a process that runs this same engine.

The layout is private and may change, so nothing stores it. Reading checks nothing: give it only
what this module wrote.
"""

from typing import final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from powergrid.board import Board, _from_json
from powergrid.core import bits
from powergrid.core.game import Company, Game
from powergrid.core.layout import layout_of
from powergrid.options import Rules
from powergrid.state import View


def pack_board(board: Board) -> str:
    """A pickle names a built-in board, whose file takes ten times as long to read and check."""
    return board._json


def unpack_board(text: str) -> Board:
    return _from_json(text)


def pack_view(view: View) -> bytes:
    """All that changes in a game, less the secrets, which a view does not hold."""
    game, out = view._game, BytesWriter()
    for player in game.players:
        _write_company(out, player)
    if game.trust is not None:
        _write_company(out, game.trust)
    for seat in game.order:
        write_i64_le(out, seat)
    write_i64_le(out, game.reserve)
    write_i64_le(out, game.round)
    write_i64_le(out, game.step)
    write_i64_le(out, game.asked)
    write_i64_le(out, game.to_move)
    write_i64_le(out, game.tracks)
    write_i64_le(out, game.one_taken)
    write_i64_le(out, game.two_taken)
    write_i64_le(out, game.three_taken)
    write_i64_le(out, game.market)
    write_i64_le(out, game.discount)
    write_i64_le(out, game.active)
    write_i64_le(out, int(game.sold))
    write_i64_le(out, game.lot)
    write_i64_le(out, game.bid)
    write_i64_le(out, game.leader)
    write_i64_le(out, game.bidders)
    write_i64_le(out, game.card)
    write_i64_le(out, game.buried)
    write_i64_le(out, game.unseen)
    write_i64_le(out, game.pile_size)
    write_i64_le(out, game.pile_dark)
    write_i64_le(out, int(game.top_dark))
    write_i64_le(out, view._seat)
    return out.getvalue()


def _write_company(out: BytesWriter, company: Company) -> None:
    write_i64_le(out, company.money)
    write_i64_le(out, company.portfolio.members)
    write_i64_le(out, company.cities)
    write_i64_le(out, company.stock)
    write_i64_le(out, company.size)
    write_i64_le(out, company.first_slots)
    write_i64_le(out, company.second_slots)


@final
class ViewReader:
    """Unpacks the views of one game. Making it works out the zone's tables."""

    def __init__(self, board: Board, seats: int, areas: tuple[str, ...], rules: Rules) -> None:
        self._layout = layout_of(board, seats, areas, rules)
        # Each company as it was last read, the Trust last. Its plants and paths seldom change.
        empty = Company(0, self._layout.catalogue.portfolio(0), self._layout.zone.free_links)
        self._known = vec[Company]([empty.copy() for _ in range(seats + 1)])
        self._data = b""
        self._at: i64 = 0

    def read(self, data: bytes, start: int = 0) -> View:
        self._data, self._at = data, start
        seats = self._layout.seats
        players = vec[Company]([self._company(seat) for seat in range(seats)])
        trust = self._company(seats) if seats == 2 else None
        game = Game(self._layout, players, trust, vec[i64]([self._next() for _ in range(seats)]))
        game.reserve = self._next()
        game.round = self._next()
        game.step = self._next()
        game.asked = self._next()
        game.to_move = self._next()
        game.tracks = self._next()
        game.one_taken = self._next()
        game.two_taken = self._next()
        game.three_taken = self._next()
        game.market = self._next()
        game.discount = self._next()
        game.active = self._next()
        game.sold = self._next() != 0
        game.lot = self._next()
        game.bid = self._next()
        game.leader = self._next()
        game.bidders = self._next()
        game.card = self._next()
        game.buried = self._next()
        game.unseen = self._next()
        game.pile_size = self._next()
        game.pile_dark = self._next()
        game.top_dark = self._next() != 0
        return View(game, self._next())

    def _company(self, index: i64) -> Company:
        known = self._known[index]
        known.money = self._next()
        plants = self._next()
        if plants != known.portfolio.members:
            known.portfolio = self._layout.catalogue.portfolio(plants)
        cities = self._next()
        if cities != known.cities:
            known.cities = cities
            known.links = self._links(cities)
        known.stock = self._next()
        known.size = self._next()
        known.first_slots = self._next()
        known.second_slots = self._next()
        return known.copy()

    def _links(self, cities: i64) -> vec[i64]:
        """The cheapest path from a network to each city."""
        zone = self._layout.zone
        if not cities:
            return zone.free_links
        links = zone.distances[bits.lowest(cities)][:]
        cities = bits.without_lowest(cities)
        while cities:
            paths = zone.distances[bits.lowest(cities)]
            for city in range(zone.size):
                if paths[city] < links[city]:
                    links[city] = paths[city]
            cities = bits.without_lowest(cities)
        return links

    def _next(self) -> i64:
        self._at += 8
        return read_i64_le(self._data, self._at - 8)
