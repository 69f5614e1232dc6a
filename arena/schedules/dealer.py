"""Who sits where, and each game's key, deal and seeds. All come from what the game is.

Stored games are found by these keys, so a change here would have every league played again.
"""

import functools
import hashlib
import hmac
import itertools
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from arena.model.bots import BotSpec, GameSpec
from arena.model.leagues import League
from arena.results.finals import Field

ROTATION_BITS = 0b111  # of a key; the rest is the same for a whole sitting

_GUESSABLE = 2**128  # a bot could try the seeds below this until one gives the market that it sees

Lineup = tuple[int, ...]  # bots by their place in `Dealer.bots`, rising; copies repeat


class Sitting(NamedTuple):
    """One lineup on one board. It plays a game for each rotation: everyone moves along a seat."""

    lineup: Lineup
    board: int  # its place in `Dealer.boards`
    repetition: int
    rotations: int  # a bit for each rotation to play


class Dealer:
    """The maker of games from a league's sittings. `secret` is the one that the results keep."""

    def __init__(self, league: League, seed: int, secret: int) -> None:
        self.league = league
        # They are sorted, so that the order of the league file changes no game.
        self.bots = sorted(league.bots, key=lambda bot: bot.name)
        self.boards = sorted(league.boards, key=lambda board: board.id)
        self.every_rotation = (1 << league.seats) - 1
        self._seed = f"{seed:x}".encode()
        self._secret = f"{secret:x}".encode()
        self._guessable = league.seed is not None and league.seed < _GUESSABLE
        self._names = [_word(bot.name) for bot in self.bots]
        self._versions = [_word(bot.name, bot.version) for bot in self.bots]
        self._board_names = [_word(board.id) for board in self.boards]
        self._board_versions = [_word(board.digest) for board in self.boards]

    def key(self, lineup: Lineup, board: int, repetition: int) -> int:
        """The key of a sitting's first game. Adding a rotation gives that game's."""
        what = _describe(self._versions, lineup, self._board_versions[board], repetition)
        digest = hmac.digest(self._seed, b"key" + what, "sha256")
        return int.from_bytes(digest[:8]) >> 1 & ~ROTATION_BITS

    def seating(self, lineup: Lineup, board: int, repetition: int) -> list[int]:
        """Who sits where in a sitting's first game. Each repetition brings other neighbours."""
        what = _describe(self._names, lineup, self._board_names[board], 0)
        shuffles = _shuffles(len(lineup))
        shuffle = shuffles[int.from_bytes(hashlib.sha256(what).digest()[:8]) % len(shuffles)]
        circles = _circles(len(lineup))
        return [lineup[shuffle[place]] for place in circles[repetition % len(circles)]]

    def games(self, sitting: Sitting) -> list[GameSpec]:
        lineup, board, repetition, rotations = sitting
        key = self.key(lineup, board, repetition)
        bots = tuple(self.bots[bot] for bot in self.seating(lineup, board, repetition))
        what = self.label(lineup, board, repetition)
        return [
            self.deal(
                key + rotation,
                what if self.league.shared_deals else b"%s/%d" % (what, rotation),
                board,
                bots[rotation:] + bots[:rotation],
            )
            for rotation in range(len(lineup))
            if rotations >> rotation & 1
        ]

    def label(self, lineup: Lineup, board: int, repetition: int) -> bytes:
        """What a sitting's deals are drawn from.

        A league that names its seed wants the same deals after an edit to a bot. In any other, a
        new version must not meet a deck that its author has seen in a replay.
        """
        who = self._versions if self.league.seed is None else self._names
        return _describe(who, lineup, self._board_names[board], repetition)

    def deal(self, key: int, label: bytes, board: int, bots: tuple[BotSpec, ...]) -> GameSpec:
        """Games with one label have one deck, and the same bot seed in each seat."""
        return self._dealt(key, self._seed_for(bots), label, board, bots)

    def _dealt(
        self, key: int, source: bytes, label: bytes, board: int, bots: tuple[BotSpec, ...]
    ) -> GameSpec:
        digest = hmac.digest(source, b"deal" + label, "sha512")
        seed, deal = int.from_bytes(digest[:32]), int.from_bytes(digest[32:40]) >> 1
        rules, clocks = self.league.rules, self.league.clocks
        return GameSpec(seed, self.boards[board], rules, clocks, bots, key=key, deal=deal)

    def _seed_for(self, bots: tuple[BotSpec, ...]) -> bytes:
        """What these bots' deals come from. A confined bot must not be able to work it out.

        Its version goes in too, or its author could learn the decks from an earlier one's replays.
        """
        hidden = self._guessable and any(bot.sandbox for bot in bots)
        return self._hidden_seed(bots) if hidden else self._seed

    def _hidden_seed(self, bots: Iterable[BotSpec]) -> bytes:
        confined = sorted({_word(bot.name, bot.version) for bot in bots if bot.sandbox})
        return hmac.digest(self._secret, b"".join([self._seed, b":", *confined]), "sha256")


