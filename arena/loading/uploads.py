"""A bot as an upload: packing it as a zip file, and reading one. Nothing of the bot is run."""

import glob
import os
import shutil
import stat
import zipfile
from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, BinaryIO

from arena import helper_process
from arena.errors import InputError
from arena.loading import archives, bot_toml, folders, keeping, paths, private, scratch, versions
from arena.loading.bundles import Store
from arena.model.specs import BotSpec, Command, File

Files = Mapping[str, Path | bytes]  # by their paths in the upload

MAX_FILES = archives.Limits.entries
_UNPACKED_PER_BYTE = 5
_VERSION_LENGTH = 12


def limits(max_upload: int) -> archives.Limits:
    unpacked = min(_UNPACKED_PER_BYTE * max_upload, versions.MAX_BYTES)
    return archives.Limits(max_upload, unpacked, MAX_FILES)


def version_of(bundle: str) -> str:
    """An upload's version comes from its bundle, so it has no label and one set of files."""
    return bundle[:_VERSION_LENGTH]


def uploaded_bot(name: str, store: Store, bundle: str, *, sandbox: bool) -> BotSpec:
    """The bot of an upload. It plays from its bundle, so its home is a folder that never exists."""
    home = store.path / "nowhere" / bundle / store.bundle(bundle).folder
    bot = BotSpec(name, File(home / "bot.py"), sandbox=sandbox)
    bot = keeping.restore(bot, store, bundle, version_of(bundle))
    if not isinstance(bot.source, File | Command):
        raise InputError(f"the bundle of {name} is not an upload")
    return bot


def files_to_send(bot: BotSpec) -> Files:
    """A bot's files less any secrets, with a `bot.toml` if it takes one to say how they are run."""
    if not isinstance(bot.source, File | Command) or bot.kept:
        raise InputError(
            f"{bot.name} has no files of its own to upload. Give a .py file, a folder, a .zip, "
            "cmd:COMMAND or stdio:COMMAND"
        )
    root = paths.tidy(bot.folder or keeping.home_of(bot))
    files: dict[str, Path | bytes] = {}
    for path in sorted(map(paths.tidy, versions.read(bot)[1])):
        if not path.is_relative_to(root):
            raise InputError(f"{bot.name} uses {path}, which is outside {root}. Move it there")
        if not private.is_secret(path):
            files[path.relative_to(root).as_posix()] = path
        elif path.suffix.lower() == ".py":
            raise InputError(f"{path} holds a token or a private key. Take that out of it")
    settings = bot_toml.settings_of(bot, root)
    if bot.folder:
        described = bot_toml.settings_of(folders.read_folder(root), root) == settings
    else:
        described = len(files) == 1 and settings == {"file": next(iter(files))}
        if included := [path.relative_to(root).as_posix() for path in map(paths.tidy, bot.include)]:
            settings["include"] = [glob.escape(name) for name in sorted(included) if name in files]
    if not described:
        files[bot_toml.SETTINGS] = bot_toml.written(settings)
    return files


def pack(files: Files, target: IO[bytes], programs: Container[str] | None = None) -> None:
    """Write a zip. The `programs` are executable in it, or else the files that are so now."""
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type, entry.create_system = zipfile.ZIP_DEFLATED, 3  # which has modes
            runs = _is_program(content) if programs is None else name in programs
            entry.external_attr = (stat.S_IFREG | (0o755 if runs else 0o644)) << 16
            with archive.open(entry, "w") as packed:
                if isinstance(content, bytes):
                    packed.write(content)
                else:
                    with content.open("rb") as file:
                        shutil.copyfileobj(file, packed)


def read(upload: Path, called: str, store: Store, max_upload: int) -> str:
    """Keep the bot in a zip or a Python file, and return its bundle. It is unpacked beside itself.

    An error speaks of the file as `called`, and shows no path of this machine.
    """
    folder = upload.with_name("unpacked")
    if called.lower().endswith(".py"):
        folder.mkdir()
        upload.rename(folder / called)
    else:
        archives.unpack(upload, folder, limits(max_upload), called)
    try:
        return keeping.keep(replace(folders.read_folder(folder), name=called), store).bundle
    except InputError as error:
        raise InputError(str(error).replace(str(folder), called)) from error


def version_if_sent(bot: BotSpec) -> str:
    folder = scratch.folder()
    with (folder / "upload").open("wb") as file:
        pack(files_to_send(bot), file)
    return version_of(read(folder / "upload", "it", Store(folder / "bundles"), versions.MAX_BYTES))


def read_in_helper(parent: BinaryIO, upload: str, called: str, store: str, most: str) -> None:
    """`read`, for `helper_process`. It sends the bundle, or the `InputError` as its text."""
    try:
        helper_process.send((read(Path(upload), called, Store(Path(store)), int(most)), None))
    except InputError as error:
        helper_process.send((None, str(error)))


def _is_program(path: Path | bytes) -> bool:
    if isinstance(path, bytes):
        return False
    if os.name == "nt":  # which has no such mode
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    return bool(path.stat().st_mode & stat.S_IXUSR)
