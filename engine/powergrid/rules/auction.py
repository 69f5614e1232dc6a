"""Phase 2: auctioning plants, and scrapping one for a fourth."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import MOST_OWNED, Portfolio
from powergrid.core.game import BIDDING, OFFERING, SCRAPPING, Game
from powergrid.errors import IllegalMove
from powergrid.moves import PASS, Bid, Move, Offer, Scrap, bounded
from powergrid.rules import market, order, steps, storage, trust

_BIDS: Final = vec[Bid]([Bid(amount) for amount in range(500)])


def start(game: Game) -> None:
    game.active = bits.first(game.layout.seats)
    if game.layout.discount_token:
        game.discount = bits.lowest(game.market)
    ask_auctioneer(game)


def finish(game: Game) -> None:
    if game.discount != NONE:
        market.replace(game, game.discount)
    elif game.layout.remove_unsold and not game.sold:
        market.replace_lowest(game)
    game.sold = False
    steps.resolve_card_if_drawn(game)
    if game.round == 1:
        order.rank_players(game)


def ask_auctioneer(game: Game) -> None:
    """The earliest active player offers next, even one who has just been outbid."""
    game.asked = OFFERING
    game.to_move = NONE
    for seat in game.order:
        if bits.has(game.active, seat):
            game.to_move = seat
            return


def offers(game: Game) -> list[Move]:
    catalogue = game.layout.catalogue
    money = game.mover().money
    moves: list[Move] = []
    plants = market.current(game)
    while plants:
        plant = bits.lowest(plants)
        plants = bits.without_lowest(plants)
        if market.minimum_bid(game, plant) <= money:
            discounted = plant == game.discount
            moves.append(
                catalogue.discount_offers[plant] if discounted else catalogue.offers[plant]
            )
    if game.round > 1 or not moves:
        moves.append(PASS)
    return moves


def opening_price(game: Game, move: Offer) -> i64:
    """The last active player has nobody to bid against, and pays the minimum."""
    if bits.count(game.active) == 1:
        return market.minimum_bid(game, _offered(game, move))
    return bounded(move.bid)


def offer(game: Game, move: Offer) -> None:
    plant = _offered(game, move)
    minimum = market.minimum_bid(game, plant)
    if bounded(move.bid) < minimum:
        raise IllegalMove(f"the minimum bid for plant {move.plant} is {minimum}, not {move.bid}")
    _check_money(game, move.bid)
    game.asked = BIDDING
    game.lot = plant
    game.bid = opening_price(game, move)
    game.leader = game.to_move
    game.bidders = game.active
    _ask_next_bidder(game)


def opt_out(game: Game) -> None:
    if game.round == 1 and PASS not in offers(game):
        raise IllegalMove("everyone must buy a plant in round 1")
    _retire(game)


def bids(game: Game) -> list[Move]:
    amount = game.bid + 1
    if amount > game.mover().money:
        return [PASS]
    return [_BIDS[amount] if amount < len(_BIDS) else Bid(amount), PASS]


def bid(game: Game, move: Bid) -> None:
    if bounded(move.amount) <= game.bid:
        raise IllegalMove(f"a bid of {move.amount} does not beat the standing bid of {game.bid}")
    _check_money(game, move.amount)
    game.bid = move.amount
    game.leader = game.to_move
    _ask_next_bidder(game)


def drop_out(game: Game) -> None:
    game.bidders = bits.without(game.bidders, game.to_move)
    _ask_next_bidder(game)


def next_bidder(game: Game, seat: i64) -> i64:
    """Bidding goes round the table by seat, whatever the player order."""
    to_the_left = game.bidders & ~bits.first(seat + 1)
    return bits.lowest(to_the_left if to_the_left else game.bidders)


def scraps(game: Game) -> list[Move]:
    catalogue = game.layout.catalogue
    player = game.mover()
    moves: list[Move] = []
    plants = player.portfolio.members
    while plants:
        plant = bits.lowest(plants)
        plants = bits.without_lowest(plants)
        least, most = storage.gas_to_keep(_after_scrapping(game, plant), player.stock)
        if least == most:
            moves.append(catalogue.scraps[plant])
        else:
            for gas in range(least, most + 1):
                moves.append(Scrap(catalogue.numbers[plant], gas))
    return moves


def scrap(game: Game, move: Scrap) -> None:
    catalogue = game.layout.catalogue
    player = game.mover()
    plant = catalogue.find(bounded(move.plant), player.portfolio.members)
    if plant == NONE:
        older = catalogue.spelt(player.portfolio.members)
        raise IllegalMove(f"cannot scrap plant {move.plant}: it must be an older one of {older}")
    kept = _after_scrapping(game, plant)
    least, most = storage.gas_to_keep(kept, player.stock)
    gas = storage.chosen_gas(move.gas, least, most)
    if gas == NONE:
        raise IllegalMove(
            f"without plant {move.plant} you keep as much fuel as fits, which means "
            f"{storage.gas_range(least, most)}: write 'scrap {move.plant} keeping {most} gas'"
        )
    player.portfolio = kept
    player.stock = storage.cut_to_fit(kept, player.stock, gas)
    _retire(game)


def _offered(game: Game, move: Offer) -> i64:
    catalogue = game.layout.catalogue
    plant = catalogue.find(bounded(move.plant), market.current(game))
    if plant == NONE:
        on_sale = catalogue.spelt(market.current(game))
        raise IllegalMove(f"plant {move.plant} is not in the current market: {on_sale}")
    return plant


def _check_money(game: Game, amount: int) -> None:
    if bounded(amount) > game.mover().money:
        raise IllegalMove(f"cannot bid {amount} with {game.mover().money} Elektro")


def _ask_next_bidder(game: Game) -> None:
    game.to_move = next_bidder(game, game.to_move)
    if game.bidders == bits.only(game.leader):
        _sell(game)


def _sell(game: Game) -> None:
    buyer = game.mover()
    buyer.money -= game.bid
    game.sold = True
    market.replace(game, game.lot)
    if buyer.portfolio.count == MOST_OWNED:
        game.asked = SCRAPPING
        return
    buyer.portfolio = game.layout.catalogue.portfolio(buyer.portfolio.members | bits.only(game.lot))
    _retire(game)


def _after_scrapping(game: Game, plant: i64) -> Portfolio:
    older = bits.without(game.mover().portfolio.members, plant)
    return game.layout.catalogue.portfolio(older | bits.only(game.lot))


def _retire(game: Game) -> None:
    """The player to move is done with this phase. The Trust follows the first player."""
    game.lot = NONE
    game.active = bits.without(game.active, game.to_move)
    if game.trust is not None and game.to_move == game.order[0]:
        trust.take_plant(game, game.trust)
    ask_auctioneer(game)
