"""The four rule options."""

from dataclasses import dataclass
from typing import Any

from powergrid import fields

MOST_ROUNDS = 10_000  # on any board, money then fits the 32 bits of messages and results


@dataclass(frozen=True)
class Rules:
    """The options of a game. `new_game` takes them by name."""

    discount_token: bool = False  # each round the lowest plant can be had for 1
    uranium_start: int | None = None  # the cheapest uranium at the start; None: the board's own
    remove_small_plants: bool = True  # plants leave the market as networks outgrow them
    max_rounds: int = 100  # a safety stop: no rule makes anyone build

    def __post_init__(self) -> None:
        fields.flag(self.discount_token, "discount_token")
        fields.flag(self.remove_small_plants, "remove_small_plants")
        vars(self)["max_rounds"] = fields.whole(self.max_rounds, "max_rounds", 1, MOST_ROUNDS)
        if self.uranium_start is not None:
            vars(self)["uranium_start"] = fields.whole(self.uranium_start, "uranium_start", 1, 9)

    def to_dict(self) -> dict[str, Any]:
        """The options as keywords for `new_game`."""
        return dict(vars(self))


DEFAULT_RULES = Rules()
_NAMES = tuple(DEFAULT_RULES.to_dict())


def read_rules(options: object) -> Rules:
    if isinstance(options, Rules):
        return options
    given = fields.table(options, "the table of rule options", _NAMES)
    return Rules(**given) if given else DEFAULT_RULES
