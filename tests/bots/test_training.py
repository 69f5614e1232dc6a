import hashlib
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from librt.vecs import vec

from arena.league.file import load_league
from bots.training import fitting, learn, positions, self_play
from powergrid_bots import VERSIONS
from powergrid_bots.planning.weights import NAMES, Weights
from powergrid_bots.searching.menu import KINDS
from powergrid_bots.searching.network import FILE, Network, decode
from support.cli import ROOT

SHIPPED = ROOT / "bots/powergrid_bots/searching" / FILE
NETWORKS = decode(SHIPPED.read_bytes())


def test_every_weight_of_the_planner_is_inside_a_range_to_tune_it_in():
    league = ROOT / "bots/training/planner.toml"
    assert load_league(league).bots[0].name == "planner"
    ranges = tomllib.loads(league.read_text("utf-8"))["bots"][0]["tune"]
    assert sorted(ranges) == sorted(NAMES)
    assert all(low < getattr(Weights(), name) < high for name, (low, high) in ranges.items())


def model_of(layers):
    return [np.array(rows, np.float32) for rows in layers]


def test_the_bot_and_its_trainer_read_a_network_alike():
    examples = self_play.play_games({}, 3, 1, seed=1).examples
    expected = fitting.expected_leads(
        model_of(NETWORKS["prospects"]), examples.shared, examples.items
    )
    network = Network(NETWORKS["prospects"])
    for shared, items, leads in zip(examples.shared, examples.items, expected, strict=True):
        scores = network.scores(
            vec[float](shared.tolist()), [vec[float](i.tolist()) for i in items]
        )
        gaps = np.subtract.outer(list(scores), list(scores))
        assert gaps / np.sqrt(1 + gaps * gaps) == pytest.approx(leads, abs=1e-4)


@pytest.mark.parametrize("pairs", [0, 2])
def test_the_gradient_is_that_of_the_error(pairs):
    rng = np.random.default_rng(1)
    model = [layer.astype(float) * 2 for layer in fitting.new_model(3, 5, 8, rng)]
    shared, items, scores = (
        rng.normal(size=(6, 3)),
        rng.normal(size=(6, 4, 5)),
        rng.random((6, 4, 1)),
    )
    leads = scores - scores.transpose(0, 2, 1)

    def error():
        errors = fitting.expected_leads(model, shared, items) - leads
        common = (errors[0 : 2 * pairs : 2] + errors[1 : 2 * pairs : 2]) / 2
        forgiven = 2 * fitting.FORGIVEN * np.square(common).sum()
        return (np.square(errors).sum() - forgiven) / errors.size / 4

    slopes = fitting.gradient(model, shared, items, leads, pairs)
    for layer, slope in zip(model, slopes, strict=True):
        before, step = error(), rng.normal(size=layer.shape) * 1e-7
        layer += step
        assert error() - before == pytest.approx((slope * step).sum(), rel=1e-3)


@pytest.mark.slow
def test_the_shipped_prospects_foretell_games_and_fitting_learns_to():
    games = self_play.play_games({}, 4, 12, seed=99)
    assert learn.explained(NETWORKS["prospects"], games, rounds_left=1) > 0.25
    assert learn.explained(learn.fit_prospects([games], 16, 300, seed=1), games, 1) > 0.5


def test_joined_positions_keep_their_targets():
    parts = [self_play.play_games(NETWORKS, 3, 2, seed) for seed in (1, 2)]

    def targets(games):
        model, examples = model_of(NETWORKS["prospects"]), games.examples
        return games.targets(fitting.expected_leads(model, examples.shared, examples.items))

    whole, apart = targets(positions.together(parts)), [targets(part) for part in parts]
    assert all(len(each.pairs) > 3 for each in apart)
    for name in ("leads", "pair_leads"):
        expected = np.concatenate([getattr(each, name) for each in apart])
        assert getattr(whole, name) == pytest.approx(expected, abs=1e-5)
    assert np.abs(whole.pair_leads).max(axis=(2, 3)).min() > 0


def test_new_weights_give_search_a_new_version():
    digest = hashlib.sha256(SHIPPED.read_text("utf-8").encode()).hexdigest()[:12]
    assert (digest, VERSIONS["search"]) == ("3f26e065bf3c", 0xC4FAC180C9AD), "change both together"


def test_the_weights_stay_small():
    assert SHIPPED.stat().st_size < 200_000
    assert set(NETWORKS) == {"prospects", *KINDS}


def test_the_command_trains_the_same_networks_on_ray_and_from_kept_games(tmp_path):
    def trained(name, *flags):
        sizes = ["--rounds", "1", "--games", "2", "--searched", "1", "--out", str(tmp_path / name)]
        command = [sys.executable, "-m", "bots.training.learn", *sizes, *flags]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert "Round 1: " in done.stdout, done.stderr
        return decode((tmp_path / name).read_bytes())

    keep = ["--keep", str(tmp_path / "games")]
    here = trained("here", "--workers", "1", *keep)
    assert set(here) == set(NETWORKS)
    assert trained("ray", "--workers", "2") == here == trained("kept", "--workers", "1", *keep)
