"""The values that a Python bot gives its options when nobody sets them.

The bot is made in a process of its own, which answers in JSON.
"""

import contextlib
import inspect
import json
import math
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arena.loading import botfile, edits, plugins
from arena.model.specs import BotSpec, File, Plugin
from arena.seats.launch import environment

_PROGRAM = f"from {__name__} import main; main()"


def own_values(bot: BotSpec, names: Sequence[str], timeout: float) -> dict[str, Any]:
    """Those that can be found. If the bot is broken, loading it for a game will say how."""
    if bot.sandbox or not names or not isinstance(bot.source, File | Plugin):
        return {}
    bot = edits.runnable(bot)
    file = bot.source if isinstance(bot.source, File) else None
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _PROGRAM],
            input=pickle.dumps((bot.source, dict(bot.options), names)),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=file.path.parent if file else None,
            env={**environment(bot, hidden=()), **(file.env if file else {})},
            timeout=None if math.isinf(timeout) else timeout,
            check=True,
        )
        return dict(json.loads(done.stdout.splitlines()[-1]))
    except (subprocess.SubprocessError, OSError, ValueError, IndexError):
        return {}


def main() -> None:
    source, options, names = pickle.load(sys.stdin.buffer)
    answer = os.dup(1)
    os.dup2(2, 1)  # whatever the bot prints
    make = botfile.bot_class(source) if isinstance(source, File) else plugins.find(source.name).make
    found = {}
    with contextlib.suppress(ValueError):  # a compiled class may have no signature
        found = {name: each.default for name, each in inspect.signature(make).parameters.items()}
    found = {name: found[name] for name in names if _is_plain(found.get(name))}
    if missing := [name for name in names if name not in found]:
        with contextlib.suppress(Exception):  # it may need an option that has no default
            found |= _attributes(make(**options), missing)
    os.write(answer, b"\n" + json.dumps(found).encode())
    os._exit(0)  # even if the bot has started a thread


def _attributes(bot: object, names: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """For a bot that takes `**weights`: its `margin`, or else such as its `weights.margin`."""
    holders = [bot, *(getattr(bot, each, None) for each in dir(bot) if not each.startswith("__"))]
    for name in names:
        values = (
            h.get(name) if isinstance(h, Mapping) else getattr(h, name, None) for h in holders
        )
        if (value := next(filter(_is_plain, values), None)) is not None:
            yield name, value


def _is_plain(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str)
