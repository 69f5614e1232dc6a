"""Whether two teams' bots make the same decisions.

Honest variants of one starter agree in 85% to 99% of their decisions, so that share proves nothing.
What counts is that two bots depart from their base, the nearest known bot, in the same ways.
A pair is compared by the first of these that can settle it:

1. Their games on the same deal and seat, as in a gauntlet.
2. Asking one of them, in a sandbox, about the other's stored positions.
3. Their habits, which need no code: see `habits`.
"""

import concurrent.futures
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from arena.errors import ArenaError
from arena.model.bots import BotSpec, Clocks
from arena.model.games import Faulted, Voided
from arena.programs.store import Store, restored
from arena.reports.audit.decisions import STARTER, Hand
from arena.reports.audit.evidence import Sign, first_games, out_of
from arena.reports.audit.habits import Habits
from arena.reports.audit.resemblance import Resemblance
from arena.results.reader import Results
from arena.seats.pool import Pool
from arena.seats.sandbox import require_sandbox
from powergrid import Move

Pair = tuple[Resemblance, Resemblance]

_GAMES = 50
_MIN_DEPARTURES, _AMPLE_DEPARTURES = 20, 300
_SURE_MISSES = 4  # So many beyond what a copy may have show that a bot is none.
_LONGEST = Clocks(move=1.0, bank=2.0, start=15.0)  # A bot that hangs costs no more than this.
_THINKING = 40.0  # seconds, for all bots together
_MIN_THINKING = 2.0  # seconds for each bot
_PATIENCE = 40.0  # seconds to wait for all answers, and one more for each bot beyond so many


class _Comparison:
    """A running count of how another bot's moves compare with a bot's own."""

    def __init__(self, bot: Resemblance) -> None:
        self._base = bot.base
        self.decisions = self._misses = self._shared = 0
        self._departures = Counter[type]()  # by kind
        self._games: list[int] = []

    def add(self, hand: Hand, theirs: Iterable[Move]) -> None:
        """`theirs` may end before the hand does."""
        columns = hand.kinds, hand.chosen, hand.answers(self._base), theirs
        for kind, move, usual, other in zip(*columns, strict=False):
            self.decisions += 1
            self._misses += move != other
            if move != usual:
                self._departures[kind] += 1
                if move == other:
                    self._shared += 1
                    self._games.append(hand.game)

    @property
    def _allowed(self) -> float:
        """The misses of a lightly edited copy. Two teams may well hit on one change alike."""
        total, commonest = self._departures.total(), max(self._departures.values(), default=0)
        return 0.01 * total + 0.1 * (total - commonest)

    @property
    def settled(self) -> bool:
        ample = self._departures.total() >= _AMPLE_DEPARTURES
        return ample or self._misses > self._allowed + _SURE_MISSES

    def sign(self, how: str) -> Sign | None:
        departures, agreed = self._departures.total(), self.decisions - self._misses
        if departures < _MIN_DEPARTURES or self._misses > self._allowed:
            return None
        base = "the starter" if self._base == STARTER else self._base
        words = (
            f"{how}, they choose alike in {out_of(agreed, self.decisions)} decisions, and in "
            f"{out_of(self._shared, departures)} where {base} would choose otherwise."
        )
        games = first_games(self._games)
        return Sign("play", agreed / self.decisions, words, self.decisions, games)


