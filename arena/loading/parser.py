"""The one parser of a BOT, for the commands, league files and Python callers.

`kind_of` tells what a text names, and `read` makes a bot of that kind from it. A league's entry
states its kind, so it needs only `read`. Each function raises `InputError` with the fix.
"""

import contextlib
import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena.bot import Bot
from arena.errors import InputError
from arena.loading import digests, paths, plugins, sources
from arena.loading.botfile import split_class
from arena.loading.options import split_options
from arena.model.endpoint import UNIX
from arena.model.names import MAX_NAME_LENGTH, clean_name, name_key
from arena.model.specs import BotSpec, Command, File, Human, Plugin, Source

if TYPE_CHECKING:
    from arena.model.league import League

Player = str | os.PathLike[str] | Callable[[], Bot] | Bot
Earlier = Callable[[str, str], BotSpec]  # gives `mine@3` or `mine@previous`, from its two parts

_LEAGUE = "league.toml"
_EARLIER = re.compile(r"(.+)@(previous|[0-9]{1,9})", re.IGNORECASE)


def kind_of(text: str, also: Sequence[str] = ()) -> tuple[str, str]:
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
    is_path: object = re.search(r"\.py(:\w+)?$|\.zip$|[/\\]", text, re.IGNORECASE)
    if not is_path and text and paths.is_folder(text):
        is_path = not plugins.is_installed(text)
    return "file" if is_path else "plugin", text


def read(
    kind: str,
    text: str,
    folder: Path,
    *,
    env: Mapping[str, str] | None = None,
    ca: Path | None = None,
    token_env: str | None = None,
    protocol: str = "grpc",
    build: str = "",
) -> BotSpec:
    """The bot that `text`, written in `folder`, names. It has its default name and no version."""
    source: Source
    match kind:
        case "plugin":
            source = sources.plugin(text)
            name = source.name
        case "file" if (whole := _folder_or_zip(text, folder)) is not None:
            return whole
        case "file":
            source = sources.python_file(text, folder)
            name = sources.name_of(source)
        case "command" | "stdio":
            protocol = "stdio" if kind == "stdio" else protocol
            source = sources.command(text, folder, env or {}, protocol, build)
            files = [word for word in source.argv[1:] if paths.is_file(folder / word)]
            name = Path([*files, source.argv[0]][0]).stem
        case "address" | "socket":
            source = (
                sources.read_target(text)
                if kind == "socket"
                else sources.address(text, ca, token_env)
            )
            name = source.target
        case _:
            name, source = "human", Human()
    return BotSpec(name, source, isolate=sources.isolated(source))


def _folder_or_zip(text: str, folder: Path) -> BotSpec | None:
    path = paths.locate(text, folder)
    if not (paths.is_folder(path) or path.suffix.lower() == ".zip"):
        return None
    from arena.loading import folders  # slow to import

    if paths.is_folder(path):
        return folders.read_folder(path)
    return folders.read_zip(paths.existing_file(text, folder))


def parse_bot(
    text: str,
    league: "League | None" = None,
    *,
    versioned: bool = True,
    also: Sequence[str] = (),
    earlier: Earlier | None = None,
) -> BotSpec:
    """What a command's BOT names. Finding its version means reading all its code."""
    if league and (listed := league.find(text)):
        return listed
    text, options = _with_options(text, also)
    bot = (league and league.find(text)) or _unlisted(text, league, also, earlier)
    bot = replace(bot, options={**bot.options, **options})
    if bot.kept:  # its files cannot be read again, and its version stands for them
        suffix = digests.of_bytes(json.dumps(options, sort_keys=True).encode())[:12]
        return replace(bot, version=f"{bot.version}+{suffix}") if options else bot
    if not versioned:
        return bot
    from arena.loading import versions  # slow to import

    return versions.versioned(bot)


def _with_options(text: str, also: Sequence[str] = ()) -> tuple[str, dict[str, Any]]:
    """A BOT without its options, and those. Commands and addresses take none."""
    bot, _, _ = text.partition("=")  # a value may look like an address
    if kind_of(bot, also)[0] not in ("file", "plugin") or paths.exists(split_class(text)[0]):
        return text, {}
    return split_options(text)


def _unlisted(
    text: str, league: "League | None", also: Sequence[str], earlier: Earlier | None
) -> BotSpec:
    kind, rest = kind_of(text, also)
    try:
        bot = _typed(kind, rest)
    except InputError as error:
        if kind in ("file", "plugin") and (found := _EARLIER.fullmatch(text.strip())):
            if earlier:
                return earlier(found[1], found[2])
            raise InputError(
                f"{text} is an earlier version of a league's bot. Add --league FILE"
            ) from error
        if league and league.bots and re.fullmatch(r"[^.:/\\]+", text):
            names = ", ".join(listed.name for listed in league.bots[:20])
            raise InputError(f"{error} The league's bots are {names}.") from error
        if kind == "plugin" and not (league and league.path) and _in_league_here(text):
            raise InputError(f"{text} is a bot of {_LEAGUE}. Add --league {_LEAGUE}") from error
        raise
    sandbox = bool(league and _is_sandboxed(bot, league))
    return replace(bot, name=clean_name(bot.name[:MAX_NAME_LENGTH]), sandbox=sandbox)


