"""Running the real `arena` command, and waiting for what it does."""

import itertools
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# -P keeps the working folder off the import path, as the installed command does.
ARENA = [sys.executable, "-P", "-m", "arena"]
_outputs = itertools.count()


def arena(*args, cwd=None, status=0, env=None, stdin="", timeout=240):
    """Run a command to its end and check its exit status. None accepts any."""
    done = subprocess.run(
        [*ARENA, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


class Command:
    """An `arena` command that keeps running, with all its output in a file."""

    def __init__(self, folder, *args, env=None):
        self._path = folder / f"{args[0]}-{next(_outputs)}.out"
        with self._path.open("wb") as out:
            self.process = subprocess.Popen(
                [*ARENA, *map(str, args)],
                cwd=folder,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
            )

    @property
    def output(self):
        return self._path.read_text("utf-8", "replace")

    def says(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        try:
            return wait_until(found)
        except AssertionError:
            pytest.fail(f"it never said {pattern!r}:\n{self.output}")

    def close(self):
        self.process.kill()
        self.process.wait()


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value


def require(found, name):
    """Skip a test whose program is missing, except in CI, where every test must run."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found
