"""Finding the files that a bot brings. They are all that it has, and all count as its version.

A folder brings all that it holds. A Python file or a command brings what it imports and what it
names. docs/bots.md has the rules. Whatever is collected is copied to backups, nodes and servers,
and shown to the bot, so it never includes results, logs, leagues, secrets or litter.
"""

import contextlib
import glob
import itertools
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from arena.errors import InputError
from arena.model.bots import Program, split_flag
from arena.programs import paths, sources
from arena.programs.importing import RESERVED

MAX_FILES = 10_000  # of one bot
WILDCARD = re.compile(r"[*?[]")
LIBRARIES = "node_modules"
CODE = sources.SCRIPTS | {".jl", ".r", ".go", ".java", ".jar", ".dll", ".exe", ".wasm", ".pyz"}

_LITTER = ("__pycache__", "__MACOSX")
_OF_A_LEAGUE = (".db-wal", ".db-shm", ".logs", ".bundles", ".botdata")
_UNLESS_NAMED = (".db", ".bak", ".key")
_SECRET_SUFFIXES = (".secrets", ".p12", ".pfx")
_BUILD_SETTINGS = (".cargo", ".mvn")  # the hidden folders that a build needs
_VENDORED = ".cargo-checksum.json"  # Cargo refuses a copied crate that lacks any of its files
_OBJECTS = (".o", ".obj", ".class")
_BUILD_TREES = ("CACHEDIR.TAG", "CMakeCache.txt")  # Cargo's target/ has the first
_SEARCHED = 2**16  # bytes at the start of a file
_RESULTS = re.compile(rb"SQLite format 3\0.{52}PGAr|PK.{0,190}results\.db", re.DOTALL)
_SECRET = re.compile(
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(\s+|\\n)[\w+/-]{8}|pga_[0-9a-f]{48}"
)
_LEAGUE = re.compile(
    rb"^\s*(\[\[\s*bots\s*]]|\[\s*server\s*]|bots\s*=)", re.MULTILINE | re.IGNORECASE
)
_PYTHON = re.compile(r"python[0-9.]*(exe)?")
# These find a program's files by conventions of their own.
_SEARCHERS = {"cargo", "dotnet", "go", "gradle", "java", "make", "mvn", "npm", "npx", "yarn"}
_SYSTEM = ("/bin", "/nix", "/opt", "/snap", "/usr")
_MAX_NAMED_FOLDER = 256 * 2**20  # bytes; a word in the code may be a folder's name by chance
_MAX_SEARCHED_PROGRAM = 256 * 2**20


class ImportsRival(InputError):
    """A confined bot imports the file of another bot, which its sandbox must not show."""


