import json
import random

import numpy as np
import pytest

from bots.training import fit_prospects, tune
from bots.training.deals import deal
from powergrid_bots.planning import prospects
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.turns import play_turn
from powergrid_bots.planning.weights import NAMES, Weights
from support.cli import ROOT

ROWS = np.array(json.loads((ROOT / "bots/powergrid_bots/planning" / prospects.FILE).read_bytes()))


def test_every_nudge_is_for_a_weight():
    assert sorted(tune.NUDGE) == sorted(NAMES)


def test_tuning_cures_a_bad_weight(monkeypatch):
    monkeypatch.setattr(tune, "lead", lambda one, other, _: np.sign(other.pace - one.pace))
    assert tune.tune({"pace": 5.0}, pairs=20, rate=0.5, seed=1)["pace"] < 4


def test_a_planner_leads_one_that_never_buys_a_second_plant():
    idle = tune.weights_with({"patience_early": 1000, "patience_late": 1000})
    assert tune.lead(Weights(), idle, 0) > 0.8


def test_the_bot_and_its_trainer_read_the_network_alike():
    state = deal(4, 1)
    survey = Survey(state, [Weights()] * 4)
    while state.round < 6:
        play_turn(state, survey)
    features = np.array([[list(each) for each in prospects.features(survey)]])
    expected = fit_prospects.judge(ROWS, features)[1][0].sum(axis=1) / 3
    judged = [prospects.prospects(survey, firm, prospects.trained()) for firm in survey.firms]
    assert judged == pytest.approx(expected)


@pytest.mark.slow
def test_the_shipped_network_foretells_games_and_fitting_learns_to():
    games = fit_prospects.Games(4, 20, random.Random(99))

    def error(rows):
        return np.square(fit_prospects.judge(rows, games.features)[1] - games.leads).mean()

    assert error(ROWS) < 0.9 * error(0 * ROWS)
    assert error(fit_prospects.fit([games], 500, np.random.default_rng(1))) < 0.7 * error(0 * ROWS)
