"""The starter bots that `arena new` hands out, and what each needs of a machine."""

import os
from pathlib import Path
from typing import NamedTuple

# A wheel has proto/ and examples/ inside the package, and a checkout has them beside it.
_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "proto").is_dir() else _PACKAGE.parent


class Starter(NamedTuple):
    """The starter of one language. All of them make the same moves."""

    folder: str  # in examples/
    source: str
    needs: str = ""  # in words
    probe: str = ""  # This shell command prints the toolchain's version, or fails without one.
    oldest: tuple[int, ...] = ()  # the first version that can build it


STARTERS = {
    "python": Starter("file", "bot.py"),
    "cpp": Starter(
        "cpp",
        "bot.cpp",
        "g++ and nlohmann/json",
        f"g++ -dumpfullversion && g++ -MM -include nlohmann/json_fwd.hpp -x c++ {os.devnull}",
        (8,),
    ),
    "java": Starter("java", "Bot.java", "JDK 17 or later", "javac -J--version", (17,)),
    "node": Starter("javascript", "bot.js", "Node.js 18 or later", "node --version", (18,)),
    "rust": Starter("rust", "bot.rs", "Rust 1.63 or later", "rustc --version", (1, 63)),
}


def files(language: str) -> dict[str, bytes]:
    """A starter's code and, unless it is in Python, its `bot.toml`."""
    starter = STARTERS[language]
    names = [starter.source] if language == "python" else [starter.source, "bot.toml"]
    return {name: (_ROOT / "examples" / starter.folder / name).read_bytes() for name in names}


def protocol() -> dict[str, bytes]:
    """The .proto files, which explain what a bot in another language is sent."""
    found = sorted(_ROOT.glob("proto/arena/v1/*.proto"))
    return {path.relative_to(_ROOT).as_posix(): path.read_bytes() for path in found}
