"""From places to standings, whether they come from a results file or from a table."""

import builtins
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from arena.model.bots import without_number
from arena.ratings.elo import Estimate, History, Ratings
from arena.ratings.tally import UNRATED, Flags, Floats, Ints, Share, Tally, shares_above
from arena.reports.marks import short_of
from arena.reports.standings import (
    Matchup,
    Moment,
    Row,
    Split,
    Standings,
    Times,
    Version,
)
from arena.results.finals import games_due
from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.results.schema import SEAT_FIELDS

_SEAT_TYPE = np.dtype([(name, f"<{code}") for name, code in SEAT_FIELDS])
_MAX_RATED = 20  # Only a bot's newest versions are rated, since each takes a fit of its own.
_MIN_MARGIN = 0.01  # Elo is given to two decimals
_BOUNDS: dict[int, Literal["lower", "upper"] | None] = {1: "lower", -1: "upper", 0: None}


class _Sums:
    """Running totals of a few figures, by bot and by some label such as the board."""

    def __init__(self) -> None:
        self.by_bot: dict[int, dict[int, Floats]] = defaultdict(dict)

    def add(self, bots: Ints, labels: Ints | int, *figures: Ints | Floats | Flags) -> None:
        width = int(np.max(labels)) + 1
        keys = ((bots.astype(np.intp) - UNRATED) * width + labels).ravel()
        totals = np.stack([np.bincount(keys, figure.ravel()) for figure in figures], axis=1)
        for key in np.flatnonzero(np.bincount(keys)).tolist():
            bot, label = divmod(key + UNRATED * width, width)
            self.by_bot[bot][label] = self.by_bot[bot].get(label, 0) + totals[key]

    def renumber(self, numbers: Ints) -> None:
        old, self.by_bot = self.by_bot, defaultdict(dict)
        self.by_bot.update({new: old[bot] for bot, new in enumerate(numbers.tolist())})


class _Placings(_Sums):
    """Games, wins and places, by bot and label."""

    def count(self, bots: Ints, labels: Ints | int, places: Ints | Floats, faulted: Flags) -> None:
        # Seats that tie for first share the win, and copies count once towards `games`.
        # Arrays are turned to be by seat and game, since NumPy is slow along a short last axis.
        bots, places, faulted = bots.T.copy(), places.T.copy(), faulted.T.copy()
        labels = np.transpose(labels).copy()
        first = (places == places.min(axis=0)) & ~faulted
        wins = first / np.maximum(first.sum(axis=0), 1)
        keys = bots.astype(np.intp) * (int(labels.max()) + 1) + labels
        once = np.ones(bots.shape, bool)
        for seat in range(1, len(bots)):
            once[seat:] &= keys[seat:] != keys[seat - 1]
        self.add(bots, labels, once, wins, places, np.ones(bots.shape), faulted)

    def splits(self, bot: int) -> Iterator[tuple[int, Split]]:
        for label, totals in sorted(self.by_bot[bot].items()):
            # Thirds add up differently in another order, which must not show in the last digit.
            games, wins, places, seats, _ = (round(total, 5) for total in totals.tolist())
            yield label, Split(int(games), round(wins / games, 4), round(places / seats, 4))

    def had_copies(self, bot: int) -> bool:
        """Whether it has held more seats than it has played games."""
        return any(seats > games for games, _, _, seats, _ in self.by_bot[bot].values())

    def faults(self, bot: int) -> int:
        return int(sum(totals[-1] for totals in self.by_bot[bot].values()))


