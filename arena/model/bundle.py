"""A bundle lists the files of one version of a bot, and says how to start it."""

import functools
import json
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

DIGEST = re.compile("[0-9a-f]{64}")


class Entry(NamedTuple):
    """One file of a bundle. Its path is relative, with `/` between its parts and no `..`."""

    path: str
    mode: int  # 0o644 or 0o755
    size: int
    digest: str


@dataclass(frozen=True, eq=False)
class Bundle:
    """A list of files with their digests. It is stored as its `manifest`."""

    files: tuple[Entry, ...] = ()
    folder: str = "."  # the bot works here; some of its files may lie beside or above this
    bot: Mapping[str, Any] = field(default_factory=dict)  # how to start it, and its options

    @functools.cached_property
    def manifest(self) -> bytes:
        parts = {"files": sorted(self.files), "folder": self.folder, "bot": self.bot}
        return json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()

    @functools.cached_property
    def digest(self) -> str:
        import hashlib  # a bot's own process imports this module, and can do without OpenSSL

        return hashlib.sha256(self.manifest).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bundle) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_manifest, (self.manifest,)  # it goes to a worker with every batch of games

    def relative(self, entry: Entry) -> str:
        """The path of one of its files, as the bot sees it from its folder."""
        return posixpath.relpath(f"/{entry.path}", f"/{self.folder}")


@functools.lru_cache(maxsize=1024)
def parse_manifest(manifest: bytes) -> Bundle:
    """Raises `ValueError` for a manifest that names anything outside its folder."""
    try:
        parts = json.loads(manifest)
        files = tuple(Entry(*row) for row in parts["files"])
        bundle = Bundle(files, parts["folder"], dict(parts["bot"]))
        paths = [Path(bundle.folder), *(Path(entry.path) for entry in files)]
        valid = all(DIGEST.fullmatch(entry.digest) for entry in files)
    except (KeyError, TypeError) as error:
        raise ValueError("it is not a manifest") from error
    if not valid or any(path.anchor or os.pardir in path.parts for path in paths):
        raise ValueError("it names a file outside its folder")
    return bundle


@dataclass(frozen=True)
class Files:
    """A bot's bundle, and where the contents of its files are.

    They are at their `origins` when the bot has just been read, and in a `store` once it is kept.
    """

    bundle: Bundle
    home: Path | None = None  # the author's folder; an archive or an earlier version has none
    root: Path | None = None  # where it was read, if the bot is a whole folder or an archive
    store: Path | None = None
    origins: Mapping[str, Path] = field(default_factory=dict, compare=False, repr=False)
    # Installed libraries and secrets, by their paths from `home`. They are linked, never copied.
    links: Mapping[str, Path] = field(default_factory=dict, compare=False, repr=False)
    in_place: bool = False  # with `bundle = false`, it plays in its `home`
    written_in: Path | None = None  # the folder of its league file, or of the command line

    def origin(self, entry: Entry) -> Path:
        """Where to read one of its files."""
        if entry.digest in self.origins or self.store is None:
            return self.origins[entry.digest]
        return self.store / "files" / entry.digest

    def located(self, value: Any) -> Any:
        """An option, a variable or a command's word, with any path in it leading into the bundle.

        A path from the bot's own folder does that as it is. The manifest lists the others.
        """
        if not (paths := self.bundle.bot.get("paths")):
            return value
        if isinstance(value, Mapping):
            return {key: self.located(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.located(item) for item in value]
        if not isinstance(value, str):
            return value
        flag, text = split_flag(value)
        if text not in paths:
            return value
        if self.in_place and self.home:
            return flag + os.path.normpath(self.home / paths[text])
        return f"{flag}{paths[text]}"


def split_flag(word: str) -> tuple[str, str]:
    """Take "--weights=w.json" apart, into "--weights=" and its value."""
    if word.startswith("-") and "=" in word:
        flag, _, value = word.partition("=")
        return f"{flag}=", value
    return "", word
