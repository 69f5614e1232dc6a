"""Whatever happens to a bot's files, its games are played by the code of its version."""

import json
import os
import shutil
import sys

import pytest

import arena as package
from arena.model.bots import GameSpec
from arena.results.versions import keep_league
from arena.seats.pool import Pool
from arena.workers.executor import GameHost
from support.cli import arena
from support.leagues import load, write

# It says which code and data it has. The file `during` holds what to do first, in one game.
WITNESS = """
import os
from pathlib import Path
import arena

class Witness(arena.Bot):
    def __init__(self, log, **more):
        self.log, self.more, self.said = Path(log), more, False

    def act(self, view):
        if not self.said:
            self.said = True
            if (during := self.log.with_name("during")).exists():
                code = during.read_text()
                during.unlink()
                exec(code)
            from kit import late
            data = Path(self.more.get("data") or Path(__file__).with_name("w.txt")).read_text()
            with self.log.open("a") as log:
                print("code1", late.WORD, data, file=log)
        return view.legal_moves()[0]
"""
FILES = {"my/bot.py": WITNESS, "my/kit/late.py": "WORD = 'late1'", "my/w.txt": "data1"}
BEGAN_WITH = "code1 late1 data1"
KINDS = {
    "child": 'file = "my/bot.py"',
    "in process": 'file = "my/bot.py", isolate = false',
    "folder": 'file = "my"',
    "command": f'command = "{sys.executable} -P -m arena host my/bot.py --threads"',
}


class Table:
    """A league of the witness and greedy, whose games are played one at a time."""

    def __init__(self, folder, keys, options="", files=()):
        self.folder, self._log = folder, folder / "said"
        write(folder, FILES | dict(files))
        if "command" in keys:  # `arena host` takes the options of its own BOT
            keys = keys.replace("my/bot.py", f"my/bot.py:log={self._log}")
        entry = f"{{ name = 'mine', {keys}, options = {{ log = '{self._log}'{options} }} }}"
        text = f"seats = 2\nrules.max_rounds = 1\nclock.move = 60\nbots = [{entry}, 'greedy']"
        self.league = keep_league(load(folder, text), folder / "league.db")
        self.host = GameHost(self.league, folder / "logs")

    def play(self, during=None):
        if during:
            (self.folder / "during").write_text(during)
        league = self.league
        game = GameSpec(1, league.boards[0], league.rules, league.clocks, league.bots)
        return self.host.play(game).seats[0].fault

    def witness(self):
        assert self.play() is None
        return self.said()[-1]

    def said(self):
        return self._log.read_text().splitlines()


@pytest.fixture
def table(tmp_path):
    tables = []
    yield lambda *args, **more: tables.append(Table(tmp_path, *args, **more)) or tables[-1]
    for each in tables:
        each.host.close()


def edit_all(folder):
    write(folder, {name: text.replace("1", "2") for name, text in FILES.items()})


@pytest.mark.parametrize("kind", KINDS)
def test_after_an_edit_the_code_that_it_began_with_plays(table, tmp_path, kind):
    games = table(KINDS[kind])
    edit_all(tmp_path)
    assert games.witness() == BEGAN_WITH


@pytest.mark.parametrize("mishap", [shutil.rmtree, lambda my: my.rename(my.with_name("moved"))])
def test_it_outlives_its_folder_and_its_process(table, tmp_path, mishap):
    games = table(KINDS["child"])
    assert games.witness() == BEGAN_WITH
    mishap(tmp_path / "my")
    assert games.play(during="os._exit(1)").kind == "crash"
    assert games.witness() == BEGAN_WITH


@pytest.mark.parametrize("kind", ["child", "in process"])
@pytest.mark.parametrize("file", ["kit/late.py", "w.txt"])
@pytest.mark.parametrize("edit", ["write_text('WORD = 2')", "unlink()"])
def test_an_edit_in_mid_game_reaches_nothing_and_voids_no_game(table, tmp_path, kind, file, edit):
    games = table(KINDS[kind])
    assert games.play(during=f"Path({str(tmp_path / 'my' / file)!r}).{edit}") is None
    assert games.said() == [BEGAN_WITH]


@pytest.mark.parametrize("kind", ["child", "in process", "folder"])
def test_only_what_it_writes_to_arena_data_is_kept(table, tmp_path, kind):
    games, before = table(KINDS[kind]), os.environ.copy()
    writes = "Path('made').touch(); Path('w.txt').write_text('x'); "
    assert games.play(during=writes + "Path(os.environ['ARENA_DATA'], 'learnt').touch()") is None
    games.host.close()
    assert not (tmp_path / "my/made").exists()
    assert (tmp_path / "logs.botdata/mine/learnt").exists()
    assert os.environ == before
    (tmp_path / "said").unlink()
    again = table(KINDS[kind])
    assert again.league.bots[0].version == games.league.bots[0].version
    assert again.witness() == BEGAN_WITH