class _Details:
    """Each bot's results by board and by starting order, and its use of time."""

    def __init__(self) -> None:
        self._by_board, self._by_start, self._times = _Placings(), _Placings(), _Sums()
        self._longest = np.zeros(0, np.float32)

    def count(self, bots: Ints, boards: Ints, seats: NDArray[Any]) -> None:
        """`boards` is a column of ids, and the others are by game and seat."""
        places, faulted = seats["place"], seats["faulted"] > 0
        self._by_board.count(bots, boards, places, faulted)
        self._by_start.count(bots, seats["start"], places, faulted)
        think, longest, cpu = seats["think_time"], seats["longest_think"], seats["cpu_time"]
        if not (np.isfinite(think).all() and np.isfinite(longest).all()) or np.isinf(cpu).any():
            raise ValueError("its times are not numbers")
        local = ~np.isnan(cpu)
        figures = np.ones(seats.shape), seats["decisions"], think, local, np.where(local, cpu, 0)
        self._times.add(bots, 0, *figures)
        rated = bots != UNRATED
        self._make_room(int(bots.max()) + 1)
        np.maximum.at(self._longest, bots[rated], longest[rated])

    def renumber(self, numbers: Ints) -> None:
        for part in (self._by_board, self._by_start, self._times):
            part.renumber(numbers)
        self._make_room(len(numbers))
        self._longest = self._longest[numbers != UNRATED]

    def added_to(self, boards: Mapping[int, str], id: int, row: Row) -> Row:
        """The row of the bot with this id, with its details. `boards` has their names by id."""
        if not row.games:
            return row
        seats, decisions, think, local, cpu = self._times.by_bot[id][0].tolist()
        times = Times(
            decisions=int(decisions),
            mean_think=_mean(think, decisions),
            longest_think=round(float(self._longest[id]), 6) if decisions else None,
            think_per_game=_mean(think, seats),
            cpu_per_game=_mean(cpu, local),
        )
        named = {boards[board]: split for board, split in self._by_board.splits(id)}
        by_board, by_start = dict(sorted(named.items())), dict(self._by_start.splits(id))
        return replace(row, by_board=by_board, by_start=by_start, times=times)

    def _make_room(self, bots: int) -> None:
        self._longest = np.pad(self._longest, (0, max(bots - len(self._longest), 0)))


