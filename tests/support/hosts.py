"""Test hosts on one machine: network namespaces on a switch of their own, with no route out."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile

from support.cli import require

_NODE = """
import sys
from arena.workers.ray.start import offline_node
with offline_node(sys.argv[1], sys.argv[2] or None, int(sys.argv[3]), sys.argv[4]) as head:
    print(head, flush=True)
    sys.stdin.read()
"""


class Host:
    """At the path `home`, each host sees its own `folder`. That is also its temporary folder."""

    def __init__(self, name, address, folder, home, switch):
        self.name, self.address, self.folder, self.home = name, address, folder, home
        self._switch, self._port = switch, f"port{address.rpartition('.')[2]}"
        self._processes = []
        folder.mkdir()
        pair = "type", "veth", "peer", "name", self._port, "netns", switch
        _ip("-n", name, "link", "add", "eth0", *pair)
        _ip("-n", name, "address", "add", f"{address}/24", "dev", "eth0")
        _ip("-n", name, "link", "set", "lo", "up")
        _ip("-n", name, "link", "set", "eth0", "up")
        _ip("-n", switch, "link", "set", self._port, "master", "switch", "up")

    @property
    def prefix(self):
        """What to put before a command to run it here. `ip` gives it mounts of its own."""
        enter = 'mount --bind "$0" "$1" && cd "$1" && shift && exec "$@"'
        variables = f"TMPDIR={self.home}", f"RAY_TMPDIR={self.home}"
        shell = "sh", "-c", enter, str(self.folder), self.home
        return ["ip", "netns", "exec", self.name, *shell, "env", *variables]

    def start_node(self, head, cpus, token):
        """Start a node of Ray. Its first line of output, once it is up, is the head's address."""
        node = sys.executable, "-P", "-c", _NODE, self.address, head, str(cpus), token
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._processes.append(subprocess.Popen([*self.prefix, *node], text=True, **pipes))
        return self._processes[-1].stdout

    def cut(self):
        """Lose every packet from now on. As with a broken cable further on, nobody is told."""
        _ip("-n", self._switch, "link", "set", self._port, "nomaster")

    def mend(self):
        _ip("-n", self._switch, "link", "set", self._port, "master", "switch")

    def stop(self):
        while pids := _ip("netns", "pids", self.name).split():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
        for process in self._processes:
            process.communicate()


@contextlib.contextmanager
def hosts(folder, count):
    require(shutil.which("ip") and os.geteuid() == 0, "iproute2, with root's rights,")
    with contextlib.ExitStack() as stack:

        def namespace():
            _ip("netns", "add", name := f"arena-{secrets.token_hex(4)}")
            stack.callback(_ip, "netns", "delete", name)
            return name

        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="h", dir="/tmp"))  # short
        _ip("-n", switch := namespace(), "link", "add", "switch", "type", "bridge")
        _ip("-n", switch, "link", "set", "switch", "up")
        made = []
        for number in range(1, count + 1):
            address = f"192.0.2.{number}"  # a block that is reserved for examples
            made.append(Host(namespace(), address, folder / f"host{number}", home, switch))
            stack.callback(made[-1].stop)
        yield made


def _ip(*words):
    done = subprocess.run(["ip", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
