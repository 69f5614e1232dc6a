"""What holds for every test, and the option `--quick`, which `make quick` uses."""

import os
import signal
import sys

import pytest

# A shell makes its background jobs ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Python announces these audit events just before it starts a process.
_STARTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="skip each test that is marked slow, or that is about to start a process",
    )


def pytest_configure(config):
    if config.getoption("quick"):
        sys.addaudithook(_skip_before_a_process)


def pytest_runtest_setup(item):
    if item.config.getoption("quick") and item.get_closest_marker("slow"):
        pytest.skip("it is marked slow")


def _skip_before_a_process(event, arguments):
    if event in _STARTS and "PYTEST_CURRENT_TEST" in os.environ:
        pytest.skip("it needs another process")
