"""What the text of bots shows: copies that were renamed or reformatted, and subclasses.

Code is cut into tokens, without comments or layout. In each run of tokens a name is replaced by
the distance to its last use, so renaming changes nothing. Runs that we hand out do not count.
"""

import ast
import functools
import inspect
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arena.programs import plugins, starters
from arena.programs.description import BOT_TOML
from arena.programs.store import Store
from arena.reports.audit.evidence import Sign
from arena.results.rows import Entrant, is_digest
from powergrid import Plant, Player, View

_RUN = 16  # tokens
_MIN_RUNS = 100  # Less than about fifteen lines may be the same by chance.
_COPIED = 0.7  # of the smaller bot's own runs
_MAX_FILE, _MAX_BOT = 200_000, 1_000_000  # bytes. A larger file is a library, or was generated.
_PROSE = (".md", ".txt", ".rst", ".pdf")
_LIBRARY = re.compile(r"(^|/)(vendor|third_party|node_modules|gen|generated)/|_pb2|[._]pb\.")

# No pattern can go back over the text, which is a stranger's. An unclosed one ends with the file.
_COMMENTS = {
    r"""\#.*+|\"\"\"(?s:.*?)(?:\"\"\"|\Z)|'''(?s:.*?)(?:'''|\Z)""": ".py .rb .sh .pl .r .jl",
    r"//.*+|/\*(?s:.*?)(?:\*/|\Z)": ".c .h .cc .cpp .cxx .hpp .cs .go .java .kt .scala .swift .rs "
    ".zig .dart .php .js .mjs .cjs .ts .mts",
    r"--.*+": ".hs .lua",
    r"(?!)": ".ml .fs .clj .lisp .scm .rkt .ex .exs .erl .nim .pas .f90",
}
# Brackets and separators are left out, since formatters add and remove them.
_TOKEN = r"""("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|\w++|[^\s(){},;\\])"""
_PATTERNS = {
    suffix: re.compile(f"{comment}|{_TOKEN}")
    for comment, suffixes in _COMMENTS.items()
    for suffix in suffixes.split()
}
# Nobody can rename these, so a change of one is a change of play.
_FIELDS = {*dir(View), *dir(Player), *dir(Plant)}
_WEIGHTS = np.random.default_rng(0).integers(2**62, size=_RUN) * 2 + 1


class _Source:
    """One file of code. `whole` is equal for files that differ only in names and layout."""

    def __init__(self, name: str, data: bytes) -> None:
        pattern = _PATTERNS[PurePosixPath(name).suffix.lower()]
        found = pattern.findall(data.decode("utf-8-sig", "replace"))
        tokens = [token.replace("'", '"') for token in found if token]
        last: dict[str, int] = {}
        gaps, marks = [], []
        for place, token in enumerate(tokens):
            is_ours = token in _FIELDS and tokens[place - 1] == "."
            is_name = token.isidentifier() and not is_ours
            gaps.append(place - last.get(token, place) if is_name else 0)
            marks.append(0 if is_name else hash(token))
            if is_name:
                last[token] = place
        # In a few lines the names are all that there is: `Search` is not `Planner` renamed.
        self.whole = hash((*gaps, *marks) if len(tokens) >= _MIN_RUNS else tuple(tokens))
        self.is_empty = not tokens
        self.runs: set[int] = set()
        if len(tokens) >= _RUN:
            windows = sliding_window_view(np.array(gaps), _RUN)
            inside = np.where(windows <= np.arange(_RUN), windows, 0)
            runs = (inside + sliding_window_view(np.array(marks), _RUN)) @ _WEIGHTS
            self.runs = set(runs.tolist())


@dataclass
class Code:
    """A bot's text. `digests` has an entry for each file, and none if we lack its files."""

    digests: frozenset[object] = frozenset()
    version: str = ""  # if it is a digest of the code
    runs: dict[int, str] = field(default_factory=dict)  # its own, each with its file
    is_starter: bool = False
    built_in: list[tuple[str, Sign]] = field(default_factory=list)


