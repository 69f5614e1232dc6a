"""What a real server accepts and refuses."""

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from arena.results.tokens import Tokens
from arena.v1 import arena_pb2 as pb
from arena.v1.bot_pb2 import PlayResponse
from arena.v1.game_pb2 import Bid, Move
from support.cli import arena, wait_until
from support.contests import HOUSE, Served, refused
from support.scripted import Scripted

LIMITS = "bots_per_owner = 2\nsubmissions_per_minute = 4\nmax_watchers = 2"
OWNERS = ["ann", "ben", "cy", "di", "ed", "flo", "gus", "hal", "ivy"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    top = f"clock.move = 60\n{HOUSE}"
    with Served(tmp_path_factory.mktemp("admission"), top, LIMITS, owners=OWNERS) as served:
        yield served


def test_health_and_reflection_need_no_token(served):
    request = health_pb2.HealthCheckRequest(service="arena.v1.ArenaService")
    reply = health_pb2_grpc.HealthStub(served.channel).Check(request)
    assert reply.status == health_pb2.HealthCheckResponse.SERVING
    database = ProtoReflectionDescriptorDatabase(served.channel)
    assert database.FindFileContainingSymbol(request.service).name == "arena/v1/arena.proto"


@pytest.mark.parametrize(("token", "words"), [(None, "needs a token"), ("pga_0", "is wrong")])
def test_entering_needs_a_good_token_and_watching_none(served, token, words):
    with refused("UNAUTHENTICATED", words):
        served.enter("stranger", token)
    for method in ("Submit", "Withdraw", "ListFaults"):
        with refused("UNAUTHENTICATED", words):
            served.call(method, token)
    assert served.call("GetStandings", token).standings.bots


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"name": ""}, "one visible character"),
        ({"name": "a\x1b[2J"}, "U+001B"),
        ({"name": "a\u202eb"}, "U+202E"),
        ({"name": "a" * 65}, "at most 64 characters"),
        ({"name": "a", "version": "1\n2"}, "printable"),
        ({"name": "a", "version": "1" * 65}, "at most 64"),
        ({"name": "a", "max_games": 17}, "1 to 16 games"),
        ({"name": "a", "max_games": -1}, "1 to 16 games"),
    ],
)
def test_a_bad_entry_is_refused_with_the_rule(served, entry, words):
    with refused("INVALID_ARGUMENT", words):
        served.enter(owner="ann", **entry)


def test_a_name_in_any_script_belongs_to_its_first_owner_for_good(served):
    assert served.enter("Zoe\u0308 電力", "ann").accepted.name == "Zoë 電力"
    with refused("ALREADY_EXISTS", "looks like your 'Zoë 電力'"):
        served.enter("ZOË 電力", "ann")
    with refused("PERMISSION_DENIED", "only its owner"):
        served.call("Withdraw", "ben", name="Zoë 電力")
    served.call("Withdraw", "ann", name="zoë 電力")
    assert served.row("Zoë 電力") is None
    with refused("NOT_FOUND", "no bot named"):
        served.call("Withdraw", "ann", name="Zoë 電力")
    for name in ("Zoë 電力", "\uff3aoë  電力"):
        with refused("PERMISSION_DENIED", "belongs to another entrant"):
            served.enter(name, "ben")
    with refused("PERMISSION_DENIED", "the league's own bots"):
        served.enter("Greedy", "ben")
    with refused("PERMISSION_DENIED", "only its owner"):
        served.call("Withdraw", "ben", name="greedy")


def test_a_failed_trial_says_why_and_changes_nothing(served):
    served.enter("cheat", "cy", version="1")
    overbid = PlayResponse(move=Move(bid=Bid(amount=999)))
    with refused("FAILED_PRECONDITION", "its trial game: illegal in round 1, auction: bid 999"):
        served.enter("cheat", "cy", version="2", play=lambda decision: overbid)
    assert (served.row("cheat").version, served.row("cheat").online) == ("1", True)


def test_a_trial_holds_its_name_until_it_is_abandoned(served):
    def enters():
        bot = served.dial("pending", "ed")
        return wait_until(lambda: bot.accepted or bot.error) is bot.accepted

    first = served.dial("pending", "di", play=lambda decision: None)
    wait_until(lambda: first.requests)
    with refused("ABORTED", "under way"):
        served.enter("pending", "di")
    assert not enters()
    first.close()
    wait_until(enters)


