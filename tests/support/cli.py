"""Running the real `arena` command, and waiting for what it does."""

import contextlib
import itertools
import os
import re
import time
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryFile

import pytest

from support import warm

ROOT = Path(__file__).parents[2]
ARENA = warm.ARENA
_outputs = itertools.count()


def arena(*args, cwd=None, status=0, env=None, stdin="", timeout=240, fresh=False):
    """Run a command to its end and check its exit status. None accepts any.

    Ask for a `fresh` Python to test what the command imports, or to have it hash differently.
    """
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        files[0].write(stdin)
        files[0].seek(0)
        process = warm.start(args, files, cwd, env, fresh=fresh)
        stack.callback(process.kill)
        process.wait(timeout)
        for file in files:
            file.seek(0)
        done = CompletedProcess(process.args, process.returncode, files[1].read(), files[2].read())
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


class Command:
    """An `arena` command that keeps running, with all its output in a file."""

    def __init__(self, folder, *args, env=None, fresh=False):
        self._path = folder / f"{args[0]}-{next(_outputs)}.out"
        with Path(os.devnull).open() as nothing, self._path.open("wb") as out:
            self.process = warm.start(args, (nothing, out, out), folder, env, fresh=fresh)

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
