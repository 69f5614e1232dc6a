"""Compile the modules named on the command line with mypyc, into the folder `native`.

hatch_build.py runs this in a copy of the sources. mypyc alone would give the C compiler one huge
file, which keeps one core busy for two minutes. Here the C is split into a few parts that compile
side by side, and only what runs often is optimised. After a change here, run the `engine`, `rl`
and `install` benchmarks.
"""

import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mypyc.build import mypycify
from mypyc.ir.ops import ERR_NEVER
from mypyc.ir.rtypes import float_rprimitive, int64_rprimitive
from mypyc.primitives.registry import function_op
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SELDOM_CALLED = ("written.pieces", "written.reader", "written.writer", "fields")
# Each part's optimisation level and the beginnings of its modules' names, largest part first. The
# first takes all other modules and mypyc's runtime. Functions are inlined only within a part.
PARTS = (
    ("-O3", ()),
    ("-O2", ("powergrid_bots.planning.", "powergrid_bots.searching.")),
    ("-O1", (*(f"powergrid.{name}" for name in SELDOM_CALLED), "powergrid_bots.")),
    ("-O2", ("powergrid.rl.actions", "powergrid.rl.limits", "powergrid.packing")),
)
# These C functions are half of the code, and are not optimised: what runs once, on import, and
# the ways in from Python to the packages that only compiled code calls.
ON_IMPORT = r"\w+__top_level__|CPyExec_\w+|C?PyInit\w+|CPyGlobalsInit|exec_\w+__mypyc"
FROM_PYTHON = r"CPyPy_\w+|(?!CPyDef_)\w+_[gs]et_\w+"
INNER_PACKAGES = (
    "powergrid.core.",
    "powergrid.rules.",
    "powergrid_bots.planning.",
    "powergrid_bots.searching.",
)
PRELUDE = """
#if defined(__clang__)
#define NOT_OPTIMISED __attribute__((optnone))
#elif defined(__GNUC__)
#define NOT_OPTIMISED __attribute__((optimize("O0")))
#else
#define NOT_OPTIMISED
#endif
"""
MYPY_FLAGS = (
    "--config-file=",  # not the user's own
    "--no-site-packages",
    "--ignore-missing-imports",
    "--follow-imports=silent",
)


class BuildInParts(build_ext):
    """mypyc's extensions are one library, and for each module a small loader that opens it."""

    def build_extensions(self) -> None:
        library, *loaders = self.extensions
        library.include_dirs += sorted({str(Path(source).parent) for source in library.sources})
        packages: dict[str, list[Extension]] = {}
        for loader in loaders:
            packages.setdefault(loader.name.rpartition(".")[0], []).append(loader)
        if self.compiler.compiler_type == "msvc":
            self.compiler.initialize()  # or the threads would race to do it
        else:
            for extension in self.extensions:
                extension.extra_compile_args = _unix_flags(extension.extra_compile_args)
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            parts = [threads.submit(self._compile, library, *p) for p in _parts(library.sources)]
            list(threads.map(self._build_loaders, packages.values()))
        library.sources, library.extra_objects = [], [part.result() for part in parts]
        self.build_extension(library)

    def _compile(self, library: Extension, level: str, source: str) -> str:
        flags = library.extra_compile_args + [level] * (self.compiler.compiler_type != "msvc")
        [made] = self.compiler.compile(
            [source], self.build_temp, include_dirs=library.include_dirs, extra_postargs=flags
        )
        return made

    def _build_loaders(self, loaders: list[Extension]) -> None:
        """Build one file that can load any of a package's modules, and copy it to each name.

        Building them one by one would take ten seconds.
        """
        first, *others = loaders
        with Path(f"{first.name}.c").open("w", encoding="utf-8") as source:
            for number, loader in enumerate(loaders):
                text = Path(loader.sources[0]).read_text("utf-8")
                source.write(text.replace("PyInit___init__", f"unused{number}"))
        first.sources = [source.name]
        self.build_extension(first)
        for other in others:
            shutil.copy(self.get_ext_fullpath(first.name), self.get_ext_fullpath(other.name))


def _unix_flags(flags: list[str]) -> list[str]:
    # Looking for warnings takes a fifth of the compiler's time, and a new one must not stop an
    # install. A fused multiply-add rounds unlike Python, and the bots would play differently.
    return [*(flag for flag in flags if flag != "-Werror"), "-Wno-all", "-ffp-contract=off"]


def _parts(sources: list[str]) -> list[tuple[str, str]]:
    """Join mypyc's C files into one for each part. Returns the parts' levels and paths."""
    texts = [PRELUDE] * len(PARTS)
    for source in map(Path, sources):
        module = source.stem.removeprefix("__native_").replace("___", ".")
        part = next((n for n, (_, names) in enumerate(PARTS) if module.startswith(names)), 0)
        rare = f"{ON_IMPORT}|{FROM_PYTHON}" if module.startswith(INNER_PACKAGES) else ON_IMPORT
        definition = rf"^(?:static )?\w+[ *\n]+(?:{rare})\(.*\)\s\{{"
        text = source.read_text("utf-8")
        texts[part] += re.sub(definition, r"NOT_OPTIMISED \g<0>", text, flags=re.MULTILINE) + "\n"
    for number, text in enumerate(texts):
        Path(f"part{number}.c").write_text(text, "utf-8")
    return [(level, f"part{number}.c") for number, (level, _) in enumerate(PARTS)]


if __name__ == "__main__":
    # Without this, `float(n)` first makes a Python int of an i64, which slows the bots by a sixth.
    function_op(
        "builtins.float", [int64_rprimitive], float_rprimitive, "(double)", ERR_NEVER, priority=2
    )
    # One group, so that the bots call the engine as C calls C.
    extensions = mypycify(
        [*MYPY_FLAGS, *sys.argv[1:]],
        group_name="powergrid._native",
        debug_level="0",
        multi_file=True,
    )
    setup(
        name="native",
        packages=[],
        ext_modules=extensions,
        cmdclass={"build_ext": BuildInParts},
        script_args=["build_ext", "--build-lib", "native"],
    )
