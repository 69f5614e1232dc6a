"""A bot's usual mistakes, from the reviews of a sample of its games."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from arena.model.games import Record
from arena.reports.league_reader import LeagueReader
from arena.reports.reviews import Mistake, Slip

SAMPLE = 20  # games, by default


class Sample(NamedTuple):
    """Some of one version's `stored` games: the number of each, its record and the bot's seat."""

    bot: str
    stored: int
    seats: Sequence[tuple[int, Record, int]]


class Example(NamedTuple):
    """A mistake, and the number of its game."""

    game: int
    mistake: Mistake

    def to_dict(self) -> dict[str, Any]:
        return {"game": self.game} | self.mistake.to_dict()


class Habit(NamedTuple):
    """One kind of mistake. `cost` is in points a game, and the example is the worst."""

    kind: Slip
    times: int
    cost: float
    example: Example

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"kind": self.kind.value, "example": self.example.to_dict()}


@dataclass(frozen=True)
class Habits:
    """What was found in a sample. Both the kinds and the mistakes have the worst first."""

    bot: str
    games: int
    stored: int
    kinds: Sequence[Habit]
    mistakes: Sequence[Example]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "kinds": [habit.to_dict() for habit in self.kinds],
            "mistakes": [example.to_dict() for example in self.mistakes],
        }


def sample(reader: LeagueReader, text: str, most: int = SAMPLE) -> Sample:
    """A sample of the games of `mine` as it is now, or of `mine@3`. It is always the same one."""
    name, earlier = reader.find(text)
    entrants = reader.entrants(name)
    newest = next((bot for bot in reversed(entrants) if bot.current), entrants[-1])
    version = newest.version if earlier is None else earlier  # A hosted bot's may be empty.
    seats = {}
    for game in reader.games(name, version, faults=False, everything=earlier is not None):
        if not game.annulment:
            seated = [(seat.bot, seat.version) for seat in game.seats]
            seats[game.id] = seated.index((name, version))
    chosen = sorted(random.Random(0).sample(list(seats), min(most, len(seats))))
    return Sample(text, len(seats), [(id, reader.replay(id)[1], seats[id]) for id in chosen])


def habits(games: Sample, found: Sequence[Sequence[Mistake]]) -> Habits:
    """Group what was `found` in each of the sample's seats."""
    examples = [
        Example(game, mistake)
        for (game, _, _), mistakes in zip(games.seats, found, strict=True)
        for mistake in mistakes
    ]
    examples.sort(key=lambda example: -example.mistake.cost)
    groups = defaultdict(list)
    for example in examples:
        groups[example.mistake.kind].append(example)
    kinds = []
    for kind, group in groups.items():
        cost = math.fsum(example.mistake.cost for example in group) / len(found)
        kinds.append(Habit(kind, len(group), round(cost, 1), group[0]))
    kinds.sort(key=lambda habit: -habit.cost)
    return Habits(games.bot, len(found), games.stored, kinds, examples)
