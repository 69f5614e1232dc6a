"""The arguments that commands share. Reading a league is slow to import, so that waits for use."""

import argparse
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from arena.errors import InputError
from arena.loading import paths, sources
from arena.model.endpoint import endpoint
from arena.model.names import LONGEST_NAME, clean_name, name_key
from arena.model.specs import BotSpec, Source

if TYPE_CHECKING:
    from arena.model.league import League

__all__ = [
    "BOT_HELP",
    "add_league",
    "add_league_option",
    "bot",
    "bots",
    "endpoint",
    "league",
    "optional_league",
    "results_path",
    "whole_number",
]

BOT_HELP = "an installed bot's name, a .py file, grpc://HOST:PORT, or cmd:COMMAND"
_SQLITE = b"SQLite format 3\0"


def add_league(parser: argparse.ArgumentParser, *, reads_only: bool = False) -> None:
    """Add LEAGUE and --results. A command that only reads takes a results file as LEAGUE too."""
    what = "a league file, or its results file" if reads_only else "a league file"
    parser.add_argument("league", metavar="LEAGUE", type=Path, help=what)
    parser.add_argument(
        "--results",
        metavar="FILE",
        type=Path,
        help="the results file (default: the league's name with .db, beside it)",
    )


def results_path(args: argparse.Namespace) -> Path:
    """Where LEAGUE's results are, or will be. The league file is not read."""
    path: Path = args.league
    if args.results is not None:
        return Path(args.results)
    if _holds_results(path):
        return path
    # The results may outlive their league file.
    if not (path.suffix and paths.is_file(path.with_suffix(".db"))):
        paths.league_file(path)
    return path.with_suffix(".db")


def league(args: argparse.Namespace, *, served: bool = False) -> "League":
    """Read and check LEAGUE."""
    from arena.config.file import load_league

    path: Path = args.league
    if _holds_results(path):
        raise InputError(
            f"{path} is a results file. Give its league file, such as {path.with_suffix('.toml')}"
        )
    if path.suffix.lower() == ".py" and paths.is_file(path):
        raise InputError(
            f"{path} is a bot, not a league file. "
            f"Try 'arena duel {shlex.quote(str(path))} greedy', "
            "or 'arena new NAME' for a league to enter it in"
        )
    return load_league(path, served=served)


def add_league_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--league",
        metavar="FILE",
        type=Path,
        help="take this league's settings, and let BOT name one of its bots",
    )


def optional_league(args: argparse.Namespace) -> "League":
    """The league of --league, which need have no bots, or else the defaults."""
    from arena.model.league import League

    return League() if args.league is None else league(args, served=True)


def bot(text: str, league: "League | None" = None, *, versioned: bool = True) -> BotSpec:
    """What a BOT argument names. Finding its version means reading all its code."""
    if league and (listed := league.find(text)):
        return listed
    try:
        name, source = _source(text.strip())
    except InputError as error:
        if league and league.bots and re.fullmatch(r"[^.:/\\]+", text):
            names = ", ".join(listed.name for listed in league.bots[:20])
            raise InputError(f"{error} The league's bots are {names}.") from error
        raise
    found = BotSpec(clean_name(name[:LONGEST_NAME]), source, isolate=sources.isolated(source))
    if not versioned:
        return found
    from arena.loading import versions

    return versions.versioned(found)


def bots(texts: Sequence[str], league: "League | None" = None) -> list[BotSpec]:
    """Several BOT arguments. Different bots get different names: "bot" and "bot-2"."""
    found = [bot(text, league) for text in texts]
    named: list[BotSpec] = []
    for each in found:
        name, number = each.name, 1
        # `named` is shorter: it holds those that came before.
        others = {name_key(b.name) for a, b in zip(found, named, strict=False) if a != each}
        while name_key(name) in others:
            number += 1
            name = f"{each.name[: LONGEST_NAME - 4]}-{number}"
        named.append(replace(each, name=name))
    return named


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argparse type."""

    def read(text: str) -> int:
        try:
            if least <= (number := int(text)) <= most:
                return number
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"write a whole number from {least:,} to {most:,}")

    return read


def _source(text: str) -> tuple[str, Source]:
    here = Path.cwd()
    if text.lower().startswith("cmd:"):
        command = sources.command(text[4:], here, {})
        files = [word for word in command.argv[1:] if paths.is_file(word)]
        return Path([*files, command.argv[0]][0]).stem, command
    if "://" in text:
        address = sources.address(text)
        return address.target, address
    if re.search(r"\.py(:\w+)?$|[/\\]", text, re.IGNORECASE):
        if hint := _not_a_bot(text):
            raise InputError(hint)
        file = sources.python_file(text, here)
        return sources.name_of(file), file
    try:
        plugin = sources.plugin(text)
    except InputError as error:
        if paths.is_file(f"{text}.py"):
            raise InputError(f"no bot named {text!r} is installed. Write {text}.py") from error
        if hint := _not_a_bot(text):
            raise InputError(hint) from error
        if re.search(r":[0-9]+$", text):
            raise InputError(f"write grpc://{text} for a bot at that address") from error
        raise
    return plugin.name, plugin


def _not_a_bot(text: str) -> str | None:
    """What to write in place of a path that is there, but is no Python file."""
    path = Path(text)
    if text and paths.is_file(path / "bot.py"):
        return f"{text} is a folder. Write {path / 'bot.py'}"
    if not paths.is_file(path) or (suffix := path.suffix.lower()) == ".py":
        return None
    if suffix == ".toml":
        return f"{text} is not a bot. For a bot of that league, write its name and --league {text}"
    command = f'"cmd:node {text}"' if suffix in (".js", ".mjs", ".cjs") else "cmd:COMMAND"
    return f"{text} is not a .py file. Write {command} to run it"


def _holds_results(path: Path) -> bool:
    if path.suffix.lower() == ".db":
        return True
    if not paths.is_file(path):
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
