"""How each bot plays, found by playing its games again. docs/improving.md defines every figure."""

import itertools
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from statistics import fmean
from typing import Any

from arena.errors import ArenaError
from arena.model.games import Record
from arena.reports.game_facts import Holdings, Loss, SeatFacts, seat_facts
from arena.reports.standings import Rows
from arena.results.reader import Results
from arena.results.rows import Entrant

MAX_GAMES = 10_000  # Beyond it, a sample of this size is read.

_COMMON = 0.25  # A round is worth a chart if this share of a bot's games reach it.
_OFTEN = 0.1  # of its games
_FLAT = 0.75  # a figure that grows by less has stalled
_STALL_ROUNDS = 3  # at least
_STALL_GAP = 3  # at least, between that figure and the winners' in the end
_NOTABLE_MONEY = 15  # Elektro


@dataclass
class Round(Holdings):
    """`seats` is how many of the bot's games reached this round, and so went into its means."""

    round: int
    seats: int


@dataclass(frozen=True)
class Spent:
    """Elektro in a game."""

    plants: float
    fuel: float
    cities: float


@dataclass(frozen=True)
class Purchase:
    """One plant: the share of games in which it was bought, and its mean price."""

    number: int
    share: float
    paid: float


@dataclass(frozen=True)
class Plants:
    """The plants bought in a game, and what was paid for each over its number."""

    bought: float
    over: float
    by_number: tuple[Purchase, ...]


@dataclass(frozen=True)
class Cause:
    """The games lost in one way: their share of all the bot's games, and how they ended."""

    share: float
    final: Holdings | None = None
    behind: float | None = None  # cities powered, fewer than the winner


@dataclass(frozen=True)
class Profile:
    """How one bot plays. A game counts once for each seat that the bot held in it.

    A seat that faulted counts only as a loss, since the stand-in made some of its moves. With no
    other seats, there are no means.
    """

    name: str
    games: int
    seats: int
    won: float
    ended: float  # the share of games that it ended, whether it won them or not
    lost: dict[Loss, Cause]
    by_round: tuple[Round, ...]
    final: Holdings | None
    idle: float | None  # the money left after building, over all rounds but a game's last
    spent: Spent | None
    plants: Plants | None

    @property
    def common_rounds(self) -> tuple[Round, ...]:
        """Without the late rounds that few games reach."""
        rounds = self.by_round
        return tuple(each for each in rounds if each.seats >= _COMMON * rounds[0].seats)


class _Sums:
    """The sums of `count` holdings."""

    def __init__(self) -> None:
        self.count = 0
        self.cities = self.capacity = self.powered = self.money = 0.0

    def add(self, holdings: Holdings) -> None:
        self.count += 1
        self.cities += holdings.cities
        self.capacity += holdings.capacity
        self.powered += holdings.powered
        self.money += holdings.money

    def means(self) -> Holdings | None:
        sums = self.cities, self.capacity, self.powered, self.money
        return Holdings(*(each / self.count for each in sums)) if self.count else None


