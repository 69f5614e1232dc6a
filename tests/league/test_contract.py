"""What every schedule and every executor must do. A new one gets a line in the fixtures here."""

import threading
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from arena.errors import ArenaError
from arena.league.backlog import Absences, Backlog
from arena.league.loop import Tournament
from arena.league.signals import Stop
from arena.model.bots import BotSpec, Clocks, Installed, Range, Takeover
from arena.model.leagues import League
from arena.programs.plugins import Offer
from arena.results.rows import Settings
from arena.results.writer import Writer
from arena.schedules.dealer import Dealer
from arena.schedules.duel import Duel, Versus
from arena.schedules.matchmaker import Matchmaker
from arena.schedules.pairing import Player
from arena.schedules.rounds import RoundsSchedule, league_schedule
from arena.schedules.schedule import Schedule, Stored, to_played
from arena.schedules.tuning import Tuning
from arena.workers.executor import Inline
from arena.workers.head_start import HeadStart
from arena.workers.ray.private import ThisMachine
from arena.workers.threads import Threads
from powergrid import Phase, Rules
from support.records import ended
from support.tables import described

BOTS = tuple(BotSpec(name, Installed("greedy"), isolate=False) for name in "abcd")
LEAGUE = League(bots=BOTS, seats=2, seed=1, rules=Rules(max_rounds=2), clocks=Clocks(60, 0, 120))


class Field:
    def __init__(self, league):
        self.lock = threading.RLock()
        self.players = {bot.name: Player(bot, seats=4) for bot in league.bots}

    def online(self):
        return list(self.players.values())

    playing = online


def matchmaker(league, stored):
    schedule, games = Matchmaker(replace(league, games_per_bot=5), Field(league)), [*stored.games]
    schedule.recount(games, Counter(bot for game in games for bot in set(game.bots)), len(games))
    return schedule


class KingOfTheHill(Schedule):
    """All that a new schedule takes. Each game's winner stays on, so it waits for results."""

    def __init__(self, league, stored):
        self.done = len(list(stored.keys))
        self.remaining, self.king, self.dealer = (
            6 - self.done,
            0,
            Dealer(league, stored.seed, stored.secret),
        )

    def games(self):
        while self.remaining:
            number, bots = self.done, self.dealer.bots
            rival = bots[(self.king + 1 + number % 3) % 4]
            yield self.dealer.deal(number, b"%d" % number, 0, (bots[self.king], rival))
            while self.done == number:
                yield None

    def observe(self, games):
        super().observe(games)
        _, (winner, _) = min(zip(games[0].places, games[0].bots, strict=True))
        self.king = "abcd".index(winner)


def ladder(league):
    for _ in range(3):
        names = [row.name for row in league.standings.bots]
        yield [names[:2], names[2:]]


SHARED = replace(BOTS[0], source=None, takeover=Takeover(BOTS[2], BOTS[1], (Phase.AUCTION,)))
TUNED = replace(LEAGUE, bots=(replace(BOTS[0], source=Installed("planner")), BOTS[1]))
SCHEDULES = {
    "round-robin": league_schedule,
    "sample": lambda league, stored: league_schedule(replace(league, games_per_bot=5), stored),
    "gauntlet": lambda league, stored: league_schedule(
        replace(league, bots=(*BOTS[:3], replace(BOTS[3], baseline=True)), schedule="gauntlet"),
        stored,
    ),
    "duel": lambda league, stored: Duel(replace(league, bots=BOTS[:2]), stored, 12),
    "versus": lambda league, stored: Versus(replace(league, bots=(SHARED, *BOTS[1:3])), stored, 6),
    "tuning": lambda league, stored: Tuning(TUNED, stored, {"pace": Range(1, 3, start=2)}, 84),
    "matchmaker": matchmaker,
    "a plugin's": lambda league, stored: RoundsSchedule(
        league, stored, Offer("ladder", ladder, "ladders", "ladders")
    ),
    "king of the hill": KingOfTheHill,
}
EXECUTORS = {
    "inline": Inline,
    "threads": lambda logs: Threads(LEAGUE, logs),
    "head start": lambda logs: HeadStart(logs, print),
    "ray": lambda logs: ThisMachine(2, logs),
}


@pytest.fixture(params=SCHEDULES)
def make(request):
    return SCHEDULES[request.param]


@pytest.fixture(scope="module", params=EXECUTORS)
def executor(request, tmp_path_factory):
    """Started once, and lent to each test's loop."""
    with closing(EXECUTORS[request.param](tmp_path_factory.mktemp("logs"))) as executor:
        assert executor.load(LEAGUE) == {}
        executor.start(LEAGUE, 2)  # That is two workers on Ray, and too little to end a head start.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(executor, "start", lambda league, games: None)
            yield executor


class Screen(list):
    notice = list.append

    def update(self, *, progress):
        self.progress = progress


