"""Runtimes and toolchains find what they need, and keep within a bot's memory."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from arena.model.bots import Limits
from arena.seats import usage
from arena.seats.sandbox import mounts
from support.cli import require
from support.sandbox import needs_sandbox
from support.tables import BOTS, RecordingPool, stdio_bot

CAP = 256 * 2**20
LOOKS = """
import grp, os, pathlib, pwd, socket, sys
print(
    *[(user.pw_name, user.pw_dir) for user in pwd.getpwall()],
    grp.getgrgid(os.getgid()).gr_name,
    socket.gethostbyname("localhost"),
    socket.gethostbyname(socket.gethostname()),
    pathlib.Path("/sys/devices/system/cpu/possible").read_text().strip(),
    pathlib.Path("/etc/maven/m2.conf").exists(),
    pathlib.Path("/etc/maven/settings.xml").exists(),
    file=sys.stderr,
)
"""


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with RecordingPool() as pool:
        yield pool


def churning(folder, file, command, build=""):
    require(shutil.which((build or command).split()[0], path="/usr/local/bin:/usr/bin"), command)
    bot = stdio_bot(folder / "bot", {file: (BOTS / file).read_text()}, command, build=build)
    return replace(bot, limits=Limits(CAP))


@needs_sandbox
def test_java_keeps_its_garbage_within_the_cap(pool, tmp_path):
    bot = churning(tmp_path, "Churns.java", "java Churns", "javac Churns.java")
    assert pool.play(replace(bot, sandbox=True)).seats[0].fault is None
    assert pool.log(bot).splitlines()[1:] == ["user bot at 127.0.0.1 on 1"]


@pytest.mark.parametrize("sandbox", [pytest.param(True, marks=needs_sandbox), False])
def test_node_does_too_wherever_it_has_a_cap(pool, tmp_path, sandbox):
    bot = churning(tmp_path, "churns.js", "node churns.js")
    assert pool.play(replace(bot, sandbox=sandbox), max_rounds=2).seats[0].fault is None
    assert int(re.search(r"heap (\d+)", pool.log(bot))[1]) < 2 * CAP


def test_each_runtime_is_told_and_a_bots_own_settings_win():
    assert usage.with_heap_size({"LEVEL": "3"}, None) == {"LEVEL": "3"}
    assert usage.with_heap_size({}, 2**30) == {
        "JAVA_TOOL_OPTIONS": "-Xmx720m",
        "NODE_OPTIONS": "--max-old-space-size=720",
        "GOMEMLIMIT": "754974720",
        "DOTNET_GCHeapHardLimit": "2d000000",
    }
    told = usage.with_heap_size({"JAVA_TOOL_OPTIONS": "-Xmx1g", "GOMEMLIMIT": "off"}, 2**20)
    assert (told["JAVA_TOOL_OPTIONS"], told["GOMEMLIMIT"]) == ("-Xmx16m -Xmx1g", "off")


@needs_sandbox
def test_it_has_a_user_and_a_host_of_its_own_and_can_read_the_processors(pool, tmp_path):
    bot = stdio_bot(tmp_path / "bot", {"bot.py": LOOKS}, "python bot.py")
    pool.preflight(replace(bot, sandbox=True))
    possible = Path("/sys/devices/system/cpu/possible").read_text().strip()
    maven = Path("/etc/maven/m2.conf").exists()
    assert pool.log(bot) == f"('bot', '/tmp') bot 127.0.0.1 127.0.0.1 {possible} {maven} False\n"


@needs_sandbox
def test_it_starts_on_a_python_that_has_no_pidfd_open(pool, tmp_path, monkeypatch):
    usual = mounts._script
    lacking = "import os, runpy, sys; vars(os).pop('pidfd_open', None); del sys.argv[0]; "
    lacking += "runpy.run_path(sys.argv[0], run_name='__main__')"
    monkeypatch.setattr(
        mounts, "_script", lambda name: [*usual(name)[:-1], "-c", lacking, usual(name)[-1]]
    )
    bot = stdio_bot(tmp_path / "bot", {"run.sh": "exit 7"}, "sh run.sh")
    assert "exited with status 7" in pool.preflight(replace(bot, sandbox=True)).message
