"""The one description of a bot, as a league's entry, a `bot.toml` or a command line gives it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from arena.errors import InputError
from arena.loading import paths
from arena.loading.options import check_options, check_variable, written_value
from arena.loading.ranges import check_ranges
from arena.model.keys import Problems, Text, Texts, Via, key, word
from powergrid import SetupError
from powergrid.textfile import read_toml

BOT_TOML = "bot.toml"

_IN_BOT_TOML = ("file", "command", "protocol", "build", "options", "env", "include", "tune")
_MAX_BOT_TOML = 2**17  # bytes


def _shell_line(line: object) -> str:
    if not isinstance(line, str) or not line.strip() or "\0" in line:
        raise ValueError('write a command for the shell in quotes, such as "make"')
    return line.strip()


Variable = Annotated[str, Via(check_variable)]


@dataclass(frozen=True)
class BotConfig:
    """A bot: where its code is, how that is started, and its options."""

    plugin: Text | None = key("write an installed bot's name in quotes")
    file: Text | None = key('write a path in quotes, such as "my_bot.py"')
    command: str | tuple[Text, ...] | None = key(
        'write "node bot.js", or a list of words in quotes'
    )
    protocol: Annotated[Literal["grpc", "stdio"], Via(word)] = key(
        'write "stdio" or "grpc"', "grpc"
    )
    build: Annotated[str, Via(_shell_line)] = ""
    address: Text | None = key('write an address in quotes, such as "grpc://127.0.0.1:50051"')
    ca: Text | None = key("write a path in quotes")
    token_env: Variable | None = key("write the name of the variable that holds the token")
    options: Annotated[dict[str, Any], Via(check_options)] = key("write a table", {})
    tune: Annotated[dict[str, Any], Via(check_ranges)] = key("write a table of ranges", {})
    env: dict[Variable, Text] = key('write a table, such as { LEVEL = "3" }', {}, max_length=1000)
    include: Texts = key('list paths in quotes, as in ["policy.npz"]', (), max_length=1000)


def read_bot_toml(path: Path) -> BotConfig:
    """It may be a stranger's, so it has no key that would reach beyond the bot's own folder."""
    if not paths.is_inside(path, path.parent):
        raise InputError(f"{path} is a link to a file outside the bot's folder")
    try:
        table = read_toml(path, _MAX_BOT_TOML)
    except SetupError as error:
        raise InputError(str(error)) from error
    problems = Problems()
    config = problems.read(BotConfig, written := problems.known(table, _IN_BOT_TOML, ""))
    problems.raise_any(path)
    if config.file is not None and config.command is not None:
        raise InputError(f"{path}: it has file and command. Keep one of them")
    for name in ("protocol", "build"):
        if name in written and config.command is None:
            fix = 'Add one, such as command = "./bot"'
            raise InputError(f"{path}: {name} goes with a command. {fix}")
    return config


def written_bot_toml(table: dict[str, Any]) -> bytes:
    lines = (f"{name} = {written_value(value)}\n" for name, value in table.items() if value)
    return "".join(lines).encode()