@pytest.mark.parametrize("kind", ["child", "in process"])
def test_a_traceback_names_the_authors_file(table, tmp_path, kind):
    games = table(KINDS[kind])
    assert games.play(during="1 / 0").kind == "crash"
    games.host.close()
    assert f'File "{tmp_path / "my/bot.py"}"' in (tmp_path / "logs/mine.log").read_text()


@pytest.mark.parametrize("kind", ["child", "in process"])
@pytest.mark.parametrize(
    ("reads", "line"),
    [
        ("open('notes.txt')", 'include = ["my/notes.txt"]'),
        ("Path(__file__).with_name('notes.txt').read_text()", 'include = ["my/notes.txt"]'),
        ("open('../shared.txt')", 'include = ["shared.txt"]'),
        ("__import__('extra')", 'include = ["my/extra.py"]'),
    ],
)
def test_a_file_that_does_not_count_is_not_there_and_the_fault_says_what_to_write(
    table, tmp_path, kind, reads, line
):
    files = {"my/notes.txt": "a", "shared.txt": "b", "my/extra.py": ""}
    assert line in table(KINDS[kind], files=files).play(during=reads).message
    assert table(f"{KINDS[kind]}, {line}").play(during=reads) is None


def test_a_file_that_the_author_lacks_too_gets_no_such_advice(table):
    assert "include" not in table(KINDS["child"]).play(during="open('nowhere.txt')").message


@pytest.mark.parametrize("kind", ["child", "in process"])
@pytest.mark.parametrize("written", ["{}/nets/net.txt", "nets/net.txt", "../nets/net.txt"])
def test_a_file_that_an_option_names_counts_and_plays_from_the_bundle(
    table, tmp_path, kind, written
):
    keys = KINDS[kind], f", data = '{written.format(tmp_path)}'"
    games = table(*keys, files={"nets/net.txt": "data1"})
    retrained = table(*keys, files={"nets/net.txt": "data2"})
    assert games.league.bots[0].version != retrained.league.bots[0].version
    assert games.witness() == BEGAN_WITH
    assert retrained.witness() == "code1 late1 data2"


def test_without_a_bundle_it_plays_in_its_own_folder(table, tmp_path):
    games = table(f"{KINDS['child']}, bundle = false")
    assert games.play(during="Path('made').touch()") is None
    assert (tmp_path / "my/made").exists()
    assert not (tmp_path / "league.bundles/files").exists()


def test_a_secret_that_it_names_is_there_and_is_not_kept(table, tmp_path):
    code = "KEY = open('.env').read()" + WITNESS
    games = table(KINDS["child"], files={"my/bot.py": code, "my/.env": "KEY=hush"})
    assert games.play(during="assert KEY == 'KEY=hush'") is None
    assert not any(b"KEY=hush" in f.read_bytes() for f in tmp_path.glob("league.bundles/*/*"))


@pytest.mark.parametrize("kind", ["child", "in process"])
def test_a_python_file_may_have_variables(table, kind):
    games = table(f"{KINDS[kind]}, env = {{ LEVEL = 3 }}")
    assert games.play(during="assert os.environ['LEVEL'] == '3'") is None
    assert "LEVEL" not in os.environ


def test_a_build_has_the_kept_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    settings = 'build = "cp src made"\ncommand = "sh made"\nprotocol = "stdio"'
    write(tmp_path, {"my/bot.toml": settings, "my/src": "old"})
    [bot] = keep_league(load(tmp_path, "bots = [{ file = 'my' }]"), tmp_path / "league.db").bots
    write(tmp_path, {"my/src": "new"})
    with Pool() as pool:
        assert (pool.prepare(bot).folder / "made").read_text() == "old"


def test_a_duel_plays_again_after_the_weights_are_retrained(tmp_path):
    bot = """
        import json, powergrid_bots

        class Mine(powergrid_bots.Greedy):
            def __init__(self, weights):
                self.good = json.load(open(weights))

            def act(self, view):
                return super().act(view) if self.good else view.legal_moves()[-1]
        """
    words = "duel", "bot.py:weights=w.json", "random", "--workers", 1, "--max-games", 8, "--json"
    scores = []
    for weights in ("false", "true"):
        write(tmp_path, {"bot.py": bot, "w.json": weights})
        scores.append(json.loads(arena(*words, cwd=tmp_path, status=None).stdout)["elo"])
    assert scores[0] != scores[1]


def test_arena_play_runs_the_authors_own_file_in_its_folder_and_asks_once(tmp_path, monkeypatch):
    bot = """
        import pathlib, powergrid_bots

        class Mine(powergrid_bots.Greedy):
            asked = 0

            def act(self, view):
                self.asked += 1
                self.note(f"{self.asked} {pathlib.Path('w' + '.txt').read_text()} {__file__}")
                return super().act(view)
        """
    write(tmp_path, {"my/bot.py": bot, "my/w.txt": "own", "w.txt": "the caller's"})
    monkeypatch.chdir(tmp_path)
    record = package.play(["my/bot.py", "greedy", "greedy"], seed=1, max_rounds=1)
    assert next(turn.note for turn in record.moves if turn.note) == f"1 own {tmp_path}/my/bot.py"
    assert tmp_path.samefile(".")
