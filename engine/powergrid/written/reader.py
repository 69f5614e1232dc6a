"""Reading a written position. Whatever is accepted can be played to its end."""

from collections.abc import Mapping
from typing import Any, Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import sent
from powergrid.board import BOARDS, TRUST_START, Board, load_board
from powergrid.components import Phase
from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import MOST_OWNED
from powergrid.core.game import BIDDING, BUYING, IN_MARKET, OVER, RUNNING, SCRAPPING, Game
from powergrid.core.layout import Layout, checked_areas, layout_of
from powergrid.core.stock import KINDS
from powergrid.errors import SetupError
from powergrid.fields import choice, flag, items, required, shown, table, whole
from powergrid.options import read_rules
from powergrid.rules import auction, market, order, setup, storage, trust, turns
from powergrid.written.pieces import Pieces

_AUCTION_KEYS: Final = ("discount", "active", "sold", "auction", "scrapping")
_PUBLIC_KEYS: Final = (
    *("board", "rules", "areas", "round", "step", "phase", "to_move", "order", "players"),
    *("trust", "slots", "tracks", "market", "step3_card", "buried", "deck", *_AUCTION_KEYS),
)
_STATE_KEYS: Final = dict.fromkeys((*_PUBLIC_KEYS, "removed_unseen", "seed"))
_VIEW_KEYS: Final = dict.fromkeys((*_PUBLIC_KEYS, "seat"))
_PHASES: Final = [phase.value for phase in turns.PHASES]


def read_state(data: object) -> Game:
    values = table(data, "a position", _STATE_KEYS)
    pieces = _read_public(values)
    pieces.whole_deck(values)
    return pieces.game


def read_view(data: object) -> tuple[Game, i64]:
    written = sent.view(data)
    values = table(written, "a view", _VIEW_KEYS)
    if written is not data:  # the protocol sends the board and the rules apart, with the start
        values.setdefault("rules", {"discount_token": "discount" in values})
        if "board" not in values:
            values["board"] = _board_with(items(values.get("areas"), "areas", 1, 99))
    pieces = _read_public(values)
    pieces.seen_deck(required(values, "deck", "a view"))
    return pieces.game, _seat(pieces.game, required(values, "seat", "a view"), "seat")


def _board_with(areas: list[Any]) -> str:
    for name in BOARDS:
        known = [area.id for area in load_board(name).areas]
        if all(area in known for area in areas):
            return name
    raise SetupError(
        f"no built-in board has the areas {shown(areas)}. Give the view the start's 'board'"
    )


def _read_public(values: dict[str, Any]) -> Pieces:
    players = items(required(values, "players", "a position"), "players", 2, 6)
    game = _bare_table(values, len(players))
    game.round = whole(values.get("round", 1), "round", 1, game.layout.max_rounds)
    game.step = whole(values.get("step", 1), "step", 1, 3)
    if "order" in values:
        seats = items(values["order"], "order", len(players), len(players))
        _seats(game, seats, "order")
        game.order = vec[i64]([_seat(game, seat, "order") for seat in seats])
    if "to_move" in values:
        game.to_move = _seat(game, values["to_move"], "to_move")

    pieces = Pieces(game)
    for seat, entry in enumerate(players):
        has_fourth = "scrapping" in values and seat == game.to_move
        pieces.player(seat, entry, MOST_OWNED + 1 if has_fourth else MOST_OWNED)
    pieces.trust(values.get("trust"))
    pieces.slots(values.get("slots", {}))
    pieces.tracks(values.get("tracks", {}))
    pieces.market(values)
    _read_turn(pieces, values)
    return pieces


def _bare_table(values: dict[str, Any], seats: int) -> Game:
    """For a board, our own code may give the layout of the game's last view, to save finding it."""
    layout = values.get("board")
    if not isinstance(layout, Layout):
        layout = _layout(values, seats)
    elif layout.seats != seats or values.get("areas") != list(layout.zone.areas):
        layout = _layout(values | {"board": layout.board}, seats)
    return setup.bare_table(layout)


def _layout(values: dict[str, Any], seats: int) -> Layout:
    named = values.get("board", "europe")
    board = Board.from_dict(named) if isinstance(named, Mapping) else load_board(named)
    areas = (
        checked_areas(board, seats, values["areas"]) if "areas" in values else board.zones(seats)[0]
    )
    return layout_of(board, seats, areas, read_rules(values.get("rules", {})))


