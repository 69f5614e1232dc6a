"""Whatever happens to a bot's files, its games are played by the code of its version."""

import re
import shutil
import sys

import pytest

from arena.errors import ArenaError
from arena.executors.game_host import GameHost
from arena.loading import edits, versions
from arena.loading.bundles import Store
from arena.loading.keeping import keep, keep_league
from arena.model.faults import Voided
from arena.model.specs import GameSpec
from arena.seats.pool import Pool
from arena.tournament.edit_lines import EditLines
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
    "child": 'file = "my/bot.py", include = ["my/w.txt"]',
    "in process": 'file = "my/bot.py", include = ["my/w.txt"], isolate = false',
    "folder": 'file = "my"',
    "command": f'command = "{sys.executable} -P -m arena host my/bot.py --threads", '
    'include = ["my/w.txt"]',
}


class Table:
    """A league of the witness and greedy, whose games are played one at a time."""

    def __init__(self, folder, keys, options="", files=()):
        self.folder, self._log = folder, folder / "said"
        write(folder, FILES | dict(files))
        if "command" in keys:  # `arena host` takes the options of its own BOT
            keys = keys.replace("my/bot.py", f"my/bot.py:log={self._log}").replace(
                '["my/w.txt"]', '["my"]'
            )
        entry = f"{{ name = 'mine', {keys}, options = {{ log = '{self._log}'{options} }} }}"
        text = f"seats = 2\nrules.max_rounds = 1\nclock.move = 60\nbots = [{entry}, 'greedy']"
        self.league = keep_league(load(folder, text), folder / "league.db")
        self.host = GameHost(self.league, folder / "logs")
        self.lines = EditLines(self.league, endless=False)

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
    [line] = games.lines.new(now=True)
    assert "mine changed during this run" in line
    assert games.lines.new(now=True) == []


@pytest.mark.parametrize("mishap", [shutil.rmtree, lambda my: my.rename(my.with_name("moved"))])
def test_it_outlives_its_folder_and_its_process(table, tmp_path, mishap):
    games = table(KINDS["child"])
    assert games.witness() == BEGAN_WITH
    mishap(tmp_path / "my")
    assert games.play(during="os._exit(1)").kind == "crash"
    assert games.witness() == BEGAN_WITH


@pytest.mark.parametrize("kind", ["child", "in process"])
@pytest.mark.parametrize("edit", ["write_text('WORD = 2')", "unlink()"])
def test_an_edit_in_mid_game_reaches_no_late_import_and_voids_the_game(table, tmp_path, kind, edit):
    games = table(KINDS[kind])
    with pytest.raises(Voided, match=edits.EDITED):
        games.play(during=f"Path({str(tmp_path / 'my/kit/late.py')!r}).{edit}")
    assert games.said() == [BEGAN_WITH]
    assert games.witness() == BEGAN_WITH


def test_data_that_is_changed_and_put_back_within_a_game_voids_it(table):
    games = table(KINDS["child"])
    with pytest.raises(Voided):
        games.play(during="Path('w.txt').write_text('x'); Path('w.txt').write_text('data1')")


def test_a_trusted_bot_has_its_own_folder_and_paths(table, tmp_path):
    games = table(KINDS["child"], files={"my/notes.txt": "a"})
    write(tmp_path, {"my/bot.py": WITNESS})  # saved, but the same
    assert games.play(during="Path('made').touch(); 1 / 0").kind == "crash"
    games.host.close()
    assert (tmp_path / "my/made").exists()
    assert f'File "{tmp_path / "my/bot.py"}"' in (tmp_path / "logs/mine.log").read_text()
    assert games.lines.new(now=True) == []


def test_after_an_edit_it_still_has_the_files_that_do_not_count(table, tmp_path):
    games = table(KINDS["child"], files={"my/notes.txt": "a", "shared.txt": "b"})
    edit_all(tmp_path)
    code = "with open('notes.txt', 'a') as notes: notes.write(open('../shared.txt').read())"
    assert games.play(during=code) is None
    assert (tmp_path / "my/notes.txt").read_text() == "ab"


