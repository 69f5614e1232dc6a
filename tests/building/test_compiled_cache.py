"""Which edits lead to a new compile. Nothing is compiled here: .ci/run checks the real build."""

import shutil
import sys
from itertools import count

import pytest

from engine import hatch_build
from support.cli import ROOT


@pytest.fixture
def root(tmp_path):
    for part in ("engine", "bots/powergrid_bots", "arena"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


@pytest.fixture
def digest(root, monkeypatch):
    monkeypatch.setattr(hatch_build, "_compiler_version", lambda: b"")
    folders = (root / f"copy{number}" for number in count())

    def digest():
        folder = next(folders)
        return hatch_build.digest(folder, hatch_build.copy_sources(root, folder))

    return digest


def edit(root, name, old, new):
    text = (root / name).read_text("utf-8")
    assert old in text
    (root / name).write_text(text.replace(old, new, 1), "utf-8")


def test_code_that_is_not_compiled_may_change(root, digest):
    before = digest()
    edit(root, "arena/errors.py", "class ", "NEW = 1\nclass ")
    edit(root, "arena/bot.py", '"""', '"""Reworded. ')
    edit(root, "engine/powergrid/components.py", "return plant", "return plant or None")
    (root / "engine/powergrid/boards/europe.toml").write_text("")
    assert digest() == before


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("engine/powergrid/core/bits.py", "1 << member", "2 << member"),
        ("engine/powergrid/core/bits.py", "\n", "\n\n"),  # tracebacks hold line numbers
        ("bots/powergrid_bots/miser.py", "\n", "\nNEW = 1\n"),
        ("engine/powergrid/components.py", "burns: int", "burns: float"),
        ("engine/powergrid/components.py", '"coal"', '"peat"'),  # constants are compiled in
        ("arena/bot.py", "def act(self", "def act(self, extra"),
        ("engine/compile_modules.py", "-O3", "-O0"),
    ],
)
def test_an_edit_that_the_compiler_can_see_is_noticed(root, digest, name, old, new):
    before = digest()
    edit(root, name, old, new)
    assert digest() != before


def test_other_tools_are_noticed(digest, monkeypatch):
    digests = [digest()]
    monkeypatch.setenv("CFLAGS", "-DOTHER")
    digests.append(digest())
    monkeypatch.setattr(sys, "version", "another")
    digests.append(digest())
    monkeypatch.setattr(hatch_build.metadata, "version", lambda tool: "another")
    digests.append(digest())
    monkeypatch.setattr(hatch_build, "_compiler_version", lambda: b"another")
    assert len({*digests, digest()}) == 5