class Rater:
    """What turns the places of a growing set of games into standings, in any order of games."""

    def __init__(self) -> None:
        self._tally = Tally()
        self._placings = _Placings()
        self._history = History(self._tally)
        self._ratings = Ratings(self._tally)
        self._rated: tuple[int, int | None] = (0, None)  # the games and the anchor of `_ratings`
        self._near = self._ratings.strengths
        self._ranked: list[Entrant] = []
        self._close: list[tuple[Entrant, Entrant]] = []  # neighbours that cannot be told apart

    def add(self, deals: Ints, bots: Ints, places: Ints | Floats, faulted: Flags) -> None:
        """Count games of one size. All but `deals` are by game and seat; `bots` holds ids."""
        self._tally.add(deals, bots, places, faulted)
        self._placings.count(bots, 0, places, faulted)

    def renumber(self, numbers: Ints) -> None:
        """As `Tally.renumber`. Ask for the standings before anything else."""
        for part in (self._tally, self._placings, self._history):
            part.renumber(numbers)
        self._near, self._rated = self._near[numbers[: len(self._near)] != UNRATED], (-1, None)

    def standings(
        self,
        entrants: Sequence[Entrant],
        anchor: str | None = None,
        detail: Callable[[int, Row], Row] = lambda id, row: row,
    ) -> Standings:
        """Rate the games so far. `detail` may add to the row of the bot with a given id."""
        anchor_id = next((bot.id for bot in entrants if bot.current and bot.name == anchor), None)
        if self._rated != (self._tally.games, anchor_id):
            self._ratings = Ratings(self._tally, anchor_id, self._near)
            self._near = self._ratings.strengths
            self._rated = (self._tally.games, anchor_id)
        groups = self._number_groups(entrants)
        rows = {bot.id: detail(bot.id, self._row(bot, groups)) for bot in entrants}
        ranked = sorted(entrants, key=lambda bot: _rank(rows[bot.id]))
        self._ranked = [bot for bot in ranked if bot.current]
        self._close = []
        for bot, below in itertools.pairwise(self._ranked):
            if (gap := self._ratings.gap(bot.id, below.id)) and not gap.certain:
                rows[bot.id] = replace(rows[bot.id], close_to_next=True)
                self._close.append((bot, below))
        return Standings(
            games=self._tally.games,
            bots=tuple(rows[bot.id] for bot in self._ranked),
            copies=any(self._placings.had_copies(bot.id) for bot in self._ranked),
            anchor=anchor if anchor_id in groups else None,
            retired=tuple(rows[bot.id] for bot in ranked if not bot.current and rows[bot.id].games),
        )

    def totals(self, bot: int) -> tuple[int, int]:
        """A bot's games and faults so far."""
        games = sum(split.games for _, split in self._placings.splits(bot))
        return games, self._placings.faults(bot)

    def matchups(self, name: str | None = None, among: int | None = None) -> list[Matchup]:
        """Each bot of the last standings, or the named one, against each other, or the best few."""
        return [
            self._matchup(bot, other)
            for bot in self._ranked
            if name in (None, bot.name)
            for other in self._ranked[:among]
            if other is not bot
        ]

    def close_matchups(self, name: str | None) -> list[Matchup]:
        return [self._matchup(a, b) for a, b in self._close if name in (None, a.name, b.name)]

    def shares_above(self, name: str) -> dict[str, Share]:
        """How often each bot of the last standings has finished above this one."""
        rival = next((bot.id for bot in self._ranked if bot.name == name), None)
        shares = {} if rival is None else shares_above(self._tally, rival)
        return {bot.name: shares[bot.id] for bot in self._ranked if bot.id in shares}

    def history(self) -> list[Moment]:
        """The ratings at up to 40 evenly spaced game counts, ending with the last standings."""
        ratings, field = self._ratings, self._ratings.field
        today = {
            id: Estimate(float(ratings.elo[id]), int(field.groups[id]), self.totals(id)[0])
            for id in np.flatnonzero(field.rated & (field.open_side == 0)).tolist()
        }
        moments = []
        for games, fit in (self._history.fits(ratings) | {self._rated[0]: today}).items():
            if known := {bot.name: fit[bot.id] for bot in self._ranked if bot.id in fit}:
                elo = {name: round(each.elo, 2) for name, each in known.items()}
                moments.append(Moment(games, elo, {name: e.games for name, e in known.items()}))
        return moments

    def _number_groups(self, entrants: Sequence[Entrant]) -> dict[int, int]:
        """The group of each rated bot, the largest being 1."""
        field = self._ratings.field
        members = defaultdict(list)
        for bot in sorted(entrants, key=lambda bot: (bot.name, bot.version)):
            if bot.id < len(field.rated) and field.rated[bot.id]:
                members[field.groups[bot.id]].append(bot.id)
        groups = sorted(members.values(), key=len, reverse=True)
        return {id: number for number, group in enumerate(groups, 1) for id in group}

    def _row(self, bot: Entrant, groups: dict[int, int]) -> Row:
        row = Row(bot.name, version=bot.version, owner=bot.owner, online=bot.online)
        for _, split in self._placings.splits(bot.id):
            row = replace(row, **vars(split), faults=self._placings.faults(bot.id))
        if bot.id not in groups:
            return row
        ratings, field = self._ratings, self._ratings.field
        elo, low, high = _interval(float(ratings.elo[bot.id]), float(ratings.margin[bot.id]))
        return replace(
            row,
            elo=elo,
            low=low,
            high=high,
            provisional=bool(ratings.provisional[bot.id]),
            bound=_BOUNDS[field.open_side[bot.id]],
            group=groups[bot.id],
        )

    def _matchup(self, bot: Entrant, other: Entrant) -> Matchup:
        gap = self._ratings.gap(bot.id, other.id)
        if gap is None:
            return Matchup(bot.name, other.name, 0)
        won = float(self._ratings.points[bot.id, other.id])
        meetings = round(won + float(self._ratings.points[other.id, bot.id]))
        score = round(won / meetings, 4) if meetings else None
        interval = _interval(gap.elo, gap.margin)
        return Matchup(bot.name, other.name, meetings, score, *interval, round(gap.stronger, 4))


def _interval(elo: float, margin: float) -> tuple[float, float, float]:
    elo, margin = round(elo, 2) + 0.0, max(round(margin, 2), _MIN_MARGIN)  # never -0.0
    return elo, round(elo - margin, 2), round(elo + margin, 2)


def _rank(row: Row) -> tuple[bool, int, float, str, str]:
    return row.elo is None, row.group or 0, -(row.elo or 0), row.name, row.version


