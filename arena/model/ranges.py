"""The values that `arena tune` may give one of a bot's options."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, or else a few `choices`. `start` is None until it is known."""

    low: float = 0
    high: float = 1
    log: bool = False  # equal steps are equal ratios
    choices: tuple[Any, ...] = ()
    start: Any = None

    @property
    def whole(self) -> bool:
        """Whole bounds mean whole numbers, unless the bot is known to start from a fraction."""
        fraction = isinstance(self.start, float) and not self.start.is_integer()
        return isinstance(self.low, int) and isinstance(self.high, int) and not fraction
