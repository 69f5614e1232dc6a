"""The example Node.js bot, installed outside the checkout."""

import contextlib
import functools
import os
import shutil
import subprocess
from pathlib import Path

import filelock

from support.cli import ROOT, require


def node_bot(tmp_path_factory):
    """The folder in which `node bot.js` starts it. All tests of a run share it: change nothing."""
    require(shutil.which("node") and shutil.which("npm"), "Node.js")
    base = tmp_path_factory.getbasetemp()
    return _install(base.parent if "PYTEST_XDIST_WORKER" in os.environ else base)


@contextlib.contextmanager
def serving_node_bot(tmp_path_factory, port=0):
    """Run it on loopback until the block ends, and give its address as HOST:PORT."""
    with subprocess.Popen(
        ["node", "bot.js"],
        cwd=node_bot(tmp_path_factory),
        env={**os.environ, "ARENA_LISTEN": f"127.0.0.1:{port}"},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Listening on port"), line
            yield f"127.0.0.1:{line.split()[-1]}"
        finally:
            process.kill()


@functools.cache
def _install(base: Path):
    folder, done = base / "node-bot", base / "node-bot.installed"
    with filelock.FileLock(base / "node-bot.lock"):
        if not done.exists():
            shutil.copytree(ROOT / "proto/arena", folder / "proto/arena", dirs_exist_ok=True)
            for name in ("bot.js", "package.json"):
                shutil.copy(ROOT / "examples/node" / name, folder)
            quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--no-package-lock"]
            install = ["npm", "install", "--prefer-offline", "--ignore-scripts", *quiet]
            subprocess.run(install, cwd=folder, check=True, timeout=240)
            done.touch()
    return folder
