import pytest

from powergrid import Bid, IllegalMove, Offer
from support.positions import listed, market, paid, play, position, refused

EIGHT = "5 7 9 10 | 12 13 14 15"
NINE = "12 13 14 15 | 16 18 20 25 26"
DISCOUNT = {"board": "north_america", "rules": {"discount_token": True}, "discount": 5}


def test_bidding_goes_round_by_seat_and_the_loser_offers_again():
    state = position(NINE, order=[2, 0, 3, 1], deck="30")
    asked = []
    for move in ("offer 12 for 12", "bid 13", "pass", "pass", "pass"):
        asked.append(state.to_move)
        play(state, move)
    assert asked == [2, 3, 0, 1, 2]
    assert (state.player(3).plants, state.player(3).money) == ((12,), 187)
    assert (state.to_move, state.active) == (2, (0, 1, 2))


def test_an_outbid_player_waits_for_those_who_have_not_spoken():
    state = play(position(NINE, seats=3), "offer 12 for 12", "bid 13")
    assert state.to_move == 2
    assert play(state, "bid 20").to_move == 0
    assert state.auction == (12, 20, 2, (0, 1, 2))


def test_dropping_out_is_for_one_plant_and_opting_out_for_the_round():
    state = play(position(NINE), "pass", "offer 12 for 12", "pass", "bid 13", "pass")
    assert play(state, "offer 13 for 13").auction.bidders == (1, 2)


@pytest.mark.parametrize("money", [20, 5])
def test_a_bidder_who_cannot_raise_can_only_drop_out(money):
    state = play(position(NINE, {}, {"money": money}), "offer 12 for 20")
    assert listed(state) == ["pass"]
    refused(state, "bid 21", f"cannot bid 21 with {money} Elektro")
    refused(state, "bid 20", "does not beat the standing bid of 20")


def test_an_offer_needs_a_current_plant_and_a_bid_that_can_be_paid():
    state = position(NINE, {"money": 13})
    assert listed(state) == ["offer 12 for 12", "offer 13 for 13", "pass"]
    refused(state, "offer 16 for 16", "not in the current market: 12, 13, 14, 15")
    refused(state, "offer 13 for 12", "minimum bid for plant 13 is 13")
    refused(state, "offer 12 for 14", "cannot bid 14 with 13 Elektro")
    refused(state, "bid 13", "seat 0 must offer a plant or pass")


@pytest.mark.parametrize("huge", [2**70, -(2**70), 2**64 + 13])
def test_huge_numbers_are_illegal_like_any_other(huge):
    state = position(NINE)
    for move in (Offer(12, huge), Offer(huge, 13)):
        with pytest.raises(IllegalMove, match=str(huge)):
            state.play(move)
    with pytest.raises(IllegalMove, match=str(huge)):
        play(state, "offer 12 for 12").play(Bid(huge))


@pytest.mark.parametrize("move", ["offer 13 for 13", "offer 13 for 40"])
def test_the_last_active_player_pays_the_minimum_at_once(move):
    state = position(NINE, active=[3])
    assert paid(state, move) == 13
    assert state.phase == "resources"


def test_nobody_opts_out_in_round_1():
    state = position(EIGHT, round=1)
    refused(state, "pass", "everyone must buy a plant in round 1")
    assert "pass" in listed(play(state, "offer 5 for 5"))


def test_a_player_who_can_afford_nothing_does_not_jam_round_1():
    assert play(position(EIGHT, {"money": 4}, round=1), "pass").to_move == 1


@pytest.mark.parametrize("last_sale_is_contested", [False, True])
def test_round_1_is_ordered_again_by_plants(last_sale_is_contested):
    state = position("4 6 9 10 | 12 13 14 15", seats=3, round=1, deck="20 21 22")
    play(state, "offer 4 for 4", "pass", "pass")
    if last_sale_is_contested:
        play(state, "offer 6 for 6", "bid 7", "pass", "offer 9 for 9")
    else:
        play(state, "offer 9 for 9", "pass", "offer 6 for 6")
    assert (state.order, state.phase, state.to_move) == ((1, 2, 0), "resources", 0)


def test_later_rounds_keep_their_order():
    state = play(position(NINE, active=[3]), "offer 15 for 15")
    assert state.order == (0, 1, 2, 3)


def test_the_discounted_plant_costs_1():
    state = position(EIGHT, {"money": 1}, active=[0], **DISCOUNT)
    assert listed(state) == ["offer 5 for 1", "pass"]
    assert paid(state, "offer 5 for 1") == 1


def test_the_discount_opens_a_contested_auction_and_leaves_with_its_plant():
    state = position(EIGHT, {"money": 3}, deck="4", **DISCOUNT)
    play(state, "offer 5 for 2", "pass", "pass", "pass")
    assert (state.player(0).money, state.discount) == (1, None)
    assert market(state) == "4 7 9 10 | 12 13 14 15"


