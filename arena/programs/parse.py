"""A BOT, as a command line or a Python caller writes it.

`_kind_of` tells what the text names. It then becomes the same description that a league's entry
gives, and is read in the same way. Each function raises `InputError` with the fix.
"""

import contextlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.bot import Bot
from arena.errors import InputError
from arena.model.bots import (
    EARLIER,
    MAX_NAME_LENGTH,
    BotSpec,
    Installed,
    Remote,
    clean_name,
    free_name,
    name_key,
)
from arena.model.keys import read_keys
from arena.model.leagues import UNIX, League, read_target
from arena.programs import paths, plugins, resolve
from arena.programs.description import BotConfig, split_options
from arena.programs.importing import split_class

Player = str | os.PathLike[str] | Callable[[], Bot] | Bot
Earlier = Callable[[str, str], BotSpec]  # gives `mine@3` or `mine@previous`, from its two parts

_LEAGUE = "league.toml"
_TAKE_OPTIONS = ("file", "plugin")  # kinds of bot


def parse_bot(
    text: str,
    league: League | None = None,
    *,
    also: Sequence[str] = (),
    earlier: Earlier | None = None,
    confined: bool = False,
) -> BotSpec:
    """What a command's BOT names. An archive, or a copy of a confined bot, is always `confined`."""
    if league and (listed := league.find(text)):
        return listed
    text, options = _split_options(text, also)
    bot = league.find(text) if league else None
    if bot is None:
        kind, bare = _kind_of(text, also)
        try:
            return _unlisted(kind, bare, options, league, confined=confined)
        except InputError as error:
            if kind not in _TAKE_OPTIONS:
                raise
            if not (found := EARLIER.fullmatch(bare)):
                raise InputError(_with_league_hint(error, text, league)) from error
            if not earlier:
                fix = "is an earlier version of a league's bot. Add --league FILE"
                raise InputError(f"{text} {fix}") from error
            bot = earlier(found[1], found[2])
    return resolve.with_options(bot, options, Path.cwd()) if options else bot


def parse_bots(
    texts: Sequence[str],
    league: League | None = None,
    *,
    also: Sequence[str] = (),
    earlier: Earlier | None = None,
) -> list[BotSpec]:
    """Several BOT arguments. Different bots get different names: "bot" and "bot-2"."""
    named: list[tuple[BotSpec, str]] = []
    for text in texts:
        bot = parse_bot(text, league, also=also, earlier=earlier)
        taken = {name_key(name) for other, name in named if other != bot}
        named.append((bot, free_name(bot.name, taken)))
    return [replace(bot, name=name) for bot, name in named]


def parse_player(player: Player) -> BotSpec:
    """A Python bot, as `arena.play` and `LearnerEnv` take it."""
    if isinstance(player, Bot) or callable(player):
        return BotSpec.of(player)
    if not isinstance(player, str | os.PathLike):
        raise InputError(f"{player!r} is not a bot's name, file, class or instance")
    text, options = _split_options(os.fspath(player))
    if text in plugins.built_in():  # found without importing other packages' plugins
        return BotSpec(text, Installed(text), options=options, isolate=False)
    kind, text = _kind_of(text)
    bot = None
    if kind in _TAKE_OPTIONS:
        config = _described(kind, text, options)
        if resolve.is_archive(config):
            bot = resolve.read_bot(config, Path.cwd(), resolve.Terms(confined=True))
        else:
            bot = resolve.read_in_place(config, Path.cwd())
    if not (bot and bot.is_python):
        raise InputError(f"{player} is not a Python bot. The command 'arena play' can play it")
    path, class_name = split_class(text)
    if bot.program and path.lower().endswith(".py"):  # mine/bot.py is "bot" here, not "mine"
        return replace(bot, name=class_name or Path(path).stem)
    return bot


def is_same_code(one: BotSpec, other: BotSpec) -> bool:
    """Whether two programs start from the same code, wherever it lies and whatever its options."""
    return _start_of(one) is not None and _start_of(one) == _start_of(other)


def _start_of(bot: BotSpec) -> object:
    if not (bot.program and bot.files):
        return None
    if bot.program.command:
        return bot.program.command, bot.program.build
    bundle = bot.files.bundle
    return [entry.digest for entry in bundle.files if bundle.relative(entry) == bot.program.file]


def _kind_of(text: str, also: Sequence[str] = ()) -> tuple[str, str]:
    """The kind of bot, and the text without its prefix. `also` may allow "human" and "socket"."""
    text = text.strip()
    if "human" in also and text.lower() == "human":
        return "human", text
    if "socket" in also and text.removeprefix("grpc://").startswith(UNIX):
        return "socket", text
    if text.lower().startswith("cmd:"):
        return "command", text[4:]
    if text.lower().startswith("stdio:"):
        return "stdio", text[6:]
    if "://" in text:
        return "address", text
    if re.search(r"\.py(:\w+)?$|[/\\]", text, re.IGNORECASE) or paths.is_archive(text):
        return "file", text
    is_folder = paths.is_folder(text) and not plugins.is_installed(text)
    return "file" if is_folder else "plugin", text


