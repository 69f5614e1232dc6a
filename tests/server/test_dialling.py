"""Bots that dial in to a real server, and what becomes of their games."""

import signal

import pytest

from arena.results.reader import Results
from arena.v1 import arena_pb2 as pb
from arena.v1.arena_pb2_grpc import ArenaServiceStub
from arena.v1.bot_pb2 import FAULT_KIND_UNREACHABLE as UNREACHABLE
from arena.wire.messages import READY
from support.cli import arena, wait_until
from support.contests import HOUSE, Served, refused

PATIENT = f'clock.move = "10 min"\n{HOUSE}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    top = f'seed = 1\ndeals = "shared"\n{PATIENT}'
    limits = "bots_per_owner = 50\nsubmissions_per_minute = 100"
    with Served(tmp_path_factory.mktemp("dialling"), top, limits, games=6) as served:
        yield served


@pytest.fixture
def served(server):
    """With nobody else online and no game under way."""
    bots, dial = [], server.dial
    wait_until(lambda: server.call("GetStandings").standings.games >= 6)
    server.idle()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "dial", lambda *a, **k: bots.append(dial(*a, **k)) or bots[-1])
        yield server
    for bot in bots:
        bot.release()
        bot.send(leave=pb.Leave())
    for bot in bots:
        bot.ended()


def test_a_submission_during_a_run_gets_a_trial_and_hears_when_it_plays(served):
    busy = served.enter("busy", holding=True, max_games=1)
    wait_until(lambda: busy.held)
    bot = served.enter("newcomer")
    assert bot.accepted.outlook == "Rated games begin now: it has 6 to play."
    assert [seat.bot for seat in bot.accepted.trial.seats] == ["newcomer", *["greedy"] * 3]
    assert (bot.accepted.owner, bot.accepted.games) == ("local", 0)
    wait_until(lambda: len(bot.games) == 6)  # though the other bot has not moved
    assert served.row("newcomer").games == 6
    assert served.row("busy").games == 0


def test_only_the_newcomers_games_are_played_within_its_limit_and_then_the_server_idles(served):
    before = served.games()
    bot = served.enter("limited", holding=True, max_games=3)
    wait_until(lambda: len(bot.held) == 3)
    bot.release()
    served.has_games("limited", 6)
    served.idle()
    assert served.games()[: len(before)] == before
    assert [game.id for game in served.games()[len(before) :]] == sorted(g.id for g in bot.games)
    assert (len(bot.games), bot.most_open) == (6, 3)


def test_a_game_goes_on_if_the_bot_is_back_in_time(served):
    first = served.enter("flaky", holding=True, max_games=1)
    unanswered = wait_until(lambda: first.held)[0].request.decision
    first.close()
    wait_until(lambda: not served.row("flaky").online)
    second = served.enter("flaky", resume=True, max_games=1)
    served.has_games("flaky", 6)
    assert not second.accepted.HasField("trial")
    assert second.requests[1].decision.view == unanswered.view
    assert second.requests[1].decision.clock.move_seconds < unanswered.clock.move_seconds
    assert served.row("flaky").faults == 0


def test_a_bot_that_leaves_finishes_its_games_and_keeps_its_rating(served):
    bot = served.enter("polite", holding=True, max_games=2)
    wait_until(lambda: len(bot.held) == 2)
    bot.send(leave=pb.Leave())
    wait_until(lambda: not served.row("polite").online)
    bot.release()
    assert "keeps its rating" in bot.ended()
    row = served.row("polite")
    assert (row.games, row.faults, row.HasField("elo")) == (2, 0, True)
    again = served.enter("polite").accepted
    assert (again.games, again.outlook) == (2, "Rated games begin now: it has 4 to play.")


def test_a_new_version_starts_afresh_and_the_old_ones_games_still_count(served):
    old = served.enter("growing", version="1", holding=True, max_games=1)
    wait_until(lambda: old.held)
    before = served.row("greedy").games
    new = served.enter("growing", version="2")
    old.release()
    assert "replaced" in old.ended()
    served.has_games("growing", 6)
    table = served.call("GetStandings").standings
    assert [(r.version, r.games) for r in table.retired if r.name == "growing"] == [("1", 1)]
    assert (served.row("growing").version, served.row("greedy").games) == ("2", before + 7)
    with refused("FAILED_PRECONDITION", "replaced by another version while it was away"):
        served.enter("growing", version="1", resume=True)
    with refused("NOT_FOUND", "never had"):
        served.enter("growing", version="3", resume=True)
    back = served.enter("growing", version="1")
    assert back.accepted.games == 1
    assert "replaced" in new.ended()
    served.enter("growing", version="1")
    assert "from elsewhere" in back.ended()


