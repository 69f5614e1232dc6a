"""Collecting all that is wrong with a league file, so that one message can list it."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from arena.config.keys import BotConfig, ClockConfig, Config, LeagueConfig, ServerConfig
from arena.errors import InputError, cannot_read, suggestion
from powergrid import Rules, SetupError
from powergrid.textfile import MaybeThousands, identifier

_Config = TypeVar("_Config", bound=Config)
_MAX_SHOWN = 50
_SYNONYMS = {
    "players": "seats",
    "games": "games_per_bot",
    "map": "boards",
    "maps": "boards",
    "path": "file",
    "cmd": "command",
    "url": "address",
    "token": "token_env",
    "timeout": "move",
    "deadline": "closes",
    "params": "options",
    "args": "options",
}
# What people look for in the file, though it is done elsewhere.
_ELSEWHERE = {
    "exclude": "To leave a bot out, move it away or start its folder's name with a dot",
    "workers": "Give it to the command: --workers N",
    "port": "Give it to 'arena serve': --listen HOST:PORT",
    "listen": "Give it to 'arena serve': --listen HOST:PORT",
    "tokens": "'arena token issue' makes them",
}


class Problems:
    """The mistakes found so far in a league file, a line each."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, where: str, message: str) -> None:
        self.lines.append(f"{where}: {message}")

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Note a refusal from the code inside, and carry on after it."""
        try:
            yield
        except (InputError, SetupError) as error:
            self.add(where, str(error))
        except OSError as error:
            self.add(where, cannot_read(error))

    def known(self, table: Mapping[str, Any], keys: Collection[str], prefix: str) -> dict[str, Any]:
        """The part of a table that has these keys, however they were spelt."""
        found = {}
        for written, value in table.items():
            key = identifier(written)
            if key not in keys:
                self.add(prefix + written[:80], _unknown(key[:80], keys))
            elif key in found:
                self.add(prefix + written, f"{key} is set twice. Remove one")
            else:
                found[key] = value
        return found

    def read(self, config: type[_Config], table: Mapping[str, Any], prefix: str = "") -> _Config:
        """Validate a table. A refused value leaves its default, so that checking can go on."""
        values = self.known(table, config.model_fields, prefix)
        try:
            return config.model_validate(values)
        except ValidationError as refusal:
            errors = refusal.errors()
        for error in errors:
            key = str(error["loc"][0])
            if key in values:
                own = error["type"] == "value_error" and error["ctx"]["error"]
                fix = own or config.model_fields[key].description or error["msg"]
                self.add(_setting(prefix, key, values.pop(key)), str(fix))
        return config.model_validate(values)

    def raise_any(self, path: Path) -> None:
        if len(self.lines) == 1:
            raise InputError(f"{path}: {self.lines[0]}")
        if self.lines:
            shown = self.lines[:_MAX_SHOWN]
            if more := len(self.lines) - len(shown):
                shown.append(f"and {more:,} more")
            raise InputError("\n  ".join([f"{path} has {len(self.lines):,} problems:", *shown]))


def _setting(prefix: str, key: str, value: object) -> str:
    """The key, with its value where that is short and unlikely to be a secret."""
    if isinstance(value, dict | list) or key == "token_env":
        return prefix + key
    if isinstance(value, int) and value.bit_length() > 128:
        return prefix + key
    if isinstance(value, MaybeThousands):
        return f"{prefix}{key} = {value:.3f}"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return f"{prefix}{key} = {text}" if len(text) <= 40 else prefix + key


def _unknown(key: str, keys: Collection[str]) -> str:
    homes: dict[str, Collection[str]] = {
        "at the top of the file, above the first line in [brackets]": LeagueConfig.model_fields,
        "under [rules]": Rules().to_dict(),
        "under [clock]": ClockConfig.model_fields,
        "under [server]": ServerConfig.model_fields,
        "under a [[bots]] line": BotConfig.model_fields,
    }
    meant = _SYNONYMS.get(key, key)
    for home, others in homes.items():
        if key in others:
            return f"this key belongs {home}"
        if meant in others and meant not in keys:
            return f"there is no such key. Did you mean {meant!r}, {home}?"
    return f"there is no such key. {_ELSEWHERE.get(key) or suggestion(meant, keys)}"
