"""What holds for every test, and the option `--quick`, which `make quick` uses."""

import signal
import sys
import threading

import pytest

# A shell makes its background jobs ignore Ctrl-C, and nohup makes them ignore a hang-up. The
# commands under test would inherit that. They do not inherit a handler, even one that does nothing.
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

# Python announces these audit events just before it starts a process.
_STARTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
_REASON = "it needs another process"
_SLOWEST_FOLDERS = "workers", "web", "examples", "server", "cli"


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="skip each test that is marked slow, or that is about to start a process",
    )


def pytest_collection_modifyitems(items):
    """Slow files go first, so that no core waits for the last of them."""
    items.sort(key=lambda item: item.path.parent.name not in _SLOWEST_FOLDERS)


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would begin with the files that have most tests
    if config.getoption("quick"):
        config.pluginmanager.register(Quick())
        config.addinivalue_line("filterwarnings", f"ignore:(?s).*{_REASON}:pytest.PytestWarning")


class Quick:
    """A plugin that refuses to let a test or its fixtures start a process, and skips that test."""

    def __init__(self):
        self._in_test = self._refused = False
        sys.addaudithook(self._audit)
        signal.signal(signal.SIGUSR2, self._skip_if_refused)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item):
        if item.get_closest_marker("slow"):
            pytest.skip("it is marked slow")
        if "browser" in item.fixturenames:  # Playwright does not recover from a failed start
            pytest.skip(_REASON)
        return (yield from self.pytest_runtest_call())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self):
        self._in_test = True
        try:
            return (yield)
        finally:
            self._in_test = False
            refused, self._refused = self._refused, False
            if refused:  # whatever else became of it
                pytest.skip(_REASON)

    def _audit(self, event, arguments):
        if self._in_test and event in _STARTS:
            self._refused = True
            # This may be a thread or a task that the test is waiting for, so interrupt the test.
            main = threading.main_thread().ident
            threading.Timer(0.2, signal.pthread_kill, (main, signal.SIGUSR2)).start()
            pytest.skip(_REASON)

    def _skip_if_refused(self, *_):
        if self._in_test and self._refused:
            pytest.skip(_REASON)
