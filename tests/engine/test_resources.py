from support.positions import listed, paid, play, position, refused


def buyer(plants, money=200, tracks=None, **fuel):
    player = {"plants": plants, "fuel": fuel, "money": money}
    return position("50", player, phase="resources", to_move=0, tracks=tracks)


def test_turns_go_in_reverse_order_and_end_only_with_a_pass():
    state = position("50", {}, {"plants": [4]}, phase="resources", order=[2, 0, 3, 1])
    asked = []
    for move in ("buy 4 coal", "pass", "pass", "pass", "pass"):
        asked.append(state.to_move)
        play(state, move)
    assert (asked, state.phase) == ([1, 1, 3, 0, 2], "building")


def test_the_cheapest_tokens_go_first_up_to_twice_the_need():
    state = buyer([16])
    assert listed(state) == ["buy 1 gas", "buy 2 gas", "buy 3 gas", "buy 4 gas", "pass"]
    refused(state, "buy 5 gas", "room for 4 more")
    assert paid(state, "buy 4 gas") == 3 + 3 + 3 + 4
    assert (state.tracks["gas"], state.fuel_cost("gas", 3)) == (14, 4 + 4 + 5)
    refused(state, "buy 1 gas", "room for 0 more")


def test_a_plant_stores_only_what_it_burns():
    state = buyer([16, 17])
    refused(state, "buy 1 coal", "room for 0 more")
    assert [state.player().room(fuel) for fuel in ("coal", "gas", "oil")] == [0, 4, 0]


def test_gas_and_oil_share_a_hybrid():
    state = buyer([16, 35], gas=6)
    refused(state, "buy 3 oil", "room for 2 more")
    assert play(state, "buy 2 oil").player().room("gas") == 0
    assert listed(buyer([35], gas=4)) == ["pass"]


def test_money_and_the_track_limit_a_purchase():
    state = buyer([20, 32], money=12, tracks={"uranium": 1, "coal": 3})
    assert listed(state) == ["buy 1 coal", "buy 1 uranium", "pass"]
    refused(state, "buy 2 coal", "for 17 with 12 Elektro")
    refused(state, "buy 2 uranium", "the track holds 1")
    refused(state, "buy 0 coal", "at least 1")
    assert state.fuel_cost("uranium", 2) is None


def test_north_america_has_no_coal_beyond_its_track():
    state = position(
        "50",
        {"plants": [4]},
        board="north_america",
        phase="resources",
        to_move=0,
        tracks={"coal": 0},
    )
    assert listed(state) == ["pass"]
