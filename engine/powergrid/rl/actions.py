"""A number for each listed move. docs/rl.md has the table."""

from collections.abc import Iterable
from typing import Final, SupportsIndex

from librt.vecs import append, vec
from mypy_extensions import i64

from powergrid.core import bits
from powergrid.core.catalogue import MOST_OWNED
from powergrid.core.game import Game
from powergrid.core.stock import KINDS
from powergrid.errors import IllegalMove, SetupError
from powergrid.moves import (
    Bid,
    Build,
    Buy,
    Move,
    Offer,
    Pass,
    PlaceTrust,
    Run,
    Scrap,
    bounded,
    integer,
)
from powergrid.rl.limits import BURNS, CITIES, MARKET, board_ranks
from powergrid.state import View

_MIXES: Final = BURNS * MOST_OWNED + 1  # ways to split gas and oil
_COUNTS: Final = 2 * BURNS * MOST_OWNED

_OFFER: Final = 1  # 0 is Pass
_BID: Final = _OFFER + MARKET
_SCRAP: Final = _BID + 1
_BUY: Final = _SCRAP + MOST_OWNED * _MIXES
_CITY: Final = _BUY + KINDS * _COUNTS
_RUN: Final = _CITY + CITIES
ACTIONS: Final = _RUN + (2**MOST_OWNED - 1) * _MIXES


def mask(view: View) -> bytearray:
    allowed = bytearray(ACTIONS)
    for action in _numbered(view._game, view.legal_moves()):
        allowed[action] = 1
    return allowed


def decode(view: View, action: SupportsIndex) -> Move:
    """The move that an action stands for. Raises `IllegalMove` if the mask forbids it."""
    moves = view.legal_moves()
    actions = _numbered(view._game, moves)
    wanted = integer(action)
    if wanted not in actions:
        raise IllegalMove(refusal(wanted, actions))
    return moves[actions.index(wanted)]


def refusal(action: int, allowed: Iterable[int]) -> str:
    return f"action {action} is not legal here. The mask allows {sorted(allowed)}"


def action(view: View, move: Move) -> int:
    """The action that stands for a move, which `decode` reverses. Raises `IllegalMove`.

    A bid or an offer above the minimum has the minimum's action.
    """
    moves = view.legal_moves()
    if not moves:
        raise IllegalMove(f"it is not seat {view.seat}'s turn")
    if move in moves:
        return _numbered(view._game, moves)[moves.index(move)]
    view.sample(0).play(move)  # only to refuse an illegal move, in the rules' own words
    alike = [_same_choice(move, listed) for listed in moves]
    return _numbered(view._game, moves)[alike.index(True)]


def _same_choice(move: Move, listed: Move) -> bool:
    """For a legal move that is not listed: it bids more, or names gas where there is no choice."""
    if isinstance(move, Offer) and isinstance(listed, Offer):
        return move.plant == listed.plant
    if isinstance(move, Scrap) and isinstance(listed, Scrap):
        return move.plant == listed.plant
    if isinstance(move, Run) and isinstance(listed, Run):
        return move.plants == listed.plants
    return isinstance(move, Bid) and isinstance(listed, Bid)


def _numbered(game: Game, moves: list[Move]) -> list[int]:
    return [int(each) for each in numbered(game, moves, board_ranks(game.layout.zone))]


def numbered(game: Game, moves: list[Move], ranks: vec[i64]) -> vec[i64]:
    """The action of each of the game's legal moves."""
    actions = vec[i64](capacity=len(moves))
    for move in moves:
        action = _number(game, move, ranks)
        if isinstance(move, Scrap) and len(actions) and actions[-1] >= action:
            action = actions[-1] + 1  # the same plant, keeping one more gas
        actions = append(actions, action)
    return actions


def _number(game: Game, move: Move, ranks: vec[i64]) -> i64:
    if isinstance(move, Pass):
        return 0
    if isinstance(move, (Build, PlaceTrust)):  # compiled code would build a union on each call
        return _CITY + ranks[game.layout.zone.find(move.city)]
    if isinstance(move, Buy):
        return _BUY + move._track * _COUNTS + move.count - 1
    if isinstance(move, Bid):
        return _BID
    if isinstance(move, Offer):
        slot = _place(game, move.plant, game.market)
        if slot >= MARKET:
            raise SetupError(f"a market of over {MARKET} plants is too large to encode")
        return _OFFER + slot
    owned = game.mover().portfolio.members
    if isinstance(move, Scrap):
        return _SCRAP + _place(game, move.plant, owned) * _MIXES
    assert isinstance(move, Run)
    chosen: i64 = 0
    for number in move.plants:
        chosen |= bits.only(_place(game, number, owned))
    return _RUN + (chosen - 1) * _MIXES + (move.gas or 0)


def _place(game: Game, number: int, among: i64) -> i64:
    """How many of these plants are lower than the one with this number."""
    return bits.count(among & bits.first(game.layout.catalogue.find(bounded(number), among)))
