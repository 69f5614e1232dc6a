"""Writing a layout as SVG.

The replay page changes a slot's `data-pg-owner` and text, and relies on nothing else in here.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from powergrid.board import Board
from powergrid.colours import is_colour
from powergrid.drawing.layout import SHORE, Layout, lay_out
from powergrid.drawing.shapes import Box, Point
from powergrid.drawing.sites import NAME_HEIGHT, NAME_SIZE, SLOT, SLOT_PITCH, Site, text_width

if TYPE_CHECKING:
    from powergrid.position import Position

Owner = int | str  # a seat, or "trust"

# Colours alone would not do for everyone, so each owner has a letter too.
LETTERS: Mapping[Owner, str] = {**dict(enumerate("ABCDEF")), "trust": "T"}

_TINTS = {
    "purple": "#9466d4",
    "red": "#e0565b",
    "brown": "#9a6f4b",
    "yellow": "#e0bd1f",
    "orange": "#f08a2c",
    "green": "#4caa5c",
    "blue": "#3f8fdd",
    "teal": "#22aaa4",
    "pink": "#e873b4",
    "grey": "#838b96",
    "olive": "#8f9a2e",
    "tan": "#a98458",
}
_LINE = 26  # of the caption
_CAPTION_WIDTH = 720


def svg(position: "Position") -> str:
    """The map with everyone's cities, and under it the round and what each player has."""
    layout = lay_out(position.board)
    slots = {city: position.slots(city) for city in position.cities}
    whole = layout.frame(layout.lands)
    below = whole.corner + Point(16, whole.height + _LINE / 2)
    caption = list(_caption(position, below))
    size = max(whole.width, _CAPTION_WIDTH), whole.height + _LINE * len(caption) + 12
    paper = Box(whole.corner + Point(*size) / 2, *size)
    parts = [*_map(position.board, layout, position.areas, slots), *caption]
    return _document(position.board, paper, parts)


def board_svg(board: Board, areas: Collection[str]) -> str:
    """The empty map, framed around these areas. The others are faded."""
    layout = lay_out(board)
    frame, whole = layout.frame(areas), layout.frame(layout.lands)
    # Where a window has room to spare, it should show the rest of the board, not blank paper.
    off = frame.centre - whole.centre
    across, down = ("Min" if n < -40 else "Max" if n > 40 else "Mid" for n in (off.real, off.imag))
    return _document(board, frame, list(_map(board, layout, areas, {})), f"x{across}Y{down}")


def _document(board: Board, paper: Box, parts: list[str], align: str = "xMidYMid") -> str:
    view = f"{_xy(paper.corner)} {paper.width:.0f} {paper.height:.0f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="pg-map" viewBox="{view}" '
        f'width="{paper.width:.0f}" preserveAspectRatio="{align}" '
        f'role="img" aria-label="The map of {escape(board.name)}">'
        f"<style>{_style()}</style>{''.join(parts)}</svg>"
    )


@cache
def _style() -> str:
    return Path(__file__).with_name("map.css").read_text("utf-8")


def _map(
    board: Board, layout: Layout, areas: Collection[str], slots: Mapping[str, Sequence[Owner]]
) -> Iterator[str]:
    def classes(kind: str, *needs: str) -> str:
        return f'class="pg-{kind}{"" if all(area in areas for area in needs) else " pg-out"}"'

    tints = _tints(board)
    for area in board.areas:
        polygons = (" ".join(map(_xy, polygon)) for polygon in layout.lands.get(area.id, ()))
        outline = "".join(f"M{polygon}Z" for polygon in polygons if polygon)
        yield (
            f'<path {classes("area", area.id)} color="{tints[area.id]}" stroke-width="{2 * SHORE}" '
            f'd="{outline}"><title>{escape(area.name)}</title></path>'
        )
    ends = [(layout.sites[a].area, layout.sites[b].area) for a, b, _ in layout.links]
    for (start, control, end), needs in zip(layout.roads, ends, strict=True):
        yield f'<path {classes("road", *needs)} d="M{_xy(start)}Q{_xy(control)} {_xy(end)}"/>'
    for link, box, needs in zip(layout.links, layout.costs, ends, strict=True):
        label = _rect(box, box.height / 2) + _text(box.centre, str(link.cost))
        yield f"<g {classes('cost', *needs)}>{label}</g>"
    for site, card in zip(layout.sites, layout.cards, strict=True):
        inside = "".join(_card(site, card, board.slot_costs, slots))
        yield f'<g {classes("site", site.area)} color="{tints[site.area]}">{inside}</g>'