def test_replies_that_nobody_asked_for_are_ignored(served):
    bot = served.enter("chatty", holding=True, max_games=1)
    wait_until(lambda: bot.held)
    for stream in (0, 1, 999):
        bot.send(reply=pb.Reply(stream=stream, response=READY))
    bot.release()
    served.has_games("chatty", 6)
    assert served.row("chatty").faults == 0


def test_a_watcher_that_never_reads_holds_up_nobody(served):
    tiny = ("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1)
    stalled = ArenaServiceStub(served.connect(*tiny)).WatchStandings(pb.WatchStandingsRequest())
    watcher = served.call("WatchStandings")
    served.enter("watched")
    for update in watcher:
        if any(row.name == "watched" and row.games == 6 for row in update.standings.bots):
            break
    assert update.latest[0].id == update.standings.games
    assert stalled.is_active()


def test_every_game_has_a_secret_deal_that_no_bot_or_replay_is_told(served):
    assert "Ignoring the league's seed and shared deals" in served.server.output
    bot = served.enter("curious")
    served.has_games("curious", 6)
    with Results(served.path) as results:
        records = [results.record(game.id) for game in results.games()]
    assert (
        len({record.seed for record in records}) == len({r.deal for r in records}) == len(records)
    )
    assert min(record.seed for record in records) > 2**200
    record = records[-1]
    replay = served.call("GetReplay", game=served.games()[-1].id, views=True)
    assert [turn.text for turn in replay.turns] == [str(turn.move) for turn in record.moves]
    seen = [request.decision.view for request in bot.requests]
    assert any(turn.view in seen for turn in replay.turns)
    assert "seed" not in str(replay)
    assert all(str(record.seed) not in str(request) for request in bot.requests)


def test_games_come_in_pages_newest_first(served):
    served.enter("paged")
    served.has_games("paged", 6)
    first = served.call("ListGames", bot="PAGED", limit=4).games
    rest = served.call("ListGames", bot="paged", before=first[-1].id).games
    assert [g.id for g in (*first, *rest)] == [g.id for g in served.games(bot="paged")][::-1]
    with refused("NOT_FOUND", "Did you mean 'paged'?"):
        served.call("ListGames", bot="pagd")


def test_pulling_the_plug_or_hanging_is_a_fault_that_only_the_owner_may_read(tmp_path):
    top = f"clock = {{ move = 1.5, bank = 0 }}\n{HOUSE}"
    with Served(tmp_path, top, games=12, owners=["ann", "ben"]) as served:
        bot = served.enter("quitter", "ann", holding=True, max_games=2)
        wait_until(lambda: len(bot.held) == 2)
        bot.close()
        served.has_games("quitter", 2)
        hung = served.enter("hung", "ben", holding=True, max_games=3)
        served.server.says("hung failed to answer in 3 games in a row")
        wait_until(lambda: len(hung.cancelled) >= 3)
        row = served.row("quitter")
        assert (row.games, row.faults, row.mean_place, row.online) == (2, 2, 4, False)

        def faults(games):
            seats = (seat for game in games for seat in game.seats if seat.bot == "quitter")
            return [(seat.fault.kind, seat.fault.message[:14]) for seat in seats]

        own = served.call("ListFaults", "ann").games
        assert faults(own) == [(UNREACHABLE, "its connection")] * 2
        assert faults(served.call("ListFaults", "ben").games) == []
        for reader in (None, "ben"):
            games = served.call("ListGames", reader).games
            replay = served.call("GetReplay", reader, game=served.games(bot="quitter")[0].id)
            assert faults([*games, replay.game]) == [(UNREACHABLE, "")] * 3


def test_no_more_than_max_games_run_and_a_stop_or_a_kill_blames_nobody(tmp_path):
    with Served(tmp_path, PATIENT, "max_games = 2") as served:
        served.has_games("greedy", 4)
        views = []
        for stop in (signal.SIGKILL, signal.SIGINT):
            bot = served.enter("mine", holding=True, max_games=4, resume=bool(views))
            wait_until(lambda: len(bot.held) == 2)  # noqa: B023
            views += [play.request.decision.view.SerializeToString() for play in bot.held]
            if stop == signal.SIGINT:
                waiting = served.enter("other", holding=True)
                assert "as soon as a table is free" in waiting.accepted.outlook
            assert bot.most_open == 2
            served.server.process.send_signal(stop)
            assert served.server.process.wait(60) in (130, -signal.SIGKILL)
            assert "Traceback" not in served.server.output
            served.restart()
        assert len(set(views)) == 4
        row = served.row("mine")
        assert (row.owner, row.online, row.games, row.faults) == ("local", False, 0, 0)
        served.enter("mine", resume=True)
        served.has_games("mine", 4)
        assert len(served.games()) == 8
        arena("verify", served.path)
