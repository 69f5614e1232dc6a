"""An upload at both its ends: packing a bot into a zip file, and keeping the bot that arrives."""

import glob
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from arena import helper_process
from arena.errors import ArenaError, InputError
from arena.model.bots import BotSpec, Files
from arena.programs import bundles, collect, unzip
from arena.programs.description import BOT_TOML, BotConfig, written_value
from arena.programs.resolve import Terms, read_bot, read_in_place
from arena.programs.store import Store, keep, restored

_UNPACKED_PER_BYTE = 5  # of an upload
_LARGE, _SAMPLES, _SAMPLE_BYTES = 2**22, 16, 2**14


class Packed(NamedTuple):
    """One file of a zip that is to be written."""

    content: Path | bytes
    size: int
    mode: int = 0o644


def limits(max_upload: int) -> unzip.Limits:
    unpacked = min(_UNPACKED_PER_BYTE * max_upload, bundles.MAX_BYTES)
    return unzip.Limits(max_upload, unpacked, collect.MAX_FILES)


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
    for entry in files.bundle.files:
        name, path = entry.path, files.origin(entry)
        if name.lower().endswith(".py") and collect.is_secret(path):
            raise InputError(f"{name} holds a token or a private key. Take that out of it")
        if _is_script_on_windows(path):
            sent[name] = Packed(path, entry.size, 0o755)
    keys = {"options": files.located(bot.options), "env": files.located(program.env)}
    if program.file:
        file = program.file if folder == "." else f"{folder}/{program.file}"
        keys["file"] = f"{file}:{program.class_name}" if program.class_name else file
    else:
        first, *words = files.located(program.command)
        if Path(first).is_absolute():  # an interpreter, which the server has in another place
            first = Path(first).name.removesuffix(".exe")
        keys |= {"command": [first, *words], "protocol": program.protocol, "build": program.build}
    if files.root:
        own = read_in_place(BotConfig(file="."), files.root)
        inside = all(path.is_relative_to(files.root) for path in files.origins.values())
        is_described = inside and (own.source, own.options) == (program, keys["options"])
    else:
        alone = len(sent) == 1 and not (program.command or program.class_name)
        is_described = alone and not (bot.options or program.env)
    if not is_described or (BOT_TOML not in sent and any(map(collect.needs_listing, sent))):
        keys["include"] = [glob.escape(name) for name in sent if collect.needs_listing(name)]
        lines = (f"{name} = {written_value(value)}\n" for name, value in keys.items() if value)
        described = "".join(lines).encode()
        sent[BOT_TOML] = Packed(described, len(described))
    return sent


def pack(files: Mapping[str, Packed], target: IO[bytes], *, quick: bool = False) -> None:
    """A `quick` zip may be larger: it does not compress a large file that would hardly shrink."""
    with zipfile.ZipFile(target, "w") as archive:
        for name, (content, size, mode) in files.items():
            entry = zipfile.ZipInfo(name)
            as_it_is = quick and isinstance(content, Path) and _hardly_shrinks(content, size)
            entry.compress_type = zipfile.ZIP_STORED if as_it_is else zipfile.ZIP_DEFLATED
            entry.create_system = 3  # which has modes
            entry.external_attr = (stat.S_IFREG | mode) << 16
            with archive.open(entry, "w") as packed:
                if isinstance(content, bytes):
                    packed.write(content)
                else:
                    with content.open("rb") as file:
                        shutil.copyfileobj(file, packed)


def read(upload: Path, called: str, store: Store, max_upload: int) -> BotSpec:
    """Keep the bot in an archive or a Python file, and return it. It is unpacked beside itself.

    An error speaks of the file as `called`, and shows no path of this machine.
    """
    folder = upload.with_name("unpacked")
    if called.lower().endswith(".py"):
        folder.mkdir()
        upload.rename(folder / called)
    else:
        unzip.unpack(upload, folder, limits(max_upload), called)
        unzip.mend_programs(folder)
    try:
        bot = read_bot(BotConfig(file="."), folder, Terms(confined=True))
    except InputError as error:
        raise InputError(str(error).replace(str(folder), called)) from error
    kept = keep(replace(bot, name=called), store)
    return restored(called, bot.version, store, kept.bundle)


def read_in_helper(parent: BinaryIO, upload: str, called: str, store: str, most: str) -> None:
    """`read`, for `helper_process`."""
    try:
        helper_process.send(read(Path(upload), called, Store(Path(store)), int(most)))
    except InputError as error:  # It stays the sender's mistake, and is not taken for ours.
        helper_process.send(InputError(str(error)))
    except OSError as error:  # A full disk is ours.
        raise ArenaError(str(error)) from error


def _hardly_shrinks(path: Path, size: int) -> bool:
    """A network's weights take about as long to compress as it saves in sending them."""
    if size < _LARGE:
        return False
    sample = b""
    with path.open("rb") as file:
        for part in range(_SAMPLES):
            file.seek(size * part // _SAMPLES)
            sample += file.read(_SAMPLE_BYTES)
    return len(zlib.compress(sample)) > 0.9 * len(sample)


def _is_script_on_windows(path: Path) -> bool:
    """Windows has no mode that marks a file as a program."""
    if os.name != "nt":
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"
