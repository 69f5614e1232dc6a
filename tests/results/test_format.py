"""The promise that a file of format 1 goes on working, and that its documentation is true."""

import json
import shutil

import pytest

from support.cli import ROOT, arena
from support.manual import blocks


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / "format1", tmp_path / "league")


def test_a_file_of_format_1_opens_resumes_and_verifies(folder):
    before = arena("games", "league.db", "--json", cwd=folder).stdout.splitlines()
    faults = [seat["fault"] for line in before for seat in json.loads(line)["seats"]]
    assert [fault["kind"] for fault in faults if fault] == ["crash", "crash"]
    arena("run", "league.toml", "--workers", 1, "--games-per-bot", 8, cwd=folder)
    after = arena("games", "league.db", "--json", cwd=folder).stdout.splitlines()
    assert (len(after), after[:4]) == (8, before)
    assert "Verified 8 games" in arena("verify", "league.db", cwd=folder).stdout


def test_the_documented_layout_reads_it(folder, monkeypatch, capsys):
    [code] = [code for code in blocks("docs/results.md", "python") if "import json" in code]
    arena("run", "league.toml", "--workers", 1, cwd=folder)  # which upgrades it
    monkeypatch.chdir(folder)
    exec(code, variables := {})
    variables["file"].close()
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 4
    assert all("('steady', 1)" in line and "('shaky', 2)" in line for line in lines)


def test_the_documented_csv_is_rated(tmp_path):
    [text] = blocks("docs/results.md", "csv")
    (tmp_path / "results.csv").write_text(text)
    table = json.loads(arena("rate", tmp_path / "results.csv", "--json").stdout)
    assert {bot["name"]: bot["games"] for bot in table["bots"]} == {"ann": 2, "cy": 2, "bo": 1}