class _Totals:
    """The running sums behind a `Profile`. They do not grow with the number of games."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._games = self._seats = self._ended = self._fuel = self._cities = 0
        self._rounds: dict[int, _Sums] = defaultdict(_Sums)
        self._final = _Sums()
        self._outcomes: Counter[Loss | None] = Counter()
        self._lost = {loss: _Sums() for loss in Loss}
        self._behind: Counter[Loss] = Counter()
        self._bought: Counter[int] = Counter()
        self._paid: Counter[int] = Counter()

    def add_game(self, seats: list[SeatFacts]) -> None:
        self._games += bool(seats)
        for seat in seats:
            self._seats += 1
            self._outcomes[seat.loss] += 1
            if seat.loss is not Loss.FAULT:
                self._add_play(seat)

    def profile(self) -> Profile:
        seats, sound = max(self._seats, 1), self._final.count
        lost = {
            loss: Cause(
                self._outcomes[loss] / seats,
                sums.means(),
                self._behind[loss] / sums.count if sums.count else None,
            )
            for loss, sums in self._lost.items()
        }
        by_round = tuple(
            Round(**vars(sums.means()), round=number, seats=sums.count)
            for number, sums in self._rounds.items()
        )
        spent = self._paid.total(), self._fuel, self._cities
        return Profile(
            name=self._name,
            games=self._games,
            seats=self._seats,
            won=self._outcomes[None] / seats,
            ended=self._ended / seats,
            lost=lost,
            by_round=by_round,
            final=self._final.means(),
            idle=self._idle(),
            spent=Spent(*(each / sound for each in spent)) if sound else None,
            plants=self._plants(sound) if sound else None,
        )

    def _add_play(self, seat: SeatFacts) -> None:
        for number, holdings in enumerate(seat.rounds, 1):
            self._rounds[number].add(holdings)
        self._final.add(seat.rounds[-1])
        if seat.loss:
            self._lost[seat.loss].add(seat.rounds[-1])
            self._behind[seat.loss] += seat.behind
        self._ended += seat.ended
        self._fuel += seat.fuel
        self._cities += seat.cities
        for number, price in seat.plants:
            self._bought[number] += 1
            self._paid[number] += price

    def _idle(self) -> float | None:
        """What is left at the end is not idle: it breaks ties."""
        rounds = sum(sums.count for sums in self._rounds.values()) - self._final.count
        money = sum(sums.money for sums in self._rounds.values()) - self._final.money
        return money / rounds if rounds else None

    def _plants(self, seats: int) -> Plants:
        count = self._bought.total()
        numbers = sum(number * times for number, times in self._bought.items())
        by_number = tuple(
            Purchase(number, times / seats, self._paid[number] / times)
            for number, times in sorted(self._bought.items())
        )
        return Plants(count / seats, (self._paid.total() - numbers) / max(count, 1), by_number)


def _findings(bot: Profile, winners: Profile) -> tuple[str, ...]:
    """Where a bot differs most from the winners of its games, in one or two sentences.

    The first is about the way in which it loses most often. The second is about ending games that
    it loses, if that is common, and otherwise about its money. Whoever shows them must escape them.
    """
    if bot.won == 1:
        return (f"{bot.name} won every game. Give it stronger rivals to find a weakness.",)
    main = max(Loss, key=lambda loss: bot.lost[loss].share)
    stall = _stall(bot, winners, main)
    second = None if stall else _money(bot, winners)  # a stall's sentence tells of the money
    for loss in (Loss.ENDED, Loss.FAULT):
        if loss is not main and bot.lost[loss].share >= _OFTEN:
            second = _cause(bot, loss, "It")
    first = stall or _cause(bot, main, bot.name)
    return (first, second) if second else (first,)


def _cause(bot: Profile, loss: Loss, subject: str) -> str:
    cause = bot.lost[loss]
    games = f"{max(cause.share, 0.01):.0%} of its games"
    last = cause.final
    if not last or cause.behind is None:
        return (
            f"{subject} faults in {games}, which places it last: 'arena games --faults' says why."
        )
    winner = f"the winner powers {last.powered + cause.behind:.1f}"
    match loss:
        case Loss.ENDED:
            odds = f", one time in {round(1 / cause.share)}" if cause.share < 0.55 else ""
            return (
                f"{subject} ends the game and loses it in {games}{odds}: it then powers "
                f"{_share_of_cities(last)}, and {winner}."
            )
        case Loss.MONEY:
            return (
                f"{subject} loses {games} on money: it powers as many cities as the winner, and "
                f"has only {last.money:.0f} Elektro left."
            )
        case Loss.FUEL:
            how = f"it has {last.cities:.1f} cities and capacity for {last.capacity:.1f}"
            how += f" but fuel for {last.powered:.1f}"
        case Loss.CAPACITY if f"{last.capacity:.1f}" == f"{last.cities:.1f}":
            how = f"it ends with {last.cities:.1f} cities and no plant that could power another"
        case Loss.CAPACITY:
            how = f"it ends with capacity for {last.capacity:.1f} of its {last.cities:.1f} cities"
        case _:
            how = f"it ends with {last.cities:.1f} and capacity for {last.capacity:.1f}"
    return f"{subject} loses {games} short of {loss}: {how}, and {winner}."


def _share_of_cities(last: Holdings) -> str:
    powered, cities = f"{last.powered:.1f}", f"{last.cities:.1f}"
    return f"{'all' if powered == cities else powered} of its {cities} cities"


def _stall(bot: Profile, winners: Profile, loss: Loss) -> str | None:
    """If what it is short of stops growing well before the end, while the winners' goes on."""
    if loss not in (Loss.CAPACITY, Loss.CITIES):
        return None
    pairs = list(zip(bot.common_rounds, winners.by_round, strict=False))
    if not pairs:
        return None

    def figure(each: Round) -> float:
        return each.capacity if loss is Loss.CAPACITY else each.cities

    level, theirs = map(figure, pairs[-1])
    flat = list(itertools.dropwhile(lambda pair: figure(pair[0]) <= level - _FLAT, pairs))
    if len(flat) < _STALL_ROUNDS or theirs - level < _STALL_GAP:
        return None
    late = zip(*flat[-_STALL_ROUNDS:], strict=True)
    idle, usual = (fmean(each.money for each in side) for side in late)
    stalls = "stalls" if loss is Loss.CAPACITY else "stall"
    lead = f"{bot.name}'s {loss} {stalls} at {level:.0f} from round {flat[0][0].round}"
    if idle - usual < _NOTABLE_MONEY:
        return f"{lead}, with {idle:.0f} Elektro to spare, while the winners reach {theirs:.0f}."
    return (
        f"{lead} while {idle:.0f} Elektro lie idle in the late rounds, where the winners reach "
        f"{theirs:.0f} and leave {usual:.0f} idle."
    )


