"""Moves in plain words, with what came of them. It compares positions, and holds no rules.

Names are passed through as they are: whoever shows the words must escape them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from arena.model.games import Record, SeatRecord, SeenRecord, Turn
from powergrid import (
    Bid,
    Board,
    Build,
    Buy,
    Move,
    Offer,
    Phase,
    PlaceTrust,
    Position,
    Run,
    Scrap,
    State,
    View,
)
from powergrid.colours import is_colour


class Narration(NamedTuple):
    """Whole sentences: what a player did, and all that followed before the next decision."""

    action: str
    consequences: tuple[str, ...]


class Scene(NamedTuple):
    """One move of a stored game."""

    turn: Turn
    before: State
    after: State
    narration: Narration


def seat_names(bots: Sequence[str]) -> list[str]:
    """What to call each seat. Copies of a bot are told apart by their seats: "greedy#2"."""
    if len(set(bots)) == len(bots):
        return list(bots)
    names = [f"{bot}#{seat}" if bots.count(bot) > 1 else bot for seat, bot in enumerate(bots)]
    if len(set(names)) == len(names):
        return names
    return [f"{bot}#{seat}" for seat, bot in enumerate(bots)]


def scenes(record: Record) -> Iterator[Scene]:
    """Play a stored game again. Raises `ArenaError` at a move that does not fit."""
    names = seat_names([seat.bot for seat in record.seats])
    for number, (before, turn) in enumerate(record.positions(), 1):
        if isinstance(record, SeenRecord):
            after = record.state(number)
        else:
            after = before.copy()
            after.play(turn.move)
        yield Scene(turn, before, after, narrate(before, turn.move, after, names))


def narrate(before: Position, move: Move, after: Position, names: Sequence[str]) -> Narration:
    """Tell of the move that led from `before` to `after`. `names` are by seat."""
    assert before.to_move is not None
    action = f"{names[before.to_move]} {_action(before, move, after)}."
    consequences = (
        *_sale(before, after, names),
        *_trust(before, move, after),
        *_refill(before, after),
        *_market(before, after),
        *_milestones(before, after, names),
    )
    return Narration(action, consequences)


def turn_words(
    view: View, moves: Sequence[Move], limit: int | None = None, *, advice: bool = False
) -> str:
    """A whole turn, as "buys no fuel", or as `advice`, "buy no fuel". A bid may have a `limit`."""
    verb, rest = _turn(view, moves, limit).split(" ", 1)
    return f"{verb}{'' if advice else 's'} {rest}"


def verdict(seats: Sequence[SeatRecord], networks: Sequence[int]) -> str:
    """Who won and why. `networks` are the seats' numbers of cities at the end."""
    names = seat_names([seat.bot for seat in seats])
    ranked = sorted(range(len(seats)), key=lambda seat: seats[seat].place)
    faultless = [seat for seat in ranked if not seats[seat].fault]
    sentences = [_win(seats, names, faultless)]
    for seat in ranked:
        name, size, powered = names[seat], networks[seat], seats[seat].powered
        if fault := seats[seat].fault:
            sentences.append(f"{name} is placed last for a fault ({fault.kind}).")
        elif size > networks[faultless[0]] and size > powered:
            sentences.append(f"{name} has {cities(size)}, but can power {powered or 'none'}.")
    return " ".join(sentences)


def powered_by(before: Position, move: Move) -> int:
    """The cities that a move powers."""
    plants = move.plants if isinstance(move, Run) else ()
    output = sum(before.plant(plant).powers for plant in plants)
    return min(before.player(before.to_move).city_count, output)


def endless(board: Board, seats: int, zones: Iterable[Sequence[str]]) -> str | None:
    """A warning, if in one of these sets of areas no network can grow enough to end the game."""
    smallest = min(sum(city.area in areas for city in board.cities) for areas in zones)
    room, needed = min(smallest, board.max_cities), board.limits[seats].end_cities
    if needed <= room:
        return None
    return (
        f"A game for {seats} on {board.name} ends at {cities(needed)}, but a network has room "
        f"for {room}, so it runs to max_rounds. Lower players.{seats}.end_cities in the board file."
    )


