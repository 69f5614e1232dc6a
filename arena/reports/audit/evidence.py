"""What an audit reports: pairs of bots, each with what was seen and where to look."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from arena.results.findings import Findings
from arena.results.rows import Entrant

MAX_GAMES = 10  # that one piece of evidence names


class Sign(NamedTuple):
    """One piece of evidence that two bots are alike."""

    kind: str  # "play", "habits" or "text"
    share: float  # of the decisions or of the code
    words: str
    decisions: int = 0
    games: tuple[int, ...] = ()


@dataclass
class Alike:
    """A bot that is like another, or like the built-in bot whose name `other` is."""

    bot: Entrant
    other: Entrant | str
    signs: list[Sign] = field(default_factory=list)
    starter: bool = False  # True if both are the unchanged starter.

    @property
    def names(self) -> list[str]:
        return [self.bot.name, self.other if isinstance(self.other, str) else self.other.name]

    @property
    def games(self) -> list[int]:
        return sorted({game for sign in self.signs for game in sign.games})

    @property
    def weight(self) -> tuple[bool, float, int]:
        """The worst has the largest."""
        return not self.starter, max(sign.share for sign in self.signs), len(self.signs)

    def to_dict(self) -> dict[str, Any]:
        return {
            "bots": self.names,
            "built_in": isinstance(self.other, str),
            "starter": self.starter,
            "evidence": [sign._asdict() for sign in self.signs],
            "games": self.games,
        }


class Form(NamedTuple):
    """How a bot did in some games. `ahead` is the share of the other seats that it beat."""

    games: int
    ahead: float
    wins: float


class Helped(NamedTuple):
    """A bot that does better against the other seats when `helper` is at its table."""

    bot: Entrant
    helper: Entrant
    together: Form
    apart: Form
    helpers_change: float | None  # in its own `ahead`, beyond what strengths predict
    chance: float  # that luck gives any pair of an honest league such a gap
    games: tuple[int, ...]  # those together in which it most outdid its strength

    def to_dict(self) -> dict[str, Any]:
        return {
            "bots": [self.bot.name, self.helper.name],
            "together": self.together._asdict(),
            "apart": self.apart._asdict(),
            "helpers_change": self.helpers_change,
            "chance": self.chance,
            "games": list(self.games),
        }


@dataclass(frozen=True)
class Audit:
    """The whole report. Its lists have the worst first."""

    bots: list[Entrant]
    games: int
    alike: list[Alike]
    helped: list[Helped]
    pairs: int  # how many met often enough to be tested for help, counted each way
    starters: list[Entrant]
    notes: list[str]  # what could not be looked at

    def findings(self) -> Findings:
        return Findings(
            audited=[bot.id for bot in self.bots],
            alike=[
                (each.bot.id, each.other if isinstance(each.other, str) else each.other.id)
                for each in self.alike
                if not each.starter
            ],
            helped=[(each.bot.id, each.helper.id) for each in self.helped],
            starters=[bot.id for bot in self.starters],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "bots": [bot.name for bot in self.bots],
            "games": self.games,
            "alike": [each.to_dict() for each in self.alike],
            "helped": [each.to_dict() for each in self.helped],
            "pairs": self.pairs,
            "starters": [bot.name for bot in self.starters],
            "notes": self.notes,
        }


def first_games(games: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(games))[:MAX_GAMES])


def out_of(some: int, total: int) -> str:
    """Such as "99.5% of 4,000". The share is rounded down, so 100% means all."""
    return f"{math.floor(1000 * some / total) / 10:g}% of {total:,}"
