"""The seeds of a game's bots. They follow from the game's own, so a stored game has them too."""

import hashlib
import struct


def bot_seeds(seed: int, seats: int) -> tuple[int, ...]:
    """By seat. None reveals another, or a game seed that is too large to guess.

    Debugging a stored game relies on this, so it is part of the results format.
    """
    numbers = struct.unpack(">8Q", hashlib.sha512(b"bots %x" % seed).digest())
    return tuple([number >> 11 for number in numbers[:seats]])  # 53 bits suit every language