def unknown_colours(board: Board) -> str | None:
    """A warning, if an area asks for a colour that no browser knows."""
    words = dict.fromkeys(area.colour for area in board.areas)
    if unknown := listed(repr(word) for word in words if word and not is_colour(word)):
        return (
            f"The map of {board.name} uses other colours in place of {unknown}. An area's colour "
            "is one that CSS has a name for, such as 'tan', or '#rrggbb'."
        )
    return None


def city_name(board: Board, city: str) -> str:
    return next(each.name for each in board.cities if each.id == city)


def tokens(fuel: Mapping[str, int]) -> str:
    """Such as "2 coal and 1 oil". Empty if there are none."""
    return listed(f"{count} {kind}" for kind, count in fuel.items() if count)


def listed(items: Iterable[object]) -> str:
    words = list(map(str, items))
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def cities(count: int) -> str:
    return "1 city" if count == 1 else f"{count or 'no'} cities"


def plants_named(plants: Sequence[int]) -> str:
    return f"{'plants' if len(plants) > 1 else 'plant'} {listed(plants)}"


def _win(seats: Sequence[SeatRecord], names: Sequence[str], faultless: Sequence[int]) -> str:
    """`faultless` are the seats that did not fault, best first."""
    if not faultless:
        return "Nobody wins."
    name, best = names[faultless[0]], seats[faultless[0]]
    if len(faultless) == 1:
        return f"{name} wins, as the only player without a fault."
    powered, rival, second = cities(best.powered), names[faultless[1]], seats[faultless[1]]
    if second.place == best.place:
        winners = listed(names[seat] for seat in faultless if seats[seat].place == best.place)
        return f"{winners} share the win: each powers {powered} and has {best.money} Elektro."
    if second.powered == best.powered:
        return (
            f"{name} wins on money: {name} and {rival} both power {powered}, "
            f"and have {best.money} and {second.money} Elektro."
        )
    return f"{name} wins by powering {powered}, ahead of {rival} with {second.powered}."


def _action(before: Position, move: Move, after: Position) -> str:
    was, now = before.player(before.to_move), after.player(before.to_move)
    paid, lost = was.money - now.money, tokens(_gain(now.fuel, was.fuel))
    match move:
        case Offer(plant, _) if len(before.active) == 1:
            return f"takes plant {plant} unopposed, for {paid}"
        case Offer(plant, bid):
            return f"offers plant {plant} for {bid}"
        case Bid(amount) if before.auction:
            return f"bids {amount} for plant {before.auction.plant}"
        case Scrap(plant):
            return f"scraps plant {plant}" + (f", losing {lost}" if lost else "")
        case Buy(fuel, count):
            return f"buys {count} {fuel} for {paid}"
        case Build(city):
            return f"builds in {city_name(before.board, city)} for {paid}: city {now.city_count}"
        case PlaceTrust(city):
            return f"places the Trust in {city_name(before.board, city)}"
        case Run(plants):
            powered = powered_by(before, move)
            running = plants_named(plants) + (f" on {lost}" if lost else "")
            return f"runs {running}, powers {cities(powered)} and earns {-paid}"
    if before.auction:
        return "drops out"
    return {
        Phase.AUCTION: "buys no plant this round",
        Phase.RESOURCES: "is done buying fuel",
        Phase.BUILDING: "is done building",
        Phase.BUREAUCRACY: f"runs no plant and earns {-paid}",
    }[before.phase]


