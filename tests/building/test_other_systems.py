"""Installing and playing where Ray has no build, or where the C compiler is stricter."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest
from packaging.requirements import Requirement

from support.cli import ROOT, Command, arena, require


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_ray"),
    [
        ("linux", "x86_64", "3.11", True),
        ("linux", "aarch64", "3.14", True),
        ("darwin", "arm64", "3.13", True),
        ("win32", "AMD64", "3.12", True),
        ("linux", "x86_64", "3.15", False),
        ("linux", "riscv64", "3.13", False),
        ("darwin", "x86_64", "3.13", False),
        ("win32", "ARM64", "3.13", False),
    ],
)
def test_ray_is_required_only_where_it_exists(system, machine, python, has_ray):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    [ray] = [each for each in map(Requirement, project["dependencies"]) if each.name == "ray"]
    where = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    assert ray.marker.evaluate(where) == has_ray


def test_without_ray_an_entrant_plays_runs_a_league_and_submits(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import sys\nsys.modules['ray'] = None\n")
    env = {"PYTHONPATH": str(tmp_path / "site")}
    league = "games_per_bot = 2\nrules.max_rounds = 2\nclock = { move = 60, start = 120 }\n"
    for name in ("league", "contest"):
        (tmp_path / f"{name}.toml").write_text(f"{league}bots = ['greedy', 'random']")
    arena("new", "mine", cwd=tmp_path, env=env)
    arena("play", "mine/bot.py", "greedy", "--quiet", cwd=tmp_path, env=env)
    done = arena("run", "league.toml", "--workers", 2, "--json", cwd=tmp_path, env=env)
    assert "one worker: Ray is not installed" in done.stderr
    assert json.loads(done.stdout)["games"] >= 2
    serve = "serve", "contest.toml", "--listen", "127.0.0.1:0"
    with closing(Command(tmp_path, *serve, env=env)) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]
        submit = "submit", "mine/bot.py", "--name", "mine", "--to", address
        with closing(Command(tmp_path, *submit, env=env)) as entrant:
            entrant.says("first rated game")


def test_a_warning_from_the_c_compiler_does_not_stop_the_build(tmp_path):
    require(shutil.which("cc"), "A C compiler")
    (tmp_path / "warning.h").write_text('#pragma GCC warning "new in this compiler"\n')
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "__init__.py").touch()
    (tmp_path / "tiny" / "sums.py").write_text("def twice(n: int) -> int:\n    return 2 * n\n")
    done = subprocess.run(
        [sys.executable, "-P", ROOT / "engine" / "compile_modules.py", "tiny/sums.py"],
        cwd=tmp_path,
        env=os.environ | {"CFLAGS": "-include warning.h"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "new in this compiler" in done.stderr
    assert list(tmp_path.glob("native/tiny/sums.*"))
