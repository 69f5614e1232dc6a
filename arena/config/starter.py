"""The folder that `arena new` writes: a bot from examples/, and a league for it."""

import contextlib
import json
import os
from pathlib import Path

import arena
from arena.errors import InputError
from arena.loading import paths, plugins
from arena.model.names import clean_name, name_key

LANGUAGES = ("python", "cpp", "node", "proto")

_OPPONENTS = ("random", "greedy", "miser", "builder", "valuer", "haggler", "closer", "planner")
_LEAGUE = """\
# Play it with:  arena run league.toml
# After an edit to your bot, only its games are played again.

name = {title}
seed = 1                # the same deals after each edit
games_per_bot = 160
anchor = "greedy"       # rated 1500

[[bots]]
name = {name}
{source}

# Its opponents, from the weakest to the strongest. Aim for the next one above you.
"""


def write_starter(folder: Path, language: str) -> list[Path]:
    """Write the files and return them. If any is there already, none is written."""
    files = {folder / name: content for name, content in _files(folder, language).items()}
    if taken := [path for path in files if os.path.lexists(path)]:
        raise InputError(f"{taken[0]} is there already, so nothing was written. Pick another name")
    written: list[Path] = []
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                written.append(path)
                file.write(content)
    except OSError as error:
        for path in written:
            with contextlib.suppress(OSError):
                path.unlink()
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from error
    return written


def _files(folder: Path, language: str) -> dict[str, bytes]:
    # A wheel has proto/ and examples/ inside the package, and a checkout has them beside it.
    package = Path(arena.__file__).parent
    root = package if (package / "proto").is_dir() else package.parent
    protos = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in sorted(root.glob("proto/arena/v1/*.proto"))
    }
    if language == "proto":
        return protos
    if language == "python":
        bot = (root / "examples/file/bot.py").read_bytes()
        return {"bot.py": bot, "league.toml": _league(folder, 'file = "bot.py"')}
    if language == "cpp":
        files = {n: (root / "examples/cpp" / n).read_bytes() for n in ("bot.cpp", "bot.toml")}
        return (
            files
            | {"league.toml": _league(folder, 'file = "."  # this folder: see bot.toml')}
            | protos
        )
    files = {n: (root / "examples/node" / n).read_bytes() for n in ("bot.js", "package.json")}
    return files | {"league.toml": _league(folder, 'command = "node bot.js"')} | protos


def _league(folder: Path, source: str) -> bytes:
    name = clean_name(paths.tidy(folder).name)
    if name_key(name) in plugins.built_in():
        raise InputError(f"a built-in bot is called {name_key(name)}. Pick another name")
    quoted = json.dumps(name, ensure_ascii=False)  # which TOML reads alike
    text = _LEAGUE.format(title=quoted, name=quoted, source=source)
    opponents = [bot for bot in _OPPONENTS if bot != name_key(name)]
    return (text + "".join(f'\n[[bots]]\nname = "{bot}"\n' for bot in opponents)).encode()
