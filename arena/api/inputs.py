"""A league and its bots, as a command or a program names them.

The league reader is slow to import, so that waits until there is a league to read.
"""

import numbers
import os
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.errors import InputError
from arena.loading import paths
from arena.loading.parser import Earlier, parse_bot, parse_bots
from arena.model.league import League
from arena.model.specs import BotSpec
from arena.terminal.text import plain

Text = str | os.PathLike[str]
LeagueSource = Text | Mapping[str, Any]  # a league file, or a dict with its keys


def league(source: LeagueSource, *, served: bool = False) -> League:
    """Read and check a league. One that is `served` needs no bots."""
    from arena.config.file import load_league, read_league

    if isinstance(source, Mapping):
        # Its paths are relative to the working folder, as those of a file there would be.
        return replace(read_league(_as_toml(source), Path("league"), served=served), path=None)
    path = Path(source)
    if paths.holds_results(path):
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


def optional_league(source: LeagueSource | None) -> League:
    """The league of --league, which need have no bots, or else the defaults."""
    return League() if source is None else league(source, served=True)


def results_path(source: LeagueSource, results: Text | None) -> Path:
    """Where a league's results are, or will be. The league is not read."""
    if results is not None:
        return Path(results)
    if isinstance(source, Mapping):
        raise InputError('a league that is a dict needs a file for its games: results="league.db"')
    return paths.results_file(Path(source))


def bot(
    text: Text, league: League | None = None, *, also: Sequence[str] = (), confined: bool = False
) -> BotSpec:
    earlier = _earlier(league)
    return parse_bot(os.fspath(text), league, also=also, confined=confined, earlier=earlier)


def bots(
    texts: Sequence[str], league: League | None = None, *, also: Sequence[str] = ()
) -> list[BotSpec]:
    return parse_bots(texts, league, also=also, earlier=_earlier(league))


def say_classes(bots: Iterable[BotSpec]) -> None:
    """Name the class that plays, for each file that has several."""
    from arena.loading.reader import class_note

    for note in dict.fromkeys(filter(None, map(class_note, bots))):
        print(plain(note), file=sys.stderr)


def _earlier(league: League | None) -> Earlier | None:
    if league is None or (path := league.path) is None:
        return None

    def find(name: str, which: str) -> BotSpec:
        from arena.results.versions import Versions

        return Versions(league, path.with_suffix(".db")).bot(name, which)

    return find


def _as_toml(value: Any) -> Any:
    """A program's value as a file would give it. A key that is None is left out."""
    if isinstance(value, Mapping):
        return {str(key): _as_toml(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(_as_toml, value))
    if isinstance(value, numbers.Real) and not isinstance(value, bool):  # NumPy's numbers, too
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
