"""What an executor tells the tournament loop about the games that it has taken."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from arena.model.record import Record


@dataclass
class Report:
    """What became of some games. Those without a record are named by their keys."""

    records: list[Record] = field(default_factory=list)
    not_begun: list[int] = field(default_factory=list)
    lost: dict[int, str] = field(default_factory=dict)  # and why
    seconds: float = 0.0  # spent on `records`
    output: dict[str, bytes] = field(default_factory=dict)  # by bot, from another machine
    warm: Sequence[str] = ()  # see `Pool.warm`

    def keys(self) -> list[int]:
        return [*(record.key for record in self.records), *self.not_begun, *self.lost]