def read_code(bot: Entrant, store: Store) -> Code:
    """Raises `ArenaError` or `OSError` if the store has lost its files."""
    version = str(bot.details.get("code") or bot.key[1])  # A dialled-in bot's client gives this.
    code = Code(version=version if is_digest(version) else "")
    if not bot.bundle:
        return code
    files = [entry for entry in store.bundle(bot.bundle).files if entry.size]
    sources, budget = {}, _MAX_BOT
    for entry in sorted(files, key=lambda entry: entry.size):
        suffix = PurePosixPath(entry.path).suffix.lower()
        fits = entry.size <= min(_MAX_FILE, budget)
        if suffix in _PATTERNS and fits and not _LIBRARY.search(entry.path):
            budget -= entry.size
            data = store.file(entry.digest).read_bytes()
            sources[entry.path] = _Source(entry.path, data)
            if suffix == ".py":
                code.built_in += _subclasses(entry.path, data)
    starter_files, handed_out, bots = _ours()
    read = {source.whole for source in sources.values() if not source.is_empty}
    # Programs and data count too, or two bots with one script to start them would be the same.
    rest = {e.digest for e in files if e.path not in sources and not _is_beside(e.path)}
    code.digests = frozenset(read | rest)
    code.is_starter = bool(read) and read <= starter_files
    runs = {run: path for path, source in sources.items() for run in source.runs}
    code.runs = {run: path for run, path in runs.items() if run not in handed_out}
    for name, theirs in bots.items():
        pasted = Counter(runs[run] for run in theirs if run in runs)
        if (share := pasted.total() / len(theirs)) >= _COPIED:
            words = f"{pasted.most_common(1)[0][0]} holds {share:.0%} of the code of {name}."
            code.built_in.append((name, Sign("text", share, words)))
    return code


def drop_common(codes: Iterable[Code]) -> None:
    """Forget the runs that most bots have, and five at least: the course gave those out."""
    codes = list(codes)
    holders = Counter(run for code in codes for run in code.runs)
    common = {run for run, count in holders.items() if count >= max(5, len(codes) / 2)}
    for code in codes:
        code.runs = {run: path for run, path in code.runs.items() if run not in common}


def is_same(one: Code, other: Code) -> bool:
    by_version = bool(one.version) and one.version == other.version
    return by_version or (bool(one.digests) and one.digests == other.digests)


def compare(one: Code, other: Code) -> Sign | None:
    if is_same(one, other):
        return Sign("text", 1.0, "Their code is the same, but for names, comments and layout.")
    shared = one.runs.keys() & other.runs.keys()
    if len(shared) < max(_MIN_RUNS, _COPIED * min(len(one.runs), len(other.runs))):
        return None
    share = len(shared) / min(len(one.runs), len(other.runs))
    [(files, _)] = Counter((one.runs[run], other.runs[run]) for run in shared).most_common(1)
    words = (
        f"{share:.0%} of what the smaller adds to the starter is in the other too, but for names, "
        f"comments and layout. Most is in {files[0]} and {files[1]}."
    )
    return Sign("text", share, words)


def _is_beside(path: str) -> bool:
    file = PurePosixPath(path)
    return file.name == BOT_TOML or file.suffix.lower() in _PROSE


@functools.cache
def _ours() -> tuple[set[int], set[int], Mapping[str, set[int]]]:
    """The starters' files, every run that we hand out, and those of each built-in bot alone."""
    given = [
        _Source(starter.source, starters.files(language)[starter.source])
        for language, starter in starters.STARTERS.items()
    ]
    in_starters = {run for source in given for run in source.runs}
    makers = {name: make.__module__.split(".") for name, make in plugins.built_in().items()}
    package = Path(inspect.getfile(sys.modules[makers["greedy"][0]])).parent
    modules = {path: _Source(path.name, path.read_bytes()).runs for path in package.rglob("*.py")}
    own = {name: modules[package / f"{at[-1]}.py"] - in_starters for name, at in makers.items()}
    long_enough = {name: runs for name, runs in own.items() if len(runs) >= _MIN_RUNS}
    return {source.whole for source in given}, in_starters.union(*modules.values()), long_enough


def _subclasses(path: str, source: bytes) -> Iterator[tuple[str, Sign]]:
    """The built-in bots that a Python file extends. One that only imports them may be sparring."""
    if b"powergrid_bots" not in source:
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    classes = {make.__name__: name for name, make in plugins.built_in().items()}
    bots: dict[str, str] = {}  # by what the file calls them
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                if (getattr(node, "module", "") or alias.name).startswith("powergrid_bots"):
                    if alias.name in classes:
                        bots[alias.asname or alias.name] = classes[alias.name]
                    else:
                        prefix = "" if alias.name == "*" else f"{alias.asname or alias.name}."
                        bots |= {prefix + each: name for each, name in classes.items()}
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            for base in node.bases:
                if name := bots.get(_dotted(base)):
                    words = f"Its class {node.name} extends {name} ({path}, line {node.lineno})."
                    yield name, Sign("text", 1.0, words)


def _dotted(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""
