"""`make quick` starts no process, whatever tests are added."""

import os
import shutil
import subprocess
import sys

from support.cli import ROOT

TESTS = """
import subprocess, sys, threading
import pytest

def test_in_process():
    pass

def test_with_a_process():
    subprocess.run([sys.executable, "-c", "open('started', 'w')"])

def test_with_a_process_from_a_thread():
    threading.Thread(target=test_with_a_process).start()
    threading.Event().wait(60)

@pytest.mark.slow
def test_slow():
    pass
"""


def test_quick_skips_a_test_before_it_starts_a_process(tmp_path):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_kinds.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "--quick"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "1 passed, 3 skipped" in done.stdout
    assert not (tmp_path / "started").exists()
