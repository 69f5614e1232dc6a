"""A temporary folder that is like a bot's own, but has the files of its bundle.

Whatever else the bot's folder holds is there as a link, so the bot still finds the data that its
author did not list, and what it adds to those files arrives.
"""

import contextlib
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from arena.loading import paths, scratch
from arena.loading.bundles import Entry, Store

_LEVELS_ABOVE = 3  # a bot may read ../../data


def below(root: Path, path: Path) -> Path:
    """Where `path` is, in a copy of the file system that starts at `root`."""
    return root.joinpath(*paths.tidy(path).parts[1:])


def mirror(
    store: Store, places: Mapping[Path, Entry], folders: Collection[Path], hidden: Collection[Path]
) -> Path:
    """Make the copy, around these `folders` and without the `hidden` files. Returns its root."""
    root = scratch.folder()
    for path, entry in places.items():
        store.copy(entry, below(root, path))
    linked = {above for folder in folders for above in (folder, *folder.parents[:_LEVELS_ABOVE])}
    remote = {above for folder in folders for above in folder.parents}
    linked |= {above for path in (*places, *hidden) for above in path.parents} - remote
    for folder in linked:
        below(root, folder).mkdir(parents=True, exist_ok=True)
    for folder in linked:
        with contextlib.suppress(OSError):  # it may be gone
            for path in folder.iterdir():
                if path.name != "__pycache__" and path not in hidden and path != root:
                    _link(path, below(root, path), copy=folder in folders)
    return root


def _link(path: Path, link: Path, *, copy: bool) -> None:
    try:
        link.symlink_to(path, path.is_dir())
    except FileExistsError:
        return
    except OSError:  # on Windows, links take a privilege
        if copy and not link.exists():
            with contextlib.suppress(OSError):
                (shutil.copytree if path.is_dir() else shutil.copy)(path, link)
