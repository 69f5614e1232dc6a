"""How a bot plays, as means over its games: plain values for the terminal, the page and JSON."""

from collections import Counter
from dataclasses import dataclass

from arena.reports.seat_facts import Holdings, Loss, SeatFacts

_COMMON = 0.25  # of a bot's games must reach a round, for its means to be worth a chart


@dataclass(frozen=True)
class Means:
    """Mean `Holdings`: what a player has when everyone has built."""

    cities: float
    capacity: float
    powered: float
    money: float


@dataclass(frozen=True)
class Round(Means):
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
    final: Means | None = None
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
    final: Means | None
    idle: float | None  # the money left after building, over all rounds but a game's last
    spent: Spent | None
    plants: Plants | None

    @property
    def common_rounds(self) -> tuple[Round, ...]:
        """Without the late rounds that few games reach."""
        rounds = self.by_round
        return tuple(each for each in rounds if each.seats >= _COMMON * rounds[0].seats)


class _Sums:
    __slots__ = ("capacity", "cities", "count", "money", "powered")

    def __init__(self) -> None:
        self.count = self.cities = self.capacity = self.powered = self.money = 0

    def add(self, holdings: Holdings) -> None:
        cities, capacity, powered, money = holdings
        self.count += 1
        self.cities += cities
        self.capacity += capacity
        self.powered += powered
        self.money += money

    def means(self) -> Means | None:
        sums = self.cities, self.capacity, self.powered, self.money
        return Means(*(each / self.count for each in sums)) if self.count else None


class Totals:
    """The running sums behind a `Profile`. They do not grow with the number of games."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._games = self._seats = self._ended = self._fuel = self._cities = 0
        self._rounds: list[_Sums] = []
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
            for number, sums in enumerate(self._rounds, 1)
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
        while len(self._rounds) < len(seat.rounds):
            self._rounds.append(_Sums())
        for sums, holdings in zip(self._rounds, seat.rounds, strict=False):
            sums.add(holdings)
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
        rounds = sum(sums.count for sums in self._rounds) - self._final.count
        money = sum(sums.money for sums in self._rounds) - self._final.money
        return money / rounds if rounds else None

    def _plants(self, seats: int) -> Plants:
        count = self._bought.total()
        numbers = sum(number * times for number, times in self._bought.items())
        by_number = tuple(
            Purchase(number, times / seats, self._paid[number] / times)
            for number, times in sorted(self._bought.items())
        )
        return Plants(count / seats, (self._paid.total() - numbers) / max(count, 1), by_number)
