"""The released commit, taken from git's history."""

import io
import os
import shutil
import subprocess
import tarfile

from support.cli import ROOT, require

RELEASE = "ee56aba"  # the first, whose clients must work for ever


def released_packages(folder):
    """Unpack the release. With the variables that this returns, `arena` is that release's."""
    git = require(shutil.which("git"), "git")
    command = [git, "-C", ROOT, "archive", RELEASE, "arena", "engine", "bots"]
    archive = subprocess.run(command, capture_output=True).stdout
    require(archive, f"The git history back to {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": os.pathsep.join(str(folder / part) for part in ("", "engine", "bots"))}
