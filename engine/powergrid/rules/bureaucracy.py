"""Phase 5: income, the refill and the plant market's update."""

from mypy_extensions import i64

from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import Portfolio
from powergrid.core.game import IN_DECK, RUNNING, Game
from powergrid.core.stock import KINDS, amount, by_name, tokens
from powergrid.errors import IllegalMove
from powergrid.moves import PASS, Move, Run, bounded
from powergrid.rules import market, order, steps, storage


def start(game: Game) -> None:
    steps.begin_step2_if_due(game)
    game.asked = RUNNING
    game.to_move = game.order[0]


def finish(game: Game) -> None:
    if game.trust is not None:
        game.trust.stock = 0
    _refill(game)
    if game.step == 3:
        market.replace_lowest(game)
    elif game.card == IN_DECK:  # if Step 2 has just turned it up, the market is left alone
        market.bury_highest(game)
        steps.resolve_card_if_drawn(game)


def income(game: Game, cities: i64) -> i64:
    payout = game.layout.payout
    return payout[min(cities, len(payout) - 1)]


def runs(game: Game) -> list[Move]:
    player = game.mover()
    moves: list[Move] = []
    for part in player.portfolio.parts:
        if storage.can_run(part, player.stock):
            least, most = storage.gas_to_burn(player.portfolio, part, player.stock)
            if least == most:
                moves.append(part.run)
            else:
                for gas in range(least, most + 1):
                    moves.append(part.runs_by_gas[gas])
    moves.append(PASS)
    return moves


def run(game: Game, move: Run) -> None:
    player = game.mover()
    running = _named_plants(game, move)
    if not storage.can_run(running, player.stock):
        raise IllegalMove(
            f"cannot {move}: that burns {_spelt(running.need, running.hybrid_need)}, "
            f"and you have {_spelt(player.stock, 0)}"
        )
    least, most = storage.gas_to_burn(player.portfolio, running, player.stock)
    gas = storage.chosen_gas(move.gas, least, most)
    if gas == NONE and running.hybrid_need == 0:
        raise IllegalMove(f"cannot {move}: gas is named only for hybrids. Write '{running.run}'")
    if gas == NONE:
        raise IllegalMove(
            f"cannot {move}: with the fuel that can lie on them, the hybrids burn "
            f"{storage.gas_range(least, most)}. Write '{running.runs_by_gas[most]}'"
        )
    player.stock = storage.after_running(running, player.stock, gas)
    collect(game, running.capacity)


def collect(game: Game, output: i64) -> None:
    """Pay the player to move for the cities that this output supplies, which ends their turn."""
    player = game.mover()
    player.money += income(game, min(output, player.size))
    game.to_move = order.after(game, game.to_move)


def _named_plants(game: Game, move: Run) -> Portfolio:
    catalogue = game.layout.catalogue
    owned = game.mover().portfolio
    named: i64 = 0
    for number in move.plants:
        plant = catalogue.find(bounded(number), owned.members)
        if plant == NONE:
            raise IllegalMove(
                f"cannot run plant {number}: your plants are {catalogue.spelt(owned.members)}"
            )
        if bits.has(named, plant):
            raise IllegalMove(f"plant {number} can run only once a round")
        named |= bits.only(plant)
    for part in owned.parts:
        if part.members == named:
            return part
    raise IllegalMove("to run no plant, pass")


def _refill(game: Game) -> None:
    due = game.layout.refills[game.step - 1]
    supply = game.supply()
    empty = game.layout.spaces - game.tracks
    for fuel in range(i64(KINDS)):
        available = min(amount(supply, fuel), amount(empty, fuel))
        game.tracks += tokens(fuel, min(amount(due, fuel), available))


def _spelt(stock: i64, hybrid: i64) -> str:
    counts = by_name(stock) | {"gas or oil": int(hybrid)}
    return " and ".join([f"{count} {fuel}" for fuel, count in counts.items() if count]) or "no fuel"
