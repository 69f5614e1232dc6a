"""What a wait is charged, on a clock that the test moves."""

import pytest

from arena.seats.stopwatch import Stopwatch, Usage
from support.clock import TICK, ManualTicker


class Machine(ManualTicker):
    """A ticker with the stopwatch of one local bot."""

    def __init__(self, monkeypatch):
        super().__init__()
        monkeypatch.setattr("arena.seats.stopwatch._ticker", self)
        self.queued = self.worked = 0.0
        self.alarms, self.readings = [], 0
        self.watch = Stopwatch(lambda: self.alarms.append(self.now), self.usage)

    def usage(self):
        self.readings += 1
        return Usage(self.queued, self.worked)

    def run(self, seconds, *, queueing=0.0, working=0.0, tick=TICK):
        """Let time pass, while so many of the bot's threads queue and so many work."""
        for _ in range(round(seconds / tick)):
            self.queued += queueing * tick
            self.worked += working * tick
            self.step(tick)


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


@pytest.mark.parametrize("limit", [0.005, 0.3, 11.0])
def test_the_alarm_rings_once_within_two_ticks_of_the_limit(machine, limit):
    machine.watch.start(limit)
    machine.run(limit + 1)
    [rung] = machine.alarms
    assert limit < rung < limit + 2 * TICK
    assert machine.watch.expired


def test_a_remote_bots_alarm_rings_on_time_too(machine):
    rung = []
    Stopwatch(lambda: rung.append(machine.now)).start(0.305)
    machine.run(1)
    assert rung == [pytest.approx(0.31)]


def test_a_wait_that_has_ended_is_charged_its_length_and_rings_no_alarm(machine):
    machine.watch.start(0.5)
    machine.run(0.4)
    assert machine.watch.stop() == pytest.approx(0.4)
    machine.run(1)
    assert (machine.alarms, machine.watch.expired) == ([], False)


@pytest.mark.parametrize(("gap", "paused"), [(0.03, False), (1.9, False), (2.1, True)])
def test_a_gap_of_ours_costs_one_tick(machine, gap, paused):
    machine.watch.start(0.2)
    machine.run(0.1)
    machine.run(gap, tick=gap)
    assert machine.watch.stop() == pytest.approx(0.1 + TICK)
    assert (machine.alarms, machine.watch.paused) == ([], paused)


def test_a_machine_that_has_slept_was_paused(machine):
    machine.slept = 60
    assert machine.watch.paused


@pytest.mark.parametrize(
    ("queueing", "working", "charged"),
    [
        (0.75, 0.25, 0.1),  # One thread shares a core with three of somebody else's.
        (0.25, 0.25, 0.3),  # It sleeps for half of the time, and pays for that.
        (7, 1, 0.4),  # Eight threads queue behind one another.
        (7.5, 0.5, 0.2),  # Those eight get half of a core.
        (0, 4, 0.4),  # It works on more cores than it asked for.
    ],
)
def test_queueing_is_excused_but_work_never_is(machine, queueing, working, charged):
    machine.watch.start(1)
    machine.run(0.4, queueing=queueing, working=working)
    assert machine.watch.stop() == pytest.approx(charged)


def test_a_bot_gains_nothing_by_starving_the_referee(machine):
    machine.watch.start(1)
    machine.run(0.4, queueing=99, working=1, tick=0.1)
    assert machine.watch.stop() == pytest.approx(0.4)


def test_a_hung_bot_that_queues_is_stopped_within_a_second(machine):
    machine.watch.start(0.105)
    machine.run(2, queueing=1)
    assert machine.alarms == [pytest.approx(0.61)]


@pytest.mark.parametrize("between_turns", [{"queueing": 1}, {"working": 1}])
def test_what_happens_between_turns_does_not_count(machine, between_turns):
    machine.run(0.3, **between_turns)
    machine.watch.start(1)
    machine.run(0.2, queueing=0.5, working=0.5)
    assert machine.watch.stop() == pytest.approx(0.1)


def test_usage_is_read_often_in_a_long_wait_and_seldom_for_quick_ones(machine):
    for _ in range(400):
        machine.watch.start(11)
        machine.now += 0.0001
        assert machine.watch.stop() == pytest.approx(0.0001)
    assert machine.readings == 1
    machine.watch.start(11)
    machine.run(1)
    assert 20 < machine.readings < 50
