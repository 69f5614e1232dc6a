"""Installing and playing where Ray has no build, or where the C compiler is stricter."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tomllib
from contextlib import closing

from packaging.requirements import Requirement

from support.cli import ROOT, Command, arena, require


def requires_ray(**system):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    [ray] = [each for each in map(Requirement, project["dependencies"]) if each.name == "ray"]
    return ray.marker.evaluate(system)


def test_ray_is_required_for_just_the_pythons_that_its_own_metadata_names():
    named = importlib.metadata.metadata("ray").get_all("Classifier")
    for python in (f"3.{minor}" for minor in range(11, 20)):
        assert requires_ray(python_version=python) == (
            f"Programming Language :: Python :: {python}" in named
        )


def test_ray_is_required_only_on_systems_that_it_is_built_for():
    built = {"linux x86_64", "linux aarch64", "darwin arm64", "win32 AMD64"}
    for system in built | {"linux riscv64", "darwin x86_64", "win32 ARM64"}:
        name, machine = system.split()
        assert requires_ray(sys_platform=name, platform_machine=machine) == (system in built), (
            system
        )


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