class Twins:
    """The comparison of some pairs. `signs` gets the evidence, and `notes` the obstacles."""

    def __init__(self, results: Results, pairs: Iterable[Pair]) -> None:
        self._results = results
        distances = {pair: pair[0].distance(pair[1]) for pair in pairs}
        # The likeliest come first, in case a bot's time runs out.
        near = [pair for pair, distance in distances.items() if distance < 1]
        self._open = dict.fromkeys(sorted(near, key=distances.__getitem__))
        self._bots = {bot for pair in distances for bot in pair}
        share = max(_MIN_THINKING, _THINKING / max(4, len(self._bots)))
        self._time_left = dict.fromkeys(self._bots, share)
        self._unsure: dict[Pair, _Comparison] = {}  # One was asked, and their games ran out.
        self._excused: dict[Resemblance, str] = {}
        self.signs: dict[Pair, Sign] = {}
        self.notes: list[str] = []

    def compare(self) -> None:
        for pair in list(self._open):
            self._by_shared_deals(pair)
        self._by_asking()
        for pair in self._unsure.keys() & self._open.keys():
            self._settle(pair, None)
        habits, untold = Habits(), set[str]()
        for pair in self._open:
            if not habits.are_enough(*pair):
                untold.update(bot.sample.bot.name for bot in pair)
            elif sign := habits.compare(*pair):
                self.signs[pair] = sign
        for bot in sorted(self._excused, key=lambda bot: bot.sample.bot.id):
            if any(bot in pair for pair in self._open):
                self.notes.append(f"{bot.sample.bot.name} was not asked: {self._excused[bot]}.")
        if untold:
            self.notes.append(
                "These have played too few games to be compared with one another without being "
                f"asked: {', '.join(sorted(untold))}."
            )

    def _settle(self, pair: Pair, sign: Sign | None) -> None:
        del self._open[pair]
        if sign:
            self.signs[pair] = sign

    def _by_shared_deals(self, pair: Pair) -> None:
        one, other = pair[0].sample, pair[1].sample
        comparison, decisions = _Comparison(pair[0]), 0
        shared = [place for place in one.seats if place in other.seats]
        for count, place in enumerate(shared[:_GAMES]):
            # Games that part early, whoever's move did it, show only the openings.
            if comparison.settled or (count > 2 and 2 * comparison.decisions < decisions):
                break
            hand, theirs = one.hand(place), other.hand(place)
            if not (hand and theirs):
                continue
            both = enumerate(zip(hand.history, theirs.history, strict=False))
            parting = next((n for n, (own, their) in both if own != their), len(hand.history))
            moves = zip(theirs.numbers, theirs.chosen, strict=True)
            comparison.add(hand, (move for number, move in moves if number <= parting))
            decisions += len(hand.chosen)
        sign = comparison.sign(f"On the same deals, in these games of {one.bot.name}")
        if sign and 2 * comparison.decisions > decisions:
            self._settle(pair, sign)

    def _by_asking(self) -> None:
        bots = {bot: spec for bot in self._bots if (spec := self._confined(bot))}
        if not any(bot in bots for pair in self._open for bot in pair):
            return
        try:
            require_sandbox(self._results.path)
        except ArenaError as error:
            self.notes.append(f"No bot was asked, since {str(error).splitlines()[0]}")
            return
        threads = concurrent.futures.ThreadPoolExecutor(os.cpu_count(), "audit")
        with threads, Pool(idle=os.cpu_count()) as pool:
            # Closing the pool ends whatever is under way, a build too.
            alarm = threading.Timer(max(_PATIENCE, len(bots)), pool.close)
            alarm.start()
            try:
                # The quicker bot of a pair is asked, and then the other if that settled nothing.
                for choice in (0, 1):
                    work: dict[Resemblance, list[Pair]] = defaultdict(list)
                    for pair in self._open:
                        bot = sorted(pair, key=lambda bot: bot.sample.seconds)[choice]
                        if bot in bots and bot not in self._excused:
                            work[bot].append(pair)
                    jobs = [threads.submit(self._ask, pool, b, bots[b], work[b]) for b in work]
                    for job in jobs:
                        job.result()
            finally:
                alarm.cancel()

    def _confined(self, bot: Resemblance) -> BotSpec | None:
        """Anybody may have written a results file, so even a trusted bot is asked in a sandbox."""
        stored = bot.sample.bot
        if not stored.bundle:
            return None
        if 2 * bot.sample.seconds > self._time_left[bot]:
            self._excused[bot] = "it thinks for too long"
            return None
        try:
            return restored(*stored.key, Store.beside(self._results.path), stored.bundle)
        except ArenaError as error:
            self._excused[bot] = str(error)
            return None

    def _ask(self, pool: Pool, bot: Resemblance, spec: BotSpec, pairs: Sequence[Pair]) -> None:
        """Runs on a thread, and settles as many of the pairs as the bot's time allows."""
        given = self._results.settings.clocks or _LONGEST
        move, bank = min(given.move, _LONGEST.move), min(given.bank, _LONGEST.bank)
        clocks = replace(_LONGEST, move=move, bank=bank)

        def answers(hand: Hand) -> list[Move]:
            moves = []
            for answer, seconds in hand.ask(pool.seat(spec), clocks):
                moves.append(answer)
                self._time_left[bot] -= seconds
                if self._time_left[bot] < 0:
                    raise Voided("it has used its time")
            return moves

        try:
            if any(answers(hand) != hand.chosen for hand in bot.sample.hands(1)):
                self._excused[bot] = "it does not repeat its own moves"
                return
            for pair in pairs:
                other = pair[0] if pair[1] is bot else pair[1]
                comparison = self._unsure.get(pair) or _Comparison(other)
                for hand in other.sample.hands(_GAMES):
                    comparison.add(hand, answers(hand))
                    if comparison.settled:
                        break
                how = f"With {bot.sample.bot.name} in the seat of {other.sample.bot.name}"
                sign = comparison.sign("In each other's seats" if pair in self._unsure else how)
                if sign or comparison.settled:
                    self._settle(pair, sign)
                else:
                    self._unsure[pair] = comparison
        except Faulted as fault:
            self._excused[bot] = f"it failed ({fault.kind}): {fault.message.rstrip('.')}"
        except Voided:
            self._excused[bot] = "the time for asking ran out"
        except ArenaError as error:
            self._excused[bot] = str(error)
