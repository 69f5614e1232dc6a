"""Reading a move as it is written."""

import re
from collections.abc import Callable
from functools import lru_cache

from powergrid import fields
from powergrid.components import FUELS
from powergrid.errors import InvalidMove
from powergrid.moves import PASS, Bid, Build, Buy, Move, Offer, PlaceTrust, Run, Scrap
from powergrid.textfile import identifier

LONGEST_MOVE = 200
_N = r"(-?[0-9]+)"

# By its first word: the pattern of the rest, how to make the move, and an example.
_FORMS: dict[str, tuple[str, Callable[..., Move], str]] = {
    "pass": ("", lambda: PASS, "'pass'"),
    "offer": (f"{_N} for {_N}", lambda n, bid: Offer(int(n), int(bid)), "'offer 13 for 15'"),
    "bid": (_N, lambda amount: Bid(int(amount)), "'bid 16'"),
    "scrap": (
        f"{_N}(?: keeping {_N} gas)?",
        lambda n, gas: Scrap(int(n), gas and int(gas)),
        "'scrap 4' or 'scrap 4 keeping 3 gas'",
    ),
    "buy": (
        f"{_N} ({'|'.join(FUELS)})",
        lambda count, fuel: Buy(fuel, int(count)),
        "'buy 2 coal', or gas, oil or uranium",
    ),
    "build": ("(.+)", lambda city: Build(identifier(city)), "'build berlin'"),
    "trust": ("(.+)", lambda city: PlaceTrust(identifier(city)), "'trust berlin'"),
    "run": (
        f"(-?[0-9]+(?:,? -?[0-9]+)*)(?: with {_N} gas)?",
        lambda plants, gas: Run(map(int, plants.replace(",", "").split()), gas and int(gas)),
        "'run 13 21' or 'run 22 with 2 gas'; 'pass' runs no plant",
    ),
}


def parse_move(text: str) -> Move:
    """The move that `text` writes, in any letter case. Raises `InvalidMove` if it writes none."""
    if not isinstance(text, str) or len(text) > LONGEST_MOVE:
        raise InvalidMove(
            f"a move is text of at most {LONGEST_MOVE} characters, not {fields.shown(text)}"
        )
    return _parse(text)


@lru_cache(maxsize=16384)
def _parse(text: str) -> Move:
    verb, _, rest = " ".join(text.lower().split()).partition(" ")
    if verb not in _FORMS:
        raise InvalidMove(f"{fields.shown(text)} is not a move. {fields.suggestion(verb, _FORMS)}")
    pattern, make, example = _FORMS[verb]
    found = re.fullmatch(pattern, rest)
    if not found:
        raise InvalidMove(f"{fields.shown(text)} is not a move. Write it as {example}")
    return make(*found.groups())
