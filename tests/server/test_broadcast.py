import asyncio
from types import SimpleNamespace

import pytest

from arena.errors import ArenaError
from arena.reports.league_reader import Query, reader_process
from arena.results.rows import Progress
from arena.server.broadcast import Broadcast
from support.cli import ROOT


def contest_at(progress):
    return SimpleNamespace(registry=SimpleNamespace(edition=0), progress=progress)


def test_a_last_update_is_published_on_exit(tmp_path):
    path, shown = tmp_path / "league.db", []
    path.write_bytes((ROOT / "tests/fixtures/format1/league.db").read_bytes())
    contest = contest_at(Progress(4))

    async def watch():
        async with Broadcast(path, contest, shown.append) as broadcast:
            assert (await broadcast.current()).standings.games == 4
            contest.progress = Progress(5)

    asyncio.run(watch())
    assert [snapshot.progress.done for snapshot in shown] == [4, 5]


def test_an_idle_contest_still_answers_once_the_pages_process_has_ended(tmp_path):
    path = tmp_path / "league.db"
    path.write_bytes((ROOT / "tests/fixtures/format1/league.db").read_bytes())

    async def ask():
        with reader_process(path) as page:
            async with Broadcast(path, contest_at(Progress()), print, page) as broadcast:
                await broadcast.current()
                page._helper.kill()
                return broadcast.answer(Query(head_to_head=True))

    assert asyncio.run(ask()).head_to_head


def test_a_failure_reaches_every_caller(tmp_path):
    broadcast = Broadcast(tmp_path / "none.db", contest_at(Progress()), print)

    async def watch():
        async with broadcast:
            with pytest.raises(ArenaError, match="no results"):
                await broadcast.current()

    for call in (lambda: asyncio.run(watch()), broadcast.check):
        with pytest.raises(ArenaError, match="no results"):
            call()
