"""Teach `search` to judge an unfinished game:  python -m bots.training.fit_prospects

Planners play, with a slip now and then so that the network also sees what mistakes lead to. It
learns to tell from the start of each round how every pair of players will finish. Run it on a
compiled install, again after tuning, and then install again.
"""

import argparse
import json
import random
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from powergrid_bots.planning import prospects
from powergrid_bots.planning.choices import choices
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.turns import play_turn
from powergrid_bots.planning.weights import Weights

from .deals import SEATS, deal

SLIPS = 0.04  # of all turns
UNITS = 32
BATCH = 256  # positions
HINDSIGHT = 0.6  # the share of a target that comes from beyond the next round's judgement

Array = NDArray[np.float32]


class Games:
    """Games of one size. A position is the start of a round, and a game's are in order."""

    def __init__(self, seats: int, count: int, rng: random.Random) -> None:
        positions, leads, rounds_left = list[Array](), list[Array](), list[int]()
        for _ in range(count):
            seen, ending = _play(seats, rng)
            positions += seen
            leads += [ending] * len(seen)
            rounds_left += reversed(range(len(seen)))
        self.features: Array = np.array(positions)  # by position, seat and feature
        self.leads: Array = np.array(leads)  # by position, seat and rival
        self.rounds_left = np.array(rounds_left)

    def targets(self, expected: Array) -> Array:
        """The outcome, blended with later rounds' judgements, which carry less luck: TD(lambda)."""
        targets = self.leads.copy()
        for left in range(1, self.rounds_left.max() + 1):
            after = np.flatnonzero(self.rounds_left == left) + 1
            targets[after - 1] = HINDSIGHT * targets[after] + (1 - HINDSIGHT) * expected[after]
        return targets


def _play(seats: int, rng: random.Random) -> tuple[list[Array], Array]:
    state = deal(seats, rng.getrandbits(32))
    survey, seen = Survey(state, [Weights()] * seats), list[Array]()
    while (seat := state.to_move) is not None:
        if state.round > len(seen) + 1:
            seen.append(np.array([list(each) for each in prospects.features(survey)], np.float32))
        if rng.random() < SLIPS:
            for move in rng.choice(choices(survey, survey.firms[seat], state.legal_moves())).moves:
                state.play(move)
            survey = Survey(state, [Weights()] * seats)
        else:
            play_turn(state, survey)
    leads = [[prospects.final_lead(a, b) for b in survey.firms] for a in survey.firms]
    return seen, np.array(leads, np.float32)


def judge(rows: Array, features: Array) -> tuple[Array, Array]:
    """The hidden units, and each pair's expected lead, as `prospects.prospects` has them."""
    flat = features.reshape(-1, features.shape[-1])
    units = np.maximum(flat @ rows[:, :-1].T, 0)
    strengths = (units @ rows[:, -1]).reshape(features.shape[:2])
    gaps = strengths[:, :, None] - strengths[:, None, :]
    return units, gaps / np.sqrt(1 + gaps * gaps)


def gradient(rows: Array, features: Array, targets: Array) -> Array:
    """Of the squared error."""
    units, expected = judge(rows, features)
    slopes = ((expected - targets) * (1 - expected * expected) ** 1.5).mean(axis=2).reshape(-1, 1)
    inner = (slopes * rows[:, -1] * (units > 0)).T @ features.reshape(len(units), -1)
    slope: Array = np.hstack([inner, units.T @ slopes]) / len(units)
    return slope


def fit(sets: list[Games], passes: int, rng: np.random.Generator) -> Array:
    """By Adam, at a rate that falls to nothing."""
    rows = rng.normal(0, 0.15, (UNITS, sets[0].features.shape[-1] + 1)).astype(np.float32)
    mean, square = np.zeros_like(rows), np.full_like(rows, 1e-4)
    for done in range(passes):
        batches = []
        for games in sets:
            late = done >= passes // 4
            targets = games.targets(judge(rows, games.features)[1]) if late else games.leads
            parts = np.array_split(rng.permutation(len(targets)), len(targets) // BATCH + 1)
            batches += [(games.features[part], targets[part]) for part in parts]
        for batch in rng.permutation(len(batches)):
            slope = gradient(rows, *batches[batch])
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            rows -= 0.004 * (1 - done / passes) * mean / (np.sqrt(square) + 1e-8)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the network with which search judges.")
    parser.add_argument("--games", type=int, default=36_000, help="(default: %(default)s)")
    parser.add_argument("--passes", type=int, default=32, help="(default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    default = Path(__file__).parents[1] / "powergrid_bots" / "planning" / prospects.FILE
    parser.add_argument("--out", type=Path, default=default, help="(default: the checkout's)")
    args = parser.parse_args()
    rng, share = random.Random(args.seed), args.games // len(SEATS) + 1
    sets = [Games(seats, share * SEATS.count(seats), rng) for seats in sorted(set(SEATS))]
    rows = fit(sets, args.passes, np.random.default_rng(args.seed))
    lines = [json.dumps([round(float(weight), 4) for weight in row]) for row in rows]
    args.out.write_text("[\n" + ",\n".join(lines) + "\n]\n", "utf-8")

    fresh = Games(4, share // 4 + 1, rng)
    errors = judge(rows, fresh.features)[1] - fresh.leads
    for left in range(0, 9, 2):
        at = fresh.rounds_left == left
        explained = 1 - np.square(errors[at]).sum() / np.square(fresh.leads[at]).sum()
        print(f"{left + 1} rounds from the end, it explains {explained:.0%} of fresh games' leads")


if __name__ == "__main__":
    main()
