"""Expanding the wildcards of `files`."""

from pathlib import Path

from arena.errors import InputError
from arena.loading import paths, sources
from arena.loading.botfile import split_class
from arena.loading.imports import MAX_FILES
from arena.loading.patterns import WILDCARD, matches
from arena.model.league import MAX_BOTS
from arena.model.specs import File


def submissions(text: str, folder: Path) -> tuple[list[tuple[str, File]], list[Path]]:
    """The bots that match, with their names, and the folders that match but hold no bot.

    A bot is named after the last folder that a wildcard matched, or else after its file.
    """
    written, class_name = split_class(text)
    parts = paths.typed_path(written).parts
    files = [path for path in matches(parts, folder, MAX_BOTS) if path.suffix.lower() == ".py"]
    if not files:
        raise InputError(
            f"no .py file matches {paths.locate(written, folder)}. "
            'Write a pattern such as "submissions/*/bot.py"'
        )
    wild = [place for place, part in enumerate(parts[:-1]) if WILDCARD.search(part)]
    if not wild:
        return [(sources.name_of(File(path)), File(path, class_name)) for path in files], []
    homes = [path.parents[len(parts) - wild[-1] - 2] for path in files]
    bots = [(home.name, File(path, class_name)) for home, path in zip(homes, files, strict=True)]
    if "**" in parts:
        return bots, []
    candidates = matches(parts[: wild[-1] + 1], folder, MAX_FILES)
    return bots, [path for path in candidates if path.is_dir() and path not in homes]


def is_for_folders(text: str) -> bool:
    """Whether a pattern matches whole folders or zip files, and not Python files."""
    return text.strip().lower().endswith(("/", "\\", ".zip"))


def folders_or_zips(text: str, folder: Path) -> list[Path]:
    zips = text.strip().lower().endswith(".zip")
    found = matches(paths.typed_path(text).parts, folder, MAX_FILES)
    found = [path for path in found if path.is_dir() != zips and path.suffix != ".logs"]
    if not found:
        raise InputError(f"no {'file' if zips else 'folder'} matches {paths.locate(text, folder)}")
    return found
