"""What reading a bot's code tells, without running any of it: its imports, texts and classes."""

import ast
import functools
import glob
import re
import sys
import warnings
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from arena.programs import paths
from arena.programs.importing import RESERVED

JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts", ".mts")
SCRIPTS = {".py", *JAVASCRIPT, ".sh", ".rb", ".lua", ".pl", ".php"}

_MAX_SOURCE = 4 * 2**20  # a larger script counts, but is not searched
_USUAL_SOURCE = 2**16
_MAX_PATH = 250
_OURS = ("arena", "powergrid_bots")
_QUOTED = re.compile(r"""(?=["'`]([^"'`\0\n]{1,250})["'`])""")
_SHELL_WORD = re.compile(r"[\w.+/-]{1,250}")
# Code with one of these names can go on without a file, so its author would never hear of the loss.
_LOOKS = {"exists", "isfile", "is_file", "glob", "iglob", "rglob", "FileNotFoundError", "OSError"}


class _Python(NamedTuple):
    imports: list[tuple[int, str, tuple[str, ...]]]  # the leading dots, the module, and its names
    texts: set[str]
    patterns: set[str]
    bots: dict[str, set[str]]


def imported(
    path: Path, root: Path, package: str | None = None, reserved: Container[str] = RESERVED
) -> Iterator[Path]:
    """The modules under `root` that a Python file imports, or only those of one `package`."""
    for level, module, names in _python(path).imports:
        above = path.relative_to(root).parts[:-level] if level and root in path.parents else ()
        base = ".".join(filter(None, [*above, module]))
        for name in names or [""]:
            inner = name and module_files(f"{base}.{name}".lstrip("."), root, package, reserved)
            yield from inner or module_files(base, root, package, reserved)


def reached_from(files: list[Path], root: Path, package: str | None = None) -> set[Path]:
    """These Python files and all that they import, directly or not."""
    found: set[Path] = set()
    waiting = list(files)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += imported(path, root, package)
    return found


def module_files(
    name: str, root: Path, package: str | None = None, reserved: Container[str] = RESERVED
) -> list[Path]:
    """The files under `root` that `import name` runs. No file replaces a `reserved` module."""
    parts = name.split(".")
    local = parts[0] == package if package else parts[0] not in reserved
    if not local or not all(part.isidentifier() for part in parts):
        return []
    if parts[0] in sys.stdlib_module_names and not _files_of(root / parts[0]):
        return []  # a plain folder does not hide a standard module
    # A plugin's `__init__` lists all its bots, and an edit to one must not change the others.
    lengths = [len(parts)] if package else range(1, len(parts) + 1)
    return [file for n in lengths for file in _files_of(root.joinpath(*parts[:n]))]


def texts(path: Path) -> set[str]:
    """The texts in a script that may be paths. In a shell script, any word may be one."""
    if path.suffix.lower() == ".py":
        return _python(path).texts
    source = _source(path).decode(errors="replace")
    if path.suffix.lower() in SCRIPTS - {".sh"}:
        return set(_QUOTED.findall(source))
    words = set(_SHELL_WORD.findall(re.sub(r"(?m)^\s*#.*", "", source)))
    return words | {word.partition("/")[2] for word in words}  # as in "$HERE/engine"


def looked_for(path: Path) -> set[str]:
    """Patterns for the files that a Python script looks for, such as w*.json for f"w{n}.json"."""
    return _python(path).patterns


def bot_classes(path: Path) -> dict[str, set[str]]:
    """Each class that has a method `act` or extends a bot, with the names of its bases."""
    return _python(path).bots


def seems_a_bot(path: Path) -> bool:
    """Whether a file looks as if it defined a bot, even if it has a syntax error."""
    return bool(re.search(rb"class \w{1,200} ?\((arena\.)?Bot\)|def act\(", _source(path)))


def is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(1024)


def _source(path: Path) -> bytes:
    return path.read_bytes() if path.stat().st_size <= _MAX_SOURCE else b""


def _python(path: Path) -> _Python:
    source = _source(path) if path.suffix.lower() == ".py" else b""
    return _parsed_usual(source) if len(source) <= _USUAL_SOURCE else _parsed_large(source)


def _parsed(source: bytes) -> _Python:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        nodes = []  # loading the bot will say what is wrong, and the others can still play
    written = _texts(nodes)
    return _Python(list(_imports(nodes)), written, _patterns(nodes, written), _bots(nodes))


# Each file is asked about several times, and once more when the whole league has been read.
_parsed_usual = functools.lru_cache(maxsize=1024)(_parsed)
_parsed_large = functools.lru_cache(maxsize=64)(_parsed)


def _imports(nodes: list[ast.AST]) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    for node in nodes:
        match node:
            case ast.Import(names=names):
                yield from ((0, alias.name, ()) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield level, module or "", tuple(alias.name for alias in names)
            case ast.Call(
                func=ast.Name(id=function) | ast.Attribute(attr=function),
                args=[ast.Constant(value=str(name)), *_],
            ) if function in ("import_module", "__import__"):
                yield len(name) - len(name.lstrip(".")), name.lstrip("."), ()


def _texts(nodes: list[ast.AST]) -> set[str]:
    """A dictionary's key, or a word that something is compared with, is not taken for a path."""
    words: set[object] = set()
    for node in nodes:
        match node:
            case ast.Dict(keys=keys):
                words.update(keys)
            case ast.Subscript(slice=key):
                words.add(key)
            case ast.Compare(left=left, comparators=others):
                words.update([left, *others])
    constants = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in words)
    return {text for text in constants if isinstance(text, str) and 0 < len(text) <= _MAX_PATH}


def _patterns(nodes: list[ast.AST], written: set[str]) -> set[str]:
    names = (getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes)
    if _LOOKS.isdisjoint(names):
        return set()
    patterns = {text for text in written if "*" in text}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            parts = (
                glob.escape(str(part.value)) if isinstance(part, ast.Constant) else "*"
                for part in node.values
            )
            patterns.add("".join(parts).removeprefix("*/"))  # As in f"{HERE}/w{n}.json".
    # Only a file's suffix tells a name from a sentence.
    return {each for each in patterns if re.fullmatch(r"[^\0]+\.\w+", each)}


def _bots(nodes: list[ast.AST]) -> dict[str, set[str]]:
    known = {"Bot", *_OURS}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] in _OURS:
            known.update(alias.asname or alias.name for alias in node.names)
    bots: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.ClassDef) and node.bases and not node.col_offset:
            bases = {n.id for base in node.bases for n in ast.walk(base) if isinstance(n, ast.Name)}
            if bases & known or any(getattr(item, "name", "") == "act" for item in node.body):
                bots[node.name] = bases
                known.add(node.name)
    return bots


def _files_of(stem: Path) -> list[Path]:
    for source in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
        if paths.is_file(source):
            return [source]
    patterns = (f"{stem.name}{tag}.{suffix}" for tag in ("", ".*") for suffix in ("so", "pyd"))
    return [path for each in patterns for path in stem.parent.glob(each) if paths.is_file(path)]
