"""Moves as a person types them: without the verb, or with only the start of a city's name."""

import difflib
import re
import unicodedata

from arena.narration import listed
from powergrid import FUELS, Bid, Buy, InvalidMove, Move, Offer, View, parse_move
from powergrid.textfile import identifier

_VERBS = ("offer", "bid", "scrap", "buy", "build", "trust", "run")
_MAX_SUGGESTIONS = 6


def read_move(text: str, view: View) -> Move:
    """The move that is meant, which may be illegal. Raises `InvalidMove` if there is none."""
    verb, _, rest = " ".join(text.lower().split()).partition(" ")
    if verb in ("p", "pass") and not rest:
        return parse_move("pass")
    if verb not in _VERBS:
        verb, rest = str(view.legal_moves()[0]).split()[0], f"{verb} {rest}".strip()
        if not _fits(verb, rest, view):
            return parse_move(text)  # for its error
    if verb in ("build", "trust") and rest:
        return parse_move(f"{verb} {_city(rest, view)}")
    if verb == "offer" and re.fullmatch("[0-9]{1,9}", rest):
        plant = int(rest)
        return Offer(plant, view.min_bid(plant) if plant in view.market else plant)
    if verb == "buy" and rest in FUELS:
        return Buy(rest, 1)
    if verb == "bid" and not rest and view.auction:
        return Bid(view.auction.bid + 1)
    return parse_move(f"{verb} {rest}")


def _fits(verb: str, rest: str, view: View) -> bool:
    """Whether this is meant to follow the verb, even if it is misspelt."""
    if verb in ("build", "trust"):
        return bool(
            _cities(rest, view) or difflib.get_close_matches(rest[:100], view.cities, 1, 0.75)
        )
    return rest[:1].isdigit() or (verb == "buy" and rest in FUELS)


def _city(typed: str, view: View) -> str:
    found = _cities(typed, view)
    if len(found) > 1:
        more = ["others"] * (len(found) > _MAX_SUGGESTIONS)
        raise InvalidMove(f"that could be any of {listed(found[:_MAX_SUGGESTIONS] + more)}")
    return found[0] if found else typed  # playing it says what is wrong


def _cities(typed: str, view: View) -> list[str]:
    """The city of that id or name, or else those in play that start so."""
    key = _bare(typed)
    spellings = {city.id: (_bare(city.id), _bare(city.name)) for city in view.board.cities}
    exact = [city for city, ways in spellings.items() if key in ways]
    return exact or [
        city for city in view.cities if key and any(way.startswith(key) for way in spellings[city])
    ]


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", identifier(name))))
