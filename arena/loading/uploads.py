"""A bot as an upload: packing it as a zip file, and reading one. Nothing of the bot is run."""

import glob
import os
import shutil
import stat
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from arena import helper_process
from arena.errors import InputError
from arena.loading import archives, folders, versions
from arena.loading.bundles import Store
from arena.loading.description import BOT_TOML, BotConfig, written_bot_toml
from arena.loading.reader import Terms, read_bot, read_in_place
from arena.model.bundle import Files
from arena.model.specs import BotSpec

_UNPACKED_PER_BYTE = 5


class Packed(NamedTuple):
    """One file of a zip that is to be written."""

    content: Path | bytes
    size: int
    mode: int = 0o644


def limits(max_upload: int) -> archives.Limits:
    unpacked = min(_UNPACKED_PER_BYTE * max_upload, versions.MAX_BYTES)
    return archives.Limits(max_upload, unpacked, folders.MAX_FILES)


def contents(files: Files) -> dict[str, Packed]:
    return {e.path: Packed(files.origin(e), e.size, e.mode) for e in files.bundle.files}


def files_to_send(bot: BotSpec) -> dict[str, Packed]:
    """A bot's files, with a `bot.toml` that makes the server read them as the same bot."""
    program, files = bot.program, bot.files
    if not (program and files):
        raise InputError(
            f"{bot.name} has no files of its own to upload. Give a .py file, a folder, a .zip, "
            "cmd:COMMAND or stdio:COMMAND"
        )
    sent, folder = contents(files), files.bundle.folder
    if program.command and folder != ".":
        outside = min(map(files.bundle.relative, files.bundle.files))
        raise InputError(f"{bot.name} uses {outside}, which is outside its folder. Move it there")
    for name, (path, _, mode) in sent.items():
        assert isinstance(path, Path)
        if name.lower().endswith(".py") and folders.is_secret(path):
            raise InputError(f"{name} holds a token or a private key. Take that out of it")
        if mode == 0o644 and _is_script_on_windows(path):
            sent[name] = sent[name]._replace(mode=0o755)
    keys = {"options": files.located(bot.options), "env": files.located(program.env)}
    if program.file:
        file = program.file if folder == "." else f"{folder}/{program.file}"
        keys["file"] = f"{file}:{program.class_name}" if program.class_name else file
    else:
        first, *words = files.located(program.command)
        if Path(first).is_absolute():  # an interpreter, which the server has in another place
            first = Path(first).name.removesuffix(".exe")
        keys |= {"command": [first, *words], "protocol": program.protocol, "build": program.build}
    alone = len(sent) == 1 and not (program.command or program.class_name)
    if files.root:
        own = read_in_place(BotConfig(file="."), files.root)
        inside = all(path.is_relative_to(files.root) for path in files.origins.values())
        is_described = inside and (own.source, own.options) == (program, keys["options"])
    else:
        is_described = alone and not (bot.options or program.env)
    if not is_described or (BOT_TOML not in sent and any(map(folders.needs_listing, sent))):
        keys["include"] = [glob.escape(name) for name in sent if folders.needs_listing(name)]
        described = written_bot_toml(keys)
        sent[BOT_TOML] = Packed(described, len(described))
    return sent


def pack(files: Mapping[str, Packed], target: IO[bytes]) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, (content, _, mode) in files.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type, entry.create_system = zipfile.ZIP_DEFLATED, 3  # which has modes
            entry.external_attr = (stat.S_IFREG | mode) << 16
            with archive.open(entry, "w") as packed:
                if isinstance(content, bytes):
                    packed.write(content)
                else:
                    with content.open("rb") as file:
                        shutil.copyfileobj(file, packed)


def read(upload: Path, called: str, store: Store, max_upload: int) -> BotSpec:
    """Keep the bot in a zip or a Python file, and return it. It is unpacked beside itself.

    An error speaks of the file as `called`, and shows no path of this machine.
    """
    folder = upload.with_name("unpacked")
    if called.lower().endswith(".py"):
        folder.mkdir()
        upload.rename(folder / called)
    else:
        archives.unpack(upload, folder, limits(max_upload), called)
    try:
        bot = read_bot(BotConfig(file="."), folder, Terms(confined=True))
    except InputError as error:
        raise InputError(str(error).replace(str(folder), called)) from error
    kept = versions.keep(replace(bot, name=called), store)
    return versions.restored(called, bot.version, store, kept.bundle)


def read_in_helper(parent: BinaryIO, upload: str, called: str, store: str, most: str) -> None:
    """`read`, for `helper_process`. It sends the bot, or the `InputError` as its text."""
    try:
        helper_process.send((read(Path(upload), called, Store(Path(store)), int(most)), None))
    except InputError as error:
        helper_process.send((None, str(error)))


def _is_script_on_windows(path: Path) -> bool:
    """Windows has no mode that marks a file as a program."""
    if os.name != "nt":
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"
