"""Sizes of files, for the messages that refuse too much."""

import heapq
from collections.abc import Mapping


def written_size(size: int) -> str:
    for unit, power in (("GB", 30), ("MB", 20), ("KB", 10)):
        if size >= 2**power:
            return f"{size / 2**power:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"


def largest(sizes: Mapping[str, int]) -> str:
    """A sentence that names the three largest of these files."""
    names = heapq.nlargest(3, sizes, key=sizes.__getitem__)
    listed = ", ".join(f"{name[:200]!r} ({written_size(sizes[name])})" for name in names)
    return f"The largest files are {listed}" if names[1:] else f"The file is {listed}"
