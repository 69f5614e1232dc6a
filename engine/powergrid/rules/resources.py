"""Phase 3: buying fuel."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.boardfile import MOST_BURNS
from powergrid.components import FUELS
from powergrid.core.bits import NONE
from powergrid.core.catalogue import MOST_OWNED
from powergrid.core.game import BUYING, Game
from powergrid.core.stock import KINDS, amount, tokens
from powergrid.errors import IllegalMove
from powergrid.moves import PASS, Buy, Move, bounded
from powergrid.rules import order, storage, trust

_COUNTS: Final = 2 * MOST_BURNS * MOST_OWNED + 1
_BUYS: Final = vec[vec[Buy]]([vec[Buy]([Buy(fuel, n) for n in range(_COUNTS)]) for fuel in FUELS])


def start(game: Game) -> None:
    game.asked = BUYING
    game.to_move = order.last(game)


def price(game: Game, fuel: i64, count: i64) -> i64:
    """Tokens lie on the dearest spaces, and the cheapest of them are sold first."""
    values = game.layout.track_values[fuel]
    on_track = amount(game.tracks, fuel)
    return values[on_track] - values[on_track - count]


def purchases(game: Game) -> list[Move]:
    player = game.mover()
    moves: list[Move] = []
    for fuel in range(i64(KINDS)):
        most = min(storage.room(player.portfolio, player.stock, fuel), amount(game.tracks, fuel))
        count: i64 = 1
        while count <= most and price(game, fuel, count) <= player.money:
            moves.append(_BUYS[fuel][count])
            count += 1
    moves.append(PASS)
    return moves


def cost(game: Game, move: Buy) -> i64:
    fuel, count = move._track, bounded(move.count)
    if fuel == NONE:
        raise IllegalMove(f"there is no fuel {move.fuel!r}. Buy coal, gas, oil or uranium")
    if count < 1:
        raise IllegalMove(f"cannot {move}: buy at least 1, or pass")
    if count > amount(game.tracks, fuel):
        raise IllegalMove(f"cannot {move}: the track holds {amount(game.tracks, fuel)}")
    return price(game, fuel, count)


def buy(game: Game, move: Buy) -> None:
    player = game.mover()
    total = cost(game, move)
    fuel, count = move._track, bounded(move.count)
    room = storage.room(player.portfolio, player.stock, fuel)
    if count > room:
        raise IllegalMove(f"cannot {move}: your plants have room for {room} more")
    if total > player.money:
        raise IllegalMove(f"cannot {move} for {total} with {player.money} Elektro")
    player.money -= total
    player.stock += tokens(fuel, count)
    game.tracks -= tokens(fuel, count)


def end_turn(game: Game) -> None:
    game.to_move = order.before(game, game.to_move)
    if game.trust is not None and game.to_move != NONE:
        trust.take_fuel(game, game.trust)