class Collector:
    """The files of one bot that works in `home`, as they are found.

    A `confined` bot gets nothing from outside its folder, `root`, unless its entry names it.
    `rivals` are the files and folders of the league's other bots.
    """

    def __init__(
        self, home: Path, root: Path, *, confined: bool = False, rivals: Collection[Path] = ()
    ) -> None:
        self.home = home
        self.files: set[Path] = set()
        self.data: set[Path] = set()  # those that count even when a label stands for the code
        self.links: dict[str, Path] = {}
        self.paths: dict[str, Path] = {}  # by how they were written, if not from `home`
        self._root, self._confined, self._rivals = root, confined, rivals
        self._followed: set[Path] = set()
        self._reserved: Collection[str] = RESERVED
        self._runs_searcher = False  # True if a script runs one of the `_SEARCHERS`.

    def add_included(self, files: Iterable[Path]) -> None:
        for path in files:
            if self._add(path):
                self.data.add(path)

    def add_named(self, value: object, places: Iterable[Path], *, trusted: bool) -> None:
        """Add what options or variables name. A relative path is tried in each of the `places`."""
        for text in _texts_in(value):
            for place in (self.home, *places):
                path = paths.tidy(place / text)
                if (trusted or self._may_bring(path)) and (found := self._named_by(text, path)):
                    self.add_included(found)
                    if place != self.home or Path(text).is_absolute():
                        self.paths[text] = path
                    break

    def add_program(self, program: Program, *, whole: bool, listed: bool) -> None:
        """`whole` is for a bot that has its folder already, and `listed` for one with `include`."""
        if program.file:
            self._follow(self.home / program.file, self.home)
        elif program.build:
            self._add_sources(program, whole=whole, listed=listed)
        elif not (self._add_command(program.command) or whole or (self._confined and listed)):
            files = self._shared_folder("which files it needs cannot be told from its command")
            found = _without_build_trees(files, self.home)
            self.files.update(path for path in found if not self._is_rivals(path))
        if program.command:
            self._link_libraries()

    def _add_sources(self, program: Program, *, whole: bool, listed: bool) -> None:
        if listed and not whole:
            words = [*re.split(r"""[\s"';&|<>()=]+""", program.build), *program.command]
            for word in words:
                if word and not Path(word).anchor and ".." not in word:
                    names = glob.glob(word, root_dir=self.home)  # noqa: PTH207
                    named = (paths.tidy(self.home / name) for name in names)
                    self.files.update(p for p in named if paths.is_file(p) and self._may_bring(p))
        elif not whole:
            self.files |= self._shared_folder("its build would see all of the league's folder")
        self.files = _without_products(self.files, self.home, program.command[0])
        self.data.clear()  # these are its code

    def _shared_folder(self, why: str) -> set[Path]:
        if self._confined:
            raise InputError(
                f"{why}. Give it a folder of its own with a bot.toml, list its sources in include, "
                "or write sandbox = false if you trust it"
            )
        return files_in(self.home, without=[LIBRARIES])

    def _add_command(self, words: tuple[str, ...]) -> bool:
        """Add the files that a command names. Returns whether those are all that it needs."""
        program, *arguments = words
        python = bool(_PYTHON.fullmatch(Path(program).name))
        # A command's Python takes any module from beside its script, such as the `arena.v1` that
        # protoc writes. Only a checkout of the arena itself is not the bot's own.
        self._reserved = ["arena"] if paths.is_file(self.home / "arena/__init__.py") else []
        told = python or Path(program).stem == "arena"
        for before, word in zip(words, arguments, strict=False):
            text = re.split(r"(?<=\.py):", split_flag(word)[1])[0]  # as in `arena host bot.py:Mine`
            path = paths.tidy(self.home / text)
            if python and before == "-m":
                for module in sources.module_files(f"{word}.__main__", self.home):
                    self._follow(module, self.home)
            elif self._add_word(text, path) and _is_runnable(path):
                self._follow(path, path.parent)
                told = True
        if Path(program).name != program:
            path = paths.tidy(self.home / program)
            if not (python or is_installed(path)):
                told = self._add_word(program, path)
                self._follow(path, path.parent)
            elif not (told or self._confined or LIBRARIES in path.parts):
                self.files.add(path)  # it runs where it is installed, and a new release counts
                told = True
        # Java runs a jar or a source file alone. The others look for more files themselves.
        alone = Path(program).name == "java" and not {"-cp", "-classpath"} & set(words)
        searches = Path(program).name in _SEARCHERS and not alone
        return told and not (searches or self._runs_searcher)

    def _add_word(self, text: str, path: Path) -> bool:
        """Add what one word of a command names. Returns whether that is a file."""
        if self._confined and not self._may_bring(path):
            if paths.is_file(path) and path.suffix.lower() in CODE and not is_installed(path):
                self._check_inside(path)
            return False
        found = [] if is_installed(path) else self._named_by(text, path)
        for file in found:
            self._add(file)
        if found and Path(text).is_absolute():
            self.paths[text] = path
        return found == [path]

    def _named_by(self, text: str, path: Path) -> list[Path]:
        """The files at a path that an entry or a command has."""
        if not text.strip("./\\") or _is_the_arenas(path):
            return []
        if paths.is_file(path):
            return [path]
        if not paths.is_folder(path) or self.home.is_relative_to(path):
            return []
        # A folder elsewhere may be for the bot's output, so it is brought only by `include`.
        listed = [file for file in self.files if path in file.parents]
        if listed or (Path(text).is_absolute() and self.home not in path.parents):
            return listed
        return list(files_in(path))

    def _follow(self, start: Path, root: Path) -> None:
        """Add a script or a program, with all that it imports or names, directly or not."""
        waiting = [start]
        while waiting:
            if (path := waiting.pop()) in self._followed:
                continue
            self._check_inside(path)
            self._followed.add(path)
            self.files.add(path)
            if len(self._followed) > MAX_FILES:
                raise InputError(f"the bot imports over {MAX_FILES:,} local files")
            waiting += filter(self._may_import, sources.imported(path, root, None, self._reserved))
            for named in self._named_in(path):
                if _is_runnable(named):
                    waiting.append(named)
                else:
                    self._add(named)

    def _named_in(self, script: Path) -> Iterator[Path]:
        """The files whose names are written in a script, or compiled into a program."""
        suffix = script.suffix.lower()
        texts = self._compiled_names(script) if sources.is_binary(script) else sources.texts(script)
        # As in `Path(__file__).with_suffix(".npz")`, or `__file__ + ".npz"`.
        suffixes = [text for text in texts if re.fullmatch(r"\.\w+", text)]
        texts = texts | {name + text for name in (script.stem, script.name) for text in suffixes}
        if suffix in sources.JAVASCRIPT:
            texts = {*texts, "package.json"}
            endings = ["", *sources.JAVASCRIPT, ".json", "/index.js"]
        elif suffix in sources.SCRIPTS - {".py", ".sh"}:
            endings = ["", suffix]  # as in `require "tools"`
        else:
            endings = [""]
            self._runs_searcher |= suffix != ".py" and not _SEARCHERS.isdisjoint(texts)
        for place in {self.home, script.parent}:
            for text in texts:
                for ending in endings:
                    if paths.exists(f"{place / text}{ending}"):
                        yield from self._at(text + ending, place, texts)
            if not self._confined:  # A pattern could match the data of other people's bots.
                yield from self._matching(sources.looked_for(script), place)

    def _matching(self, patterns: set[str], place: Path) -> Iterator[Path]:
        """The data in or below a folder that these patterns match."""
        for pattern in patterns:
            parts = Path(re.sub(r"\*+", "*", pattern)).parts
            if not Path(pattern).anchor and ".." not in parts:
                for path in matches(parts, place, MAX_FILES):
                    if paths.is_file(path) and self._may_bring(path) and not _is_runnable(path):
                        yield path

    def _at(self, text: str, place: Path, texts: set[str]) -> list[Path]:
        """The files that a text in a script stands for."""
        path = paths.tidy(place / text)
        elsewhere = Path(text).is_absolute() and self._root not in path.parents
        if elsewhere or self.home.is_relative_to(path) or LIBRARIES in path.parts:
            return []
        if not self._may_bring(path) or is_installed(path):
            return []
        if paths.is_file(path):
            return [path]
        # For `Path("nets") / "best.npz"`, the other files in that folder are not wanted.
        found = {path / name for name in texts if Path(name).name == name}
        if not (files := set(filter(paths.is_file, found))):
            with contextlib.suppress(InputError):  # it has too many
                files = files_in(path, without=[LIBRARIES])
            if sum(file.stat().st_size for file in files) > _MAX_NAMED_FOLDER:
                return []
        return list(filter(self._may_bring, files))

    def _compiled_names(self, program: Path) -> set[str]:
        """Compilers run their texts together, so the folder's names are looked for in the bytes."""
        if program.stat().st_size > _MAX_SEARCHED_PROGRAM:
            return set()
        data = program.read_bytes()
        names = (f"{p.name}/" if p.is_dir() else p.name for p in self.home.iterdir())
        return {name for name in names if set(name) & set("./") and os.fsencode(name) in data}

    def _may_import(self, module: Path) -> bool:
        if module in self.files or module not in self._rivals:
            return True
        if module.stem in sys.stdlib_module_names:  # A team may be called "statistics".
            return False
        if self._confined:
            fix = "To allow that, list the file in include"
            raise ImportsRival(f"it imports another bot, {module.name}. {fix}")
        return True

    def _may_bring(self, path: Path) -> bool:
        """Whether the bot may have this for no better reason than that its own files name it."""
        if _is_the_arenas(path):
            return False
        if not self._confined:
            return True
        inside = paths.exists(path) and paths.is_inside(path, self._root)
        return inside and not self._is_rivals(path.resolve()) and not self._is_rivals(path)

    def _is_rivals(self, path: Path) -> bool:
        above = (each for each in (path, *path.parents) if not self.home.is_relative_to(each))
        return any(each in self._rivals for each in above)

    def _check_inside(self, path: Path) -> None:
        """Somebody else's bot must not bring this machine's files into its bundle."""
        if self._confined and path not in self.data and not paths.is_inside(path, self._root):
            raise InputError(
                f"the bot uses {path}, which leads out of its folder. Put the file there, "
                "or name a program without its path"
            )

    def _add(self, path: Path) -> bool:
        """Returns False for a secret, which is never copied. A trusted bot gets a link to it."""
        if path.suffix.lower() in sources.SCRIPTS or not is_secret(path):
            self.files.add(path)
            return True
        self._link(path, path)
        return False

    def _link(self, place: Path, target: Path) -> None:
        if not self._confined:
            self.links[Path(os.path.relpath(place, self.home)).as_posix()] = target

    def _link_libraries(self) -> None:
        """Node looks for packages beside each script, and then in the folders above it."""
        if self._confined or any(LIBRARIES in path.parts for path in self.files):
            return
        scripts = (path for path in self.files if path.suffix in sources.JAVASCRIPT)
        for folder in {self.home, *(script.parent for script in scripts)}:
            nearest = (above / LIBRARIES for above in (folder, *folder.parents))
            if found := next(filter(paths.is_folder, nearest), None):
                self._link(folder / LIBRARIES, found)


