"""Files that may lie beside a bot, and must not be kept or sent with it."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from arena.loading.bundles import SUFFIX

_LEFT_OUT = (".db", ".db-wal", ".db-shm", ".bak", ".logs", SUFFIX, ".secrets", ".key")
_SECRET_SUFFIXES = (".secrets", ".p12", ".pfx")
LITTER = ("__pycache__", "__MACOSX")
_SEARCHED = 2**16  # bytes at the start of a file
_SECRET = re.compile(
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(\s+|\\n)[\w+/-]{8}|pga_[0-9a-f]{48}"
)
_LEAGUE = re.compile(
    rb"^\s*(\[\[\s*bots\s*]]|\[\s*server\s*]|bots\s*=)", re.MULTILINE | re.IGNORECASE
)


def is_secret(path: Path) -> bool:
    """Whether this is a server's secrets or a backup of them, a private key, or has a token."""
    start = _start(path)
    backup = start.startswith(b"PK") and b"results.db" in start[:200]
    return (
        path.resolve().suffix.lower() in _SECRET_SUFFIXES or backup or bool(_SECRET.search(start))
    )


def is_league(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and bool(_LEAGUE.search(_start(path)))


def files_below(folder: Path, follow: Callable[[Path], bool] = lambda link: True) -> Iterator[Path]:
    """A folder's files, less hidden ones, results, logs and virtual environments."""

    def wanted(path: Path) -> bool:
        if path.name.startswith(".") or path.name.endswith(_LEFT_OUT) or path.name in LITTER:
            return False
        return not path.is_symlink() or (path.exists() and follow(path))

    for root, folders, names in os.walk(folder, followlinks=True):
        here = Path(root)
        folders[:] = sorted(n for n in folders if wanted(here / n) and _worth_entering(here / n))
        yield from (here / n for n in sorted(names) if wanted(here / n) and (here / n).is_file())


def _worth_entering(folder: Path) -> bool:
    loops = folder.is_symlink() and any(map(folder.samefile, folder.parents))
    return not (loops or (folder / "pyvenv.cfg").exists())


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_SEARCHED)
    # PowerShell's `>` writes UTF-16.
    return start.replace(b"\0", b"") if start.startswith((b"\xff\xfe", b"\xfe\xff")) else start