def _money(bot: Profile, winners: Profile) -> str | None:
    """The largest sum that it leaves idle or spends beyond what the winners do."""
    if not (bot.spent and bot.plants and winners.spent and winners.plants):
        return None
    idle, usual = bot.idle or 0, winners.idle or 0
    own, theirs = bot.plants, winners.plants
    gaps = {
        f"It leaves {idle:.0f} Elektro idle after building, and the winners {usual:.0f}.": (
            idle - usual
        ),
        f"It pays {own.over:.1f} over a plant's number, and the winners {theirs.over:.1f}.": (
            (own.over - theirs.over) * own.bought
        ),
    }
    for what, spent in vars(bot.spent).items():
        less = getattr(winners.spent, what)
        sentence = f"It spends {spent:.0f} Elektro a game on {what}, and the winners {less:.0f}."
        gaps[sentence] = spent - less
    largest = max(gaps, key=gaps.__getitem__)
    return largest if gaps[largest] >= _NOTABLE_MONEY else None


@dataclass(frozen=True)
class Statistics:
    """The bots' profiles, from `games` of the `stored` games that count.

    If it is about one bot, these are that bot's games, and it has their `winners` and `findings`.
    """

    games: int
    stored: int
    bots: tuple[Profile, ...]  # the most wins first
    winners: Profile | None = None
    findings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `arena stats`."""
        return dict(_rounded(asdict(self)))


def statistics(results: Results, bot: str | None = None, most: int = MAX_GAMES) -> Statistics:
    """Profile every bot in the table, or one. The same games always give the same sample."""
    chosen = [each for each in _in_table(results) if bot in (None, each.name)]
    return _read(results, _Study(results, chosen, most, alone=bot is not None))


def statistics_of_version(results: Results, bot: str, version: str, label: str) -> Statistics:
    """Profile one version under the name `label`, from its games in the table and out of it."""
    chosen = [each for each in results.entrants(bot) if each.version == version]
    return _read(results, _Study(results, chosen, MAX_GAMES, alone=True, label=label))


def _read(results: Results, study: "_Study") -> Statistics:
    for record in results.records(study.sample):
        try:
            study.add(record, seat_facts(record))
        except ArenaError as error:
            hint = "'arena verify' lists every damaged game"
            raise ArenaError(f"game {record.id}: {error}. {hint}") from error
    return study.statistics()


def statistics_by_bot(results: Results, most: int) -> dict[str, Statistics]:
    """What `statistics` gives for each bot in the table, with each game played again only once.

    A bot is left out if its sample has a damaged game.
    """
    versions = defaultdict(list)
    for bot in _in_table(results):
        versions[bot.name].append(bot)
    studies = {name: _Study(results, own, most, alone=True) for name, own in versions.items()}
    readers = defaultdict(list)  # by game, the bots whose samples have it
    for name, study in studies.items():
        for id in study.sample:
            readers[id].append(name)
    damaged = set()
    for id in sorted(readers):
        try:
            record = results.record(id)
            facts = seat_facts(record)
        except ArenaError:
            damaged.update(readers[id])
        else:
            for name in readers[id]:
                studies[name].add(record, facts)
    return {name: study.statistics() for name, study in studies.items() if name not in damaged}


def _in_table(results: Results) -> list[Entrant]:
    return [each for each in results.entrants(archived=False) if each.in_table]


class _Study:
    """A sample of some bots' games, and their sums. A bot `alone` is compared with the winners.

    A `label` names one version, whose games need not count any more.
    """

    def __init__(
        self, results: Results, bots: list[Entrant], most: int, *, alone: bool, label: str = ""
    ) -> None:
        ids = results.counted_ids(bots if alone else None, past=bool(label))
        self.sample = ids if len(ids) <= most else sorted(random.Random(0).sample(ids, most))
        self._stored = len(ids)
        self._totals = {(each.name, each.version): _Totals(label or each.name) for each in bots}
        self._winners = _Totals("winners") if alone else None

    def add(self, record: Record, facts: list[SeatFacts]) -> None:
        seated = [(seat.bot, seat.version) for seat in record.seats]
        for key in self._totals.keys() & seated:
            self._totals[key].add_game([own for at, own in enumerate(facts) if seated[at] == key])
        if self._winners:
            self._winners.add_game([own for own in facts if own.loss is None])

    def statistics(self) -> Statistics:
        profiles = (each.profile() for each in self._totals.values())
        bots = tuple(sorted((p for p in profiles if p.games), key=lambda p: (-p.won, p.name)))
        if not (self._winners and bots):
            return Statistics(len(self.sample), self._stored, bots)
        best = self._winners.profile()
        return Statistics(len(self.sample), self._stored, bots, best, _findings(bots[0], best))


def csv_rows(profiles: Iterable[Profile]) -> Rows:
    """A row for each bot and round. The figures for whole games repeat on each of a bot's rows."""
    held, spent = ([field.name for field in fields(kind)] for kind in (Holdings, Spent))
    whole = ["games", "won", "ended", "idle", *(f"spent_{name}" for name in spent)]
    whole += ["plants_bought", "plants_over", *(f"lost_{loss}" for loss in Loss)]
    yield "bot", "round", "seats", *held, *whole
    for bot in profiles:
        figures = [bot.games, bot.won, bot.ended, bot.idle]
        figures += [getattr(bot.spent, name, None) for name in spent]
        figures += [getattr(bot.plants, name, None) for name in ("bought", "over")]
        figures += [bot.lost[loss].share for loss in Loss]
        for each in bot.by_round or [None]:
            in_round = [getattr(each, name, None) for name in ("round", "seats", *held)]
            yield _rounded([bot.name, *in_round, *figures])


def _rounded(value: object) -> Any:
    """As plain JSON values, with four decimals."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 4))
