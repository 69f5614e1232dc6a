"""The review of a game: each seat's chances as it went on, and the turns that cost most.

The judge is `powergrid_bots.judging`. It is given only views, so a review knows nothing of the
deck, and is the same from a results file and from a server.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from arena.model.games import Record
from arena.narration import seat_names, turn_words
from arena.programs import plugins
from arena.referee import is_forced
from powergrid import Bid, Build, Buy, Move, Offer, Phase, State, View

if TYPE_CHECKING:
    from powergrid_bots.judging import Finding

_JUMP = 5  # An offer this far above the minimum is wrong for its price, whatever its plant.


class Slip(StrEnum):
    """The kinds of mistake."""

    OVERBID = "bidding too much"
    DROPPED_OUT = "dropping out too soon"
    WRONG_PLANT = "offering the wrong plant"
    NEEDLESS_PLANT = "offering a plant too soon"
    NO_PLANT = "going without a plant"
    WRONG_SCRAP = "scrapping the wrong plant"
    LITTLE_FUEL = "buying too little fuel"
    MUCH_FUEL = "buying too much fuel"
    WRONG_FUEL = "buying the wrong fuel"
    FEW_CITIES = "building too few cities"
    MANY_CITIES = "building too many cities"
    WRONG_CITIES = "building in the wrong cities"
    ENDED = "ending the game too soon"
    NOT_ENDED = "not ending the game"
    WRONG_RUN = "running the wrong plants"
    WRONG_TRUST = "placing the Trust badly"


class Point(NamedTuple):
    """Each seat's chance of winning, from 0 to 1, once so many `moves` have been made."""

    moves: int
    round: int
    phase: str
    chances: tuple[float, ...]


@dataclass(frozen=True)
class Mistake:
    """A turn that another would have beaten. `move` is the number of its first move, from 1."""

    move: int
    seat: int
    round: int
    phase: str
    kind: Slip
    played: tuple[Move, ...]
    better: tuple[Move, ...]
    chance: float  # of winning after the played turn, from 0 to 1
    cost: float  # in points of that chance, from 0 to 100
    margin: float  # of the cost, at 95%
    text: str  # It holds a bot's name, so whoever shows it must escape it.

    def to_dict(self) -> dict[str, Any]:
        played, better = list(map(str, self.played)), list(map(str, self.better))
        return vars(self) | {"kind": self.kind.value, "played": played, "better": better}


@dataclass(frozen=True)
class Review:
    """A game's curve, and the mistakes of the `seats` that were judged, the worst first."""

    seats: tuple[int, ...]
    curve: tuple[Point, ...]
    mistakes: tuple[Mistake, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "reviewed": list(self.seats),
            "curve": [point._asdict() | {"chances": list(point.chances)} for point in self.curve],
            "mistakes": [mistake.to_dict() for mistake in self.mistakes],
        }


def review(
    record: Record, seats: Sequence[int], on_done: Callable[[int], None] = lambda count: None
) -> Review:
    """Each seat takes a second or two. `on_done` is told how many have been judged."""
    found: list[Mistake] = []
    for count, seat in enumerate(seats, 1):
        found += mistakes(record, seat)
        on_done(count)
    return Review(tuple(seats), curve(record), _worst_first(found))


def _worst_first(found: Iterable[Mistake]) -> tuple[Mistake, ...]:
    return tuple(sorted(found, key=lambda mistake: (-mistake.cost, mistake.move)))


def curve(record: Record) -> tuple[Point, ...]:
    """The chances at the start of each phase, and then the result. A fault ends a seat's chance."""
    phases = itertools.groupby(
        enumerate(state for state, _ in record.positions()),
        lambda entry: (entry[1].round, entry[1].phase),
    )
    return curve_through(record, (next(positions) for _, positions in phases), len(record.moves))


def curve_through(
    record: Record, positions: Iterable[tuple[int, State]], last: int
) -> tuple[Point, ...]:
    """The chances at positions that come after so many moves, and the result after the `last`."""
    judge, points = plugins.judging(), list[Point]()
    for moves, state in positions:
        chances = (round(each, 4) for each in judge.chances(state, _faulted(record, moves)))
        points.append(Point(moves, state.round, state.phase.value, tuple(chances)))
    won = [seat.place == 1 and not seat.fault for seat in record.seats]
    shares = tuple(1 / sum(won) if has_won else 0.0 for has_won in won)
    return (*points, Point(last, record.rounds, Phase.OVER.value, shares))


