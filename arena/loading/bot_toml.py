"""`bot.toml`, which says how to run the bot in its folder: reading it, and writing one."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arena.errors import InputError, suggestion
from arena.loading import options, paths, patterns, ranges, sources
from arena.model.specs import BotSpec, Command, File, Source
from powergrid import SetupError
from powergrid.textfile import identifier, read_toml

SETTINGS = "bot.toml"
_MAX_SIZE = 2**17


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("write text in quotes")
    return value


def _texts(value: object) -> list[str]:
    return list(map(_text, value if isinstance(value, list) else [value]))


def _command(value: object) -> str | list[str]:
    return _texts(value) if isinstance(value, list) else _text(value)


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("write a table, such as { level = 3 }")
    return value


def _variables(value: object) -> dict[str, str]:
    return {
        options.check_variable(name): str(text).lower() if isinstance(text, int) else _text(text)
        for name, text in _table(value).items()
    }


# The keys of bot.toml. Each has a function that returns its value or raises `ValueError`.
_KEYS: dict[str, Callable[[object], object]] = {
    "file": _text,
    "command": _command,
    "protocol": sources.check_protocol,
    "build": sources.check_build,
    "options": lambda value: options.check_options(_table(value)),
    "env": _variables,
    "include": _texts,
    "tune": ranges.check_ranges,
}


def read(path: Path) -> dict[str, Any]:
    if not paths.is_inside(path, path.parent):
        raise InputError(f"{path} is a link to a file outside the bot's folder")
    try:
        table = read_toml(path, _MAX_SIZE)
    except SetupError as error:
        raise InputError(str(error)) from error
    settings = {}
    for written, value in table.items():
        if (key := identifier(written)) not in _KEYS:
            hint = suggestion(key, _KEYS, f"It takes {', '.join(_KEYS)}")
            raise InputError(f"{path}: there is no key {written[:80]!r}. {hint}")
        if key in settings:
            raise InputError(f"{path}: {key} is set twice. Remove one")
        try:
            settings[key] = _KEYS[key](value)
        except ValueError as error:
            raise InputError(f"{path}: {key}: {error}") from error
    return settings


def source_in(settings: dict[str, Any], folder: Path) -> Source | None:
    """The file or command that the settings name, if they name one."""
    env = settings.get("env", {})
    if "file" in settings and "command" in settings:
        raise InputError("it has file and command. Keep one of them")
    if "command" in settings:
        protocol, build = settings.get("protocol", "grpc"), settings.get("build", "")
        return sources.command(settings["command"], folder, env, protocol, build)
    if key := next((key for key in ("protocol", "build") if key in settings), None):
        raise InputError(f'{key} goes with a command. Add one, such as command = "./bot"')
    if "file" in settings:
        _check_inside(settings["file"], folder)
        file = sources.python_file(settings["file"], folder)
        return File(file.path, file.class_name, env=env)
    return None


def _check_inside(text: str, folder: Path) -> None:
    typed = paths.typed_path(text)
    if typed.anchor or ".." in typed.parts or not paths.is_inside(folder / typed, folder):
        raise InputError(f"{text[:200]} is not inside the bot's folder. Move it there")


def included(text: str, folder: Path) -> list[Path]:
    """What `include` names. It can add files that are left out by default, such as a `.db`."""
    _check_inside(text, folder)
    return [path for path in patterns.included(text, folder) if paths.is_inside(path, folder)]


def settings_of(bot: BotSpec, root: Path) -> dict[str, Any]:
    """The keys of a `bot.toml` in `root` that describes this bot."""
    source = bot.source
    assert isinstance(source, File | Command)
    settings: dict[str, Any]
    if isinstance(source, File):
        file = paths.tidy(source.path).relative_to(root).as_posix()
        settings = {"file": f"{file}:{source.class_name}" if source.class_name else file}
    else:
        program, *words = (word.replace(f"{root}{os.sep}", "./") for word in source.argv)
        if Path(program).is_absolute():  # an interpreter, which the server has in another place
            program = Path(program).name.removesuffix(".exe")
        settings = {"command": [program, *words], "protocol": source.protocol}
        settings["build"] = source.build
    settings |= {"options": dict(bot.options), "env": dict(source.env)}
    return {key: value for key, value in settings.items() if value}


def written(settings: dict[str, Any]) -> bytes:
    return "".join(f"{key} = {_toml(value)}\n" for key, value in settings.items()).encode()


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(item)}" for k, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
