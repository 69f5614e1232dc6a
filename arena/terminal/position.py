"""A position in the terminal: the players, the markets, the map and the legal moves."""

import itertools
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.text import Text

from arena.narration import cities, city_name, listed, powered_by, tokens
from arena.terminal.screen import GAP, Cell, console, grid, shorten, show
from arena.terminal.text import plain
from powergrid import (
    FUELS,
    Build,
    Buy,
    Move,
    Offer,
    Phase,
    Plant,
    Player,
    Position,
    Run,
    Scrap,
    Trust,
)

_Row = tuple[Sequence[Cell], Sequence[Text]]

_LABEL = 8  # columns
_MAX_NAME_IN_TABLE = 14
_PRICES_SHOWN = 4
_CITIES_SHOWN = 18
_COLOURS = {
    "coal": "yellow",
    "gas": "blue",
    "oil": "magenta",
    "uranium": "red",
    "hybrid": "cyan",
    "green": "green",
}


def heading(position: Position) -> str:
    return f"Round {position.round}, Step {position.step}: {position.phase}"


def show_position(position: Position, names: Sequence[str], prefix: str = "") -> None:
    """A position and its legal moves, under a heading."""
    width = console().width
    lines = [*position_lines(position, names, width), *move_lines(position, width)]
    show([Text(), Text(prefix + heading(position), "bold"), *lines])


def position_lines(position: Position, names: Sequence[str], width: int) -> list[Text]:
    """A position, without its map. `names` are by seat."""
    lines = [*_players(position, names, width), Text()]
    future = list(map(_plant, position.future_market))
    if position.step3_in_market:
        future.append(Text("Step 3"))
    lines += _flow("Market", map(_plant, position.current_market), width)
    lines += _flow("Future", future, width)
    if auction := position.auction:
        bidders = listed(_short(names[seat]) for seat in auction.bidders)
        lead = f"{_short(names[auction.leader])} leads with {auction.bid}."
        lines += _flow("Auction", [_plant(auction.plant), lead, f"Still in: {bidders}."], width)
    lines += _flow("Prices", (_track(position, fuel) for fuel in FUELS), width)
    goal = f"The game ends at {position.end_cities} cities."
    if position.step == 1:
        goal = f"Step 2 begins at {position.step2_cities} cities. {goal}"
    return [*lines, *_flow("Goal", [goal], width)]


def question(position: Position, names: Sequence[str]) -> str:
    """What the player to move is asked, in a sentence or two."""
    me = position.player()
    if auction := position.auction:
        return (
            f"{plain(names[auction.leader])} leads with {auction.bid} for plant "
            f"{_plant(auction.plant).plain}. Bid up to {me.money}, or pass."
        )
    if position.scrapping:
        return f"Scrap a plant to make room for plant {position.scrapping}."
    network = listed(city_name(position.board, city) for city in me.cities)
    return {
        Phase.SETUP: "Choose a city for the Trust.",
        Phase.AUCTION: f"Offer a plant. You have {me.money}.",
        Phase.RESOURCES: f"Buy fuel, then pass. You have {me.money}, and fuel to power "
        f"{me.fuelled_capacity} of your plants' {me.capacity}.",
        Phase.BUILDING: f"Build, then pass. You have {me.money}, and fuel to power "
        f"{cities(me.fuelled_capacity)}." + (f" You are in {plain(network)}." if network else ""),
        Phase.BUREAUCRACY: f"Run plants for your {cities(me.city_count)}."
        if me.city_count
        else "You have no city to power.",
    }[position.phase]


def move_lines(position: Position, width: int) -> list[Text]:
    """The legal moves as they are typed, each with what it costs or earns."""
    moves, more = position.legal_moves(), []
    if position.phase == Phase.BUILDING:
        *builds, passing = moves
        builds.sort(key=position.cost)
        if hidden := len(builds[_CITIES_SHOWN:]):
            more = _flow("", [Text(f"and {hidden} more, none of them cheaper", "dim")], width)
        moves = [*builds[:_CITIES_SHOWN], passing]
    cells = [Text.assemble((str(move), "bold"), _terms(position, move)) for move in moves]
    widest = max(cell.cell_len for cell in cells)
    for cell in cells:
        cell.pad_right(widest - cell.cell_len)
    lines: list[Text] = []
    # Each fuel starts a row of its own.
    for _, row in itertools.groupby(zip(moves, cells, strict=True), lambda pair: _fuel(pair[0])):
        lines += _flow("" if lines else "Moves", (cell for _, cell in row), width)
    return lines + more