class FileRater:
    """What feeds a `Rater` with the games of a results file, and adds each bot's details."""

    def __init__(self, results: Results, *, for_organiser: bool) -> None:
        self.results, self._for_organiser = results, for_organiser
        self._latest: Standings | None = None
        self._forget(None)

    def standings(self, anchor: str | None = None) -> Standings:
        """The standings of every game stored so far. `anchor` overrides the league's."""
        self.results.database.follow()
        if self._latest and self.results.database.is_blank():  # This is the middle of --restart.
            return self._latest
        with self.results.database.transaction():
            settings, self._boards = self.results.settings, self.results.board_names()
            everyone = self.results.entrants(archived=False)
            counted = [bot for bot in everyone if bot.counts]
            self._catch_up(settings.seats, [bot.id for bot in counted])
            running = self.results.progress().running
            due = {} if running else games_due(self.results)
        entrants, unfinished = [], []
        for number, bot in enumerate(counted):
            games, faults = self.rater.totals(number) if due else (0, 0)
            if bot.current and games < due.get(bot.id, 0):
                # A few games can flatter a team, so a gauntlet that has stopped does not rate it.
                row = Row(bot.name, games=games, faults=faults, status="unfinished")
                reason = short_of(games, due[bot.id])
                unfinished.append(replace(row, version=bot.version, owner=bot.owner, reason=reason))
            else:
                online = bot.online if settings.served and running and bot.current else None
                entrants.append(replace(bot, id=number, online=online))
        detail = partial(self._details.added_to, self._boards)
        standings = self.rater.standings(entrants, anchor or settings.anchor, detail)
        failed = [self._failed_row(bot) for bot in everyone if bot.failure and not bot.is_banned]
        by_name = attrgetter("name")
        bots = *standings.bots, *sorted(unfinished, key=by_name), *sorted(failed, key=by_name)
        self._latest = replace(standings, name=settings.name, bots=bots)
        return self._latest

    def _forget(self, revision: object) -> None:
        self._revision = revision
        self._last_game = 0
        self._counted: list[int] = []  # the ids of the versions, in the order of their numbers
        self.rater = Rater()
        self._details = _Details()

    def _catch_up(self, size: int, counted: list[int]) -> None:
        database = self.results.database
        # Only versions that count get a number, since an author may leave hundreds of old ones.
        # The numbers hold until some are archived, since new bots come last.
        numbers = np.full(self.results.last_version() + 1, UNRATED, np.int16)
        numbers[counted] = range(len(counted))
        if (revision := self.results.revision()) != self._revision:
            self._forget(revision)
            self._last_game = self.results.horizon()
        last, deals = self.results.last_id(), self.results.last_deal()
        # Should Ctrl-C or an error leave a page half counted, the next call starts afresh.
        self._revision = object()
        if counted[: len(self._counted)] != self._counted:
            self._renumber(numbers[self._counted])
        self._counted = counted
        for rows in self.results.packed_games(self._last_game):
            with database.decoding(f"one of the games {rows[0][0]} to {rows[-1][0]}"):
                self._count(rows, size, numbers, deals)
        self._revision, self._last_game = revision, last

    def _renumber(self, numbers: Ints) -> None:
        self.rater.renumber(numbers)
        self._details.renumber(numbers)

    def _count(self, rows: list[Any], size: int, numbers: Ints, last_deal: int) -> None:
        # `zip(*rows)` would make an iterator for each row, and keep the garbage collector busy.
        ids, deal_ids, board_ids, packed = (list(map(itemgetter(n), rows)) for n in range(4))
        seats = np.frombuffer(b"".join(packed), _SEAT_TYPE).reshape(len(ids), -1)
        deals, boards = np.array(deal_ids, np.int32), np.array(board_ids, np.uint16)[:, None]
        bots, places, faulted = numbers[seats["bot"]], seats["place"], seats["faulted"] > 0
        if not (
            ids[-1] > self._last_game
            and seats.shape[1] == size
            and 0 < deals.min() <= deals.max() <= last_deal
            and np.isin(boards, list(self._boards)).all()
            and self.results.are_archived(np.unique(seats["bot"][bots == UNRATED]).tolist())
        ):
            raise ValueError("it names a seat, bot, board or deal that is not there")
        self.rater.add(deals, bots, places, faulted)
        self._details.count(bots, boards, seats)
        self._last_game = ids[-1]

    def _failed_row(self, bot: Entrant) -> Row:
        reason = bot.failure if self._for_organiser else _public(bot.failure or "")
        return Row(bot.name, version=bot.version, owner=bot.owner, status="failed", reason=reason)


