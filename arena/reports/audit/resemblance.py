"""Which built-in bot a team's bot plays like, if any. Only our own bots are run for this.

Any two sensible bots agree in half to three quarters of their decisions. So the evidence is the
telling ones, in which the built-in bot and the starter part ways.
"""

import math
import operator
from collections import Counter
from collections.abc import Sequence

from arena.reports.audit.decisions import SEARCH, STARTER, Hand, Sample, known_bots
from arena.reports.audit.evidence import Sign, first_games, out_of
from powergrid import Bid, Pass

_FIRST_GAMES, _GAMES = 8, 50  # Every known bot is asked about the first, and the nearest about all.
_MIN_TELLING = 20
# The share of telling decisions that flags a bot. No honest change brings one near `planner`.
_FOLLOWED = {"planner": 0.7}
_FOLLOWED_OTHERWISE = 0.85
# A starter that has learnt to buy its fuel in loads follows `greedy` in most telling decisions.
# So this share is needed too, without the commonest kind of decision.
_FOLLOWED_ELSEWHERE = 0.65
_WHOLE_KINDS = 3  # A subclass that replaces some choices still makes so many others exactly.
# `search` makes its first idea in about 60% of the telling decisions, and in a third of those where
# no other known bot has that idea. `planner`, its nearest relative, has 55% and none.
_SEARCH_TELLING, _SEARCH_OWN = 0.45, 0.18


class Resemblance:
    """How often a bot agrees with each known bot. `base` is the nearest, or else the starter."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        hands = list(sample.hands(_FIRST_GAMES))
        self.decisions = sum(len(hand.chosen) for hand in hands)
        self.shares = {name: _agreed(hands, name) / max(1, self.decisions) for name in known_bots()}
        self.base = max(self.shares, key=self.shares.__getitem__)

    def distance(self, other: "Resemblance") -> float:
        """How far apart two bots' shares are. Luck keeps equal bots below 1."""
        gap = max(abs(share - other.shares[name]) for name, share in self.shares.items())
        return gap / (0.04 + 2 / math.sqrt(max(1, min(self.decisions, other.decisions))))

    def is_starter(self) -> bool:
        """Whether it has played, and never otherwise than the starter."""
        hands = self.sample.hands(_GAMES)
        return bool(self.decisions) and all(h.chosen == h.answers(STARTER) for h in hands)

    def built_in(self) -> tuple[str, Sign] | None:
        """The built-in bot that it plays like, and the evidence."""
        if sign := self._like_search():
            return SEARCH, sign
        if self.base in (STARTER, SEARCH) or self.shares[self.base] < 0.7:
            return None
        name, hands = self.base, list(self.sample.hands(_GAMES))
        telling, followed = _telling(hands, name)
        if telling.total() < _MIN_TELLING:
            return None
        whole = [kind for kind, count in telling.items() if followed[kind] >= max(10, 0.98 * count)]
        [(commonest, _)] = telling.most_common(1)
        rest = telling.total() - telling[commonest]
        mostly = (
            followed.total() >= _FOLLOWED.get(name, _FOLLOWED_OTHERWISE) * telling.total()
            and followed.total() - followed[commonest] >= _FOLLOWED_ELSEWHERE * rest
        )
        if not mostly and len(whole) < _WHOLE_KINDS:
            return None
        more = f"in {out_of(followed.total(), telling.total())} where the starter would not"
        return name, _sign(hands, name, f"Chooses as {name} does", more)

    def _like_search(self) -> Sign | None:
        """Its playouts cannot be repeated, but they often confirm the idea that it began with."""
        if self.shares[SEARCH] < 0.58 or self.shares[self.base] > 0.9 > self.shares[SEARCH]:
            return None
        hands = list(self.sample.hands(_GAMES))
        telling, followed = _telling(hands, SEARCH)
        if followed.total() < _SEARCH_TELLING * telling.total():
            return None
        others, own = known_bots().keys() - {SEARCH, "random"}, []
        for hand in hands:
            columns = map(hand.answers, others)
            for move, idea, *rest in zip(hand.chosen, hand.answers(SEARCH), *columns, strict=True):
                if idea not in rest and not isinstance(idea, Bid | Pass):  # Those are a toss-up.
                    own.append(move == idea)
        if len(own) < _MIN_TELLING or sum(own) < _SEARCH_OWN * len(own):
            return None
        more = (
            f"in {out_of(sum(own), len(own))} where no other built-in bot would. search itself, "
            "whose playouts differ every time, does so in about 70% and 33%"
        )
        return _sign(hands, SEARCH, "Makes the move that search thinks of first", more)


def _agreed(hands: Sequence[Hand], name: str) -> int:
    return sum(sum(map(operator.eq, hand.chosen, hand.answers(name))) for hand in hands)


def _telling(hands: Sequence[Hand], name: str) -> tuple[Counter[type], Counter[type]]:
    """By kind: the decisions in which a known bot is unlike the starter, and those it shares."""
    telling, followed = Counter[type](), Counter[type]()
    for hand in hands:
        columns = hand.kinds, hand.chosen, hand.answers(name), hand.answers(STARTER)
        for kind, move, theirs, starters in zip(*columns, strict=True):
            if theirs != starters:
                telling[kind] += 1
                followed[kind] += move == theirs
    return telling, followed


def _sign(hands: Sequence[Hand], name: str, what: str, more: str) -> Sign:
    agreed, decisions = _agreed(hands, name), sum(len(hand.chosen) for hand in hands)
    words = f"{what} in {out_of(agreed, decisions)} decisions, and {more}."
    return Sign("play", agreed / decisions, words, decisions, first_games(h.game for h in hands))