def map_lines(position: Position, names: Sequence[str], width: int) -> list[Text]:
    """Each city in play: what the player to move would pay, who is there, and its connections."""
    board, costs = position.board, position.city_costs()
    links: dict[str, list[tuple[int, str]]] = {city: [] for city in position.cities}
    for a, b, cost in board.connections:
        if a in links and b in links:
            links[a].append((cost, b))
            links[b].append((cost, a))
    rows: list[_Row] = []
    for city in position.cities:
        owners = ("Trust" if isinstance(o, str) else _short(names[o]) for o in position.slots(city))
        near = [Text(f"{other} {cost}", "dim") for cost, other in sorted(links[city])]
        rows.append(([Text(city, "bold"), str(costs.get(city, "-")), ", ".join(owners)], near))
    return _table("<><", ["City", "Cost", "Held by", "Connections"], rows, width)


def _players(position: Position, names: Sequence[str], width: int) -> list[Text]:
    rows: list[_Row] = []
    for seat in position.order:
        player, moving = position.player(seat), seat == position.to_move
        name = Text(f"{'▶' if moving else ' '} {_short(names[seat])}", "bold" if moving else "")
        rows.append(([name, str(player.money), str(player.city_count)], _holdings(player)))
        if (trust := position.trust) and seat == position.order[0]:
            rows.append((["  Trust", "", str(len(trust.cities))], _holdings(trust)))
    header = ["  In order", "Money", "Cities", "Plants (burns->powers) and fuel"]
    return _table("<>>", header, rows, width)


def _holdings(owner: Player | Trust) -> list[Text]:
    plants, held = list(map(_plant, owner.plants)), tokens(owner.fuel)
    return [*plants, Text(f"holds {held}", "dim")] if held else plants


def _table(align: str, header: Sequence[str], rows: Sequence[_Row], width: int) -> list[Text]:
    """Columns, of which the last is a list that may take several lines."""
    starts = grid(align, header[:-1], (cells for cells, _ in rows))
    lists = [[Text(header[-1], "dim")], *(items for _, items in rows)]
    indent = max(start.cell_len for start in starts) + GAP
    return [
        line
        for start, items in zip(starts, lists, strict=True)
        for line in _flow(start, items, width, indent) or [start]
    ]


def _plant(plant: Plant) -> Text:
    burns = f"{plant.burns} {plant.fuel}" if plant.burns else plant.fuel
    terms = f" ({burns}->{plant.powers})"
    return Text.assemble((str(plant.number), "bold"), (terms, _COLOURS[plant.fuel]))


def _track(position: Position, fuel: str) -> Text:
    left = position.tracks[fuel]
    prices = position.board.prices[fuel][-left:] if left else ()
    shown = " ".join(map(str, prices[:_PRICES_SHOWN])) or "sold out"
    return Text.assemble((fuel, _COLOURS[fuel]), f" {shown}", " …" if left > _PRICES_SHOWN else "")


def _terms(position: Position, move: Move) -> str:
    match move:
        case Offer(plant, _) if plant == position.discount:
            return " (discounted)"
        case Buy() | Build():
            return f" ({position.cost(move)})"
        case Scrap(plant):
            return f" (powers {position.plant(plant).powers})"
        case Run():
            powered = powered_by(position, move)
            return f" ({cities(powered)}, earns {position.income(powered)})"
    return f" (earns {position.income(0)})" if position.phase == Phase.BUREAUCRACY else ""


def _fuel(move: Move) -> str:
    return move.fuel if isinstance(move, Buy) else ""


def _short(name: str) -> str:
    return shorten(name, _MAX_NAME_IN_TABLE)


def _flow(label: Cell, items: Iterable[Cell], width: int, indent: int = _LABEL) -> list[Text]:
    """Set items after a label, on as many lines as they need."""
    lines: list[Text] = []
    for item in items:
        if not lines or lines[-1].cell_len + cell_len(str(item)) > width:
            start = "" if lines else label
            lines.append(Text.assemble((start, "dim") if isinstance(start, str) else start))
            lines[-1].pad_right(indent - lines[-1].cell_len)
        lines[-1].append(item).append("  ")
    for line in lines:
        line.rstrip()
    return lines
