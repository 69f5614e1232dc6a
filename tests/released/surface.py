"""The public surface of the installed `arena`, as lines that can be compared with surface.txt.

At a release, with that release installed, this adds its promises to the list:

    PYTHONPATH=tests python -P -m released.surface CHECKOUT
"""

import contextlib
import csv
import dataclasses
import importlib
import inspect
import io
import json
import re
import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import arena
import powergrid
from released.stored import DUEL, copy_fixtures
from support import cli

FROZEN = Path(__file__).with_name("surface.txt")
_PYTHON_PAGES = ("reference.md", "bots.md", "rl.md", "ladder.md")
_NOT_MADE_BY_USERS = {"Board", "Move", "Phase", "Player", "Position", "Record", "State", "View"}
_TABLES = ("--head-to-head", "--close", "--by-board", "--by-start", "--times")
_NAMING = {"list", "issue", "--dry-run", *_TABLES}  # the words that tell two outputs apart
_OUTPUTS = (
    "standings sample.db --json --head-to-head --close",
    "standings contest.db --json",
    "standings contest.db --csv",
    *(f"standings contest.db --csv {table}" for table in _TABLES),
    "games format1/league.db --json",
    "games format1/league.db --csv",
    "replay format1/league.db 1 --json",
    "rate places.csv --json",
    "rate places.csv --csv",
    "bots --json",
    "watch contest.db --json",
    "token list contest.toml --json",
    "token issue contest.toml dee eve",
    "run sample.toml --dry-run --json",
    "run format1/league.toml --workers 1 --json",
    " ".join(map(str, DUEL)) + " --max-games 10 --results duel.db",
)


def frozen(*kinds):
    return {line for line in FROZEN.read_text("utf-8").splitlines() if line.split()[0] in kinds}


def python(root, documented_only=False):
    """Each module's names, their members, and the parameters of whatever can be called."""
    pages = " ".join((root / "docs" / page).read_text("utf-8") for page in _PYTHON_PAGES)
    documented = set(re.findall(r"[`.](\w+)\b(?!\.py)", pages))

    def members(path, value):
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
        built_in = [kind for kind in (int, str, tuple) if issubclass(_class_of(value), kind)]
        whole = not documented_only or path.startswith("powergrid.")  # the engine hides the rest
        for name in {*dir(value), *(field.name for field in fields)}:
            private = name.startswith("_") or any(hasattr(kind, name) for kind in built_in)
            if not private and (whole or name in documented):
                yield f"name {path}.{name}"
                if callable(member := getattr(value, name, None)):
                    yield from _parameters(f"{path}.{name}", member)

    for module in map(importlib.import_module, _first_cells(root, "Python")):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield f"name {path}"
            if callable(value) and name not in _NOT_MADE_BY_USERS:
                yield from _parameters(path, value)
            if inspect.isclass(value) and not issubclass(value, Exception):
                yield from members(path, value)
    for path, value in _examples().items():
        yield from members(path, value)


def _class_of(value):
    return value if inspect.isclass(value) else type(value)


def _examples():
    """Values that have no public class, or whose class does not show all their attributes."""
    record = arena.play([_Faulty(), "greedy"], seed=1, max_rounds=1)
    state = powergrid.new_game(seed=1)
    return {
        "arena.Record.seats[]": record.seats[0],
        "arena.Record.seats[].fault": next(seat.fault for seat in record.seats if seat.fault),
        "arena.Record.moves[]": record.moves[0],
        "powergrid.Board": state.board,
        "powergrid.Plant": state.plant(state.market[0]),
        "powergrid.Rules": powergrid.Rules(),
    }


class _Faulty(arena.Bot):
    def act(self, view):
        return None


def _parameters(path, function):
    """A line for each way to pass a parameter: by position, by keyword, or not at all."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return
    for position, each in enumerate(each for each in parameters if each.name != "self"):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"parameter {path}({each.name}) is number {position + 1}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"parameter {path}({each.name}) is a keyword"
        if each.default is not each.empty:
            yield f"parameter {path}({each.name}) is optional"


def commands(root):
    """Each command and its flags, as its help lists them."""
    main = metadata.entry_points(group="console_scripts")["arena"].load()
    for usage in _first_cells(root, "Commands"):
        command = re.sub(" [^a-z].*", "", usage)
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
            main([*command.split(), "--help"])
        for line in re.findall(r"^  (-\S.*?)(?:  |$)", out.getvalue(), re.MULTILINE):
            yield from (f"command {command} {flag}" for flag in re.findall(r"--[\w-]+", line))


def outputs():
    """The keys of the commands' JSON and the columns of their CSV."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = copy_fixtures(Path(scratch))
        shutil.copytree(cli.ROOT / "tests" / "fixtures" / "format1", folder / "format1")
        (folder / "places.csv").write_text("game,bot,place\n1,a,1\n1,b,2\n2,a,2\n2,b,1\n")
        for command in _OUTPUTS:
            words = command.split()
            text = cli.arena(*words, cwd=folder, status=3 if words[0] == "duel" else 0).stdout
            name = " ".join([words[0], *(word for word in words if word in _NAMING)])
            if "--json" in words:
                values = text.splitlines() if words[0] == "games" else [text]
                yield from (f"json {name}: {key}" for v in values for key in _keys(json.loads(v)))
            else:
                header = next(csv.reader(io.StringIO(text)))
                yield from (f"csv {name}: {column}" for column in header)


def _keys(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            key = "*" if path.endswith((".by_board", ".by_start")) else key
            yield f"{path}.{key}"
            yield from _keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(inner, f"{path}[]")


def league_keys(root):
    sections = {"Settings": "", "Bots": "bots.", "The server": "server."}
    for heading, prefix in sections.items():
        for key in _first_cells(root, heading, "league.md"):
            yield f"league {'clock.' if key in ('move', 'bank', 'start') else prefix}{key}"
    yield from (f"league rules.{key}" for key in powergrid.Rules().to_dict())


def addresses(root):
    section = _section(root, "Views", "web.md")
    for address in re.findall(r"`([#?].*?)`", section):
        yield f"address {'#/games' * address.startswith('?')}{address}"


def _section(root, heading, page):
    text = (root / "docs" / page).read_text("utf-8")
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", text, re.DOTALL | re.MULTILINE)[1]


def _first_cells(root, heading, page="reference.md"):
    """What the rows of a section's tables name. Of the reference, only the first table counts."""
    section = _section(root, heading, page)
    if page == "reference.md":
        section = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0]
    return re.findall("`(.+?)`", " ".join(re.findall(r"^\| (`.+?`) \|", section, re.MULTILINE)))


def main(root):
    lines = {*python(root, documented_only=True), *commands(root), *outputs()}
    lines |= {*league_keys(root), *addresses(root)}
    if FROZEN.exists():
        lines |= set(FROZEN.read_text("utf-8").splitlines())
    FROZEN.write_text("".join(f"{line}\n" for line in sorted(lines)), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