def _tints(board: Board) -> dict[str, str]:
    """A colour that we have no tint for is left to the browser. An unknown word gets a free one."""
    asked = [area.colour for area in board.areas]
    spare = (tint for word, tint in _TINTS.items() if word not in asked)
    return {
        id: _TINTS.get(word, word) if word and is_colour(word) else next(spare)
        for id, _, word in board.areas
    }


def _card(
    site: Site, card: Box, costs: Sequence[int], slots: Mapping[str, Sequence[Owner]]
) -> Iterator[str]:
    top = card.centre - Point(0, card.height / 2)
    yield f"<title>{escape(site.name)}</title>{_rect(card, 7)}"
    fit = f' textLength="{text_width(site.label, NAME_SIZE):.0f}" lengthAdjust="spacingAndGlyphs"'
    yield _text(top + Point(0, NAME_HEIGHT / 2 + 0.5), site.label, fit)
    for row, city in enumerate(site.cities):
        yield f'<g data-city="{escape(city.id)}">'
        owners = dict(enumerate(slots.get(city.id, ())))
        for column, cost in enumerate(costs):
            offset = Point((column - 1) * SLOT_PITCH, NAME_HEIGHT + row * SLOT_PITCH + SLOT / 2)
            yield _slot(top + offset, owners.get(column), str(cost))
        yield "</g>"


def _slot(centre: Point, owner: Owner | None, cost: str = "") -> str:
    square = _rect(Box(centre, SLOT, SLOT), 5)
    if owner is not None:
        letter = _text(centre, LETTERS[owner])
        return f'<g class="pg-slot" data-pg-owner="{owner}">{square}{letter}</g>'
    narrow = ' style="font-size:10px"' if len(cost) > 2 else ""
    return f'<g class="pg-slot">{square}{_text(centre, cost, narrow)}</g>'


def _caption(position: "Position", start: Point) -> Iterator[str]:
    def line(number: int, words: str, owner: Owner | None = None) -> str:
        at = start + Point(0, number * _LINE)
        mark = "" if owner is None else _slot(at + SLOT / 2, owner)
        return mark + _text(at + bool(mark) * (SLOT + 8), words, ' class="pg-caption"')

    def listed(plants: Sequence[int]) -> str:
        return " ".join(map(str, plants)) or "none"

    def holdings(cities: Sequence[str], plants: Sequence[int], fuel: Mapping[str, int]) -> str:
        tokens = [f"{count} {name}" for name, count in fuel.items() if count]
        network = f"{len(cities)} {'city' if len(cities) == 1 else 'cities'}"
        return " · ".join([network, f"plants: {listed(plants)}", *tokens])

    turn = "" if position.is_over else f" · seat {position.to_move} to move"
    yield line(0, f"Round {position.round} · Step {position.step} · {position.phase}{turn}")
    future = f" | {listed(position.future_market)}" if position.future_market else ""
    yield line(1, f"Market: {listed(position.current_market)}{future}")
    for player in position.players:
        has = holdings(player.cities, player.plants, player.fuel)
        yield line(
            2 + player.seat, f"Seat {player.seat} · {player.money} Elektro · {has}", player.seat
        )
    if trust := position.trust:
        has = holdings(trust.cities, trust.plants, trust.fuel)
        yield line(2 + position.seats, f"The Trust · {has}", "trust")


def _rect(box: Box, radius: float) -> str:
    size = f'width="{box.width:.0f}" height="{box.height:.0f}" rx="{radius:g}"'
    return f'<rect x="{box.corner.real:.1f}" y="{box.corner.imag:.1f}" {size}/>'


def _text(centre: Point, words: str, more: str = "") -> str:
    return (
        f'<text x="{centre.real:.1f}" y="{centre.imag:.1f}" dy=".35em"{more}>{escape(words)}</text>'
    )


def _xy(point: Point) -> str:
    return f"{point.real:.0f} {point.imag:.0f}"