def _read_turn(pieces: Pieces, values: dict[str, Any]) -> None:
    game = pieces.game
    phase = choice(values.get("phase", "auction"), "phase", _PHASES)
    stated = game.to_move
    game.asked = _PHASES.index(phase)
    if phase == Phase.AUCTION:
        _read_auction_phase(pieces, values)
    elif game.card == IN_MARKET or any(values.get(key) for key in _AUCTION_KEYS):
        keys = ", ".join(_AUCTION_KEYS)
        raise SetupError(f"{keys} and a Step 3 card in the market belong to the auction phase")
    elif phase == Phase.SETUP:
        _read_setup_phase(game)
    elif game.asked == OVER:
        game.to_move = NONE
    elif game.asked == RUNNING and game.round == game.layout.max_rounds:
        raise SetupError("the round that max_rounds names ends before its bureaucracy phase")
    elif stated == NONE:
        game.to_move = game.order[0] if game.asked == RUNNING else order.last(game)
    if stated != NONE and stated != game.to_move:
        right = "null" if game.to_move == NONE else str(game.to_move)
        raise SetupError(f"in this position to_move must be {right}, not {stated}")
    fuel_is_due = game.asked >= BUYING and not (
        game.asked == BUYING and game.to_move == order.last(game)
    )
    if game.trust is not None and game.trust.stock and not fuel_is_due:
        raise SetupError("the Trust holds fuel only from its turn in the resources phase")


def _read_setup_phase(game: Game) -> None:
    company = game.trust
    if company is None or company.size >= TRUST_START or game.largest_network() > 0:
        raise SetupError(
            "the setup phase needs two players without cities, and a Trust with under six"
        )
    if game.reserve + company.size != trust.GENERATORS:
        raise SetupError(
            f"in the setup phase trust.reserve must be {trust.GENERATORS - company.size}"
        )
    trust.ask_for_city(game, company)


def _read_auction_phase(pieces: Pieces, values: dict[str, Any]) -> None:
    game = pieces.game
    game.active = _seats(game, values.get("active", list(game.order)), "active")
    if game.active == 0:
        raise SetupError("in the auction phase, active must list at least one seat")
    game.sold = flag(values.get("sold", False), "sold")
    if "discount" in values:
        game.discount = pieces.plant(values["discount"], "discount", game.market & -game.market)
    if "scrapping" in values and "auction" in values:
        raise SetupError("a position has an auction or a scrapping, not both")
    if "scrapping" in values:
        _read_scrapping(pieces, values["scrapping"])
    elif "auction" in values:
        _read_bidding(
            pieces, table(values["auction"], "auction", ("plant", "bid", "leader", "bidders"))
        )
    else:
        auction.ask_auctioneer(game)


def _read_bidding(pieces: Pieces, values: dict[str, Any]) -> None:
    game = pieces.game
    game.asked = BIDDING
    plant = required(values, "plant", "auction")
    game.lot = pieces.plant(plant, "auction.plant", market.current(game))
    game.leader = _seat(game, required(values, "leader", "auction"), "auction.leader")
    least, most = market.minimum_bid(game, game.lot), game.players[game.leader].money
    game.bid = whole(required(values, "bid", "auction"), "auction.bid", least, most)
    game.bidders = _seats(game, values.get("bidders", bits.listed(game.active)), "auction.bidders")
    rivals = bits.without(game.bidders, game.leader)
    if game.bidders & ~game.active or rivals == game.bidders or rivals == 0:
        raise SetupError("auction.bidders must be active seats: the leader, and at least one more")
    game.to_move = auction.next_bidder(game, game.leader)


def _read_scrapping(pieces: Pieces, number: object) -> None:
    game = pieces.game
    game.asked = SCRAPPING
    if game.to_move == NONE or not bits.has(game.active, game.to_move):
        raise SetupError("with a scrapping, to_move must name the buyer, who is still active")
    buyer = game.mover()
    game.lot = pieces.plant(number, "scrapping", buyer.portfolio.members)
    older = pieces.catalogue.portfolio(bits.without(buyer.portfolio.members, game.lot))
    if older.count != MOST_OWNED:
        raise SetupError("with a scrapping, the buyer must have four plants")
    if any(storage.room(older, buyer.stock, fuel) < 0 for fuel in range(KINDS)):
        raise SetupError("with a scrapping, the buyer's fuel must fit the three older plants")
    buyer.portfolio = older


def _seat(game: Game, value: object, where: str) -> i64:
    return whole(value, where, 0, game.layout.seats - 1)


def _seats(game: Game, value: object, where: str) -> i64:
    listed = items(value, where, 0, game.layout.seats)
    seats: i64 = 0
    each = f"a seat in {where}"
    for seat in listed:
        seats |= bits.only(_seat(game, seat, each))
    if bits.count(seats) != len(listed):
        raise SetupError(f"{where} lists a seat twice: {shown(value)}")
    return seats
