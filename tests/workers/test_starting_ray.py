"""The guards around Ray. Here none is started: test_on_ray.py looks at a running one."""

import http.server
import json
import os
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from arena.errors import ArenaError, InputError
from arena.workers.ray import start
from support import runs
from support.cli import ROOT, arena
from support.contests import Served


def refusal(preparation):
    """What `own_ray` says. Should its guard fail, the stub keeps Ray from starting."""
    script = f"""
import os, sys
os.environ.pop("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", None)
import ray
ray.init = lambda **options: sys.exit("it would have started")
{preparation}
from arena.workers.ray.start import own_ray
with own_ray(1): pass
"""
    return subprocess.run(
        [sys.executable, "-P", "-c", script], capture_output=True, text=True
    ).stderr


def test_a_ray_that_cannot_be_guarded_is_not_started():
    assert "has no Node.start_api_server" in refusal("del ray._private.node.Node.start_api_server")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Ray's own default is loopback")
def test_a_ray_that_was_imported_too_early_is_not_started():
    assert "would listen beyond this machine" in refusal("")


def test_rays_own_words_get_a_cause_and_a_remedy():
    slow = start.not_started("The current node timed out during startup. This could happen")
    assert re.search("took too long.*--workers 1", slow)
    assert "same Python and Ray" in start._not_joined("auto", "Version mismatch: The cluster")


@pytest.mark.parametrize(
    ("jobs", "ours"),
    [
        (None, {"working_dir": "ours"}),
        ({"pip": ["numpy"], "env_vars": {}}, {"working_dir": "ours"}),
        ({"working_dir": "gcs://_ray_pkg_1.zip", "env_vars": {}}, {}),
    ],
)
def test_a_submitted_job_keeps_its_own_working_folder(monkeypatch, jobs, ours):
    """`ray.init` refuses a key that the job's runtime environment has too."""
    if jobs:
        settings = json.dumps({"runtime_env": jobs, "metadata": {}})
        monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", settings)
    assert start._runtime_env(Path("ours")) == ours
    copy = Path("/tmp/ray/session_1/runtime_resources/working_dir_files/_ray_pkg_1")
    assert start.is_in_a_jobs_folder(copy / "league.db") == bool(jobs)
    assert not start.is_in_a_jobs_folder(Path("/data/league.db"))


def test_only_one_module_starts_ray():
    sources = [
        *ROOT.glob("arena/**/*.py"),
        *ROOT.glob("benchmarks/*.py"),
        *ROOT.glob("tests/**/*.py"),
    ]
    starts = re.compile(r"\bray\.init\(|\bcluster_utils\b")
    assert {path.name for path in sources if starts.search(path.read_text("utf-8"))} == {"start.py"}


def test_only_the_module_of_the_nodes_imports_ray_with_itself():
    """Any other may be imported before Ray is configured, and `own_ray` would then refuse."""
    imports = re.compile(r"^(import|from) ray\b", re.MULTILINE)
    sources = ROOT.glob("arena/**/*.py")
    assert [path.name for path in sources if imports.search(path.read_text("utf-8"))] == [
        "nodes.py"
    ]


@pytest.mark.parametrize("address", ["local", "", "ray://127.0.0.1:1", "127.0.0.1", "127.0.0.1:x"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        start._check_address(address)


def test_a_port_that_is_not_rays_is_refused_at_once():
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as page:
        threading.Thread(target=page.handle_request, daemon=True).start()
        with pytest.raises(ArenaError, match="no Ray cluster"):
            start._check_address(f"127.0.0.1:{page.server_port}")


def test_a_closed_port_is_refused_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = arena("run", runs.league(tmp_path), "--ray", address, status=1)
    assert f"no Ray cluster answers at {address}" in done.stderr
    assert not (tmp_path / "league.db").exists()


def test_a_server_answers_while_ray_starts(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    (site / "ray.py").write_text("import time; time.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    with Served(tmp_path, options=["--workers", "2"]) as served:
        served.server.says("starting Ray")
        assert json.loads(arena("standings", served.target, "--json").stdout)["games"] == 0
