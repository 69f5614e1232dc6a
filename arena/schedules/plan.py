"""What a schedule comes to, before any of it is played."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from arena.errors import InputError
from arena.model.league import MAX_GAMES, League
from arena.model.specs import Clocks

# The rules set no useful bound on a game's length, so `Plan.longest` assumes a long game
# between sensible players.
DECISIONS_PER_SEAT = 150


def check_size(league: League, games: int) -> None:
    if games > MAX_GAMES:
        wanted = league.games_per_bot
        raise InputError(
            f"{f'games_per_bot = {wanted}' if wanted else 'this schedule'} makes {games:,} games, "
            f"and a league may have {MAX_GAMES:,}. Ask for fewer"
        )


class Spread(NamedTuple):
    """The least and the most of something that would ideally be equal."""

    least: int
    most: int

    def __str__(self) -> str:
        return f"{self.least:,}" if self.least == self.most else f"{self.least:,} to {self.most:,}"


class Balance(NamedTuple):
    """Counts of games."""

    per_bot: Spread
    per_seat: Spread  # of one bot in one seat
    per_board: Spread  # of one bot on one board
    per_pair: Spread


@dataclass(frozen=True)
class Plan:
    games: int  # in the whole schedule
    missing: int  # those of them that are not stored yet
    bots: int
    seats: int
    round_robins: int  # 0 for a sample
    round_robin_games: int  # in one whole round-robin
    balance: Balance
    clocks: Clocks
    baselines: int = 0  # of a gauntlet, whose `balance` is that of the other bots
    plugin: str = ""  # the name of a plugin's schedule, whose later rounds are not yet known

    @classmethod
    def of(
        cls,
        league: League,
        games: int,
        missing: int,
        round_robins: int,
        each: int,
        balance: Balance,
    ) -> "Plan":
        size = len(league.bots), league.seats
        return cls(games, missing, *size, round_robins, each, balance, league.clocks)

    @property
    def copies(self) -> Spread:
        """How many seats a bot holds in one of its games."""
        seats, bots = self.seats - bool(self.baselines), self.baselines or self.bots
        return Spread(max(1, seats // bots), math.ceil(seats / bots))

    def longest(self, workers: int = 1) -> float | None:
        """The seconds that the missing games take if every bot uses all its time, start-up aside.

        None when the clocks are off.
        """
        game = self.seats * (DECISIONS_PER_SEAT * self.clocks.move + self.clocks.bank)
        return math.ceil(self.missing / workers) * game if math.isfinite(game) else None

    def to_dict(self, workers: int = 1) -> dict[str, Any]:
        spreads = {"copies": self.copies, **self.balance._asdict()}
        return {
            **{key: value for key, value in vars(self).items() if isinstance(value, int)},
            **{key: spread._asdict() for key, spread in spreads.items()},
            "longest_seconds": self.longest(workers),
        }
