"""`arena admin` and `arena token replace`, beside a server that runs and without one."""

import json
import shutil
import time
from datetime import UTC, datetime

import pytest

import arena
from arena.errors import InputError
from arena.results.admin import Admin
from arena.results.reader import Results
from arena.results.tokens import Tokens
from support import cli
from support.cli import ROOT, wait_until
from support.contests import Served, greedy_bot, refused
from support.sandbox import needs_sandbox

OWNERS = ["Crude Crew", "ben", "cat", "dan", "eve"]
RULES = "uploads = true\nsubmissions_per_minute = 100"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("admin"), ["--workers", "1"]
    with Served(folder, server=RULES, games=2, owners=OWNERS, options=options) as it:
        it.upload("rudeword", {"bot.py": greedy_bot("a")}, "Crude Crew")
        it.upload("copy", {"main.py": greedy_bot("a"), "README.md": "All ours"}, "ben")
        it.has_games("copy", 2)
        yield it


@pytest.fixture
def league(tmp_path):
    """The organiser's end of a league that the first release played."""
    shutil.copy(ROOT / "tests/fixtures/ee56aba/round_robin.db", path := tmp_path / "league.db")
    with Admin(path, ["ann"]) as admin:
        yield admin


def admin(served, action, *args):
    return served.command("admin", action, "league.toml", *args).stdout


@needs_sandbox
def test_status_has_a_row_for_each_owner_and_points_out_identical_code(served):
    with refused("FAILED_PRECONDITION", "SyntaxError"):
        served.upload("oops", {"bot.py": "def"}, "cat")
    rows = {row["owner"]: row for row in json.loads(admin(served, "status", "--json"))}
    assert [rows[owner]["status"] for owner in OWNERS[:4]] == [
        *("in", "in", "refused", "never submitted")
    ]
    [bot] = rows["ben"]["bots"]
    assert (bot["version"], bot["same_code_as"]) == (served.row("copy").version, ["Crude Crew"])
    said = admin(served, "status")
    assert "Identical code: Crude Crew, ben." in said
    assert "cat was last refused: oops failed its trial game" in said


@needs_sandbox
def test_an_audit_beside_the_server_finds_equal_uploads(served):
    found = json.loads(admin(served, "audit", "--json"))
    assert {"rudeword", "copy"} in [set(each["bots"]) for each in found["alike"]]


def test_an_audit_finds_a_built_in_bot_that_has_dialled_in(tmp_path):
    with Served(tmp_path, games=4, options=["--workers", "1"]) as served:
        assert json.loads(admin(served, "audit", "--json"))["alike"] == []
        served.submit("planner", "ours")
        wait_until(lambda: served.row("ours"))
        served.has_games("ours", 4)
        [found] = json.loads(admin(served, "audit", "--json"))["alike"]
    assert (found["bots"], found["evidence"][0]["share"]) == (["ours", "planner"], 1)


@needs_sandbox
def test_a_hidden_or_renamed_name_is_shown_nowhere(served):
    game = served.games(bot="rudeword")[0].id
    assert "shown as hidden-1" in admin(served, "hide", "RudeWord", "--reason", "rude")
    admin(served, "rename", "Crude Crew", "Team 7")
    guest = served.enter("guest", "dan")
    wait_until(lambda: len(guest.games) >= 2)
    served.command("replay", "league.toml", game, "--html", "game.html")
    shown = [
        served.command("standings", "league.toml", "--csv").stdout,
        served.command("games", "league.toml", "--json").stdout,
        served.command("replay", "league.toml", game).stdout,
        (served.folder / "game.html").read_text("utf-8"),
        str([record.seats for record in arena.games(served.path)]),
        str(served.call("GetStandings")),
        str(next(served.call("WatchStandings")).standings),
        str(served.call("ListGames", bot="hidden-1")),
        str(served.call("GetReplay", game=game)),
        str(served.call("GetContest", "Crude Crew")),
    ]
    assert all("hidden-1" in text for text in shown)
    assert not any("rudeword" in text or "Crude" in text for text in [*shown, str(guest.games)])
    assert served.row("hidden-1").owner == "Team 7"
    unknown = served.command("token", "replace", "league.toml", "Team 8", status=2).stderr
    assert "Did you mean 'Team 7'?" in unknown
    with Results(served.path) as results:  # as ListFaults and "My team" ask
        assert game in [each.id for each in results.games(owner=results.owner_id("Crude Crew"))]
    assert served.call("GetReplay", "Crude Crew", game=game, seeds=True).seeds
    with Results(served.path) as results:
        numbers = results.secret, results.seed, results.record(game).seed
    shown.append(str(served.call("GetReplay", "Crude Crew", game=game, seeds=True, views=True)))
    assert not any(f"{n:{base}}"[:20] in "".join(shown) for n in numbers for base in "dx")

    for owner, name in [("Crude Crew", "rudeword"), ("ben", "Rude-Word!")]:
        with refused("PERMISSION_DENIED", "has hidden that name"):
            served.upload(name, {"bot.py": greedy_bot("b")}, owner)
    with refused("PERMISSION_DENIED", "'hidden-1' belongs to another"):
        served.enter("hidden-1", "ben")
    new = served.upload("hidden-1", {"bot.py": greedy_bot("b")}, "Crude Crew")
    assert (new.name, new.owner) == ("hidden-1", "Team 7")
    admin(served, "undo", 1)
    assert served.row("rudeword").version == new.version
    assert [(it["action"], it["reason"]) for it in json.loads(admin(served, "log", "--json"))] == [
        *(("hide", "rude"), ("rename", ""), ("undo", ""))
    ]


