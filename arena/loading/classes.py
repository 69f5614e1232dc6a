"""The bots that a Python file defines, as far as reading it can tell."""

import ast
import re
from pathlib import Path

from arena.loading.imports import statements
from arena.model.specs import BotSpec, File

_OURS = ("arena", "powergrid_bots")


def bot_classes(path: Path) -> dict[str, set[str]]:
    """Each class that has a method `act` or extends a bot, with the names of its bases."""
    nodes = statements(path)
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


def seems_a_bot(path: Path) -> bool:
    """Whether a file looks as if it defined a bot, even if it has a syntax error."""
    with path.open("rb") as file:
        return bool(re.search(rb"class \w{1,200} ?\((arena\.)?Bot\)|def act\(", file.read(2**20)))


def choice_note(bot: BotSpec) -> str | None:
    """A sentence on which class plays, if the bot's file has several and names none."""
    source = bot.source
    if not isinstance(source, File) or source.class_name or (bot.kept and bot.kept.earlier):
        return None
    classes = bot_classes(source.path)
    bases = [name for name in classes if any(name in others for others in classes.values())]
    leaves = classes.keys() - bases
    if len(leaves) != 1 or not bases:
        return None
    return (
        f"{bot.name} plays the class {leaves.pop()}, which extends {bases[-1]}. "
        f"To choose another, write {source.path.name}:{bases[-1]}."
    )
