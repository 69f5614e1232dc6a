"""Root takes another way into a sandbox, so a suite that runs as root tests both ways."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from support.cli import ROOT
from support.sandbox import needs_sandbox

USER = 54321


def reachable(folders):
    """Shell commands that let anybody reach these folders, in a mount namespace of our own."""
    covered = set()
    for number, folder in enumerate(folders):
        yield f"mkdir $HOME/{number} && mount --rbind {shlex.quote(str(folder))} $HOME/{number}"
    for number, folder in enumerate(folders):
        if closed := [above for above in folder.parents if not above.stat().st_mode & 0o001]:
            if closed[-1] not in covered:
                covered.add(closed[-1])
                yield f"mount -t tmpfs -o mode=755 none {shlex.quote(str(closed[-1]))}"
            path = shlex.quote(str(folder))
            yield f"mkdir -p {path} && mount --rbind $HOME/{number} {path}"


if sys.platform == "linux" and os.geteuid() == 0:

    @needs_sandbox
    def test_every_promise_holds_for_an_ordinary_user():
        pytest = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider"]
        pytest.append(str(Path(__file__).with_name("test_promises.py")))
        script = [
            "umask 022",
            "mount -t tmpfs none $HOME",  # which anybody may write to
            *reachable([ROOT, Path(sys.prefix), Path(sys.base_prefix)]),
            f"cd {shlex.quote(str(ROOT))}",
            f"setpriv --reuid {USER} --regid {USER} --clear-groups {shlex.join(pytest)}",
        ]
        with tempfile.TemporaryDirectory(dir="/tmp") as home:
            done = subprocess.run(
                ["unshare", "--mount", "--propagation", "private", "sh", "-ec", "\n".join(script)],
                env={"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "CI": "1"},
                capture_output=True,
                text=True,
            )
        assert done.returncode == 0, done.stdout + done.stderr
        assert " passed" in done.stdout
