import time
from collections import Counter

import pytest

from arena.errors import ArenaError
from arena.league.backlog import Absences, Backlog
from arena.model.bots import BotSpec, Installed, Limits
from arena.model.games import FaultKind
from arena.model.leagues import League
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored, to_played
from arena.workers.executor import ONE_CORE, Resources, needs, workers_for
from support.records import ended


def league(games=40, **needs_of_a):
    bots = [BotSpec(name, Installed("greedy")) for name in "abcd"]
    bots[0] = BotSpec("a", Installed("greedy"), limits=Limits(**needs_of_a))
    return League(bots=tuple(bots), seats=2, games_per_bot=games)


class Run:
    """A backlog played by one worker, on a clock of its own: a step takes a second."""

    def __init__(self, monkeypatch, league, patience=30):
        self.now, self.stored, self.tries = 1.0, {}, []
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        self.schedule = schedule = league_schedule(league, Stored(1))
        self.total, self.absences = schedule.plan.games, Absences(patience)
        self.backlog = Backlog(schedule, self.stored.__contains__, self.absences)

    def play(self, failing, kind=FaultKind.TIMEOUT):
        while self.backlog.settle():
            self.now += 1
            assert self.now < 10_000
            for game in self.backlog.take(1):
                record = ended(game, None, failing(self.now), kind)
                if self.backlog.finish(record):
                    assert game.key not in self.stored
                    self.stored[game.key] = record
                    self.schedule.observe([to_played(record)])
                else:
                    self.tries.append(self.now)
                self.absences.observe(record, self.now)
        return Counter(s.bot for r in self.stored.values() for s in r.seats if s.fault)


@pytest.mark.parametrize("kind", ["timeout", "startup", "unreachable"])
def test_a_bot_that_stays_away_forfeits_three_games(monkeypatch, kind):
    run = Run(monkeypatch, league(600))
    assert run.play(lambda now: "a", FaultKind(kind)) == {"a": 3}
    assert (run.backlog.awaited, run.backlog.remaining) == (["a"], 597)
    assert len(run.stored) == 603
    assert 3 < len(run.tries) < 12


@pytest.mark.parametrize("kind", ["crash", "illegal", "memory"])
def test_other_faults_postpone_nothing(monkeypatch, kind):
    run = Run(monkeypatch, league(48))
    assert run.play(lambda now: "a", FaultKind(kind)) == {"a": 48}


def test_faults_that_are_not_in_a_row_postpone_nothing(monkeypatch):
    absences, game = Absences(30), next(league_schedule(league(), Stored(1)).games())
    name = game.bots[0].name
    for failing in [name, name, "", name, name]:
        assert absences.observe(ended(game, None, failing), 0) == []
    assert "postponed" in absences.observe(ended(game, None, name), 0)[0][1]


@pytest.mark.parametrize("away", ["a", "ab", "abcd"])
@pytest.mark.parametrize("back", [25, 70, 150])
def test_every_game_is_played_once_when_bots_come_back(monkeypatch, away, back):
    run = Run(monkeypatch, league(48), patience=200)
    faults = run.play(lambda now: away if now < back else "")
    assert len(run.stored) == run.total
    assert (run.backlog.awaited, run.backlog.remaining) == ([], 0)
    assert 0 < max(faults.values()) <= 3


def test_one_bot_comes_back_and_another_does_not(monkeypatch):
    run = Run(monkeypatch, league(48), patience=100)
    run.play(lambda now: "ab" if now < 60 else "b")
    assert (run.backlog.awaited, run.backlog.remaining) == (["b"], 45)


def test_with_nothing_else_to_play_it_waits_out_its_patience(monkeypatch):
    run = Run(monkeypatch, league(12), patience=100)
    run.play(lambda now: "a")
    assert run.tries[-1] - run.absences.away["a"].since == pytest.approx(100, abs=2)


def test_a_lost_game_is_played_alone_and_its_third_loss_stops_the_run(monkeypatch):
    backlog = Run(monkeypatch, league()).backlog
    batch = backlog.take(3)
    for game in batch:
        backlog.lose(game.key, "its worker died")
    assert backlog.take(5, held=[123]) == []
    [suspect] = backlog.take(5)
    assert backlog.take(5, held=[suspect.key]) == []
    backlog.lose(suspect.key, "its worker died")
    assert backlog.take(5) == [suspect]
    names = ", ".join(bot.name for bot in suspect.bots)
    with pytest.raises(ArenaError, match=f"game of {names} on {suspect.board.id} was lost 3 times"):
        backlog.lose(suspect.key, "its worker died")


def test_small_workers_leave_games_with_needs_to_large_ones(monkeypatch):
    backlog = Run(monkeypatch, league(48, gpus=1)).backlog
    small, large = backlog.take(1000, fits=ONE_CORE.covers), backlog.take(1000)
    assert {needs(game.bots) for game in small} == {ONE_CORE}
    assert {needs(game.bots) for game in large} == {Resources(1, 1)}
    assert len(small) == len(large) == 48


@pytest.mark.parametrize(
    ("asks", "room", "workers"),
    [
        ({}, Resources(3), [ONE_CORE] * 3),
        ({"cpus": 0.1}, Resources(2), [ONE_CORE] * 2),
        ({"cpus": 2}, Resources(5), [Resources(2), Resources(2), ONE_CORE]),
        ({"gpus": 0.5}, Resources(3, 1), [Resources(1, 0.5), Resources(1, 0.5), ONE_CORE]),
        ({"gpus": 1.5}, Resources(2, 2), [Resources(1, 2), ONE_CORE]),
        ({"gpus": 1}, Resources(2), [ONE_CORE] * 2),
    ],
)
def test_workers_fill_a_node(asks, room, workers):
    assert workers_for(league(**asks), room) == workers


def test_a_worker_short_of_memory_gets_the_same_games_in_an_order_that_starts_fewer_bots():
    bots = tuple(BotSpec(f"bot {n}", Installed("greedy")) for n in range(30))

    def play(tell):
        schedule = league_schedule(League(bots=bots, games_per_bot=64), Stored(1))
        backlog, games, kept, starts = Backlog(schedule, bool, Absences(30)), [], [], 0
        while taken := backlog.take(1, warm=kept if tell else ()):
            games += taken
            backlog.finish(ended(taken[0]))
            names = [bot.name for bot in taken[0].bots]
            starts += len(set(names) - set(kept))
            kept = ([name for name in kept if name not in names] + names)[-12:]
        return sorted(games, key=lambda game: game.key), starts

    (plain, many), (ordered, few) = play(False), play(True)
    assert ordered == plain
    assert few < 0.6 * many, (few, many)
