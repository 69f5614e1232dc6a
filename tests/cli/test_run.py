"""`arena run` from start to finish, in one process."""

import json
import re
import shlex
import signal
import socket
import subprocess

import pytest

from arena.results.reader import Results
from arena.workers.executor import cores
from support import records, runs
from support.cli import ARENA, ROOT, arena

BOTS = ROOT / "tests/fixtures/bots"


def run(league, *flags, status=0):
    return arena("run", league, "--workers", 1, *flags, status=status)


def entry(name, file, more=""):
    return f'[[bots]]\nname = "{name}"\nfile = {json.dumps(str(BOTS / file))}\n{more}\n'


def test_only_missing_games_are_played_and_a_finished_league_starts_nothing(tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path), games=8)
    assert "Playing 8 games" in run(league).stdout
    first = runs.moves(league)
    more = run(league, "--games-per-bot", 16, "--json")
    assert "Playing 8 games" in more.stderr
    assert json.loads(more.stdout)["games"] == 16
    assert first.items() < runs.moves(league).items()
    output = arena("run", league, "--workers", 2).stdout
    assert re.search(r"Nothing to play.*puppet", output, re.DOTALL)
    assert "starting Ray" not in output


def test_a_dry_run_writes_nothing_and_knows_what_is_stored(tmp_path):
    league, elsewhere = runs.league(tmp_path), tmp_path / "elsewhere.db"
    assert "24" in run(league, "--dry-run").stdout
    assert list(tmp_path.iterdir()) == [league]
    run(league, "--results", elsewhere, "--games-per-bot", 24)
    flags = "--dry-run", "--json", "--results", elsewhere, "--games-per-bot", 48
    plan = json.loads(run(league, *flags).stdout)
    assert (plan["games"], plan["missing"]) == (48, 24)
    assert not league.with_suffix(".db").exists()


def test_an_edited_bot_and_a_new_one_play_only_their_own_games(tmp_path):
    bots = runs.puppet(tmp_path) + '[[bots]]\nname = "fifth"\nplugin = "random"\n'
    league = runs.league(tmp_path, bots, games=32)
    assert "Playing 40 games" in run(league).stdout
    (tmp_path / "puppet.py").write_text(runs.PUPPET + "# edited\n")
    edited = run(league, "--json")
    assert re.search(r"puppet.* version", edited.stderr)
    assert "Playing 32 games" in edited.stderr
    assert (json.loads(edited.stdout)["games"], runs.stored(league)) == (40, 72)
    league.write_text(league.read_text() + '[[bots]]\nname = "sixth"\nplugin = "random"\n')
    assert "Playing 80 games" in run(league, "--games-per-bot", 80).stdout


def test_an_edit_during_a_run_waits_for_the_next_run(tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path))
    with runs.Background(tmp_path, "run", league, "--workers", 1) as playing:
        _, held = playing.hold()
        (tmp_path / "puppet.py").write_text(runs.PUPPET + "# edited\n")
        held.unlink()
        assert playing.status() == 0
    played = runs.stored(league)
    arena("run", league, "--workers", 1)
    assert runs.stored(league) > played > 0


