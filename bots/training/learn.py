"""Train the networks of `search`: the prospects, which judge a position, and the policy.

Round 0 fits the prospects to planners' games. In each later round the search scores the menus of
the policy's games, the policy is fitted to those scores, and the prospects are fitted to the games
of the new policy. Run it on a compiled install, and then install again.
"""

import argparse
import json
import math
import os
import pickle
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from powergrid_bots.searching.menu import KINDS
from powergrid_bots.searching.network import FILE, Layers

from . import self_play
from .deals import SEATS
from .fitting import STORED, Examples, expected_leads, fit, joined
from .positions import Positions, together
from .self_play import Networks
from .workers import RunAll, workers

PROSPECTS_UNITS, POLICY_UNITS = 128, 32
POLICY_PASSES = 12
EARLY_PASSES, LATE_PASSES = 7, 4  # for the prospects: from round 2 on there are more games
REMEMBERED = 2  # rounds whose games and menus a fit uses
TASKS = 4 * len(SEATS)  # for each batch of games

Menus = dict[tuple[str, int], Examples]


class Training:
    """The networks so far. With a folder to `keep` its games in, a second run reuses them."""

    def __init__(self, run_all: RunAll, seed: int, keep: Path | None = None) -> None:
        self.networks: Networks = {}
        self._run_all = run_all
        self._seed = seed
        self._keep = keep
        self._games: list[list[Positions]] = []
        self._menus: list[list[Menus]] = []

    def improve_policy(self, number: int, games: int) -> None:
        self._menus.append(self._play(self_play.ask_the_search, number, games))
        del self._menus[:-REMEMBERED]
        for kind in KINDS:
            by_length = defaultdict(list)
            for menus in (each for batch in self._menus for each in batch):
                for key, examples in menus.items():
                    if key[0] == kind:
                        by_length[key[1]].append(examples)
            sets = [joined(each) for each in by_length.values()]
            start = self.networks.get(kind, POLICY_UNITS)
            self.networks[kind] = fit(sets, start, POLICY_PASSES, self._seed)

    def improve_prospects(self, number: int, games: int) -> None:
        self._games.append(self._play(self_play.play_games, number, games))
        del self._games[:-REMEMBERED]
        played = [each for batch in self._games for each in batch]
        start = self.networks.get("prospects", PROSPECTS_UNITS)
        passes = EARLY_PASSES if number < 2 else LATE_PASSES
        self.networks["prospects"] = fit_prospects(played, start, passes, self._seed)

    def report(self, number: int, games: int) -> str:
        """How good the networks are at four seats, in games that they were not fitted to."""
        seed = self._task_seed("report", number, 0)
        fresh = self_play.play_games(self.networks, 4, games, seed)
        shares = [explained(self.networks["prospects"], fresh, left) for left in (0, 2, 4, 6)]
        line = "the prospects explain " + ", ".join(f"{share:.0%}" for share in shares)
        line += " of the final leads, 1, 3, 5 and 7 rounds from the end"
        if number:
            places = np.array(self_play.meet_planners(self.networks, 4, games, seed))
            ahead = (np.sign(places[:, 1:] - places[:, :1]).mean(axis=1) + 1) / 2
            share = min(max(ahead.mean(), 0.001), 0.999)
            margin = 1.96 * ahead.std() / math.sqrt(games) / (share * (1 - share))
            elo = 400 / math.log(10) * np.array([math.log(share / (1 - share)), margin])
            line += f"; the policy leads three planners by {elo[0]:.0f} ± {elo[1]:.0f} Elo"
        return f"Round {number}: {line}"

    def _play(self, task: Callable[..., Any], number: int, games: int) -> list[Any]:
        name = f"{task.__name__}-{self._seed}-{number}-{games}.pickle"
        kept = self._keep / name if self._keep else None
        if kept and kept.exists():
            return list(pickle.loads(kept.read_bytes()))
        count, tasks = math.ceil(games / TASKS), []
        for n in range(min(TASKS, games)):
            seed = self._task_seed(task.__name__, number, n)
            tasks.append((self.networks, SEATS[n % len(SEATS)], count, seed))
        results = self._run_all(task, tasks)
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.with_suffix(".part").write_bytes(pickle.dumps(results))
            kept.with_suffix(".part").replace(kept)
        return results

    def _task_seed(self, name: str, number: int, task: int) -> int:
        return int.from_bytes(f"{name} {self._seed} {number} {task}".encode())


def fit_prospects(played: list[Positions], start: Layers | int, passes: int, seed: int) -> Layers:
    by_seats = defaultdict(list)
    for positions in played:
        by_seats[positions.examples.items.shape[1]].append(positions)
    sets = [together(each) for each in by_seats.values()]
    examples = [each.examples for each in sets]
    return fit(examples, start, passes, seed, lambda n, expected: sets[n].targets(expected))


def explained(prospects: Layers, games: Positions, rounds_left: int) -> float:
    """The share of the variance in the final leads."""
    at, examples = games.rounds_left == rounds_left, games.examples
    if not at.any():
        return math.nan
    model = [np.array(rows, np.float32) for rows in prospects]
    errors = expected_leads(model, examples.shared[at], examples.items[at]) - examples.leads[at]
    return float(1 - np.square(errors).sum() / np.square(examples.leads[at]).sum())


def save(networks: Networks, path: Path) -> None:
    """As `network.decode` reads it."""
    encoded = {
        name: [[b64encode(row).decode() for row in np.array(rows, STORED)] for rows in layers]
        for name, layers in networks.items()
    }
    path.write_text(json.dumps(encoded, indent=0) + "\n", "utf-8")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m bots.training.learn", description=__doc__)
    add, default = parser.add_argument, "(default: %(default)s)"
    add("--rounds", type=int, default=3, help=f"after round 0 {default}")
    growth = "in rounds 0 and 1, then 3 times as many, then 5, and so on"
    add("--games", type=int, default=8_000, help=f"for the prospects {growth} {default}")
    add("--searched", type=int, default=3_600, help=f"games a round, for the policy {default}")
    add(
        "--workers",
        type=int,
        default=os.cpu_count(),
        help="on Ray, unless 1 (default: a core each)",
    )
    add("--seed", type=int, default=1, help=f"for the games and the fitting {default}")
    add("--keep", type=Path, help="a folder for the games, from which a stopped run resumes")
    shipped = Path(__file__).parents[1] / "powergrid_bots" / "searching" / FILE
    add(
        "--out",
        type=Path,
        default=shipped,
        help=f"for the weights (default: the checkout's {FILE})",
    )
    args = parser.parse_args(argv)
    if min(args.rounds, args.games, args.searched, args.workers) < 1:
        parser.error("--rounds, --games, --searched and --workers must each be 1 or more")
    with workers(args.workers) as run_all, threadpool_limits(1):
        training = Training(run_all, args.seed, args.keep)
        for number in range(args.rounds + 1):
            if number:
                training.improve_policy(number, args.searched)
            training.improve_prospects(number, args.games * max(1, 2 * number - 1))
            print(training.report(number, args.games // 4 + 1), flush=True)
            if number:
                save(training.networks, args.out)


if __name__ == "__main__":
    main()
