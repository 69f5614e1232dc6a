"""The terminal, the page and gRPC read one league through one reader, so they agree."""

import json

import psutil
import pytest

from arena.api.inputs import open_league
from support.cli import wait_until
from support.contests import HOUSE, Served, refused
from support.pages import data


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A contest at rest, in which `mine` has had two versions."""
    folder, top = tmp_path_factory.mktemp("figures"), f"{HOUSE}\nclock.move = 60"
    with Served(folder, top, games=8, owners=["ann"], options=["--web", "127.0.0.1:0"]) as served:
        served.url = served.server.says(r"page is at (\S+)")[1]
        for version in ("first", "second"):
            served.enter("mine", "ann", version=version)
            served.has_games("mine", 8)
            served.idle()
        yield served


@pytest.mark.parametrize(
    "command",
    [
        "standings --json --head-to-head --close",
        "standings --json --anchor random --bot mine",
        "standings --bot mine",
        "games --json --bot mine@1",
        "games",
        "replay 1 --json",
    ],
)
def test_a_command_prints_the_same_from_the_file_and_from_the_server(served, command):
    name, *flags = command.split()
    local = served.command(name, "league.db", *flags).stdout
    assert "greedy" in local
    assert served.command(name, served.target, *flags, owner="ann").stdout == local


def test_a_one_file_replay_is_the_same_from_both(served):
    [game, *_] = served.games(bot="mine")
    served.command("replay", "league.db", game.id, "--html", "file.html")
    served.command("replay", served.target, game.id, "--html", "server.html", owner="ann")
    file, server = ((served.folder / name).read_text() for name in ("file.html", "server.html"))
    assert file == server


def test_a_reader_gives_the_commands_json(served):
    printed = json.loads(served.command("standings", "league.toml", "--json").stdout)
    for source in (served.path, served.target):
        with open_league(source) as reader:
            assert reader.standings().to_dict() == printed


def test_the_page_and_grpc_give_each_version_and_rival_the_terminals_figures(served):
    table = json.loads(served.command("standings", "league.db", "--json", "--bot", "mine").stdout)
    versions = [[each[key] for key in ("low", "elo", "high")] for each in table["versions"]]
    rivals = [(pair["other"], pair["score"]) for pair in table["head_to_head"]]
    assert (len(versions), len(rivals), None in versions[0]) == (2, 2, False)

    called = served.call("GetStandings", bot="mine", head_to_head=True)
    rows = [version.standing for version in called.versions]
    assert [[row.low, row.elo, row.high] for row in rows] == versions
    assert [(pair.other, pair.score) for pair in called.head_to_head] == rivals

    def page():
        shown = data(served.url, "bot?name=mine")
        intervals = [row["interval"] for row in reversed(shown.get("versions", []))]
        return intervals, [(pair["other"], pair["score"]) for pair in shown.get("rivals", [])]

    wait_until(lambda: page() == (versions, rivals))


def test_an_unknown_anchor_is_refused(served):
    with refused("NOT_FOUND", "no bot named 'nobody'"):
        served.call("GetStandings", anchor="nobody")


def test_one_process_rates_for_both_and_the_contest_outlives_it(served):
    server = psutil.Process(served.server.process.pid)
    commands = {child: " ".join(child.cmdline()) for child in server.children()}
    assert not any("arena.reports.league_reader" in command for command in commands.values())
    [page] = [child for child, command in commands.items() if "arena.web.serving" in command]
    page.kill()
    served.enter("mine", "ann", version="third")
    served.has_games("mine", 8)
    assert len(served.call("GetStandings", bot="mine").versions) == 3