def mistakes(record: Record, seat: int) -> tuple[Mistake, ...]:
    """One seat's mistakes, the worst first. The moves of a stand-in are not judged."""
    judge, name = plugins.judging(), seat_names([each.bot for each in record.seats])[seat]
    decisions = {
        number: judge.Decision(view, moves, _faulted(record, number - 1))
        for number, view, moves in _turns(record, seat)
    }
    numbers = {id(decision): number for number, decision in decisions.items()}
    findings = judge.judge(list(decisions.values()))
    return _worst_first(_mistake(numbers[id(each.decision)], each, name) for each in findings)


def _faulted(record: Record, moves: int) -> list[int]:
    """The seats that had faulted when so many moves had been made."""
    return [n for n, seat in enumerate(record.seats) if seat.fault and seat.fault.move <= moves]


def _turns(record: Record, seat: int) -> Iterator[tuple[int, View, list[Move]]]:
    """A seat's turns, each with the number of its first move and the view before it.

    All its purchases of a round are one turn, and so are its cities. Of its bids for one plant only
    the last is given, since that is how far it went.
    """

    def turn_of(entry: tuple[int, State, Move]) -> object:
        number, state, _ = entry
        if state.phase in (Phase.RESOURCES, Phase.BUILDING):
            return state.round, state.phase
        return (state.round, state.auction.plant) if state.auction else number

    own = (
        (number, state, turn.move)
        for number, (state, turn) in enumerate(record.positions(), 1)
        if turn.seat == seat
    )
    for _, group in itertools.groupby(own, turn_of):
        entries = list(group)
        choices = [entry for entry in entries if not is_forced(entry[1], entry[1].legal_moves())]
        if not choices or seat in _faulted(record, entries[-1][0] - 1):
            continue
        if entries[0][1].auction:
            entries = choices[-1:]
        number, state, _ = entries[0]
        yield number, state.view(seat), [move for _, _, move in entries]


def _mistake(number: int, finding: "Finding", name: str) -> Mistake:
    view, played, better = finding.decision.view, finding.decision.moves, finding.better
    did, advice = turn_words(view, played), turn_words(view, better, finding.limit, advice=True)
    return Mistake(
        move=number,
        seat=view.seat,
        round=view.round,
        phase=view.phase.value,
        kind=_kind(view, played, better),
        played=tuple(played),
        better=tuple(better),
        chance=round(finding.lead.played, 4),
        cost=round(100 * finding.lead.size, 1),
        margin=round(196 * finding.lead.error, 1),
        text=f"{name} {did}. It was better to {advice}.",
    )


def _kind(view: View, played: Sequence[Move], better: Sequence[Move]) -> Slip:
    match view.phase:
        case Phase.AUCTION:
            return _kind_in_auction(view, played[0], better[0])
        case Phase.RESOURCES:
            surplus = _tokens(played) - _tokens(better)
            if surplus == 0:
                return Slip.WRONG_FUEL
            return Slip.MUCH_FUEL if surplus > 0 else Slip.LITTLE_FUEL
        case Phase.BUILDING:
            return _kind_in_building(view, _cities(played), _cities(better))
    return Slip.WRONG_TRUST if view.phase == Phase.SETUP else Slip.WRONG_RUN


def _kind_in_auction(view: View, played: Move, better: Move) -> Slip:
    if view.scrapping:
        return Slip.WRONG_SCRAP
    if view.auction:
        return Slip.OVERBID if isinstance(played, Bid) else Slip.DROPPED_OUT
    if not isinstance(played, Offer):
        return Slip.NO_PLANT
    if view.cost(played) >= view.min_bid(played.plant) + _JUMP:
        return Slip.OVERBID
    if not isinstance(better, Offer):
        return Slip.NEEDLESS_PLANT
    return Slip.OVERBID if better.plant == played.plant else Slip.WRONG_PLANT


def _kind_in_building(view: View, built: set[str], better: set[str]) -> Slip:
    to_end = view.end_cities - view.me.city_count
    if all(player.city_count < view.end_cities for player in view.players):
        if len(better) < to_end <= len(built):
            return Slip.ENDED
        if len(built) < to_end <= len(better):
            return Slip.NOT_ENDED
    if built < better:  # The better turn has all that was built, and more.
        return Slip.FEW_CITIES
    return Slip.MANY_CITIES if built > better else Slip.WRONG_CITIES


def _cities(turn: Sequence[Move]) -> set[str]:
    return {move.city for move in turn if isinstance(move, Build)}


def _tokens(turn: Sequence[Move]) -> int:
    return sum(move.count for move in turn if isinstance(move, Buy))
