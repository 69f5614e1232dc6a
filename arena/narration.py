"""Moves in plain words, with what came of them. It compares positions, and holds no rules.

Names are passed through as they are: whoever shows the words must escape them.
"""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from arena.model.games import Record, SeatRecord, Turn, steps
from powergrid import (
    Bid,
    Board,
    Build,
    Buy,
    Move,
    Offer,
    Pass,
    Phase,
    PlaceTrust,
    Position,
    Run,
    Scrap,
    State,
    View,
)
from powergrid.colours import is_colour

_TURN_PHASES = frozenset([Phase.RESOURCES, Phase.BUILDING, Phase.BUREAUCRACY])
_DONE = {
    Phase.AUCTION: "buys no plant this round",
    Phase.RESOURCES: "is done buying fuel",
    Phase.BUILDING: "is done building",
}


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
    for before, turn, after in steps(record, record.opening()):
        yield Scene(turn, before, after, narrate(before, turn.move, after, names))


def narrate(before: Position, move: Move, after: Position, names: Sequence[str]) -> Narration:
    """Tell of the move that led from `before` to `after`. `names` are by seat."""
    assert before.to_move is not None
    action = f"{names[before.to_move]} {action_words(before, move, after)}."
    return Narration(action, consequences_of(before, move, after, names))


def action_words(before: Position, move: Move, after: Position) -> str:
    """What the mover did, as "bids 5 for plant 4"."""
    # An export comes here for every move, and a `match` takes several times as long.
    if isinstance(move, Pass):
        if done := "drops out" if before.auction else _DONE.get(before.phase):
            return done
    elif isinstance(move, Bid) and (auction := before.auction):
        return f"bids {move.amount} for plant {auction.plant}"
    was, now = before.player(before.to_move), after.player(before.to_move)
    paid = was.money - now.money
    if isinstance(move, Buy):
        return f"buys {move.count} {move.fuel} for {paid}"
    if isinstance(move, Build):
        return f"builds in {city_name(before.board, move.city)} for {paid}: city {now.city_count}"
    if isinstance(move, Offer):
        if len(before.active) == 1:
            return f"takes plant {move.plant} unopposed, for {paid}"
        return f"offers plant {move.plant} for {move.bid}"
    if isinstance(move, PlaceTrust):
        return f"places the Trust in {city_name(before.board, move.city)}"
    lost = _gain(now.fuel, was.fuel)
    if isinstance(move, Run):
        running = plants_named(move.plants) + (f" on {lost}" if lost else "")
        return f"runs {running}, powers {cities(powered_by(before, move))} and earns {-paid}"
    if isinstance(move, Scrap):
        return f"scraps plant {move.plant}" + (f", losing {lost}" if lost else "")
    return f"runs no plant and earns {-paid}"


def consequences_of(
    before: Position, move: Move, after: Position, names: Sequence[str]
) -> tuple[str, ...]:
    """All that followed a move before the next decision, in whole sentences."""
    return (
        *_sale(before, after, names),
        *_trust(before, move, after),
        *_refill(before, after),
        *_market(before, after),
        *_milestones(before, after, names),
    )


def is_routine(before: Position, after: Position) -> bool:
    """A quick test that a move had no consequences. It may say False of one that had none.

    Such a move changes whose turn it is, and either the bidding, or else the phase, the tracks, the
    mover's holdings and the slots of one city. So nothing else needs to be compared.
    """
    if after.phase in _TURN_PHASES:
        calm = before.phase in _TURN_PHASES and before.step == after.step
    elif after.auction:
        return True
    else:  # Only a player who buys no plant this round leaves the market as it was.
        calm = before.phase is after.phase and before.scrapping is None
    return calm and before.market == after.market and before.trust == after.trust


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
    output = 0
    for plant in move.plants if isinstance(move, Run) else ():
        output += before.plant(plant).powers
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
    return _city_names(board)[city]


@functools.lru_cache(16)
def _city_names(board: Board) -> dict[str, str]:
    return {city.id: city.name for city in board.cities}


def tokens(fuel: Mapping[str, int]) -> str:
    """Such as "2 coal and 1 oil". Empty if there are none."""
    return listed([f"{count} {kind}" for kind, count in fuel.items() if count])


def listed(items: Iterable[object]) -> str:
    words = list(map(str, items))
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def cities(count: int) -> str:
    return "1 city" if count == 1 else f"{count or 'no'} cities"


def plants_named(plants: Sequence[int]) -> str:
    return f"plant {plants[0]:d}" if len(plants) == 1 else f"plants {listed(map(int, plants))}"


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
    if fuel := _gain(was.fuel, now.fuel):
        yield f"The Trust takes {fuel}."
    if isinstance(move, Build) and len(now.cities) > len(was.cities):
        yield f"The Trust follows into {city_name(before.board, move.city)}."


def _refill(before: Position, after: Position) -> Iterator[str]:
    if fuel := _gain(before.tracks, after.tracks):
        yield f"The tracks get {fuel}."


def _market(before: Position, after: Position) -> Iterator[str]:
    was, now, deck = before.market, after.market, after.deck
    if was != now:
        buyer = after.player(sale.leader if (sale := before.auction) else before.to_move)
        gone = set(was).difference(now, buyer.plants, after.trust.plants if after.trust else ())
        changes = [
            (gone.difference(deck.buried), "leaves the market", "leave the market"),
            (gone.intersection(deck.buried), "goes under the deck", "go under it"),
            (set(now).difference(was), "is drawn", "are drawn"),
        ]
        for plants, one, several in changes:
            if plants:
                named = plants_named(sorted(plants)).capitalize()
                yield f"{named} {one if len(plants) == 1 else several}."
    if not deck.step3 and before.deck.step3:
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


def _gain(old: Mapping[str, int], new: Mapping[str, int]) -> str:
    """The tokens that `new` has more of, in words."""
    if old == new:
        return ""
    return listed([f"{new[fuel] - had} {fuel}" for fuel, had in old.items() if new[fuel] > had])
