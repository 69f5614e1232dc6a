import math
import os

import choix
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from arena.ratings.elo import ELO_PER_UNIT, Ratings, fit
from arena.ratings.tally import Tally
from support.synthetic import Games, coverage, holds, play, split_fields, tables


def rate(*orders, anchor=None):
    """Each order is a game of its own deal, such as "0>2=1"."""
    tally = Tally()
    for deal, order in enumerate(orders):
        seats = [(int(b), p) for p, tied in enumerate(order.split(">")) for b in tied.split("=")]
        bots, places = zip(*seats, strict=True)
        tally.add(np.array([deal]), np.array([bots]), np.array([places]))
    return Ratings(tally, anchor)


def pairs(games):
    for deal, bots, places in zip(*games, strict=True):
        for a, first in zip(bots, places, strict=True):
            yield from ((deal, a, b) for b, p in zip(bots, places, strict=True) if first < p)


def test_the_worked_example_of_the_plackett_luce_package():
    strengths = fit(rate("0>1", "2>0", "0>3", "1>0", "1>2").points)
    assert strengths - strengths[0] == pytest.approx(
        [0, 0.5184185, 0.1354707, -1.1537565], abs=1e-6
    )


@pytest.mark.parametrize("seats", [2, 4, 6])
def test_ratings_agree_with_choix(seats):
    rng = np.random.default_rng(seats)
    games = play(rng, rng.normal(0, 150, 7), tables(rng, 7, seats, 3000 // seats))
    # choix knows no half wins, so each real pair counts twice against the phantom's whole ones.
    phantom = [pair for bot in range(7) for pair in ((bot, 7), (7, bot))]
    wins = [(a, b) for _, a, b in pairs(games)] * 2 + phantom
    expected = choix.ilsr_pairwise(8, wins)[:7] * ELO_PER_UNIT
    assert games.rate().elo - 1500 == pytest.approx(expected - expected.mean(), abs=0.001)


def test_margins_agree_with_the_formula_written_out():
    rng = np.random.default_rng(1)
    games = play(rng, rng.normal(0, 100, 5), tables(rng, 5, 4, 200), repeats=4, luck=0.5)
    ratings = games.rate()
    strengths = fit(ratings.points)
    curvature = np.diag(1 / (2 + 2 * np.cosh(strengths)))
    gradients = np.zeros((200, 5))
    for deal, a, b in pairs(games):
        upset, x = 1 / (1 + math.exp(strengths[a] - strengths[b])), np.eye(5)[a] - np.eye(5)[b]
        gradients[deal] += upset * x
        curvature += upset * (1 - upset) * np.outer(x, x)
    bread = (np.eye(5) - 1 / 5) @ np.linalg.inv(curvature)
    errors = np.sqrt(np.diag(bread @ gradients.T @ gradients @ bread.T) * 200 / 199)
    quantiles = stats.t.ppf(0.975, np.bincount(games.bots.ravel()) / 4 - 1)
    assert ratings.margin == pytest.approx(quantiles * errors * ELO_PER_UNIT)


def test_two_players_get_ordinary_elo():
    gap = rate(*["0>1"] * 700, *["0=1"] * 100, *["1>0"] * 200).gap(0, 1)
    assert gap.elo == pytest.approx(400 * math.log10(0.75 / 0.25), abs=0.5)
    assert gap.certain
    assert gap.stronger > 0.999


@pytest.mark.parametrize("seats", [2, 4, 6])
@pytest.mark.slow
def test_intervals_hold_the_truth_95_times_in_100(seats):
    for share in coverage(seats, leagues=400):
        assert 0.93 <= share <= 0.97


@pytest.mark.parametrize("deals", [1, 4, 12])
def test_short_leagues_err_on_the_wide_side(deals):
    assert min(coverage(4, leagues=150, deals_per_bot=deals)) >= 0.95


def test_unequal_opposition_does_not_mislead():
    rng = np.random.default_rng(38)
    elo = np.arange(8) * 80.0
    # Each bot meets only its neighbours, so the middle ones all win about as often.
    drawn = np.array([np.arange(4) + first for first in range(5)]).repeat(200, axis=0)
    held = [holds(play(rng, elo, drawn).rate(), elo) for _ in range(100)]
    assert np.mean(held, axis=0).min() >= 0.88
    assert 0.93 <= np.mean(held) <= 0.97


def test_playing_a_deal_again_with_the_same_result_adds_no_certainty():
    rng = np.random.default_rng(2)
    once = play(rng, [0, 50, 100, 150], tables(rng, 4, 4, 100))
    again = Games(*(column.repeat(4, axis=0) for column in once))
    assert again.rate().margin == pytest.approx(once.rate().margin, rel=0.02)


def test_the_order_of_games_does_not_matter_in_a_long_league():
    rng = np.random.default_rng(39)
    games = play(rng, rng.normal(0, 100, 9), tables(rng, 9, 4, 20_000), repeats=2, luck=0.5)
    order = rng.permutation(40_000)
    shuffled = Games(*(column[order] for column in games)).rate()
    assert shuffled.elo == pytest.approx(games.rate().elo, abs=1e-6)
    assert shuffled.margin == pytest.approx(games.rate().margin, abs=1e-6)


def test_an_anchor_only_shifts_the_scale():
    orders = ["0>1>2", "1>2>0", "0>2>1"] * 5
    free, anchored = rate(*orders), rate(*orders, anchor=2)
    assert free.elo.mean() == pytest.approx(1500)
    assert anchored.elo == pytest.approx(free.elo - free.elo[2] + 1500)
    assert anchored.margin == pytest.approx(free.margin)


def test_copies_of_a_bot_do_not_play_each_other():
    assert rate("0>0>1>1").points.tolist() == [[0, 4], [0, 0]]
    assert not rate("0>0").field.rated.any()


def test_all_wins_give_the_exact_binomial_bound():
    ratings = rate(*["0>1"] * 40)
    assert ratings.field.unbeaten.tolist() == [True, False]
    assert ratings.field.winless.tolist() == [False, True]
    least = stats.binomtest(40, 40).proportion_ci(0.95).low
    gap = (ratings.elo[0] - ratings.margin[0]) - (ratings.elo[1] + ratings.margin[1])
    assert gap == pytest.approx(400 * math.log10(least / (1 - least)), abs=0.01)


def test_a_perfect_score_tells_bots_apart_on_its_closed_side_only():
    assert [rate(*["0>1"] * games).gap(0, 1).certain for games in (5, 6)] == [False, True]
    ratings = rate(*["0>1"] * 900, "2>1", *["1>3", "3>1"] * 50)
    assert ratings.elo[0] > ratings.elo[2]
    assert not ratings.gap(0, 2).certain


def test_a_perfect_score_stays_out_of_the_mean():
    ratings = rate(*["0>1>2", "1>0>2", "0>1>2"] * 20)
    assert ratings.elo[:2].mean() == pytest.approx(1500)
    assert ratings.provisional.tolist() == [False, False, True]
    assert ratings.elo[2] + ratings.margin[2] < ratings.elo[1]


def test_all_ties_leave_a_margin_that_shrinks_with_games():
    few, many = (rate(*["0=1"] * games).margin[0] for games in (20, 2000))
    assert few > 20
    assert 0 < many < few / 10


def test_twins_that_always_tie_keep_a_margin_between_them():
    assert rate(*["0=1>2", "2>0=1"] * 20).gap(0, 1).margin > 20


def test_a_bot_is_provisional_until_its_tenth_deal():
    orders = ["0>1", "1>0"] * 5
    assert rate(*orders[:9]).provisional.all()
    assert not rate(*orders).provisional.any()


def test_of_two_tiers_the_main_one_keeps_its_margins_and_the_other_gets_bounds():
    ratings = rate(*["0>1>2>3", "1>0>3>2"] * 50)
    assert ratings.field.open_side.tolist() == [0, 0, -1, -1]
    assert ratings.provisional.tolist() == [False, False, True, True]
    assert ratings.margin[:2] == pytest.approx(rate(*["0>1", "1>0"] * 50).margin, rel=0.05)
    least = stats.binomtest(100, 100).proportion_ci(0.95).low
    bound = 1500 - 400 * math.log10(least / (1 - least))
    assert bound < ratings.elo[2] + ratings.margin[2] < bound + 50
    assert ratings.gap(1, 2).stronger > 0.99
    assert ratings.gap(2, 3).margin == pytest.approx(ratings.gap(0, 1).margin, rel=0.05)


def test_a_small_tier_above_the_main_one_gets_lower_bounds():
    ratings = rate(*["0>1>2>3>4>5", "1>0>4>3>2>5"] * 50)
    assert ratings.field.open_side.tolist() == [1, 1, 0, 0, 0, -1]
    assert ratings.elo[2:5].mean() == pytest.approx(1500)
    assert ratings.elo[0] - ratings.margin[0] > 1900


def test_a_bot_below_a_bounded_tier_is_bounded_from_that_tiers_bound():
    ratings = rate(*["0>1>2>3", "1>0>3>2"] * 50, *["2>4"] * 40)
    tops = ratings.elo + ratings.margin
    assert tops[2] - tops[4] == pytest.approx(400 * math.log10(0.9119 / 0.0881), abs=1)


def test_bots_that_always_finish_in_one_order_are_told_apart():
    ratings = rate(*["0>1>2>3"] * 100)
    assert all(ratings.gap(bot, bot + 1).stronger > 0.99 for bot in range(3))


def test_the_intervals_of_a_split_field_are_honest_and_no_wider_than_they_need_be():
    (main, bounds), width = split_fields(300)
    assert 0.93 <= main <= 0.97
    assert bounds >= 0.95
    assert width < 1.1


def test_groups_that_never_met_are_not_compared():
    ratings = rate(*["0>1", "1>0", "0>1", "2>3", "3>2"] * 10)
    assert ratings.gap(0, 2) is None
    assert ratings.gap(0, 1).elo > 0
    assert [ratings.elo[:2].mean(), ratings.elo[2:].mean()] == pytest.approx([1500, 1500])


ORDERS = st.from_regex(r"[0-5]([>>=][0-5]){1,5}", fullmatch=True)


@settings(max_examples=int(os.environ.get("FUZZ", "100")), derandomize=True, deadline=None)
@given(st.lists(st.tuples(ORDERS, st.sampled_from([1, 1, 12, 60])), min_size=1, max_size=4))
def test_no_results_give_an_infinity_or_a_zero_margin(runs):
    ratings = rate(*(order for order, times in runs for _ in range(times)))
    rated = np.flatnonzero(ratings.field.rated)
    assert np.isfinite(ratings.elo[rated]).all()
    assert all(0.1 < margin < math.inf for margin in ratings.margin[rated])
    for gap in (ratings.gap(a, b) for a in rated for b in rated if a < b):
        assert gap is None or (0 < gap.margin < math.inf and 0 <= gap.stronger <= 1)
