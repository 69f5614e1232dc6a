"""Using a decision's free time, and a share of the bank, without overrunning either."""

import math
from typing import Final, final

import arena

_SPARE_SHARE: Final = 0.05  # of a decision's time, kept back
_SPARE_SECONDS: Final = 0.001
_SAFE_BANK: Final = 0.5  # seconds; with less to pay for a hiccup, half the time is kept back
_RESERVE: Final = 2.0  # seconds of the bank that are never spent on purpose


class OutOfTime(Exception):
    """It is time to move."""


@final
class Deadline:
    """For one decision. Call `check` often: it allows for the longest gap between calls so far.

    While `overtime` is set, the decision may also take `share` of the bank above the reserve.
    An endless bank is left alone, since no share of it would end.
    """

    def __init__(self, bot: arena.Bot, share: float) -> None:
        self._clock = clock = bot.clock
        self._left = clock.move
        self._bank = bank = clock.bank
        self._spare = (_SPARE_SHARE if bank >= _SAFE_BANK else 0.5) * self._left + _SPARE_SECONDS
        self._allowance = share * max(0.0, bank - _RESERVE) if bank < math.inf else 0.0
        self._longest_gap = 0.0
        self.overtime = False

    def check(self) -> None:
        left = self._clock.move
        if left == 0 and self._allowance:
            left = self._clock.bank - self._bank
        self._longest_gap = max(self._longest_gap, self._left - left)
        self._left = left
        if left + (self._allowance if self.overtime else 0.0) < self._spare + 2 * self._longest_gap:
            raise OutOfTime
