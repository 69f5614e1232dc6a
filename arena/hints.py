"""The hint that a person gets, in a terminal or in a browser."""

from random import Random
from typing import NamedTuple

from arena.narration import turn_words
from arena.programs import plugins
from powergrid import Build, Buy, Move, View

ADVISER = "search"
_PLAYOUTS = 100  # With no clock, asking twice gives the same hint.


class Hint(NamedTuple):
    """The next move, and a sentence that gives the whole turn."""

    move: Move
    words: str


def hint(view: View) -> Hint:
    """What the adviser would do from here. It has only the view, so it cannot know the deck."""
    bot = plugins.built_in()[ADVISER](playouts=_PLAYOUTS)
    bot.rng = Random(0)
    state, turn = view.sample(0), [bot.act(view)]
    while isinstance(turn[-1], Buy | Build):
        state.play(turn[-1])
        turn.append(bot.act(state.view()))
    return Hint(turn[0], f"{ADVISER} would {turn_words(view, turn, advice=True)}.")
