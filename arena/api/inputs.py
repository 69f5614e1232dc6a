"""What a caller gives the API: checking its arguments, and reading its league and its bots."""

import functools
import inspect
import numbers
import os
import re
import shlex
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from arena.errors import ArenaError, InputError, some_of, suggestion
from arena.model.bots import BotSpec
from arena.model.keys import read_keys
from arena.model.leagues import League, endpoint
from arena.programs import paths
from arena.programs.parse import Earlier, parse_bot, parse_bots
from arena.reports.league_reader import FileReader, LeagueReader
from arena.terminal.text import plain
from powergrid import SetupError

Text = str | os.PathLike[str]
LeagueSource = Text | Mapping[str, Any]  # a league file, or a dict with its keys
# A check gives the value to use, or raises ValueError with the fix. A command passes its flags on
# as they were typed, so each check takes text as well.
Check = Callable[[Any], object]
P = ParamSpec("P")
R = TypeVar("R")

# These are set for gRPC, by Ray, and by threadpoolctl.
_OUR_VARIABLES = ("GRPC_", "RAY_", "PYTHONBREAKPOINT", "KMP_DUPLICATE_LIB_OK")
_lock = threading.Lock()
_found: list[dict[str, str]] = []  # For each call under way, the environment to go back to.


def public(**checks: Check) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function part of the API: it checks its arguments, and leaves the process as it was.

    `checks` are by argument. An option that is None takes its default, and one whose default is
    False must be a bool.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            __tracebackhide__ = True  # for pytest
            try:
                with process_restored():
                    checked: Callable[..., R] = function
                    return checked(**_arguments(function, checks, args, kwargs))
            except SetupError as error:
                raise InputError(str(error)) from error
            except BrokenPipeError:
                raise
            except OSError as error:
                raise ArenaError(str(error)) from error

        return call

    return decorate


def whole(least: int, most: int) -> Check:
    def check(value: object) -> int:
        if isinstance(value, str | numbers.Integral) and not isinstance(value, bool):
            with suppress(ValueError):
                if least <= int(value) <= most:
                    return int(value)
        raise ValueError(f"write a whole number from {least:,} to {most:,}")

    return check


def number(least: float, most: float) -> Check:
    def check(value: object) -> float:
        if isinstance(value, str | numbers.Real) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                if least <= float(value) <= most:
                    return float(value)
        raise ValueError(f"write a number from {least:g} to {most:g}")

    return check


def text(value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"give it as text, not as {type(value).__name__}")
    return value


def file(value: object) -> Path:
    if (path := Path(text(value))).name in ("", ".."):
        raise ValueError("give the name of a file")
    return path


def league_source(value: object) -> object:
    if isinstance(value, Mapping):
        return value
    if not isinstance(value, str | os.PathLike):
        raise ValueError("give the path of a league file, or a dict with its keys")
    return text(value)


