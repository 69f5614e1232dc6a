"""What each seat had, spent and lacked in one game, found by playing it again."""

from dataclasses import dataclass, field
from enum import StrEnum

from arena.errors import ArenaError
from arena.model.games import Record, bare_moves
from powergrid import IllegalMove, Phase, Player, State


class Loss(StrEnum):
    """Why a seat did not win. A game has one cause: the first of these that applies."""

    FAULT = "fault"
    ENDED = "ended"  # it was the first to build the city that ends the game
    MONEY = "money"  # it powered as many cities as the winner
    FUEL = "fuel"  # unfuelled plants make up at least half of what it lacked
    CAPACITY = "capacity"  # its plants could power no more cities than it had
    CITIES = "cities"


@dataclass
class Holdings:
    """What a player has when everyone has built, or a mean of that. `money` is left unspent."""

    cities: float
    capacity: float
    powered: float
    money: float


@dataclass(slots=True)
class SeatFacts:
    """One seat's game. Sums of money are in Elektro."""

    rounds: list[Holdings] = field(default_factory=list)
    plants: list[tuple[int, int]] = field(default_factory=list)  # the number, and the price paid
    fuel: int = 0  # spent on it
    cities: int = 0  # spent on them
    ended: bool = False
    loss: Loss | None = None  # None for a winner
    behind: int = 0  # how many fewer cities it powered than the winner


def seat_facts(record: Record) -> list[SeatFacts]:
    """By seat. Raises `ArenaError` if the stored moves do not make a whole game."""
    state, facts = record.opening(), [SeatFacts() for _ in record.seats]
    play, phase, before = state.play, state.phase, state.players
    try:
        for move in bare_moves(record):
            play(move)
            if state.phase is not phase:  # a phase's money goes on one thing, so look only here
                after = state.players
                _close_phase(phase, before, after, facts)
                phase, before = state.phase, after
    except IllegalMove as error:
        raise ArenaError(f"the game's stored moves are damaged: {error}") from error
    if not state.is_over:
        raise ArenaError("the game's stored moves stop before its end")
    _close_game(record, state, facts)
    return facts


def _close_phase(
    phase: Phase, before: tuple[Player, ...], after: tuple[Player, ...], facts: list[SeatFacts]
) -> None:
    if phase is Phase.AUCTION:
        for was, now, seat in zip(before, after, facts, strict=True):
            if paid := was.money - now.money:
                owned = was.plants
                seat.plants += [(int(plant), paid) for plant in now.plants if plant not in owned]
    elif phase is Phase.RESOURCES:
        for was, now, seat in zip(before, after, facts, strict=True):
            seat.fuel += was.money - now.money
    elif phase is Phase.BUILDING:
        for was, now, seat in zip(before, after, facts, strict=True):
            seat.cities += was.money - now.money
            seat.rounds.append(Holdings(now.city_count, now.capacity, now.can_power, now.money))


def _close_game(record: Record, state: State, facts: list[SeatFacts]) -> None:
    for builder in reversed(state.order):
        if state.player(builder).city_count >= state.end_cities:
            facts[builder].ended = True
            break
    best = max((seat.powered for seat in record.seats if seat.place == 1), default=0)
    for seat, own in zip(record.seats, facts, strict=True):
        if seat.fault:
            own.loss = Loss.FAULT
        elif seat.place > 1:
            own.behind = best - seat.powered
            own.loss = Loss.ENDED if own.ended else shortfall(own.rounds[-1], best)


def shortfall(last: Holdings, winner: int) -> Loss:
    """What a player lacked most, against a winner who powered this many cities."""
    if last.powered >= winner:
        return Loss.MONEY
    with_fuel = min(last.cities, last.capacity)
    if with_fuel - last.powered >= winner - with_fuel:
        return Loss.FUEL
    return Loss.CAPACITY if last.capacity <= last.cities else Loss.CITIES
