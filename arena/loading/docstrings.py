"""The one-line description of an installed bot, from its docstring."""

import ast
import functools
import inspect
from collections.abc import Callable
from importlib import resources


def summary(make: Callable[..., object]) -> str:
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