def bot_text(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(
            "name a bot as a command does, such as 'greedy' or 'bot.py'. A class must be saved in "
            "a file, since stored games belong to a version of its files"
        )
    return text(value)


def one_or_more(check: Check) -> Check:
    """For a flag that may be repeated."""
    return lambda value: list(map(check, value if isinstance(value, list | tuple) else [value]))


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("give True or False")
    return value


def _arguments(
    function: Callable[..., object],
    checks: Mapping[str, Check],
    args: tuple[object, ...],
    kwargs: Mapping[str, object],
) -> dict[str, object]:
    signature, called = inspect.signature(function), f"arena.{function.__name__}"
    for name in kwargs:
        if name not in signature.parameters:
            known = [each for each in signature.parameters if not each.startswith("_")]
            hint = "Call to_dict() on its result" if name == "json" else suggestion(name, known)
            raise InputError(f"{called} has no option {name!r}. {hint}")
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise InputError(f"{called}: {error}") from None
    checked = {}
    for name, value in given.items():
        default = signature.parameters[name].default
        if value is None and default is not inspect.Parameter.empty:
            continue
        check = checks.get(name, _flag if default is False else None)
        try:
            checked[name] = check(value) if check else value
        except ValueError as error:
            where = f"--{name.replace('_', '-')}" if kwargs.get("_command") else name
            raise InputError(f"{where}: {error}") from None
    return checked


@contextmanager
def process_restored() -> Iterator[None]:
    """Undo what we, our libraries and any bot in this process have done to the process."""
    folder, variables = Path.cwd(), dict(os.environ)
    on_main = threading.current_thread() is threading.main_thread()
    with _lock:
        # Calls that overlap share what the first of them found, and the last of them restores it.
        _found.append(_found[0] if _found else variables)
    try:
        from arena.wire import configure_grpc

        configure_grpc()
        yield
    finally:
        from arena.seats.inprocess import restore_streams

        with _lock:
            variables = _found.pop()
            if not _found:
                restore_streams()
                _restore_variables(variables, everything=on_main)
        if on_main:
            with suppress(OSError):
                os.chdir(folder)


def _restore_variables(found: Mapping[str, str], *, everything: bool) -> None:
    """Beside a thread the main program goes on, so there we undo only what must be our doing."""
    for name in {name for name, _ in found.items() ^ os.environ.items()}:
        if not (everything or name.startswith(_OUR_VARIABLES)):
            continue
        if name in found:
            os.environ[name] = found[name]
        else:
            os.environ.pop(name, None)


def judge_uploads(source: LeagueSource) -> None:
    """Have every upload judged that still waits in a contest which this league is the final of."""
    from arena.league.marking import contests_named  # This is slow to import.

    contests = {}
    with suppress(InputError):  # Reading the league will say what is wrong.
        if isinstance(source, Mapping):
            contests = contests_named(_as_toml(source), Path())
        else:
            path = paths.league_file(Path(source))
            contests = contests_named(read_keys(path), paths.tidy(path).parent)
    for contest, confined in contests.items():
        from arena.league.trials import judge_waiting

        judge_waiting(contest, lambda text: print(plain(text), file=sys.stderr), sandbox=confined)


def league(source: LeagueSource, *, served: bool = False) -> League:
    """Read and check a league. One that is `served` needs no bots."""
    from arena.league.file import load_league, read_league  # This is slow to import.
    from arena.league.notation import DICT

    if isinstance(source, Mapping):
        # Its paths are relative to the working folder, as those of a file there would be.
        read = read_league(_as_toml(source), Path("league"), served=served, notation=DICT)
        return replace(read, path=None)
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
    from arena.programs.resolve import class_note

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


def is_address(source: Text) -> bool:
    if not isinstance(source, str):
        return False
    return bool(re.search(r"://|:\d+/?$", source)) and not paths.is_file(source)


def open_league(
    source: Text, *, results: Text | None = None, token: str | None = None, ca: Path | None = None
) -> LeagueReader:
    """`source` is a league file, a results file or an address. Use the reader in a `with`."""
    if not is_address(source):
        return FileReader(results_path(source, results), for_organiser=True)
    from arena.client.calls import Client  # Reading a file does not wait for gRPC.
    from arena.client.remote_league import RemoteReader

    return RemoteReader(Client(endpoint(str(source)), token or os.environ.get("ARENA_TOKEN"), ca))


def find_unplayed(reader: LeagueReader, source: Text) -> None:
    """If `source` is a league file, tell its reader which of the bots have yet to be run."""
    if isinstance(reader, FileReader) and Path(source).suffix.lower() == ".toml":
        from arena.league.marking import unplayed  # This is slow to import.

        reader.unplayed = unplayed(Path(source), reader.results)


def say_changed(reader: LeagueReader, names: Iterable[str]) -> None:
    """Point out which of these bots played with code that the league no longer has."""
    names_now = {bot.shown or bot.name for bot in reader.unplayed if isinstance(bot, BotSpec)}
    if changed := [name for name in names if name in names_now]:
        have = "have" if len(changed) > 1 else "has"
        said = f"{some_of(changed, 10)} {have} changed since these games."
        print(plain(f"{said} Run the league again to rate the new code."), file=sys.stderr)