def is_secret(path: Path) -> bool:
    """Whether this is a server's secrets, a private key, a `.env`, or has an entrant's token."""
    real = path.resolve()
    if real.suffix.lower() in _SECRET_SUFFIXES or real.name.split(".")[:2] == ["", "env"]:
        return True
    return bool(_SECRET.search(_start(path)))


def _is_the_arenas(path: Path) -> bool:
    """Whether this is a league file, or something that a run writes."""
    if path.suffix == ".log" or any(part.endswith(_OF_A_LEAGUE) for part in path.parts[-3:]):
        return True
    if path.suffix == ".db" and paths.is_file(path.with_suffix(".toml")):
        return True
    start = _start(path) if paths.is_file(path) else b""
    return bool(_RESULTS.match(start) or (path.suffix.lower() == ".toml" and _LEAGUE.search(start)))


def needs_listing(name: str) -> bool:
    """Whether a file of this relative path belongs to a folder only if its `include` says so."""
    parts = name.split("/")
    return any(part.startswith(".") or part.endswith((*_UNLESS_NAMED, ".log")) for part in parts)


def files_in(folder: Path, *, without: Iterable[str] = ()) -> set[Path]:
    """What belongs to a bot that brings this folder. A link counts only if it stays inside."""
    files = set(itertools.islice(_walk(folder, {*without, *_LITTER}), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(
            f"{folder} has more than the limit of {MAX_FILES:,} files. "
            "Give the bot a folder of its own"
        )
    return files


def _without_products(files: set[Path], folder: Path, program: str) -> set[Path]:
    """Leave out what a build by hand has made. In the copy, `make` would take it as up to date."""
    made = paths.tidy(folder / program)
    programs = {p for p in (made, Path(f"{made}.exe")) if p in files and sources.is_binary(p)}
    return {p for p in _without_build_trees(files, folder) - programs if p.suffix not in _OBJECTS}


def _without_build_trees(files: set[Path], folder: Path) -> set[Path]:
    trees = {path.parent for path in files if path.name in _BUILD_TREES} - {folder}
    return {path for path in files if trees.isdisjoint(path.parents)}


def included(text: str, folder: Path) -> list[Path]:
    """The files that a path, a folder or a pattern of `include` stands for.

    A league's own files never match, or every run would make the bot a new version.
    """
    path = paths.locate(text, folder)
    if path.is_dir():
        found = matches(("**", "*"), path, MAX_FILES)
    elif WILDCARD.search(text) and not path.exists():
        found = matches(paths.typed_path(text).parts, folder, MAX_FILES)
    else:
        return [paths.existing_file(text, folder)]
    if files := [match for match in found if match.is_file() and not _is_the_arenas(match)]:
        return files
    raise InputError(f"there are no files at {path}")


def matches(parts: tuple[str, ...], folder: Path, limit: int) -> list[Path]:
    """Hidden files, what runs write, and what Python and macOS leave behind, do not match."""

    def is_wanted(name: str) -> bool:
        return not any(part in _LITTER or part.endswith(_OF_A_LEAGUE) for part in Path(name).parts)

    pattern = str(Path(*parts))
    names = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    found = list(itertools.islice(filter(is_wanted, names), limit + 1))
    if len(found) > limit:
        raise InputError(f"{folder / pattern} matches more than the limit of {limit:,} files")
    return sorted(paths.tidy(folder / name) for name in found)


def _walk(folder: Path, left_out: set[str]) -> Iterator[Path]:
    def stays_inside(path: Path) -> bool:
        return not path.is_symlink() or (path.exists() and paths.is_inside(path, folder))

    def is_wanted(path: Path) -> bool:
        hidden = path.name.startswith(".") and path.name not in _BUILD_SETTINGS
        if hidden or path.name in left_out or path.name.endswith(_UNLESS_NAMED):
            return False
        if path.parent.name == ".cargo" and path.stem == "credentials":
            return False
        if not stays_inside(path) or _is_the_arenas(path):
            return False
        if path.is_file():
            return not is_secret(path)
        loops = path.is_symlink() and any(map(path.samefile, path.parents))
        return path.is_dir() and not (loops or (path / "pyvenv.cfg").exists())

    for root, inner, names in os.walk(folder, followlinks=True):
        here = Path(root)
        if _VENDORED in names:
            inner.clear()
            yield from (p for p in here.rglob("*") if p.is_file() and paths.is_inside(p, here))
        else:
            inner[:] = [name for name in inner if is_wanted(here / name)]
            yield from (here / name for name in names if is_wanted(here / name))


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_SEARCHED)
    # PowerShell's `>` writes UTF-16.
    return start.replace(b"\0", b"") if start.startswith((b"\xff\xfe", b"\xfe\xff")) else start


def is_installed(path: Path) -> bool:
    """Whether this is a program of the system, of a virtual environment, or of a Node package."""
    if LIBRARIES in path.parts or any(paths.is_file(p / "pyvenv.cfg") for p in path.parents[:2]):
        return True
    return path.parent.name in ("bin", "sbin") and any(map(path.is_relative_to, _SYSTEM))


def _is_runnable(path: Path) -> bool:
    return path.suffix.lower() in CODE or os.access(path, os.X_OK)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and "\0" not in value:
        yield split_flag(value)[1]
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
