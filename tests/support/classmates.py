"""Bots as a class might write them, honestly or not. The benchmarks use them too."""

import random
import re

import numpy as np

from arena.programs import starters
from arena.reports.audit.helped import Tables, helped
from arena.results.rows import Entrant

from . import synthetic

STARTER = starters.files("python")["bot.py"].decode()
# What a student might change in the starter, and the numbers that might go there.
_CHANGES = {
    ("premium: int = 2", "premium: int = {}"): (0, 1, 3, 4, 5),
    ("me.city_count + 1 or", "me.city_count + {} or"): (0, 2, 3, 4),
    ("12 * self", "{} * self"): (5, 8, 16, 25),
    ("3 * plant.burns", "{} * plant.burns"): (0, 1, 5, 8),
    ("gain > 1", "gain > {}"): (0, 2),
    ("< me.capacity or", "< me.capacity + {} or"): (1, 2, 3),
    ("> 120", "> {}"): (40, 60, 80),
}
_WRAPPER = """
import arena
class Ours(arena.Bot):
    def __init__(self):
        self.inner = getattr(__import__({module!r}[::-1]), {name!r}[::-1])(**{options!r})
    def act(self, view):
        return self.inner.act(view)
"""


def variant(seed: int, changes: int = 4) -> str:
    """The starter, changed in some ways that are drawn by lot."""
    rng, code = random.Random(seed), STARTER
    for old, new in rng.sample(list(_CHANGES), changes):
        assert old in code
        code = code.replace(old, new.format(rng.choice(_CHANGES[old, new])))
    return code


def disguised(code: str) -> str:
    """The same bot, with other names, comments, quotes and spacing."""
    for old in ("Starter", "gain", "worth", "spare", "premium", "moves", "buy_fuel"):
        code = re.sub(rf"\b{old}\b", f"our_{old[::-1]}", code)
    code = re.sub(r'(?s)""".*?"""', "", code).replace('"', "'").replace(" = ", "=")
    return "# All our own work\n" + code.replace("    ", "\t").replace("\n\n", "\n\n\n")


def wrapper(name: str, **options: object) -> str:
    """A bot that passes on a built-in bot's moves, and never spells out its name."""
    return _WRAPPER.format(module="powergrid_bots"[::-1], name=name[::-1], options=options)


def simulated_help(
    seed: int, bots: int, games: int, *, repeats: int = 4, lift: float = 0, cost: float = 0
) -> list[tuple[str, str]]:
    """The pairs flagged in an imaginary league. Bot "2" lifts bot "1" by so many Elo, at a cost.

    Each table plays one deal `repeats` times, and the deal is most of a bot's luck.
    """
    rng = np.random.default_rng(seed)
    elo = rng.normal(0, 50 if lift else 200, bots)
    drawn = synthetic.tables(rng, bots, 4, games // repeats)
    together = (drawn < 2).sum(axis=1, keepdims=True) == 2
    playing_as = np.where(together & (drawn < 2), bots + drawn, drawn)
    elo = np.append(elo, [elo[0] + lift, elo[1] - cost])
    deals, _, places = synthetic.play(rng, elo, playing_as, repeats, luck=0.7)
    versions = drawn.repeat(repeats, axis=0) + 1
    tables = Tables(np.arange(len(deals)) + 1, deals, versions, places, places < 0)
    entrants = [Entrant(id, str(id)) for id in range(1, bots + 1)]
    return [(each.bot.name, each.helper.name) for each in helped(tables, entrants, entrants)[0]]
