from dataclasses import replace

import pytest

import arena
from arena.model.games import SeenRecord, steps
from arena.reports.habits import sample
from arena.reports.league_reader import FileReader
from arena.reports.reviews import Slip, _kind, curve, mistakes, review
from powergrid import Bid, Build, Offer, Pass, Phase
from powergrid_bots import Greedy, Planner, Random
from support.records import games, writer


class Thirsty(Planner):
    def act(self, view):
        return Pass() if (view.round, view.phase) == (3, Phase.RESOURCES) else super().act(view)


class Lavish(Planner):
    def act(self, view):
        move = super().act(view)
        if view.round == 1 and isinstance(move, Offer):
            return Offer(move.plant, move.bid + 30)
        return Bid(view.auction.bid + 30) if view.round == 1 and view.auction else move


class Brittle(Random):
    def act(self, view):
        assert view.round < 3
        return super().act(view)


@pytest.fixture(scope="module")
def thirsty():
    record = arena.play([Thirsty, Planner, Planner], seed=1, max_rounds=6)
    return record, review(record, [0])


def test_a_blunder_is_the_worst_mistake_and_is_told_in_words(thirsty):
    record, found = thirsty
    worst = found.mistakes[0]
    assert (worst.seat, worst.round, worst.kind) == (0, 3, Slip.LITTLE_FUEL)
    assert worst.text.startswith("Thirsty buys no fuel. It was better to buy ")
    assert record.moves[worst.move - 1][:2] == (0, Pass())
    assert worst.cost > 2 * worst.margin


@pytest.mark.parametrize(
    ("played", "better", "kind"),
    [
        ("", "paris", Slip.FEW_CITIES),
        ("paris", "lyon paris", Slip.FEW_CITIES),
        ("paris lyon", "lyon", Slip.MANY_CITIES),
        ("dublin", "lyon paris", Slip.WRONG_CITIES),
        ("lyon paris", "dublin", Slip.WRONG_CITIES),
    ],
)
def test_a_turn_that_builds_elsewhere_is_not_wrong_for_its_size(thirsty, played, better, kind):
    record, _ = thirsty
    view = next(state.view() for state, _ in record.positions() if state.phase == Phase.BUILDING)
    turns = ([*map(Build, cities.split()), Pass()] for cities in (played, better))
    assert _kind(view, *turns) == kind


def test_each_better_turn_is_legal_and_clear_of_the_noise(thirsty):
    record, found = thirsty
    states = [state for state, _ in record.positions()]
    for mistake in found.mistakes:
        assert mistake.cost >= max(2, mistake.margin)
        for move in mistake.better:
            states[mistake.move - 1].play(move)


def test_it_is_the_same_without_the_deck(thirsty):
    record, found = thirsty
    opening = record.opening()
    views = [opening.view(), *(after.view() for _, _, after in steps(record, opening))]
    assert review(SeenRecord(**vars(replace(record, seed=0)), views=views), [0]) == found


@pytest.mark.parametrize("seats", [2, 6])
def test_an_overbid_is_found_at_any_table(seats):
    bots = [Lavish] + [Planner] * (seats - 1)
    record = arena.play(bots, seed=2, board="north_america", max_rounds=4)
    worst = mistakes(record, 0)[0]
    assert (worst.round, worst.kind) == (1, Slip.OVERBID)


def test_a_fault_ends_a_seats_chance_and_its_stand_in_is_not_judged():
    record = arena.play([Brittle, Greedy, Greedy], seed=1, max_rounds=5)
    failed, points = record.seats[0].fault.move, curve(record)
    assert all((point.chances[0] == 0) == (point.moves >= failed) for point in points)
    assert all(sum(point.chances) == pytest.approx(1, abs=0.001) for point in points)
    assert points[-1].chances == tuple(seat.place == 1 for seat in record.seats)
    found = mistakes(record, 0)
    assert found
    assert all(mistake.move + len(mistake.played) - 1 <= failed for mistake in found)


def test_nobody_has_a_chance_once_all_have_faulted():
    record = arena.play([Brittle, Brittle], seed=1, max_rounds=4)
    assert review(record, [0, 1]).curve[-1].chances == (0, 0)


def test_a_sample_of_an_earlier_version_without_a_label_is_not_of_the_newest(tmp_path):
    with writer(tmp_path / "contest.db", "b", served=True) as results:
        for version, count in (("", 1), ("v2", 2)):
            results.enter("hosted", version, owner="ann")
            results.store(games(count, f"hosted@{version} b"))
    with FileReader(results.path) as reader:
        assert [sample(reader, bot).stored for bot in ("hosted@1", "hosted")] == [1, 2]
