"""The audit of a league: bots that are alike, and bots that help one another.

It gives evidence and never a verdict. `resemblance` compares each bot's play with the built-in
bots', `twins` and `habits` with other teams', `copied` compares text, and `helped` results.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from arena.errors import ArenaError
from arena.model.bots import LOCAL_OWNER, without_number
from arena.programs import plugins
from arena.programs.store import Store
from arena.reports.audit import copied
from arena.reports.audit.copied import Code
from arena.reports.audit.decisions import Sample
from arena.reports.audit.evidence import Alike, Audit, Sign, first_games
from arena.reports.audit.helped import Tables, helped
from arena.reports.audit.resemblance import Resemblance
from arena.reports.audit.twins import Twins
from arena.results.reader import Results
from arena.results.rows import Entrant


def audit(results: Results, begin: Callable[[str], object] = lambda step: None) -> Audit:
    """Look at the bots that are in the table. `begin` is told of each step."""
    begin("Reading the games")
    entrants, served = results.entrants(), results.settings.served
    # A team may have copied a house bot or a baseline, but those are accused of nothing.
    others = [bot for bot in entrants if not _is_built_in(bot)]
    teams = [bot for bot in others if not bot.baseline and (bot.submitted or not served)]
    samples = {bot.id: Sample(bot, results) for bot in others if bot.in_table}
    tables = _read_games(results, samples)
    found = _Likeness(results, list(samples.values()), {bot.id for bot in teams})
    begin("Comparing code")
    found.compare_text()
    begin("Asking the built-in bots")
    found.compare_with_built_ins()
    begin("Comparing the teams' play")
    found.compare_teams()
    begin("Looking for help")
    helpers, pairs = helped(tables, entrants, teams)
    if banned := sorted({bot.name for bot in teams if bot.current and bot.is_banned}):
        found.notes.append(
            f"Banned, and so left out: {', '.join(banned)}. Earlier flags stay on the mark sheet."
        )
    audited = [bot for bot in teams if bot.in_table]
    return Audit(
        audited, len(tables.ids), found.alike(), helpers, pairs, found.starters, found.notes
    )


def _is_built_in(bot: Entrant) -> bool:
    """Whether the organiser listed a built-in bot, under whatever name."""
    versions = (f"{plugins.built_in_version(name):012x}" for name in plugins.built_in())
    is_one = bot.key[1] in versions or (bot.key[0] in plugins.built_in() and not bot.sandboxed)
    return is_one and not (bot.submitted or bot.owner)


def _read_games(results: Results, samples: dict[int, Sample]) -> Tables:
    """The games that count. Each sample is told of its own."""
    ids, deals, seats = [], [], []
    for game in results.games():
        ids.append(game.id)
        deals.append(game.deal)
        for number, (version, seat) in enumerate(zip(game.version_ids, game.seats, strict=True)):
            seats += [version, seat.place, seat.fault is not None]
            if (sample := samples.get(version)) and seat.decisions > (seat.fault is not None):
                sample.seats.setdefault((game.deal, number), game.id)
                sample.seconds += seat.think_time
    for sample in samples.values():
        sample.seconds /= max(1, len(sample.seats))
    columns = np.array(seats, int).reshape(len(ids), results.settings.seats, 3)
    versions, places, faulted = columns.transpose(2, 0, 1)
    return Tables(np.array(ids, int), np.array(deals, int), versions, places, faulted > 0)


class _Likeness:
    """Gathers the evidence of each pair that is alike. `teams` are the ids that may be flagged."""

    def __init__(self, results: Results, samples: Sequence[Sample], teams: set[int]) -> None:
        self._results, self._teams = results, teams
        self._samples = sorted(samples, key=lambda sample: sample.bot.id not in teams)
        self._codes: dict[int, Code] = {}
        self._plays: dict[int, Resemblance] = {}
        self._found: dict[tuple[int, int | str], Alike] = {}
        self.starters: list[Entrant] = []
        self.notes: list[str] = []

    def compare_text(self) -> None:
        store = Store.beside(self._results.path)
        for bot in (sample.bot for sample in self._samples):
            try:
                self._codes[bot.id] = copied.read_code(bot, store)
            except (ArenaError, OSError) as error:
                self._codes[bot.id] = Code()
                self.notes.append(f"The code of {bot.name} was not read: {error}.")
            for name, sign in self._codes[bot.id].built_in:
                self._add(bot, name, sign)
        copied.drop_common(self._codes.values())
        for one, other in self._pairs():
            if shared := copied.compare(self._codes[one.id], self._codes[other.id]):
                self._add(one, other, shared)

    def compare_with_built_ins(self) -> None:
        for sample in self._samples:
            bot, code = sample.bot, self._codes[sample.bot.id]
            play = Resemblance(sample)
            as_starter = play.is_starter()
            if play.decisions and not as_starter:
                self._plays[bot.id] = play
            if bot.id not in self._teams:
                continue
            # Text decides where we have it: a small change may never have come into play.
            unchanged = code.is_starter if code.digests else as_starter
            if unchanged and bot.id not in self._plays:
                self.starters.append(bot)
            elif like := play.built_in():
                self._add(bot, *like)
            if not play.decisions:
                self.notes.append(f"{bot.name} has made no decision, so only its code was read.")

    def compare_teams(self) -> None:
        plays = self._plays
        pairs = (
            (plays[a.id], plays[b.id]) for a, b in self._pairs() if {a.id, b.id} <= plays.keys()
        )
        twins = Twins(self._results, pairs)
        twins.compare()
        for (one, other), sign in twins.signs.items():
            self._add(one.sample.bot, other.sample.bot, sign)
        self.notes += twins.notes
        if damaged := first_games(game for sample in self._samples for game in sample.damaged):
            self.notes.append(
                f"Damaged games, such as {damaged[0]}, were left out. 'arena verify' lists them."
            )

    def alike(self) -> list[Alike]:
        """The worst first. An unchanged starter is paired with the first of its kind alone."""
        starters, paired, kept = {bot.id for bot in self.starters}, set(), []
        for (one, other), each in self._found.items():
            each.starter = {one, other} <= starters
            each.signs.sort(key=lambda sign: sign.kind == "text")
            if not (each.starter and other in paired):
                kept.append(each)
            if each.starter:
                paired.add(other)
        kept.sort(key=lambda each: each.names)
        return sorted(kept, key=lambda each: each.weight, reverse=True)

    def _pairs(self) -> list[tuple[Entrant, Entrant]]:
        """Each pair of different teams' bots. The first of a pair is never the organiser's."""
        bots = [sample.bot for sample in self._samples]
        return [
            (one, other)
            for one, other in itertools.combinations(bots, 2)
            if one.id in self._teams and not self._are_one_team(one, other)
        ]

    def _are_one_team(self, one: Entrant, other: Entrant) -> bool:
        if one.owner_id and one.owner_id == other.owner_id:
            return one.owner != LOCAL_OWNER
        return without_number(one.name) == without_number(other.name)

    def _add(self, bot: Entrant, other: Entrant | str, sign: Sign) -> None:
        if bot.id in self._teams:
            key = bot.id, other if isinstance(other, str) else other.id
            self._found.setdefault(key, Alike(bot, other)).signs.append(sign)
