"""`arena serve`, `submit` and `watch`, as an organiser and an entrant use them."""

import json
import re
import signal
import socket
import subprocess
import sys
import urllib.request

import pytest
from google.protobuf.json_format import MessageToDict

from support.certificates import self_signed
from support.cli import ROOT, Command, arena, wait_until
from support.contests import HOUSE, Served
from support.node import serving_node_bot
from support.records import game, writer

STARTER = ROOT / "examples/file/bot.py"
FIXTURES = ROOT / "tests/fixtures/bots"
PATIENT = f"clock = {{ move = 60, start = 120 }}\n{HOUSE}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    own = f'{{ name = "own", file = "{STARTER.as_posix()}" }}]'
    with Served(folder, f"{PATIENT[:-1]}, {own}", "bots_per_owner = 20") as served:
        yield served


def test_a_contest_over_tls_with_tokens_shows_the_same_numbers_everywhere(
    tmp_path, tmp_path_factory
):
    cert, _ = self_signed(tmp_path)
    rules = 'allow = ["127.0.0.1"]\ntls_cert = "cert.pem"\ntls_key = "key.pem"'
    how = {"games": 8, "owners": ["ann", "ben"], "ca": cert, "options": ["--web", "127.0.0.1:0"]}
    with serving_node_bot(tmp_path_factory) as node, Served(tmp_path, PATIENT, rules, **how) as s:
        s.server.says(f"--to grpcs://{s.target} --name NAME --token TOKEN --ca cert.pem")
        watcher = s.run("watch", s.target, "--ca", cert)
        python = s.submit(STARTER, "snake", "--ca", cert, "--games", 1, owner="ann")
        hosted = s.submit(f"grpc://{node}", "js", "--ca", cert, "--version", "v1", owner="ben")
        python.says("Accepted: snake.*Rated games begin")
        assert hosted.process.wait(120) == 0, hosted.output
        watcher.says("games")

        s.restart()
        python.says("snake is back online")
        for name in ("snake", "js"):
            wait_until(lambda: s.row(name).online and s.row(name).games >= 8)  # noqa: B023
        s.idle()
        table = json.loads(arena("standings", s.path, "--json").stdout)
        assert {row["owner"] for row in table["bots"]} == {"ann", "ben", None}
        assert not any(row["faults"] for row in table["bots"])

        assert json.loads(arena("watch", s.target, "--ca", cert, "--json").stdout) == table
        called = MessageToDict(s.call("GetStandings").standings, preserving_proto_field_name=True)
        figures = ("name", "elo", "low", "high", "games", "mean_place")
        assert [[row.get(key) for key in figures] for row in called["bots"]] == [
            [row[key] for key in figures] for row in table["bots"]
        ]
        terminal = arena("standings", s.path).stdout.strip()
        assert f"{table['games']} games" in terminal
        for screen in (watcher, python, s.server):
            screen.says(re.escape(terminal))
        page = s.server.says(r"page is at (\S+)")[1]
        wait_until(lambda: page_shows(page, table))

        for options, advice in (([], "write grpcs://"), (["--to", f"grpcs://{s.target}"], "--ca")):
            assert advice in arena("withdraw", "js", "--to", s.target, *options, status=1).stderr
        arena("withdraw", "snake", "--to", s.target, "--ca", cert, "--token", s.tokens["ann"])
        assert python.process.wait(60) == 0
        assert "snake has been withdrawn" in python.output


def page_shows(page, table):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{page}data/league") as response:
        rows = json.load(response)["rows"]
    return [(row["name"], *row["interval"], row["games"]) for row in rows] == [
        (row["name"], row["low"], row["elo"], row["high"], str(row["games"]))
        for row in table["bots"]
    ]


def test_ctrl_c_lets_games_end_and_the_same_code_picks_up(served):
    bot = served.submit(STARTER, "mine", "--games", 1)
    bot.says("first rated game")
    bot.process.send_signal(signal.SIGINT)
    assert bot.process.wait(60) == 130
    row = served.row("mine")
    assert (row.online, row.faults) == (False, 0)
    again = served.submit(STARTER, "mine", "--games", 1)
    again.says(f"version {row.version},.*picks up where it left off, after {row.games} game")
    served.has_games("mine", 4)
    assert all("own" in [seat.bot for seat in g.seats] for g in served.games(bot="mine"))


@pytest.mark.parametrize(
    ("bot", "cause"),
    [
        ("faulty.py:Crashes", r"crash in round 2, auction: ValueError: no plan"),
        ("faulty.py:Dies", "its process exited with status 1"),
        ("missing_import.py", "startup: ModuleNotFoundError"),
    ],
)
def test_a_broken_bot_is_refused_with_its_cause(served, bot, cause):
    refused = served.submit(FIXTURES / bot, "broken")
    assert refused.process.wait(120) == 1
    assert cause in refused.output
    assert served.row("broken") is None


def test_what_cannot_be_served_is_refused_before_any_file_is_made(served, tmp_path):
    (tmp_path / "a.toml").write_text(HOUSE)
    taken = arena("serve", "a.toml", "--listen", served.target, cwd=tmp_path, status=1)
    assert re.fullmatch("error: cannot listen on .*: the port is taken.*\n", taken.stderr)
    broken = (FIXTURES / "missing_import.py").as_posix()
    (tmp_path / "a.toml").write_text(f'bots = [{{ name = "b", file = "{broken}" }}]')
    done = arena("serve", "a.toml", "--listen", "127.0.0.1:0", cwd=tmp_path, status=1)
    assert "b: startup: ModuleNotFoundError" in done.stderr
    assert not (tmp_path / "a.db").exists()


def test_an_absent_server_is_reported_at_once():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{ours.getsockname()[1]}"
        for command in (["watch", target], ["submit", "greedy", "--to", target]):
            assert "nothing is listening there" in arena(*command, status=1).stderr


def test_watching_a_file_that_another_process_writes(tmp_path):
    (tmp_path / "league.toml").touch()
    watcher = Command(tmp_path, "watch", "league.toml")
    try:
        watcher.says("waiting for a run")
        with writer(tmp_path / "league.db", "ann ben") as results:
            results.store([game("ann ben")])
            watcher.says(r"1 game\n")
            results.store([game("ben ann")])
        watcher.says("no run or server is playing")
        watcher.process.terminate()
        assert watcher.process.wait(60) == 130
        assert "2 games" in watcher.output
    finally:
        watcher.close()


def test_an_entrants_commands_load_nothing_heavy():
    code = "import sys, arena.cli.enter; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "arena.client.calls" in loaded
    assert not {"ray", "scipy", "numpy", "pydantic"} & set(loaded)
