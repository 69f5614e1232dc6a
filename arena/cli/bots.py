"""`arena bots`"""

import argparse
import ast
import functools
import inspect
import json
import sys
from collections.abc import Callable
from importlib import resources

from arena.loading import plugins
from arena.terminal.folding import say
from arena.terminal.screen import Lines, grid, show
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:
    catalogue = plugins.catalogue()
    problems = [*catalogue.broken, *catalogue.clashes.values()]
    bots = sorted(catalogue.bots.values(), key=lambda bot: (not bot.built_in, bot.package))
    if args.json:
        listing = [
            {"name": bot.name, "package": bot.package, "summary": _summary(bot.make)}
            for bot in bots
        ]
        print(json.dumps({"bots": listing, "problems": problems}))
    else:
        rows = [
            [bot.name, "built in" if bot.built_in else bot.package, _summary(bot.make)]
            for bot in bots
        ]
        header, *lines = grid("<<<", ["Bot", "From", "How it plays"], rows)
        show(Lines([header]))
        for line in lines:
            say(line.plain, indent=header.plain.index("How"))
    for problem in problems:
        say(f"warning: {plain(problem)}", sys.stderr)
    return 0


def _summary(make: Callable[..., object]) -> str:
    """The first line of a bot's docstring."""
    while isinstance(make, functools.partial):
        make = make.func
    docstring = make.__doc__ or _from_source(make)
    return inspect.cleandoc(docstring).partition("\n")[0] if isinstance(docstring, str) else ""


def _from_source(make: Callable[..., object]) -> str | None:
    """A compiled class has lost its docstring, but its source is installed beside it."""
    # By its package, since mypyc can get a module's own `__file__` wrong.
    package, _, module = str(getattr(make, "__module__", "")).rpartition(".")
    try:
        tree = ast.parse((resources.files(package) / f"{module}.py").read_bytes())
    except (ImportError, OSError, SyntaxError, ValueError):
        return None
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    found = classes.get(getattr(make, "__name__", ""))
    return ast.get_docstring(found) if found else None
