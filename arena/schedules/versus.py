"""The schedule of `arena stats --versus`: another bot takes over one phase at a time.

For each phase there is a duel of fixed length: the bot with that phase taken over, against the bot
as it is. What the first gains is what the phase costs.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from arena.model.league import League
from arena.model.specs import BotSpec, GameSpec
from arena.ratings.sequential import NO_VERDICT, Estimate
from arena.results.values import Played
from arena.schedules.duel import Duel, duel_league
from arena.schedules.schedule import Schedule, Stored
from powergrid import Phase

_PARTS = (  # each is named after its last phase
    (Phase.AUCTION,),
    (Phase.RESOURCES,),
    (Phase.SETUP, Phase.BUILDING),  # placing the Trust is a choice of cities too
    (Phase.BUREAUCRACY,),
)
WHOLE_GAME = "all"


class Cost(NamedTuple):
    """What a bot gains when the other plays this phase for it. No estimate before a whole deal."""

    phase: str
    games: int
    estimate: Estimate | None
    faults: int  # in those games, on either side


def versus_league(settings: League, bot: BotSpec, other: BotSpec, filler: BotSpec) -> League:
    """A league of the bot with each phase taken over, then the other, the bot and the filler."""
    other, bot, *fillers = duel_league(settings, other, bot, [filler]).bots
    mixed = [bot.taken_over(other, phases) for phases in _PARTS]
    name = f"{bot.name} versus {other.name}"
    return replace(settings, name=name, bots=(*mixed, other, bot, *fillers), anchor=bot.name)


class Versus(Schedule):
    """Plays `games` for each phase of a `versus_league`, and for the whole game, a deal in turn."""

    def __init__(self, league: League, stored: Stored, games: int) -> None:
        shared = [bot.takeover for bot in league.bots if bot.takeover]
        self._phases = [*(str(each.phases[-1]) for each in shared), WHOLE_GAME]
        rivals, rest = league.bots[: len(self._phases)], league.bots[len(self._phases) :]
        stored = stored._replace(keys=list(stored.keys), games=list(stored.games))
        self._duels = {
            rival.name: Duel(replace(league, bots=(rival, *rest)), stored, games, NO_VERDICT)
            for rival in rivals
        }
        self._bot = rest[0].name
        self._count()

    def games(self) -> Iterator[GameSpec]:
        turns = itertools.zip_longest(*(duel.games() for duel in self._duels.values()))
        return filter(None, itertools.chain.from_iterable(turns))

    def observe(self, games: Sequence[Played]) -> None:
        for rival, duel in self._duels.items():
            if own := [game for game in games if any(name == rival for name, _ in game.bots)]:
                duel.observe(own)
        self._count()

    def costs(self) -> list[Cost]:
        """So far, in the order of play, and last for the whole game."""
        costs = []
        for phase, (rival, duel) in zip(self._phases, self._duels.items(), strict=True):
            evidence, faults = duel.evidence, duel.faults
            failed = faults[rival] + faults[self._bot]
            costs.append(Cost(phase, 2 * evidence.deals, evidence.estimate(), failed))
        return costs

    def _count(self) -> None:
        self.done = sum(duel.done for duel in self._duels.values())
        self.remaining = sum(duel.remaining for duel in self._duels.values())
