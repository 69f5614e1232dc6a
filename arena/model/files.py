"""Where a league keeps what belongs to its results."""

from pathlib import Path
from typing import NamedTuple, Self


class LeagueFiles(NamedTuple):
    """A results file, and the paths beside it. None of them need exist."""

    results: Path
    secrets: Path
    bundles: Path
    logs: Path

    @classmethod
    def of(cls, results: Path) -> Self:
        return cls(results, *map(results.with_suffix, (".secrets", ".bundles", ".logs")))