def _in_league_here(name: str) -> bool:
    """Whether the league file that `arena new` writes is in this folder, and lists this bot."""
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        bots = tomllib.loads(Path(_LEAGUE).read_text("utf-8-sig")).get("bots", [])
        return any(name_key(bot.get("name", "")) == name_key(name) for bot in bots)
    return False


def _is_sandboxed(bot: BotSpec, league: "League") -> bool:
    """Naming a league's bot by its path, or a copy's, does not let it out of its sandbox."""
    if not isinstance(bot.source, File | Command):
        return False
    if listed := [each for each in league.bots if each.source == bot.source]:
        return any(each.sandbox for each in listed)
    confined = (each.source for each in league.bots if each.sandbox)
    return league.sandbox or _start_of(bot.source) in map(_start_of, confined)


def _start_of(source: Source) -> object:
    """What a bot is started from, wherever it lies: a zip is unpacked in a new place each time."""
    if isinstance(source, File) and paths.is_file(source.path):
        return digests.content(source.path).digest
    return (source.argv, source.build) if isinstance(source, Command) else None


def parse_bots(
    texts: Sequence[str],
    league: "League | None" = None,
    *,
    also: Sequence[str] = (),
    earlier: Earlier | None = None,
) -> list[BotSpec]:
    """Several BOT arguments. Different bots get different names: "bot" and "bot-2"."""
    found = [parse_bot(text, league, also=also, earlier=earlier) for text in texts]
    named: list[BotSpec] = []
    for each in found:
        name, number = each.name, 1
        # `named` is shorter: it holds those that came before.
        others = {name_key(b.name) for a, b in zip(found, named, strict=False) if a != each}
        while name_key(name) in others:
            number += 1
            name = f"{each.name[: MAX_NAME_LENGTH - 4]}-{number}"
        named.append(replace(each, name=name))
    return named


def parse_player(player: Player) -> BotSpec:
    """A Python bot, as `arena.play` and `LearnerEnv` take it."""
    if isinstance(player, Bot) or callable(player):
        return BotSpec.of(player)
    if not isinstance(player, str | os.PathLike):
        raise InputError(f"{player!r} is not a bot's name, file, class or instance")
    text, options = _with_options(os.fspath(player))
    if text in plugins.built_in():  # found without importing other packages' plugins
        return BotSpec(text, Plugin(text), options=options, isolate=False)
    kind, text = kind_of(text)
    bot = _typed(kind, text) if kind in ("file", "plugin") else None
    if not (bot and isinstance(bot.source, File | Plugin)):
        raise InputError(f"{player} is not a Python bot. The command 'arena play' can play it")
    bot = replace(bot, options={**bot.options, **options})
    # Programs rely on mine/bot.py being "bot" here, not "mine".
    if isinstance(bot.source, File) and not bot.folder:
        return replace(bot, name=bot.source.class_name or bot.source.path.stem)
    return bot


def _typed(kind: str, text: str) -> BotSpec:
    """`read` in the working folder, with hints for a text that may have meant another kind."""
    if kind == "file" and (hint := _not_a_bot(text)):
        raise InputError(hint)
    try:
        return read(kind, text, Path.cwd())
    except InputError as error:
        if kind != "plugin":
            raise
        if paths.is_file(f"{text}.py"):
            raise InputError(f"no bot named {text!r} is installed. Write {text}.py") from error
        if hint := _not_a_bot(text):
            raise InputError(hint) from error
        if re.search(r":[0-9]+$", text):
            raise InputError(f"write grpc://{text} for a bot at that address") from error
        if re.match(r"\w+=", text):
            raise InputError(f"join an option to its bot with a colon: BOT:{text}") from error
        if any(paths.is_file(word) for word in text.split()[1:]):
            raise InputError(f"{text} looks like a command. {_how_to_run(text)}") from error
        raise


def _not_a_bot(text: str) -> str | None:
    """What to write in place of a path that is there, but is no Python file."""
    path = Path(text)
    if not paths.is_file(path) or (suffix := path.suffix.lower()) in (".py", ".zip"):
        return None
    if path.name == "bot.toml":
        return f"{text} describes its folder. Write {path.parent}{os.sep}"
    if suffix == ".toml":
        return f"{text} is not a bot. For a bot of that league, write its name and --league {text}"
    if paths.is_file(path.with_name("bot.toml")):
        return f"{text} is part of a bot whose folder has a bot.toml. Write {path.parent}{os.sep}"
    if suffix in (".gz", ".tgz", ".tar", ".7z", ".rar"):
        return f"{text} is not a .zip file. Unpack it, and name its folder"
    runner = sources.interpreter_of(text)
    return f"{text} is not a .py file. {_how_to_run(f'{runner} {text}' if runner else 'COMMAND')}"


def _how_to_run(command: str) -> str:
    return (
        f'Write "stdio:{command}", with the quotes, if it reads its standard input, '
        f'or "cmd:{command}" if it serves gRPC'
    )
