"""Using a decision's free time without overrunning it."""

from typing import Final, final

import arena

_SPARE_SHARE: Final = 0.05  # of a decision's time, kept back
_SPARE_SECONDS: Final = 0.001
_SAFE_BANK: Final = 0.5  # seconds; with less to pay for a hiccup, half the time is kept back


class OutOfTime(Exception):
    """It is time to move."""


@final
class Deadline:
    """For one decision. Call `check` often: it allows for the longest gap between calls so far."""

    def __init__(self, bot: arena.Bot) -> None:
        self._clock = clock = bot.clock
        self._left = clock.move
        share = _SPARE_SHARE if clock.bank >= _SAFE_BANK else 0.5
        self._spare = share * self._left + _SPARE_SECONDS
        self._longest_gap = 0.0

    def check(self) -> None:
        left = self._clock.move
        self._longest_gap = max(self._longest_gap, self._left - left)
        self._left = left
        if left < self._spare + 2 * self._longest_gap:
            raise OutOfTime
