"""A server with `continuous = true`, whose results have more versions than a fit could hold."""

import pytest

from arena.results import archive
from arena.results.reader import Results
from powergrid import Rules
from support.cli import wait_until
from support.contests import Served, refused
from support.records import game, writer


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladder")
    settings = {"served": True, "seats": 4, "rules": Rules(max_rounds=3)}
    with writer(folder / "league.db", "", **settings) as results:
        for bot in "ben", "cy", "di":
            results.enter(bot, "1", owner=bot)
        results.enter("ann", "lucky", owner="ann")
        results.store([game("ann@lucky ben@1 cy@1 di@1"), game("di@1 cy@1 ben@1 ann@lucky")])
        results.enter("ann", "last", owner="ann")
        results.database.rows(
            "WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 4100) "
            "INSERT INTO versions (bot, owner, version, number, submitted, current) "
            "SELECT bot, owner, i, i, 1, 0 FROM n, versions WHERE version = 'last'"
        )
    with Served(folder, server="continuous = true", owners=["ann", "eve"]) as served:
        yield served


def test_it_never_idles_and_has_no_total(served):
    served.has_games("greedy", 40)
    with Results(served.path) as results:
        progress = wait_until(lambda: (now := results.progress()).done > 40 and now)
    assert (progress.total, progress.waiting) == (None, "")


def test_old_versions_are_archived_with_their_figures_and_may_come_back(served):
    with Results(served.path) as results:
        wait_until(lambda: len(results.entrants(archived=False)) == archive.KEPT_RETIRED + 6)
        assert results.entrants("ann")[0].archived["games"] == 2
    with refused("FAILED_PRECONDITION", "another version"):
        served.enter("ann", "ann", version="lucky", resume=True)
    back = served.enter("ann", "ann", version="lucky")
    assert back.accepted.games == 2
    wait_until(lambda: len(back.games) >= 12)
    served.has_games("ann", 14)


def test_one_owners_versions_do_not_fill_the_league(served):
    assert "goes first for 4" in served.enter("eve", "eve").accepted.outlook