def _split_options(text: str, also: Sequence[str] = ()) -> tuple[str, dict[str, Any]]:
    """A BOT without its options, and those. Commands and addresses take none."""
    bot, _, _ = text.partition("=")  # a value may look like an address
    if _kind_of(bot, also)[0] not in _TAKE_OPTIONS or paths.exists(split_class(text)[0]):
        return text, {}
    return split_options(text)


def _unlisted(
    kind: str, text: str, options: Mapping[str, Any], league: League | None, *, confined: bool
) -> BotSpec:
    if kind == "human":
        return BotSpec("human")
    if kind == "socket":
        address = read_target(text)
        return BotSpec(address.target[:MAX_NAME_LENGTH], Remote(address))
    config, listed = _described(kind, text, options), league.bots if league else ()
    confined = kind not in ("plugin", "address") and (confined or resolve.is_archive(config))
    rivals = {
        each.files.home / each.program.file
        for each in listed
        if each.program and each.files and each.files.home
    }
    bot = resolve.read_bot(config, Path.cwd(), resolve.Terms(confined, rivals=rivals))
    if league and bot.program and not confined and _is_confined(bot, league):
        bot = resolve.read_bot(config, Path.cwd(), resolve.Terms(confined=True, rivals=rivals))
    return replace(bot, name=clean_name(bot.name[:MAX_NAME_LENGTH]))


def _is_confined(bot: BotSpec, league: League) -> bool:
    """Naming a league's bot by its path, or a copy's, does not let it out of its sandbox."""
    alike = [each for each in league.bots if is_same_code(each, bot)]
    home = bot.files and bot.files.home
    if listed := [each for each in alike if each.files and each.files.home == home]:
        return any(each.sandbox for each in listed)
    return league.sandbox or any(each.sandbox for each in alike)


def _described(kind: str, text: str, options: Mapping[str, Any]) -> BotConfig:
    """The description of a BOT. A text that may have meant another kind is refused with a hint."""
    unknown = kind == "plugin" and not plugins.is_installed(text)
    if unknown:
        if paths.is_file(f"{text}.py"):
            raise InputError(f"no bot named {text!r} is installed. Write {text}.py")
        if re.search(r":[0-9]+$", text):
            raise InputError(f"write grpc://{text} for a bot at that address")
        if re.match(r"\w+=", text):
            raise InputError(f"join an option to its bot with a colon: BOT:{text}")
        if any(paths.is_file(word) for word in text.split()[1:]) and not paths.is_file(text):
            raise InputError(f"{text} looks like a command. {_how_to_run(text)}")
    if (unknown or kind == "file") and (hint := _not_a_bot(text)):
        raise InputError(hint)
    keys: dict[str, Any] = {"command": text, "protocol": kind} if kind == "stdio" else {kind: text}
    return BotConfig(**keys, options=dict(options))


def _with_league_hint(error: InputError, text: str, league: League | None) -> str:
    if league and league.bots and re.fullmatch(r"[^.:/\\]+", text):
        names = ", ".join(listed.name for listed in league.bots[:20])
        return f"{error} The league's bots are {names}."
    if _kind_of(text)[0] == "plugin" and not (league and league.path) and _in_league_here(text):
        return f"{text} is a bot of {_LEAGUE}. Add --league {_LEAGUE}"
    return str(error)


def _in_league_here(name: str) -> bool:
    """Whether the league file that `arena new` writes is in this folder, and lists this bot."""
    with contextlib.suppress(InputError, TypeError, AttributeError):
        bots = read_keys(Path(_LEAGUE)).get("bots", [])
        return any(name_key(bot.get("name", "")) == name_key(name) for bot in bots)
    return False


def _not_a_bot(text: str) -> str | None:
    """What to write in place of a path that is there, but is no Python file."""
    path = Path(text)
    suffix = path.suffix.lower()
    if not paths.is_file(path) or suffix == ".py" or paths.is_archive(text):
        return None
    if path.name == "bot.toml":
        return f"{text} describes its folder. Write {path.parent}{os.sep}"
    if suffix == ".toml":
        return f"{text} is not a bot. For a bot of that league, write its name and --league {text}"
    if paths.is_file(path.with_name("bot.toml")):
        return f"{text} is part of a bot whose folder has a bot.toml. Write {path.parent}{os.sep}"
    if suffix in (".gz", ".bz2", ".xz", ".7z", ".rar"):
        return f"{text} is not a .zip or a .tar.gz. Unpack it, and name its folder"
    runner = paths.interpreter_of(text)
    return f"{text} is not a .py file. {_how_to_run(f'{runner} {text}' if runner else 'COMMAND')}"


def _how_to_run(command: str) -> str:
    return (
        f'Write "stdio:{command}", with the quotes, if it reads its standard input, '
        f'or "cmd:{command}" if it serves gRPC'
    )
