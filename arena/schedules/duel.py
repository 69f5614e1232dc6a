"""A duel's schedule: two bots swap seats on each deal, and fillers hold the other seats."""

import itertools
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace

from arena.model.league import League
from arena.model.names import MAX_NAME_LENGTH, name_key
from arena.model.specs import BotSpec, GameSpec
from arena.schedules.dealer import Dealer

MAX_GAMES = 1_000_000


def duel_league(settings: League, new: BotSpec, old: BotSpec, fillers: Sequence[BotSpec]) -> League:
    """A league of NEW, OLD and then the fillers that have a seat, each under a name of its own."""
    fillers = fillers[: settings.seats - 2]
    if name_key(new.name) == name_key(old.name):
        new, old = _tagged(new, "new"), _tagged(old, "old")
    bots = [new, old]
    for filler in fillers:
        tags = (f"filler {number}" if number > 1 else "filler" for number in itertools.count(1))
        taken = {name_key(bot.name) for bot in bots}
        choices = itertools.chain([filler], (_tagged(filler, tag) for tag in tags))
        bots.append(next(bot for bot in choices if name_key(bot.name) not in taken))
    return replace(
        settings, name=f"{new.name} against {old.name}", bots=tuple(bots), anchor=old.name
    )


class Duel:
    """Deals take turns at the boards, and then at every pair of seats."""

    def __init__(self, league: League, seed: int, most_games: int) -> None:
        self.deals = most_games // 2
        self._dealer = Dealer(league, seed)
        self._new, self._old, *self._fillers = league.bots
        self._table = tuple(map(self._dealer.bots.index, league.bots))
        self._pairs = list(itertools.combinations(range(league.seats), 2))

    def games(self, stored: Container[int] = ()) -> Iterator[GameSpec]:
        """The games that are not stored, in order."""
        for deal in range(self.deals):
            key, sitting = self._key(deal), self._sitting(deal)
            for swap in (0, 1):
                if key + swap not in stored:
                    label = self._dealer.label(*sitting)
                    yield self._dealer.deal(key + swap, label, sitting[1], self._bots(deal, swap))

    def keys(self) -> Iterator[int]:
        for key in map(self._key, range(self.deals)):
            yield from (key, key + 1)

    def scores(self, first: int, places: Callable[[int], Sequence[int] | None]) -> list[float]:
        """NEW's score in each deal from `first` on, up to the first that lacks a game.

        `places` gives a stored game's places by its key.
        """
        scores = []
        for deal in range(first, self.deals):
            key, (left, right) = self._key(deal), self._seats(deal)
            if not ((one := places(key)) and (other := places(key + 1))):
                break
            scores.append((_above(one[left], one[right]) + _above(other[right], other[left])) / 2)
        return scores

    def _sitting(self, deal: int) -> tuple[tuple[int, ...], int, int]:
        turn, board = divmod(deal, len(self._dealer.boards))
        return self._table, board, ~turn  # below zero, so that no league's game has its key

    def _key(self, deal: int) -> int:
        return self._dealer.key(*self._sitting(deal))

    def _seats(self, deal: int) -> tuple[int, int]:
        return self._pairs[deal // len(self._dealer.boards) % len(self._pairs)]

    def _bots(self, deal: int, swap: int) -> tuple[BotSpec, ...]:
        rivals = (self._old, self._new) if swap else (self._new, self._old)
        seated = dict(zip(self._seats(deal), rivals, strict=True))
        cycle = deal // len(self._dealer.boards) // len(self._pairs)
        turns = itertools.count(cycle)
        return tuple(
            seated.get(seat) or self._fillers[next(turns) % len(self._fillers)]
            for seat in range(self._dealer.league.seats)
        )


def _tagged(bot: BotSpec, tag: str) -> BotSpec:
    return replace(bot, name=f"{bot.name[: MAX_NAME_LENGTH - len(tag) - 3]} ({tag})")


def _above(place: int, other: int) -> float:
    return 0.5 if place == other else float(place < other)
