"""`valuer`, `haggler` and `closer`: each shows its idea in a position, and stays short."""

import pytest

from powergrid import Offer, Pass
from powergrid_bots import Builder, Closer, Haggler, Valuer
from support.cli import ROOT
from support.positions import position

GREEN_15 = [31, 36, 44]
STRONG = {"plants": [40, 42, 46], "fuel": {"coal": 2, "oil": 2, "gas": 2}}


def builds(state, bot):
    """Play out a building turn."""
    moves = []
    while Pass() not in moves:
        moves.append(bot.act(state.view()))
        state.play(moves[-1])
    return moves[:-1]


@pytest.mark.parametrize(
    ("lower", "upper"), [(Builder, Valuer), (Valuer, Haggler), (Haggler, Closer)]
)
def test_each_is_a_short_subclass_of_the_one_below(lower, upper):
    assert upper.__bases__ == (lower,)
    source = ROOT / "bots/powergrid_bots" / f"{upper.__name__.lower()}.py"
    assert len(source.read_text("utf-8").splitlines()) < 80


def test_valuer_skips_a_small_upgrade():
    me = {"plants": [14, 16, 19], "cities": 7, "money": 110}
    view = position(
        "10 12 18 21 30 32 34 38", me, step=2, round=6, tracks={"oil": 4, "uranium": 1}
    ).view()
    assert isinstance(Builder().act(view), Offer)
    assert Valuer().act(view) == Pass()


def test_valuer_pays_less_for_a_plant_whose_fuel_is_dear():
    def limit(coal):
        me = {"plants": [7, 10, 19], "cities": 7, "money": 110}
        view = position(
            "12 13 15 25 30 32 34 38", me, step=2, round=6, tracks={"coal": coal}
        ).view()
        return Valuer().limit(view, view.plant(25))

    assert limit(24) > limit(4) > 25


def test_haggler_bids_little_when_a_like_plant_is_on_sale():
    def limit(bot, market):
        view = position(
            market, {"plants": [7, 10, 19], "cities": 7, "money": 150}, step=2, round=6
        ).view()
        return bot.limit(view, view.plant(25))

    alone, with_a_twin = "11 12 13 25 30 32 34 38", "11 12 25 29 30 32 34 38"
    assert limit(Valuer(), alone) == limit(Valuer(), with_a_twin)
    assert limit(Haggler(), alone) > 30 > limit(Haggler(), with_a_twin) >= 25


def test_haggler_buys_a_final_plant_before_it_is_needed():
    me = {"plants": [19, 26, 27], "cities": 9, "money": 170}
    view = position("12 13 15 46 50", me, step=3, round=7).view()
    assert Valuer().act(view) == Pass()
    assert Haggler().act(view) == Offer(46, 46)


def last_to_build(rival):
    me = {"plants": GREEN_15, "cities": 15, "money": 300}
    return position("20 21 22 23 24 25", me, rival, step=3, round=10, phase="building", to_move=0)


def test_closer_ends_the_game_only_to_win_it():
    won = last_to_build({"plants": [17, 28, 46], "fuel": {"gas": 2}, "cities": 16})
    builds(won, Closer())
    assert won.result().places[0] == 1
    for bot, ends in ((Haggler(), True), (Closer(), False)):
        lost = last_to_build(STRONG | {"cities": 16})
        builds(lost, bot)
        assert lost.is_over == ends


def test_closer_buys_no_last_plant_that_leaves_it_too_poor_to_use_it():
    def move(bot, money):
        me = {"plants": [25, 26, 31], "cities": 12, "money": money}
        return bot.act(position("12 13 15 16 46", me, {"cities": 15}, step=3, round=10).view())

    assert move(Haggler(), 50) == move(Closer(), 250) == Offer(46, 46)
    assert move(Closer(), 50) == Pass()


def test_closer_keeps_its_money_for_the_tie():
    state = last_to_build({"plants": [11], "cities": 17})
    assert builds(state, Closer()) == []


def test_closer_counts_what_later_builders_can_add():
    for money, ends in ((0, True), (70, False)):
        rival, me = (
            STRONG | {"cities": 15, "money": money},
            {"plants": GREEN_15, "cities": 15, "money": 300},
        )
        state = position(
            "20 21 22 23 24 25", rival, me, step=3, round=10, phase="building", to_move=1
        )
        builds(state, Closer())
        assert (state.players[1].city_count >= 17) == ends