def test_a_lower_draw_takes_the_discount_away():
    state = position(EIGHT, deck="4 3 20", active=[0, 1], **DISCOUNT)
    play(state, "offer 9 for 9", "pass")
    assert (market(state), state.discount) == ("3 5 7 10 | 12 13 14 15", None)
    refused(state, "offer 5 for 1", "plant 5 is 5")
    assert market(play(state, "pass")) == "3 5 7 10 | 12 13 14 15"


def test_without_the_token_a_low_draw_stays():
    state = play(position(EIGHT, deck="4 3", active=[0]), "offer 9 for 9")
    assert market(state) == "4 5 7 10 | 12 13 14 15"


@pytest.mark.parametrize("board", ["north_america", "europe"])
def test_an_unsold_discounted_plant_is_the_only_one_removed(board):
    state = position(EIGHT, deck="4 20", **DISCOUNT | {"board": board})
    assert market(play(state, *["pass"] * 4)) == "4 7 9 10 | 12 13 14 15"


@pytest.mark.parametrize("step", [1, 2, 3])
def test_the_token_is_placed_in_every_step(step):
    rules = {"discount_token": True}
    state = position(EIGHT, deck="20", phase="bureaucracy", step=step, rules=rules)
    play(state, *["pass"] * 4)
    assert state.discount == state.market[0]
    assert listed(state)[0] == f"offer {state.market[0]} for 1"


def test_europe_removes_a_plant_after_a_round_without_a_sale():
    state = position("5 7 9 10 | 11 12 13 14 15", deck="20")
    assert market(play(state, *["pass"] * 4)) == "7 9 10 11 | 12 13 14 15 20"
    state = position("5 7 9 10 | 11 12 13 14 15", deck="20 21")
    play(state, "pass", "pass", "pass", "offer 7 for 7")
    assert market(state) == "5 9 10 11 | 12 13 14 15 20"


def test_north_america_does_not():
    state = position(EIGHT, deck="20", board="north_america")
    assert market(play(state, *["pass"] * 4)) == EIGHT


def test_play_goes_on_with_an_empty_market():
    state = position("", step=3, rules={"discount_token": True})
    assert listed(state) == ["pass"]
    assert play(state, *["pass"] * 16).round == 3
    assert (state.market, state.discount) == ((), None)


def buying_a_fourth(plant, plants, **fuel):
    state = position(f"{plant} 42 44", {"plants": plants, "fuel": fuel}, active=[0], deck="46 50")
    return play(state, f"offer {plant} for {plant}")


def test_a_fourth_plant_replaces_an_older_one_for_one_draw():
    state = buying_a_fourth(35, [12, 16, 18], coal=4, gas=4, oil=4)
    assert (state.scrapping, state.player().plants) == (35, (12, 16, 18, 35))
    assert listed(state) == ["scrap 12", "scrap 16", "scrap 18"]
    assert market(state) == "42 44 46"
    refused(state, "scrap 35", "an older one of 12, 16, 18")
    refused(state, "pass", "must scrap a plant")
    assert market(play(state, "scrap 12")) == "42 44 46"
    assert state.player(0).plants == (16, 18, 35)


def test_fuel_that_no_longer_fits_goes_to_the_supply():
    state = buying_a_fourth(35, [12, 16, 18], coal=4, gas=4, oil=4)
    tracks, supply = state.tracks, state.supply
    play(state, "scrap 12")
    assert (state.player(0).fuel["coal"], state.tracks) == (0, tracks)
    assert state.supply == supply | {"coal": supply["coal"] + 4}


def test_fuel_moves_to_a_hybrid_with_room():
    state = play(buying_a_fourth(35, [12, 16, 18], coal=4, gas=4, oil=4), "scrap 16")
    assert state.player(0).fuel == {"coal": 4, "gas": 4, "oil": 4, "uranium": 0}


def test_scrapping_the_only_hybrid_leaves_nothing_without_a_place():
    state = play(buying_a_fourth(25, [8, 12, 17], gas=1, oil=1), "scrap 8")
    assert sum(state.player(0).fuel.values()) == 0


def test_the_buyer_chooses_between_gas_and_oil():
    state = buying_a_fourth(35, [12, 17, 22], gas=3, oil=3)
    choices = [f"scrap 22 keeping {gas} gas" for gas in (1, 2, 3)]
    assert listed(state) == ["scrap 12", "scrap 17", *choices]
    refused(state, "scrap 22", "1 to 3 gas")
    refused(state, "scrap 22 keeping 0 gas", "1 to 3 gas")
    refused(state, "scrap 12 keeping 2 gas", "means 3 gas")
    fuel = play(state, "scrap 22 keeping 1 gas").player(0).fuel
    assert (fuel["gas"], fuel["oil"]) == (1, 3)
