"""Checkouts of this repository, for comparing it with its last release."""

import subprocess
from pathlib import Path

RELEASE = "ee56aba"
ROOT = Path(__file__).parents[1]


def clone(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", commit], check=True)
    return folder