@needs_sandbox
def test_a_server_plays_another_game_in_place_of_a_void_one(served):
    served.upload("short", {"bot.py": greedy_bot("short")}, "cat")
    served.has_games("short", 2)
    served.idle()
    games = [game.id for game in served.games(bot="short")]
    admin(served, "void", games[0], "--reason", "a power cut")
    wait_until(lambda: len(served.games(bot="short", after=games[-1])) == 1)
    [void] = served.call("ListGames", "cat", all=True, after=games[0] - 1, limit=1).games
    assert (void.excluded, void.reason) == ("void", "a power cut")
    served.has_games("short", 2)
    assert len(served.games(bot="short")) == 2


@needs_sandbox
def test_replacing_a_token_costs_no_game(served):
    bot = served.enter("holder", "eve", holding=True)
    wait_until(lambda: bot.held)
    old, served.tokens["eve"] = served.tokens["eve"], Tokens(served.path).replace("eve")["eve"]
    with refused("UNAUTHENTICATED", "wrong or was revoked"):
        served.call("Withdraw", old, name="holder")
    wait_until(lambda: not served.row("holder").online)
    bot.release()
    assert "token has been replaced" in bot.ended()
    row = served.row("holder")
    assert (row.games > 0, row.faults) == (True, 0)
    served.tokens["ben"] = served.command("token", "replace", "league.toml", "ben").stdout.strip()
    assert served.call("GetContest", "ben").team.owner == "ben"
    assert served.row("copy").online


def test_a_list_of_faults_says_why_it_has_no_messages(served):
    def note(*token, owner=None):
        return served.command("games", served.target, "--faults", *token, owner=owner).stderr

    assert "give your token" in note()
    assert "revoked" in note("--token", "pga_old")
    assert note(owner="dan") == ""


@needs_sandbox
def test_code_is_frozen_at_the_deadline_unless_that_is_extended(tmp_path):
    owners, options = ["ann", "ben"], ["--workers", "1"]
    rules = "uploads = true\ncloses = 2020-01-01"
    with Served(tmp_path, server=rules, games=1, owners=owners, options=options) as served:
        until = datetime.fromtimestamp(int(time.time()) + 3600, UTC)
        admin(served, "extend", "ann", until.isoformat())
        with refused("FAILED_PRECONDITION", "submissions closed at 2020"):
            served.upload("late", {"bot.py": greedy_bot()}, "ben")
        assert served.call("GetContest", "ann").closes.ToDatetime(UTC) == until
        version = served.upload("mine", {"bot.py": greedy_bot()}, "ann").version
        admin(served, "undo", 1)
        with refused("FAILED_PRECONDITION", "submissions closed"):
            served.upload("mine", {"bot.py": greedy_bot("better")}, "ann")
        with refused("ALREADY_EXISTS", "an upload"):
            served.enter("mine", "ann", version=version)
        with refused("FAILED_PRECONDITION", "stay as they were"):
            served.call("Withdraw", "ann", name="mine")
        served.has_games("mine", 1)


def test_each_change_is_undone_exactly_with_no_server(league):
    def seen():
        with Results(league.path) as results:
            return results.entrants(), list(results.games()), results.count(everything=True)

    before, first = seen(), league.entrants()[0].name
    lines = [league.rename(first, "B", ""), league.hide("b", ""), league.void(1, "why")]
    bots, games, stored = seen()
    assert (bots[0].name, len(games), stored) == ("hidden-2", len(before[1]) - 1, before[2])
    assert league.game(1).reason == "why"
    for line in lines:
        league.undo(line.id, "")
    assert seen() == before
    assert league.path.with_name("league.backup-1.db").exists()  # from before its upgrade


def test_a_change_that_cannot_be_made_changes_nothing(league):
    first, second, *_ = (bot.name for bot in league.entrants())
    league.rename(first, "x", "")
    league.rename(first, "y", "")
    league.rename(second, "x", "")
    names = league.bot_names().by_id
    for change, words in [
        (lambda: league.rename("y", second.upper(), ""), "is taken"),
        (lambda: league.undo(2, ""), "'x' is taken"),
        (lambda: league.rename("nobody", "z", ""), "no bot or owner named"),
        (lambda: league.rename("y", "\x1b", ""), "control"),
        (lambda: league.extend("anne", datetime.now(UTC), ""), "Did you mean 'ann'"),
        (lambda: league.void(10**6, ""), "no game"),
        (lambda: league.undo(4, ""), "no line 4"),
    ]:
        with pytest.raises(InputError, match=words):
            change()
    assert league.bot_names().by_id == names


def test_status_before_the_first_start_lists_the_roster(tmp_path):
    (tmp_path / "league.toml").touch()
    Tokens(tmp_path / "league.db").issue(["ann"])
    assert "never submitted" in cli.arena("admin", "status", "league.toml", cwd=tmp_path).stdout
    cli.arena("admin", "hide", "league.toml", "ann", cwd=tmp_path, status=2)
    assert not (tmp_path / "league.db").exists()
