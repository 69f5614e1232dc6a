"""Tune the planner's weights by self-play:  python -m bots.training.tune

The method is SPSA, as in chess engines. Every weight is nudged up or down at random; that planner
and its opposite share a table for one deal and then swap seats; and the weights move a little
towards the one that did better. It prints lines for powergrid_bots/planning/weights.py.

With --against-search, every other seat goes to the policy that `search` has learnt. That shows
whether a planner can find a weakness in it.
"""

import argparse
import random
import sys

from powergrid_bots.planning.weights import NAMES, Weights, weights_with
from powergrid_bots.searching.network import trained
from powergrid_bots.searching.policy import Policy
from powergrid_bots.searching.prospects import final_lead
from powergrid_bots.searching.simulation import Simulation

from .deals import SEATS, deal

# A nudge should be large enough to cost a few Elo. Weights that are not listed have one of 0.15.
NUDGES = {
    0.06: "contest same_fuel liquidity start_room remoteness frontier",
    0.3: "pace life coal gas oil uranium opening_number step2_relief coming",
    0.7: "turnover output drift surplus_capacity thrift_early thrift_late overbuilding",
    1.5: "headroom_early headroom_late far_headroom_early far_headroom_late shortage "
    "capacity_early capacity_late order_early order_late",
    3.0: "size_3 size_4 size_5 size_6 size_7 land_early land_late growth_early growth_late "
    "patience_early",
    5.0: "patience_late step2",
    12.0: "end_blur end_plant final_city reserve_early reserve_late",
}
NUDGE = dict.fromkeys(NAMES, 0.15) | {n: size for size, ns in NUDGES.items() for n in ns.split()}


def todays() -> dict[str, float]:
    return {name: getattr(Weights(), name) for name in NAMES}


def lead(one: Weights, other: Weights, number: int) -> float:
    """How much better `one` does than `other`, from -1 to 1, on one deal played both ways."""
    seats, total = SEATS[number // 2 % len(SEATS)], 0.0
    for side in (0, 1):
        ones = range(side, seats, 2)
        state = deal(seats, number)
        Simulation(state, [one if s in ones else other for s in range(seats)]).play_out()
        result = state.result()
        # Margins say more about a game than places alone, so fewer games are needed.
        scores = [
            (result.places[a] < result.places[b])
            - (result.places[a] > result.places[b])
            + max(-1.0, min(1.0, (result.powered[a] - result.powered[b]) / 3))
            for a in ones
            for b in range(1 - side, seats, 2)
        ]
        total += sum(scores) / len(scores)
    return total / 4


def lead_against_search(one: Weights, other: Weights, number: int) -> float:
    """How much better `one` does than `other` in the same seat, among three of search's policy."""
    own, policy, scores = number // 2 % 4, Policy(trained()), []
    for weights in (one, other):
        table = [weights if seat == own else Weights() for seat in range(4)]
        game = Simulation(deal(4, number), table, [None if s == own else policy for s in range(4)])
        game.play_out()
        firms = game.survey.firms
        scores.append(sum(final_lead(firms[own], rival) for rival in firms) / 3)
    return (scores[0] - scores[1]) / 2


def tune(
    values: dict[str, float], pairs: int, rate: float, seed: int, against_search: bool = False
) -> dict[str, float]:
    """The rate falls to a tenth, and the answer is the mean of the last quarter."""
    rng, sums, kept = random.Random(seed), dict.fromkeys(values, 0.0), max(1, pairs // 4)
    measure = lead_against_search if against_search else lead
    for pair in range(pairs):
        nudges = {name: rng.choice((-1, 1)) * NUDGE[name] for name in values}
        up = weights_with({name: values[name] + nudges[name] for name in values})
        down = weights_with({name: values[name] - nudges[name] for name in values})
        step = measure(up, down, rng.getrandbits(32)) * rate * (1 - 0.9 * pair / pairs)
        values = {name: values[name] + step * nudges[name] for name in values}
        if pair >= pairs - kept:
            sums = {name: sums[name] + values[name] for name in values}
        if pair % 1000 == 999:
            print(f"{pair + 1:,} of {pairs:,} pairs", file=sys.stderr)
    return {name: total / kept for name, total in sums.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Tune the planner's weights by self-play.")
    parser.add_argument("--pairs", type=int, default=50_000, help="of games (default: %(default)s)")
    parser.add_argument("--rate", type=float, default=0.03, help="(default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--against-search", action="store_true", help="and not against itself")
    args = parser.parse_args()
    values = tune(todays(), args.pairs, args.rate, args.seed, args.against_search)
    for name, value in values.items():
        print(f"{name}: float = {value:.2f}")
    tuned = weights_with(values)
    measure = lead_against_search if args.against_search else lead
    leads = [measure(tuned, Weights(), 2**32 + n) for n in range(args.pairs // 30 + 1)]
    print(f"# On {len(leads):,} fresh deals they lead the old by {sum(leads) / len(leads):+.3f}.")


if __name__ == "__main__":
    main()
