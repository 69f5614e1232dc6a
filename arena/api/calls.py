"""What every function of the API does: check its arguments, and leave its caller's process be.

A command passes its flags on as they were typed, so each check takes text as well.
"""

import functools
import inspect
import numbers
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from arena.errors import ArenaError, InputError, suggestion
from powergrid import SetupError

Check = Callable[[Any], object]  # It gives the value to use, or raises ValueError with the fix.
P = ParamSpec("P")
R = TypeVar("R")

# These are set for gRPC, by Ray, and by threadpoolctl.
_OUR_VARIABLES = ("GRPC_", "RAY_", "PYTHONBREAKPOINT", "KMP_DUPLICATE_LIB_OK")
_lock = threading.Lock()
_found: list[dict[str, str]] = []  # For each call under way, the environment to go back to.


def public(**checks: Check) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function part of the API. `checks` are for its arguments, by name.

    An option that is None takes its default, and one whose default is False must be a bool.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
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


def league(value: object) -> object:
    if isinstance(value, Mapping):
        return value
    if not isinstance(value, str | os.PathLike):
        raise ValueError("give the path of a league file, or a dict with its keys")
    return text(value)


def bot(value: object) -> str:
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
        from arena.protocol import configure_grpc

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
