"""What the tests of sandboxed bots share."""

import os
import shutil

import pytest

needs_sandbox = pytest.mark.skipif(
    not (shutil.which("bwrap") or os.environ.get("CI")), reason="bubblewrap is not installed"
)