@pytest.mark.parametrize("full", [True, False])
def test_data_is_found_by_its_full_path_or_from_the_working_folder(
    table, tmp_path, monkeypatch, full
):
    monkeypatch.chdir(tmp_path)
    games = table(KINDS["in process"], f", data = '{tmp_path if full else '.'}/my/w.txt'")
    edit_all(tmp_path)
    assert games.witness() == BEGAN_WITH


@pytest.mark.parametrize("why", ["bundle = false", "a fixed path"])
def test_where_the_old_files_cannot_be_had_nobody_is_blamed(table, tmp_path, why):
    if why == "bundle = false":
        games = table(f"{KINDS['child']}, {why}")
        assert not (tmp_path / "league.bundles/files").exists()
    else:
        games = table(KINDS["child"], files={"my/bot.py": f"W = '{tmp_path}/my/w.txt'" + WITNESS})
    assert games.witness() == BEGAN_WITH
    write(tmp_path, {"my/w.txt": "data2"})
    with pytest.raises(Voided, match=why):
        games.play()
    with pytest.raises(ArenaError, match="No bot is blamed"):
        games.lines.new(now=True)


def test_an_edit_before_the_copy_is_made_gives_the_new_version(tmp_path, monkeypatch):
    write(tmp_path, FILES | {"my/new.py": ""})
    text = f"bots = [{{ {KINDS['child']} }}]"
    [first] = load(tmp_path, text).bots
    read, store = versions.read, Store(tmp_path / "store")

    def read_and_edit(bot):
        monkeypatch.undo()
        found = read(bot)
        write(tmp_path, {"my/bot.py": "import new" + WITNESS})
        return found

    monkeypatch.setattr(versions, "read", read_and_edit)
    bot = keep(first, store)
    assert first.version != bot.version == load(tmp_path, text).bots[0].version
    names = sorted(path.name for path in store.unpacked(bot.bundle).iterdir())
    assert names == ["bot.py", "kit", "new.py", "w.txt"]


def test_a_build_has_the_kept_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    settings = 'build = "cp src made"\ncommand = "sh made"\nprotocol = "stdio"'
    write(tmp_path, {"my/bot.toml": settings, "my/src": "old"})
    [bot] = keep_league(load(tmp_path, "bots = [{ file = 'my' }]"), tmp_path / "league.db").bots
    write(tmp_path, {"my/src": "new"})
    with Pool() as pool:
        assert (pool.built(bot).source.folder / "made").read_text() == "old"


def test_an_installed_bot_that_is_edited_goes_on_with_its_code(tmp_path):
    hook = "import arena\nfrom kit import a\n@arena.hookimpl\ndef arena_bots():\n"
    editor = """
        import os, pathlib
        from powergrid_bots import Greedy

        class Mine(Greedy):
            def game_over(self, result):
                print("code" + "1", flush=True)
                file = pathlib.Path(__file__)
                file.write_text(file.read_text().replace('"1"', '"2"'))
                os._exit(0)
        """
    info = {"METADATA": "Name: kit\nVersion: 1\n", "entry_points.txt": "[arena]\nkit = kit\n"}
    write(tmp_path / "site/kit-1.dist-info", info)
    write(tmp_path / "site/kit", {"__init__.py": hook + " return {'a': a.Mine}", "a.py": editor})
    settings = "seats = 2\nrules.max_rounds = 1\nclock.move = 60\nboards = 'europe'\n"
    write(tmp_path, {"l.toml": settings + "bots = ['a', 'greedy']"})
    env = {"PYTHONPATH": str(tmp_path / "site")}
    assert (
        "a changed during" in arena("run", "l.toml", "--workers", 1, cwd=tmp_path, env=env).stdout
    )
    assert re.findall(r"code\d", (tmp_path / "l.logs/a.log").read_text()) == ["code1"] * 2