def test_a_full_disk_ends_the_run_with_a_message_and_whole_results(tmp_path):
    league = runs.league(tmp_path, games=100_000)
    limited = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", *ARENA]
    done = subprocess.run(
        [*limited, "run", league, "--workers", "1"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.fullmatch(r"error: .*league\.db.*\n", done.stderr)
    assert runs.stored(league) > 0
    arena("verify", league)


def test_a_contest_is_not_run_by_mistake(tmp_path):
    league = runs.league(tmp_path)
    path = league.with_suffix(".db")
    with records.writer(path, served=True) as server:
        server.enter("mine", "1", owner="ann")
    before = path.read_bytes()
    assert "Resume it with 'arena serve'" in run(league, status=2).stderr
    assert path.read_bytes() == before


def test_changed_settings_need_a_restart(tmp_path):
    league = runs.league(tmp_path)
    run(league)
    old = runs.moves(league)
    league.write_text(league.read_text().replace("seed = 1", "seed = 2"))
    assert "--restart" in run(league, status=2).stderr
    assert "league.backup-1.db" in run(league, "--restart").stdout
    assert runs.moves(tmp_path / "league.backup-1.db") == old
    assert runs.moves(league).keys().isdisjoint(old)


def test_a_missing_file_is_refused_with_its_path(tmp_path):
    league = runs.league(tmp_path, '[[bots]]\nname = "ghost"\nfile = "ghost.py"')
    assert str(tmp_path / "ghost.py") in run(league, status=2).stderr
    assert list(tmp_path.iterdir()) == [league]


def test_broken_bots_stop_the_run_or_are_left_out(tmp_path):
    (tmp_path / "typo.py").write_text("def act(:\n")
    bots = entry("typo", tmp_path / "typo.py") + entry("lacking", "missing_import.py")
    league = runs.league(tmp_path, bots + entry("quitter", "exits_on_import.py"))
    error = run(league, status=1).stderr
    for cause in ["typo: .*SyntaxError", "lacking: .*ModuleNotFoundError", "quitter: .*(?i:exit)"]:
        assert re.search(cause, error)
    assert "--skip-broken" in error
    assert not league.with_suffix(".db").exists()
    rest = run(league, "--skip-broken", "--json")
    assert "SyntaxError" in rest.stderr
    assert {bot["name"] for bot in json.loads(rest.stdout)["bots"]} == {"greedy", "random", "twin"}


def test_a_closed_port_is_found_before_the_first_game(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        bot = f'[[bots]]\nname = "far"\naddress = "grpc://{address}"'
        error = run(runs.league(tmp_path, bot, start="1s"), status=1).stderr
    assert "far: unreachable" in error
    assert not (tmp_path / "league.db").exists()


def test_faults_get_a_line_each_until_they_repeat_and_can_be_played_again(tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path))
    (tmp_path / "crash").touch()
    lines = [line for line in run(league).stdout.splitlines() if line.startswith("Game ")]
    assert len(lines) == 3
    log = tmp_path / "league.logs/puppet.log"
    assert lines[0].startswith("Game 1: puppet: crash in round 1, auction: ValueError: no plan")
    assert str(log) in lines[0]
    assert "Traceback" in log.read_text()
    assert runs.faults(league) == [("puppet", "crash")] * 8
    (tmp_path / "crash").unlink()
    assert "puppet" in run(league, "--replay-faults", "pupet", status=2).stderr
    assert "Playing 8 games" in run(league, "--replay-faults", "puppet").stdout
    assert (runs.faults(league), runs.stored(league)) == ([], 16)  # the old games stay


@pytest.mark.parametrize(
    ("bot", "rule"),
    [("Overbids", r"9999.*\d+ Elektro"), ("ReturnsNone", "None"), ("ReturnsText", "pass")],
)
def test_strict_stops_at_the_first_fault(tmp_path, bot, rule):
    league = runs.league(tmp_path, entry("bad", f"faulty.py:{bot}"))
    done = run(league, "--strict", "--json", status=1)
    assert re.search(f"bad: illegal.*{rule}", done.stderr)
    assert sum(bot["faults"] for bot in json.loads(done.stdout)["bots"]) == 1
    assert runs.faults(league) == [("bad", "illegal")]


def test_the_command_that_lists_further_faults_runs_as_printed(tmp_path):
    league = tmp_path / "my final.toml"
    bad = f'{{ file = "{BOTS.as_posix()}/faulty.py:Crashes" }}'
    league.write_text(f'seats = 2\ngames_per_bot = 4\nbots = ["greedy", {bad}]')
    [command] = re.findall("To list every fault: arena (.*)", run(league).stdout)
    assert "crash" in arena(*shlex.split(command)).stdout


def test_a_bot_that_always_hangs_costs_three_games_of_a_thousand(tmp_path):
    league = runs.league(tmp_path, runs.puppet(tmp_path), games=1000, move="0.1s", start="5s")
    (tmp_path / "hang").touch()
    done = run(league, status=1)
    assert "997 of 1,000 games are postponed" in done.stderr
    assert "without a bot, take it out" in done.stderr
    with Results(league.with_suffix(".db")) as results:
        assert results.progress().postponed == ("puppet",)
    assert runs.faults(league) == [("puppet", "timeout")] * 3


def test_a_bot_server_that_stops_and_comes_back(tmp_path):
    runs.puppet(tmp_path)
    options = f"{{ strings = {json.dumps(str(tmp_path))} }}"
    (tmp_path / "host.toml").write_text(f'[[bots]]\nname="p"\nfile="puppet.py"\noptions={options}')
    host = "host", "p", "--league", "host.toml", "--threads", "--listen"
    with runs.Background(tmp_path, *host, "127.0.0.1:0") as server:
        address = server.until(lambda: re.search(r"grpc://(\S+)\n", server.output))[1]
        bot = f'[[bots]]\nname = "far"\naddress = "grpc://{address}"'
        league = runs.league(tmp_path, bot, games=16, move="2s", start="4s")
        with runs.Background(tmp_path, "run", league, "--workers", 1) as playing:
            playing.hold()
            server.process.kill()
            playing.says("postponed")
            playing.process.send_signal(signal.SIGSTOP)  # however long the server takes to start
            with runs.Background(tmp_path, *host, address) as again:
                again.says("Serving")
                playing.process.send_signal(signal.SIGCONT)
                assert playing.status() == 0
    assert "far answers again" in playing.output
    assert runs.stored(league) == 16
    assert runs.faults(league) == [("far", "unreachable")] * 3


def test_more_workers_than_cores_are_warned_about_and_far_more_refused(tmp_path):
    league = runs.league(tmp_path)
    assert "Warning" not in run(league).stdout
    assert f"Warning: {4 * cores()} workers" in run(league, "--workers", 4 * cores()).stdout
    assert "at most" in run(league, "--workers", 33 * cores(), status=2).stderr