def _turn(view: View, moves: Sequence[Move], limit: int | None) -> str:
    after = view.sample(0)  # What it costs does not depend on the deck.
    for move in moves[:-1]:  # The last is a pass, or the only move.
        after.play(move)
    paid = view.me.money - after.player(view.seat).money
    match moves[0]:
        case Offer(plant, _) if len(view.active) == 1:
            return f"take plant {plant} for {view.min_bid(plant)}"
        case Offer(plant, bid):
            return f"offer plant {plant} for {bid}"
        case Bid(amount) if view.auction:
            most = f"up to {limit}" if limit and limit > amount else amount
            return f"bid {most} for plant {view.auction.plant}"
        case Scrap(plant, gas):
            return f"scrap plant {plant}" + ("" if gas is None else f", keeping {gas} gas")
        case Buy():
            bought = Counter(after.player(view.seat).fuel) - Counter(view.me.fuel)
            return f"buy {tokens(bought)} for {paid}"
        case Build():
            names = [city_name(view.board, move.city) for move in moves if isinstance(move, Build)]
            size = view.me.city_count + len(names)
            ends = max(player.city_count for player in view.players) < view.end_cities <= size
            reach = f"{cities(size)}{', which ends the game' if ends else ''}"
            return f"build in {listed(names)} for {paid}, to have {reach}"
        case PlaceTrust(city):
            return f"place the Trust in {city_name(view.board, city)}"
        case Run(plants, gas) as run:
            burning = "" if gas is None else f" with {gas} gas"
            return f"run {plants_named(plants)}{burning}, to power {cities(powered_by(view, run))}"
    if auction := view.auction:
        return f"drop out at {auction.bid} for plant {auction.plant}"
    return {
        Phase.AUCTION: "buy no plant",
        Phase.RESOURCES: "buy no fuel",
        Phase.BUILDING: "build nothing",
        Phase.BUREAUCRACY: "run no plant",
    }[view.phase]


def _sale(before: Position, after: Position, names: Sequence[str]) -> Iterator[str]:
    if (auction := before.auction) and not after.auction:
        yield f"{names[auction.leader]} wins plant {auction.plant} for {auction.bid}."


def _trust(before: Position, move: Move, after: Position) -> Iterator[str]:
    was, now = before.trust, after.trust
    if not (was and now):
        return
    if taken := _missing(now.plants, was.plants):
        dropped = _missing(was.plants, now.plants)
        instead = f" in place of {plants_named(dropped)}" if dropped else ""
        yield f"The Trust takes {plants_named(taken)}{instead}."
    if fuel := tokens(_gain(was.fuel, now.fuel)):
        yield f"The Trust takes {fuel}."
    if isinstance(move, Build) and len(now.cities) > len(was.cities):
        yield f"The Trust follows into {city_name(before.board, move.city)}."


def _refill(before: Position, after: Position) -> Iterator[str]:
    if fuel := tokens(_gain(before.tracks, after.tracks)):
        yield f"The tracks get {fuel}."


def _market(before: Position, after: Position) -> Iterator[str]:
    if before.market != after.market:
        owned = [plant for player in after.players for plant in player.plants]
        owned += after.trust.plants if after.trust else ()
        gone = _missing(before.market, [*after.market, *owned])
        changes = [
            (_missing(gone, after.deck.buried), "leaves the market", "leave the market"),
            ([p for p in gone if p in after.deck.buried], "goes under the deck", "go under it"),
            (_missing(after.market, before.market), "is drawn", "are drawn"),
        ]
        for plants, one, several in changes:
            if plants:
                yield f"{plants_named(plants).capitalize()} {one if len(plants) == 1 else several}."
    if before.deck.step3 and not after.deck.step3:
        yield "The Step 3 card is drawn."
    if after.discount is not None and (
        after.discount != before.discount or after.round != before.round
    ):
        yield f"The discount token goes on plant {after.discount}."


def _milestones(before: Position, after: Position, names: Sequence[str]) -> Iterator[str]:
    if after.step != before.step:
        yield f"Step {after.step} begins."
    if after.order != before.order:
        yield f"The order is now {', '.join(names[seat] for seat in after.order)}."
    if after.is_over:
        # Not who has won: a fault, which no position shows, changes the places.
        ended = [player for player in after.players if player.city_count >= after.end_cities]
        sizes = listed(f"{names[each.seat]} has {cities(each.city_count)}" for each in ended)
        yield f"The game ends: {sizes or f'round {after.round} is the last that is allowed'}."


def _missing(plants: Sequence[int], others: Sequence[int]) -> list[int]:
    return [plant for plant in plants if plant not in others]


def _gain(old: Mapping[str, int], new: Mapping[str, int]) -> dict[str, int]:
    return {fuel: max(new[fuel] - count, 0) for fuel, count in old.items()}
