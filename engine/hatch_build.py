"""Compile the engine and the built-in bots with mypyc while a wheel is built.

The work is done on a copy, and never for an editable install, so a checkout holds no compiled
module that could go stale. Only a missing C compiler gives a plain-Python wheel: any other failure
stops the build.
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGES = ("engine/powergrid", "bots/powergrid_bots", "arena")
COMPILED = (
    "powergrid/core/*.py",
    "powergrid/rules/*.py",
    "powergrid/written/*.py",
    "powergrid/fields.py",
    "powergrid/moves.py",
    "powergrid/parts.py",
    "powergrid/position.py",
    "powergrid/state.py",
    "powergrid/rl/actions.py",
    "powergrid/rl/features.py",
    "powergrid/rl/limits.py",
    "powergrid_bots/**/*.py",
)
# One group, so that the bots call the engine as C calls C. What the modules import from outside it
# is read for its types only: the build's environment lacks the libraries that `arena` needs.
COMPILE = """
import sys
from mypyc.build import mypycify
from setuptools import setup
flags = ["--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
modules = mypycify([*flags, *{sources}], group_name="powergrid._native", debug_level="0")
if sys.platform != "win32":  # a fused multiply-add rounds unlike Python, and bots would differ
    for module in modules:
        module.extra_compile_args.append("-ffp-contract=off")
setup(name="native", packages=[], ext_modules=modules)
"""
PROBE = """
from setuptools import Extension, setup
setup(name="probe", packages=[], ext_modules=[Extension("probe", ["probe.c"])])
"""


class CompileHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        folder = Path(self.scratch.name)
        (folder / "probe.c").write_text(
            "#include <Python.h>\nvoid *PyInit_probe(void) {return 0;}\n"
        )
        if _build(PROBE, folder, "probe").returncode != 0:
            self.app.display_warning(
                "No C compiler or Python headers: the engine stays plain Python."
            )
            return
        for package in PACKAGES:
            source = Path(self.root, package)
            shutil.copytree(
                source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__")
            )
        sources = sorted(
            path.relative_to(folder).as_posix()
            for pattern in COMPILED
            for path in folder.glob(pattern)
            if path.name != "__init__.py"
        )
        done = _build(COMPILE.format(sources=sources), folder, "native")
        if done.returncode != 0:
            raise RuntimeError(f"mypyc could not compile the engine:\n{done.stdout}{done.stderr}")
        for module in (folder / "native").rglob(f"*{sysconfig.get_config_var('EXT_SUFFIX')}"):
            build_data["force_include"][str(module)] = module.relative_to(
                folder / "native"
            ).as_posix()
        build_data.update(infer_tag=True, pure_python=False)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def _build(script: str, folder: Path, target: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", script, "build_ext", "--build-lib", target]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)