@contextmanager
def opened(folder, league=LEAGUE):
    settings = Settings("test", league.seats, league.rules, league.seed)
    with Writer.open(folder / "test.db", settings, league.bots, league.boards) as results:
        yield results


def play(schedule, executor, results, screen=None):
    """Until the schedule ends or, if it is endless, has nothing left."""
    screen = Screen() if screen is None else screen
    loop = Tournament(executor, results.path.parent, screen, Stop())
    stored = []
    for records in loop.play(LEAGUE, schedule, results):
        stored += records
        assert screen.progress.done == schedule.done == results.count()
        if schedule.endless and schedule.done and not schedule.remaining:
            break
    return stored


def stored_in(results):
    return Stored(1, results.keys(), results.played())


def test_every_game_is_stored_once_and_a_second_run_plays_none(make, executor, tmp_path):
    with opened(tmp_path) as results:
        schedule = make(LEAGUE, Stored(1))
        records = play(schedule, executor, results)
        assert len({record.key for record in records}) == len(records) == results.count() >= 6
        assert not any(seat.fault for record in records for seat in record.seats)
        again = make(LEAGUE, stored_in(results))
        assert (next(again.games(), None), again.remaining, again.done) == (None, 0, len(records))


class Given(Schedule):
    def __init__(self, *games):
        self._games, self.remaining = games, len(games)

    def games(self):
        return iter(self._games)


@pytest.mark.slow  # skipped halfway, it would leave games in the shared executor
def test_a_worker_plays_the_bots_and_the_options_that_the_game_names(executor, tmp_path):
    (tmp_path / "bot.py").write_text(
        "import arena\n"
        "class Teller(arena.Bot):\n"
        "    def __init__(self, x): self.x = x\n"
        "    def act(self, view): raise ValueError(f'x is {self.x}')\n"
    )
    first, second, *_ = league_schedule(LEAGUE, Stored(1)).games()
    teller = replace(described("a", tmp_path, file="bot.py"), version=BOTS[0].version)
    games = [
        replace(game, bots=(replace(teller, options={"x": x}), BOTS[1]))
        for x, game in enumerate([first, second], 1)
    ]
    with opened(tmp_path) as results:
        records = {record.key: record for record in play(Given(*games), executor, results)}
    for x, game in enumerate(games, 1):
        assert f"x is {x}" in records[game.key].seats[0].fault.message


def test_a_game_that_cannot_be_played_has_three_tries(executor, tmp_path):
    game, screen = next(league_schedule(LEAGUE, Stored(1)).games()), Screen()
    with opened(tmp_path) as results, pytest.raises(ArenaError, match="was lost 3 times"):
        play(Given(replace(game, bots=BOTS[:1])), executor, results, screen)
    assert ["played again" in line for line in screen] == [True, True]


def test_a_void_game_is_played_again_twice_and_then_given_up(make):
    schedule = make(LEAGUE, Stored(1))
    backlog = Backlog(schedule, lambda key: False, Absences(30))
    tries = backlog.take(1)
    for _ in range(2):
        assert backlog.lose(tries[-1].key, "its worker died") is None
        tries += backlog.take(1)
    assert [(game.key, game.bots) for game in tries] == [(tries[0].key, tries[0].bots)] * 3
    # Entrants must not meet a deck that they have seen, and a league's seed fixes its games.
    assert len({game.seed for game in tries}) == (3 if schedule.endless else 1)
    if not schedule.endless:
        with pytest.raises(ArenaError, match="was lost 3 times"):
            backlog.lose(tries[0].key, "its worker died")
        return
    assert "was lost 3 times" in backlog.lose(tries[0].key, "its worker died")
    while games := backlog.take(1):
        assert {bot.name for bot in games[0].bots} != {bot.name for bot in tries[0].bots}
        backlog.finish(ended(games[0]))
        schedule.observe([to_played(ended(games[0]))])
    assert schedule.done >= 10


def test_an_absent_bot_loses_three_games_and_plays_the_rest_when_it_is_back(make, monkeypatch):
    now, stored, absences = 0, {}, Absences(timeout=200)
    monkeypatch.setattr("time.monotonic", lambda: now)
    schedule = make(LEAGUE, Stored(1))
    backlog, tries = Backlog(schedule, stored.__contains__, absences), 0
    while backlog.settle() and (schedule.remaining or not stored):
        now += 1
        assert now < 1000
        for game in backlog.take(1):
            record = ended(game, failing="a" if now < 100 else "")
            if backlog.finish(record):
                assert stored.setdefault(game.key, record) is record
                schedule.observe([to_played(record)])
            else:
                tries += 1
            absences.observe(record, now)
    assert sum(bool(seat.fault) for record in stored.values() for seat in record.seats) == 3
    assert 3 <= tries <= 7
    assert (schedule.remaining, schedule.done, absences.away) == (0, len(stored), {})
