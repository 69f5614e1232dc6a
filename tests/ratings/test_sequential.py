import math
import random

import numpy as np
import pytest
from scipy.optimize import minimize

from arena.ratings.sequential import SCORES, Evidence, Question, Verdict, expected_score
from support.duels import simulate


def weighed(scores, **question):
    evidence = Evidence(Question(**question))
    evidence.add(scores)
    return evidence


def test_the_bounds_are_walds():
    assert Question().bounds == pytest.approx((-2.944, 2.944), abs=1e-3)
    assert Question(alpha=0.01, beta=0.1).bounds == pytest.approx((-2.293, 4.5), abs=1e-3)


def test_the_log_ratio_is_that_of_fastchess():
    counts = [223, 9863, 21279, 10037, 246]
    assert Question(elo0=0.5, elo1=2.5).log_ratio(counts) == pytest.approx(-3.07, abs=0.005)


@pytest.mark.parametrize("counts", [[3, 1, 9, 2, 7], [0, 0, 20, 0, 1], [0, 4, 0, 0, 0]])
def test_the_log_ratio_is_that_of_a_direct_fit(counts):
    def best(gap):
        constraints = {
            "type": "eq",
            "fun": lambda p: [p.sum() - 1, p @ SCORES - expected_score(gap)],
        }
        fit = minimize(
            lambda p: -np.dot(counts, np.log(p)),
            np.full(5, 0.2),
            bounds=[(1e-12, 1)] * 5,
            constraints=constraints,
            options={"ftol": 1e-12},
        )
        return -fit.fun

    assert Question(-10, 60).log_ratio(counts) == pytest.approx(best(60) - best(-10), abs=1e-4)


@pytest.mark.parametrize(
    ("score", "verdict"),
    [(1, Verdict.STRONGER), (0.5, Verdict.NOT_STRONGER), (0, Verdict.NOT_STRONGER)],
)
def test_deals_that_all_end_alike_do_not_decide_at_once(score, verdict):
    evidence = weighed([score] * 1000)
    assert evidence.verdict is verdict
    assert 45 < evidence.deals < 60


def test_batches_make_no_difference():
    rng = random.Random(1)
    scores = rng.choices(SCORES, [3, 1, 5, 1, 5], k=2000)
    at_once, in_turn = weighed(scores), weighed([])
    while scores:
        size = rng.randrange(20)
        in_turn.add(scores[:size])
        del scores[:size]
    assert at_once.verdict is Verdict.STRONGER
    assert vars(in_turn) == vars(at_once)


@pytest.mark.parametrize(("gap", "expected"), [(0, 0.05), (50, 0.95)])
@pytest.mark.slow
def test_it_errs_as_often_as_asked(gap, expected):
    stronger, _ = simulate(Question(elo1=50), gap, level=0.2, duels=2000)
    assert stronger == pytest.approx(expected, abs=0.015)


def test_the_interval_is_the_usual_one_for_many_deals():
    scores = [0, 0.5, 0.5, 1] * 250
    elo, low, high = weighed(scores, elo0=-1, elo1=1).estimate()
    margin = 1.96 * np.std(scores) / math.sqrt(1000) * 1600 / math.log(10)
    assert (elo, low, high) == pytest.approx((0, -margin, margin), abs=0.1)


def test_the_estimate_is_never_infinite_or_exact():
    assert weighed([]).estimate() is None
    elo, low, high = weighed([0.5] * 10).estimate()
    assert low < elo == 0 < high
    elo, low, high = weighed([1] * 10).estimate()
    assert 0 < low < elo < 1000
    assert high is None
    assert weighed([0] * 10).estimate() == pytest.approx((-elo, None, -low))