def test_bots_and_submissions_are_limited_for_each_owner(served):
    served.enter("one", "flo")
    served.enter("two", "flo")
    advice = "To replace a bot, submit under its name: 'one' or 'two'"
    with refused("RESOURCE_EXHAUSTED", f"bots_per_owner is 2, and you have that many. {advice}"):
        served.enter("three", "flo")
    served.enter("two", "flo", version="2")
    served.call("Withdraw", "flo", name="one")
    served.enter("three", "flo")
    with refused("RESOURCE_EXHAUSTED", "submissions_per_minute is 4"):
        served.enter("two", "flo", version="3")
    assert served.enter("three", "flo", resume=True).accepted.name == "three"


def test_messages_pages_and_watchers_are_limited(served):
    with refused("RESOURCE_EXHAUSTED", "65536"):
        served.call("Submit", "gus", address="a" * 70_000)
    with refused("INVALID_ARGUMENT", "limit is from 1 to 200"):
        served.call("ListGames", limit=201)
    with refused("NOT_FOUND", "there is no game with that id"):
        served.call("GetReplay", game=10**6)
    with refused("INVALID_ARGUMENT", "must be an entry"):
        next(served.stub.DialIn(iter([pb.DialInRequest()]), metadata=served.metadata("gus")))

    def watcher(owner=None):
        call = served.stub.WatchStandings(
            pb.WatchStandingsRequest(), metadata=served.metadata(owner)
        )
        try:
            return next(call) and call
        except grpc.RpcError:
            return None

    watchers = [watcher(), watcher(), watcher("ann")]
    assert list(map(bool, watchers)) == [True, False, True]  # No caller gets both.
    with refused("RESOURCE_EXHAUSTED", "max_watchers is 2, and that many"):
        next(served.stub.WatchStandings(pb.WatchStandingsRequest()))
    watchers[0].cancel()
    wait_until(watcher)


def test_a_loopback_bot_is_refused_without_being_called(served):
    with Scripted() as bot:
        address, token = f"grpc://127.0.0.1:{bot.port}", served.tokens["gus"]
        options = "--to", served.target, "--name", "near", "--token", token
        done = arena("submit", address, *options, status=2)
    assert f'allow = ["127.0.0.1:{bot.port}"]' in done.stderr
    assert bot.requests == []


def test_tokens_come_and_go_while_the_server_runs(served):
    tokens = Tokens(served.path)
    served.tokens |= tokens.issue(["late"])
    bot = served.enter("latecomer", "late")
    tokens.revoke(["late"])
    assert "revoked" in bot.ended().details()
    wait_until(lambda: not served.row("latecomer").online)
    with refused("UNAUTHENTICATED", "revoked"):
        served.enter("latecomer", "late", resume=True)
    served.tokens |= tokens.issue(["late"])
    assert served.enter("latecomer", "late", resume=True).accepted.owner == "late"


def test_after_the_deadline_only_what_is_in_may_come_back_and_only_entrants_watch(tmp_path):
    rules = "watch_needs_token = true\ncloses = 2999-01-01T12:00:00Z"
    with Served(tmp_path, HOUSE, rules, owners=["ann"]) as served:
        served.enter("mine", "ann", version="1").close()
        league = tmp_path / "league.toml"
        league.write_text(league.read_text().replace("2999", "2001"))
        served.restart()
        for name, version in (("mine", "2"), ("other", "1")):
            with refused("FAILED_PRECONDITION", "submissions closed at 2001-01-01 12:00:00 UTC"):
                served.enter(name, "ann", version=version)
        served.enter("mine", "ann", version="1")
        served.has_games("mine", 4)

        for method in ("GetStandings", "ListGames", "GetReplay"):
            with refused("UNAUTHENTICATED", "needs a token"):
                served.call(method)
        with refused("UNAUTHENTICATED", "needs a token"):
            next(served.call("WatchStandings"))
        watching = served.call("WatchStandings", "ann")
        next(watching)
        Tokens(served.path).revoke(["ann"])
        with refused("UNAUTHENTICATED", "revoked"):
            list(watching)
