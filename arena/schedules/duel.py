"""The schedules in which two bots swap seats on each deal: a duel's, and `stats --versus`'s."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from arena.model.bots import BotSpec, GameSpec, name_key, with_suffix
from arena.model.games import bare_moves
from arena.model.leagues import League
from arena.ratings.sequential import NO_VERDICT, Estimate, Evidence, Question, Verdict
from arena.results.reader import Results
from arena.results.rows import Played
from arena.schedules.dealer import Dealer
from arena.schedules.schedule import Schedule, Stored
from powergrid import Phase

MAX_GAMES = 1_000_000
_MAX_COMPARED = 1000  # deals whose moves are read
_BATCH = 1000  # stored games that are scored at a time
_PARTS = (  # These are what `Versus` hands over. Each is named after its last phase.
    (Phase.AUCTION,),
    (Phase.RESOURCES,),
    (Phase.SETUP, Phase.BUILDING),  # placing the Trust is a choice of cities too
    (Phase.BUREAUCRACY,),
)
WHOLE_GAME = "all"


def duel_league(settings: League, new: BotSpec, old: BotSpec, fillers: Sequence[BotSpec]) -> League:
    """A league of NEW, OLD and then the fillers that have a seat, each under a name of its own."""
    fillers = fillers[: settings.seats - 2]
    if name_key(new.name) == name_key(old.name):
        new, old = _tagged(new, "new"), _tagged(old, "old")
    bots = [new, old]
    for filler in fillers:
        taken = {name_key(bot.name) for bot in bots}
        named, number = filler, 0
        while name_key(named.name) in taken:
            number += 1
            named = _tagged(filler, "filler" if number == 1 else f"filler {number}")
        bots.append(named)
    return replace(
        settings, name=f"{new.name} against {old.name}", bots=tuple(bots), anchor=old.name
    )


class Duel(Schedule):
    """Deals until `evidence` has a verdict. They take turns at the boards, then at the seats."""

    def __init__(
        self, league: League, stored: Stored, max_games: int, question: Question | None = None
    ) -> None:
        self.deals = max_games // 2
        self.evidence = Evidence(question or Question())
        self.faults: Counter[str] = Counter()  # by bot, in the deals that the evidence has
        self._dealer = Dealer(league, stored.seed, stored.secret)
        self._new, self._old, *self._fillers = league.bots
        self._lineup = tuple(map(self._dealer.bots.index, league.bots))
        self._pairs = list(itertools.combinations(range(league.seats), 2))
        self._stored = set(stored.keys)
        if self._stored:
            self._stored.intersection_update(self.keys())
        self._unscored: dict[int, Played] = {}
        self.remaining = 2 * self.deals
        games = (game for game in stored.games if game.key in self._stored)
        while batch := list(itertools.islice(games, _BATCH)):
            self.observe(batch)

    def games(self) -> Iterator[GameSpec]:
        for deal in range(self.deals):
            key, sitting = self._key(deal), self._sitting(deal)
            for swap in (0, 1):
                if key + swap not in self._stored:
                    label = self._dealer.label(*sitting)
                    yield self._dealer.deal(key + swap, label, sitting[1], self._bots(deal, swap))

    def keys(self) -> Iterator[int]:
        for key in map(self._key, range(self.deals)):
            yield from (key, key + 1)

    def identical(self, results: Results) -> tuple[int, int]:
        """In how many deals both games had the same moves, and how many deals were compared."""
        deals, same = min(self.evidence.deals, _MAX_COMPARED), 0
        for key in map(self._key, range(deals)):
            one, other = results.records(sorted(results.id_of(key + swap) for swap in (0, 1)))
            same += bare_moves(one) == bare_moves(other)
        return same, deals

    def observe(self, games: Sequence[Played]) -> None:
        """Deals are scored in schedule order, or short games would bias the verdict."""
        evidence, unscored = self.evidence, self._unscored
        unscored.update((game.key, game) for game in games)
        self.done += len(games)
        if evidence.verdict is Verdict.UNDECIDED:
            first, scores, faults = evidence.deals, [], []
            for deal in range(first, self.deals):
                key, (left, right) = self._key(deal), self._seats(deal)
                if key not in unscored or key + 1 not in unscored:
                    break
                one, other = unscored.pop(key), unscored.pop(key + 1)
                scores.append((_above(one, left, right) + _above(other, right, left)) / 2)
                faults.append(one.faulty_bots + other.faulty_bots)
            evidence.add(scores)
            self.faults.update(itertools.chain(*faults[: evidence.deals - first]))
        self.remaining = 2 * self.deals - self.done if evidence.verdict is Verdict.UNDECIDED else 0

    def _sitting(self, deal: int) -> tuple[tuple[int, ...], int, int]:
        turn, board = divmod(deal, len(self._dealer.boards))
        return self._lineup, board, -1 - turn  # It is negative, so no league's game has its key.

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


def _above(game: Played, seat: int, other: int) -> float:
    mine, theirs = game.places[seat], game.places[other]
    return 0.5 if mine == theirs else float(mine < theirs)


def _tagged(bot: BotSpec, tag: str) -> BotSpec:
    return replace(bot, name=with_suffix(bot.name, f" ({tag})"))


class Cost(NamedTuple):
    """What a bot gains when the other plays this phase for it. No estimate before a whole deal."""

    phase: str
    games: int
    estimate: Estimate | None
    faults: int  # in those games, on either side


def versus_league(settings: League, bot: BotSpec, other: BotSpec, filler: BotSpec) -> League:
    """A league of the bot with each phase taken over, then the other, the bot and the filler."""
    other, bot, *fillers = duel_league(settings, other, bot, [filler]).bots
    mixed = [bot.taken_over(other, phases) for phases in _PARTS]
    name = f"{bot.name} versus {other.name}"
    return replace(settings, name=name, bots=(*mixed, other, bot, *fillers), anchor=bot.name)


class Versus(Schedule):
    """A duel of `games` for each phase of a `versus_league` and for the whole game, in turns.

    The bot with that phase taken over meets the bot as it is. What it gains is the phase's cost.
    """

    def __init__(self, league: League, stored: Stored, games: int) -> None:
        shared = [bot.takeover for bot in league.bots if bot.takeover]
        self._phases = [*(str(each.phases[-1]) for each in shared), WHOLE_GAME]
        rivals, rest = league.bots[: len(self._phases)], league.bots[len(self._phases) :]
        stored = stored._replace(keys=list(stored.keys), games=list(stored.games))
        self._duels = {
            rival.name: Duel(replace(league, bots=(rival, *rest)), stored, games, NO_VERDICT)
            for rival in rivals
        }
        self._bot = rest[0].name
        self._count()

    def games(self) -> Iterator[GameSpec]:
        turns = itertools.zip_longest(*(duel.games() for duel in self._duels.values()))
        return filter(None, itertools.chain.from_iterable(turns))

    def observe(self, games: Sequence[Played]) -> None:
        for rival, duel in self._duels.items():
            if own := [game for game in games if any(name == rival for name, _ in game.bots)]:
                duel.observe(own)
        self._count()

    def costs(self) -> list[Cost]:
        """So far, in the order of play, and last for the whole game."""
        costs = []
        for phase, (rival, duel) in zip(self._phases, self._duels.items(), strict=True):
            evidence, faults = duel.evidence, duel.faults
            failed = faults[rival] + faults[self._bot]
            costs.append(Cost(phase, 2 * evidence.deals, evidence.estimate(), failed))
        return costs

    def _count(self) -> None:
        self.done = sum(duel.done for duel in self._duels.values())
        self.remaining = sum(duel.remaining for duel in self._duels.values())