class GauntletDealer(Dealer):
    """The dealer of a gauntlet, in which nothing about a game depends on its team's name.

    The teams of the `first_field` all get the same decks, neighbours and dice. A version that came
    later gets deals of its own, since its author may have seen the others' replays.
    """

    def __init__(self, league: League, seed: int, secret: int, first_field: Field) -> None:
        super().__init__(league, seed, secret)
        self._first_field = first_field
        self._any_confined = any(first_field.values())

    def games(self, sitting: Sitting) -> list[GameSpec]:
        lineup, board, repetition, rotations = sitting
        [team] = [bot for bot in lineup if not self.bots[bot].baseline]
        baselines = tuple(bot for bot in lineup if bot != team)
        circle = [self.bots[bot] for bot in (team, *self._rivals(baselines, board, repetition))]
        mark = self._latecomers_mark(circle[0])
        what = b"gauntlet" + self.label(baselines, board, repetition) + mark
        key, source = self.key(lineup, board, repetition), self._seed_for_circle(circle)
        # A key stands for the seat that the team has in the same sitting of a round-robin.
        first_seat = self.seating(lineup, board, repetition).index(team)
        games = []
        for seat in range(len(circle)):
            rotation = (first_seat - seat) % len(circle)
            if rotations >> rotation & 1:
                label = what if self.league.shared_deals else b"%s/%d" % (what, seat)
                bots = (*circle[-seat:], *circle[:-seat])
                games.append(self._dealt(key + rotation, source, label, board, bots))
        return games

    def _rivals(self, baselines: Lineup, board: int, repetition: int) -> list[int]:
        """The baselines in their order after the team. Each repetition brings other neighbours."""
        circles = _circles(len(baselines) + 1)
        _, *places = circles[(repetition + board) % len(circles)]
        return [baselines[place - 1] for place in places]

    def _latecomers_mark(self, team: BotSpec) -> bytes:
        """What sets its deals apart from those of the first field. Empty for a team of that."""
        if (team.name, team.version) in self._first_field:
            return b""
        # Teams with one digest have the same code. A label or an address says nothing of that.
        same_code = team.is_local and not team.label
        return _word(team.version) if same_code else _word(team.name, team.version)

    def _seed_for_circle(self, circle: list[BotSpec]) -> bytes:
        """As `_seed_for`, but the same for trusted and confined teams. The team comes first."""
        hidden = self._guessable and (self._any_confined or any(bot.sandbox for bot in circle))
        return self._hidden_seed(circle[1:]) if hidden else self._seed


def _word(*parts: str) -> bytes:
    """A digest of fixed length, so that different lists never join into the same bytes."""
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).digest()[:16]


def _describe(words: list[bytes], lineup: Lineup, board: bytes, repetition: int) -> bytes:
    bots = b"".join([words[bot] for bot in lineup])
    return b"%d:%d:%s%s" % (len(lineup), repetition, board, bots)


@functools.cache
def _shuffles(seats: int) -> list[tuple[int, ...]]:
    return list(itertools.permutations(range(seats)))


@functools.cache
def _circles(seats: int) -> list[tuple[int, ...]]:
    """Every order round a table. Next is always the one whose neighbours have met least."""
    waiting = [order for order in _shuffles(seats) if order[0] == 0]
    followed: Counter[tuple[int, int]] = Counter()
    circles: list[tuple[int, ...]] = []

    def neighbours(circle: tuple[int, ...]) -> list[tuple[int, int]]:
        return list(itertools.pairwise(circle + circle[:1]))

    def familiarity(circle: tuple[int, ...]) -> tuple[bool, int, int]:
        this_way = sum(followed[left, right] for left, right in neighbours(circle))
        other_way = sum(followed[right, left] for left, right in neighbours(circle))
        mirrors_the_last = circles[-1:] == [(0, *circle[:0:-1])]
        return mirrors_the_last, this_way + other_way, this_way

    while waiting:
        circles.append(min(waiting, key=familiarity))
        waiting.remove(circles[-1])
        followed.update(neighbours(circles[-1]))
    return circles