def _mean(total: float, count: float) -> float | None:
    return round(total / count, 6) if count else None


def _public(failure: str) -> str:
    """The cause, and the exception if it is a standard one. The rest may hold code or a path."""
    cause, _, detail = failure.partition(": ")
    word = detail.partition(":")[0]
    kind = getattr(builtins, word, None)
    return f"{cause}: {word}" if isinstance(kind, type) and issubclass(kind, Exception) else cause


def versions_of(name: str, results: Results, now: Standings, anchor: str | None) -> list[Version]:
    """A version whose games still count has its row of `now`, and any other its last one."""
    stem = without_number(name)  # `keep_versions` enters earlier versions as NAME@N
    own = results.entrants(stem) or results.entrants(name)
    names = {each for bot in own for each in (bot.name, f"{bot.name}@{bot.number}")}
    rows = {row.version: row for row in (*now.retired, *now.bots) if row.name in names}
    for bot in own:
        if bot.archived is not None:
            rows[bot.version] = Row(bot.name, version=bot.version, owner=bot.owner, **bot.archived)
    earlier = [bot for bot in own[-_MAX_RATED:] if not (bot.counts or bot.version in rows)]
    if earlier:
        past = _Past(results, results.entrants(archived=False), anchor or results.settings.anchor)
        rows |= {bot.version: row for bot in earlier if (row := past.last_row(bot))}
    return [Version(bot, rows.get(bot.version)) for bot in own]


class _Past:
    """Every stored game that was not struck out, whether its bots are still in the table or not."""

    def __init__(self, results: Results, entrants: list[Entrant], anchor: str | None) -> None:
        self._entrants, self._anchor = {bot.id: bot for bot in entrants}, anchor
        self._served, self._last_version = results.settings.served, results.last_version()
        rows = [row for page in results.packed_games(past=True) for row in page]
        self._board_names, self._decoding = results.board_names(), results.database.decoding
        with self._decoding("a game"):
            self._boards = np.array([board for _, _, board, _ in rows], np.uint16)[:, None]
            self._deals = np.array([deal for _, deal, _, _ in rows], np.int32)
            seats = np.frombuffer(b"".join(seats for *_, seats in rows), _SEAT_TYPE)
            self._seats: NDArray[Any] = seats.reshape(len(rows), results.settings.seats)

    def last_row(self, bot: Entrant) -> Row | None:
        """Its row in the standings as they were after its last game."""
        played = np.flatnonzero((self._seats["bot"] == bot.id).any(axis=1))
        if not played.size:
            return None
        seats, deals = self._seats[: played[-1] + 1], self._deals[: played[-1] + 1]
        ids, since = np.unique(seats["bot"].ravel()[::-1], return_index=True)
        seen = [
            self._entrants[id] for id in ids[np.argsort(-since)].tolist() if id in self._entrants
        ]
        current = {each.name: each for each in [*seen, bot]}  # the last to play, of each name
        counted = seen if self._served else list(current.values())
        numbers = np.full(self._last_version + 1, UNRATED, np.int16)
        numbers[[each.id for each in counted]] = range(len(counted))
        count = (numbers[seats["bot"]] != UNRATED).all(axis=1)
        seats, rater = seats[count], Rater()
        rater.add(deals[count], numbers[seats["bot"]], seats["place"], seats["faulted"] > 0)
        table = [
            replace(each, id=number, counts=True, current=current[each.name] is each, online=None)
            for number, each in enumerate(counted)
        ]
        standings = rater.standings(table, self._anchor)
        row = next((row for row in standings.bots if row.name == bot.name), None)
        if not (row and row.games):
            return row
        own, details = (seats["bot"] == bot.id).any(axis=1), _Details()
        boards = self._boards[: len(count)][count]
        with self._decoding("a game"):
            details.count(numbers[seats["bot"][own]], boards[own], seats[own])
            return details.added_to(self._board_names, int(numbers[bot.id]), row)
