"""`build`: once for each version, in a copy."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from arena.errors import InputError
from arena.league.file import load_league
from arena.model.bots import Clocks
from arena.model.games import Faulted
from arena.programs.parse import parse_bot
from arena.referee import preflight
from arena.seats import build, build_cache, launch
from arena.seats.pool import Pool
from powergrid import Rules, load_board
from support.cli import arena, require
from support.sandbox import needs_sandbox

READY = "#!/bin/sh\nwhile read -r line; do echo ready; done\n"


@pytest.fixture
def folder(tmp_path):
    """A bot whose every build adds a line to ../count."""
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / "bot.src").write_text(READY)
    set_build(folder, f"echo >> '{tmp_path}/count' && cp bot.src bot && chmod +x bot")
    return folder


def set_build(folder, line):
    text = f'build = {json.dumps(line)}\ncommand = "./bot"\nprotocol = "stdio"\n'
    (folder / "bot.toml").write_text(text)


def fault_of(folder, start=60):
    with Pool() as pool:
        seat = pool.seat(parse_bot(str(folder)))
        return preflight(seat, load_board("europe"), Rules(), 4, Clocks(start=start))


def count(folder):
    return len((folder.parent / "count").read_text())


def test_each_version_is_built_once_and_its_folder_is_left_alone(folder):
    first = parse_bot(str(folder)).version
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(fault_of, [folder] * 3)) == [None] * 3
    assert count(folder) == 1
    assert sorted(path.name for path in folder.iterdir()) == ["bot.src", "bot.toml"]

    (folder / "bot.src").write_text(f"{READY}# better\n")
    assert parse_bot(str(folder)).version != first
    assert (fault_of(folder), count(folder)) == (None, 2)
    (folder / "bot.src").write_text(READY)
    assert (fault_of(folder), count(folder)) == (None, 2)


def test_what_a_build_by_hand_makes_does_not_count(folder):
    before = parse_bot(str(folder)).version
    (folder / "target").mkdir()
    for name in ("bot", "bot.o", "target/CACHEDIR.TAG", "target/main"):
        (folder / name).write_bytes(b"\x7fELF\0")
    assert parse_bot(str(folder)).version == before


def test_a_leagues_entry_builds_from_its_folder_or_from_what_it_lists(folder):
    def version(line="cp *.src bot", more=""):
        entry = f'name = "mine"\ncommand = "./bot"\nbuild = "{line}"\n{more}'
        (folder / "league.toml").write_text(f"[[bots]]\n{entry}")
        return load_league(folder / "league.toml").bots[0].version

    def both():
        return version(), version(more='include = ["bot.toml"]')

    whole, listed = both()
    assert len({whole, version("cp bot.src bot"), version(more='protocol = "stdio"')}) == 3
    (folder / "notes.txt").write_text("new")
    assert (both()[0] == whole, both()[1] == listed) == (False, True)
    (folder / "bot.src").write_text("new")
    assert both()[1] != listed


def test_a_failure_shows_the_output_and_is_not_kept(folder, builds):
    set_build(
        folder, "echo compiling; echo 'bot.src:3: error: no such type' >&2; echo '  ^~'; exit 2"
    )
    failed = arena("check", folder, status=1).stderr
    assert "its build exited with status 2: bot.src:3: error: no such type" in " ".join(
        failed.split()
    )
    assert "  ^~" in failed
    assert [path for path in builds.iterdir() if path.suffix != ".lock"] == []


def test_a_long_failure_shows_its_first_error_and_not_what_follows_from_it(folder):
    echo = "/usr/include/c++/12/algo.h:158:30: error: void value not ignored"
    errors = ["bot.src:3: error: no such type", "  the line at fault", *[echo] * 1000, "the end"]
    (folder / "errors").write_text("\n".join(errors))
    set_build(folder, "cat errors; exit 1")
    shown, cause = arena("check", folder, status=1).stderr.split("\nerror: ")
    assert "  the line at fault" in shown
    assert "the end" not in shown
    assert " ".join(cause.split()).endswith("status 1: bot.src:3: error: no such type")


def test_a_build_has_a_deadline_of_its_own(folder, monkeypatch):
    set_build(folder, "sleep 60")
    monkeypatch.setattr(build, "TIMEOUT", 0.3)
    assert fault_of(folder, start=0.01).message == "its build took over 0.3 s"


def edit_and_build(folder):
    with (folder / "bot.src").open("a") as source:
        source.write("\n")
    assert fault_of(folder) is None


def test_what_is_long_unused_is_removed_with_its_lock(folder, builds):
    assert fault_of(folder) is None
    (builds / "interrupted").mkdir()
    old = list(builds.iterdir())
    for path in old:
        os.utime(path, (0, 0))
    edit_and_build(folder)
    for lock in builds.glob("*.lock"):
        os.utime(lock, (0, 0))
    edit_and_build(folder)
    assert not any(path.exists() for path in old)
    assert len(list(builds.glob("*.done"))) == 2


@pytest.mark.parametrize(("limit", "value"), [("MAX_BUILDS", 3), ("MAX_BYTES", 3 * 2 * 4096)])
def test_a_full_cache_loses_its_oldest_builds_but_none_in_use(
    folder, builds, monkeypatch, limit, value
):
    monkeypatch.setattr(build_cache, limit, value)
    with Pool() as pool:
        pool.prepare(parse_bot(str(folder)))
        [in_use] = builds.glob("*.done")
        os.utime(in_use, (0, 0))
        for _ in range(5):
            edit_and_build(folder)
        lines = sorted(path.read_text().count("\n") for path in builds.glob("*/bot"))
    assert lines == [2, 6, 7]


@needs_sandbox
def test_a_pool_keeps_no_copy_of_a_replaced_or_long_idle_bot(folder, monkeypatch):
    monkeypatch.setattr(launch, "_KEPT_FOR", 0)
    set_build(folder, "cp bot.src bot")
    with Pool() as pool:
        bot = parse_bot(str(folder))
        withdrawn = pool.prepare(replace(bot, name="withdrawn", sandbox=True)).root
        replaced = pool.prepare(bot).root
        (folder / "bot.src").write_text("new")
        current = pool.prepare(parse_bot(str(folder))).root
        assert [path.exists() for path in (withdrawn, replaced, current)] == [False, False, True]


CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
MAIN = 'fn main() {{ println!("{{}} {{}}", {}, part::ANSWER); }}'


@pytest.fixture
def crate(folder, tmp_path, monkeypatch):
    """A function that builds a crate with a dependency, and returns what was compiled and made."""
    require(Path("/usr/bin/cargo").exists(), "cargo")
    monkeypatch.setenv("PATH", f"/usr/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    set_build(folder, "cargo build --offline")

    def built(main, answer=1, name="bot"):
        files = {
            "Cargo.toml": CRATE.format(name) + '[dependencies]\npart = { path = "part" }\n',
            "src/main.rs": MAIN.format(main),
            "part/Cargo.toml": CRATE.format("part"),
            "part/src/lib.rs": f"pub const ANSWER: i32 = {answer};",
        }
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        log = bytearray()
        with Pool(lambda _, data: log.extend(data)) as pool:
            program = pool.prepare(parse_bot(str(folder))).folder / "target/debug/bot"
            said = program.exists() and subprocess.check_output([program], text=True).strip()
        return re.findall(r"Compiling (\w+)", log.decode()), said

    return built


def test_an_edit_to_a_crate_compiles_only_what_it_changed(crate):
    assert crate(1) == (["part", "bot"], "1 1")
    with pytest.raises(Faulted, match=r"`typo` in this scope at src/main\.rs:1:\d+$"):
        crate("typo")
    assert crate(2) == (["bot"], "2 1")
    assert crate(2, answer=3) == (["part", "bot"], "2 3")
    assert crate(1) == ([], "1 1")
    assert crate(2, answer=3, name="other") == (["other"], False)


def test_a_crate_that_remembers_its_folder_finds_its_own_version_there(crate):
    place = crate('env!("CARGO_MANIFEST_DIR")')[1].rpartition(" ")[0]
    crate(2)
    assert "CARGO_MANIFEST_DIR" in Path(place, "src/main.rs").read_text()


def test_no_other_build_finds_what_an_earlier_version_made(folder):
    set_build(folder, "test ! -e bot && cp bot.src bot && chmod +x bot")
    edit_and_build(folder)
    edit_and_build(folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('command = "sh"\nprotocol = "pipes"', 'write "stdio" or "grpc"'),
        ('command = "sh"\nbuild = ["make"]', 'such as "make"'),
        ('build = "make"\nfile = "bot.py"', "goes with"),
    ],
)
def test_a_wrong_key_is_refused_in_both_files(folder, text, cause):
    (folder / "bot.py").touch()
    (folder / "bot.toml").write_text(text)
    (folder / "league.toml").write_text(f'[[bots]]\nname = "mine"\n{text}')
    with pytest.raises(InputError, match=cause):
        parse_bot(str(folder))
    with pytest.raises(InputError, match=cause):
        load_league(folder / "league.toml")
