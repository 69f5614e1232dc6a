"""Old versions and games leave the ratings, and what stays is rated alike by every reader."""

import random
from dataclasses import replace

import pytest

from arena.reports.league_reader import FileReader
from arena.results import archive
from arena.results.rows import ARCHIVED_FIGURES
from support.records import game, games, writer

FIGURES = dict.fromkeys(ARCHIVED_FIGURES, 0) | {"elo": 1234.5, "low": 1200, "high": 1269}


@pytest.fixture
def contest(tmp_path):
    with writer(tmp_path / "c.db", "house", served=True, seats=4) as results:
        yield results


def upload(results, bots):
    """Each owner has the name of their bot."""
    names = (bot.partition("@") for bot in bots.split())
    return [results.enter(name, version, owner=name).id for name, _, version in names]


def fresh(results):
    with FileReader(results.path) as reader:
        return reader.standings()


def test_a_live_table_and_a_fresh_one_agree_whatever_is_archived_or_comes_back(contest):
    rng, table, retired = random.Random(1), dict.fromkeys("abcde", 0), []
    ids = {f"{name}@0": upload(contest, f"{name}@0")[0] for name in table}
    with FileReader(contest.path) as live:
        for step in range(1, 40):
            bots = ["house", *(f"{name}@{version}" for name, version in table.items())]
            contest.store(game(rng.sample(bots, 4)) for _ in range(8))
            name = rng.choice("abcde")
            retired.append(f"{name}@{table[name]}")
            table[name] = 0 if step % 13 == 0 else step
            [ids[f"{name}@{table[name]}"]] = upload(contest, f"{name}@{table[name]}")
            if step % 3 == 0:
                archive.archive(contest, {ids[bot]: FIGURES for bot in retired[:-2]})
            assert live.snapshot(charts=True).standings == fresh(contest)
    assert len(fresh(contest).retired) <= 3
    assert fresh(contest).games == 39 * 8


def test_the_other_seats_of_an_archived_versions_games_still_count(contest, tmp_path):
    old, *_ = upload(contest, "a@1 b@1 c@1")
    contest.store(games(20, "a@1 b@1 c@1 house") + games(10, "house c@1 a@1 b@1"))
    upload(contest, "a@2")
    before = {row.name: row for row in fresh(contest).bots}
    archive.archive(contest, {old: FIGURES})
    with writer(tmp_path / "three.db", "b c house", seats=3) as three:
        three.store(games(20, "b c house") + games(10, "house c b"))
    after = {row.name: row for row in fresh(contest).bots}
    for row in fresh(three).bots:
        interval = {"elo": row.elo, "low": row.low, "high": row.high}
        kept = replace(before[row.name], **interval, close_to_next=after[row.name].close_to_next)
        assert after[row.name] == kept
    assert contest.game(1).seats[0].version == "1"
    with FileReader(contest.path) as reader:
        first, _ = reader.versions("a", reader.standings())
    assert (first.bot.number, first.row.elo) == (1, 1234.5)


def test_one_owners_uploads_push_out_only_their_own_versions(contest, monkeypatch):
    monkeypatch.setattr(archive, "KEPT_RETIRED", 5)
    upload(contest, "a@1 a@2 b@1 b@2 c@1 c@2 c@3 c@4 c@5")
    assert archive.surplus(contest.entrants(), ()) == []
    upload(contest, "c@6 c@7 c@8")
    surplus = archive.surplus(contest.entrants(), [("c", "1")])
    assert {bot.key for bot in surplus} == {("c", "2"), ("c", "3"), ("c", "4")}


def test_a_ladders_oldest_games_leave_the_ratings_and_stay_stored(contest, monkeypatch):
    monkeypatch.setattr(archive, "KEPT_GAMES", 10)
    ids = upload(contest, "a@1 b@1 c@1")
    with FileReader(contest.path) as live:
        for order, rated in (("a@1 b@1 c@1 house", 11), ("house c@1 b@1 a@1", 10)):
            contest.store(games(11, order))
            archive.move_horizon(contest)
            assert live.standings().games == rated
        assert [row.name for row in live.standings().bots] == ["house", "c", "b", "a"]
    assert archive.games_by_version(contest)[ids[0]] == archive.games_of(contest, "a", "1") == 10
    assert len(list(contest.games())) == 22
