"""The engine's own random numbers, so that a seed deals the same game on every Python.

The generator is Blackman and Vigna's xoshiro128**. Its words have 32 bits, so no product leaves a
machine word and the compiled and plain builds agree. Stored games depend on every line here.
"""

import os
from typing import Final, SupportsIndex, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from powergrid.moves import integer

_WORD: Final = 0xFFFFFFFF
LARGEST_SEED: Final = (1 << 52) - 1  # of those that `new_seed` gives: JSON keeps them whole


@final
@mypyc_attr(acyclic=True)
class Chance:
    """A stream of random numbers from a seed of any size. None takes one from the system."""

    def __init__(self, seed: SupportsIndex | None) -> None:
        rest = int.from_bytes(os.urandom(16)) if seed is None else integer(seed)
        self.a: i64 = 1 if rest < 0 else 0
        self.b: i64 = 0
        self.c: i64 = 0
        self.d: i64 = 0
        rest = abs(rest)
        while rest:
            self._absorb(rest & _WORD)
            rest >>= 32
        for _ in range(8):
            self._absorb(0)

    def below(self, limit: i64) -> i64:
        return (self._next() * limit) >> 32

    def new_seed(self) -> i64:
        high = self._next() >> 12
        return (high << 32) | self._next()

    def shuffle(self, cards: vec[i64]) -> None:
        last = len(cards) - 1
        while last > 0:
            other = self.below(last + 1)
            cards[last], cards[other] = cards[other], cards[last]
            last -= 1

    def _absorb(self, word: i64) -> None:
        mixed = ((self.a ^ word) + self.d + 0x9E3779B9) & _WORD
        mixed = ((mixed ^ (mixed >> 16)) * 0x21F0AAAD) & _WORD
        mixed = ((mixed ^ (mixed >> 15)) * 0x735A2D97) & _WORD
        self.a, self.b, self.c, self.d = self.b, self.c, self.d, mixed ^ (mixed >> 15)

    def _next(self) -> i64:
        result = (_rotated((self.b * 5) & _WORD, 7) * 9) & _WORD
        shifted = (self.b << 9) & _WORD
        self.c ^= self.a
        self.d ^= self.b
        self.b ^= self.c
        self.a ^= self.d
        self.c ^= shifted
        self.d = _rotated(self.d, 11)
        return result


def _rotated(word: i64, by: i64) -> i64:
    return ((word << by) & _WORD) | (word >> (32 - by))
