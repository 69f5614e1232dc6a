"""Sets of plants, cities or seats, each in one machine word: member n is bit n, up to 61."""

from typing import Final

from mypy_extensions import i64

NONE: Final = -1  # in place of a member


def only(member: i64) -> i64:
    return 1 << member


def first(count: i64) -> i64:
    """The set of the members below `count`."""
    return (1 << count) - 1


def has(members: i64, member: i64) -> bool:
    return (members >> member) & 1 != 0


def without(members: i64, member: i64) -> i64:
    return members & ~(1 << member)


def without_lowest(members: i64) -> i64:
    return members & (members - 1)


def highest(members: i64) -> i64:
    """NONE for the empty set."""
    return int(members).bit_length() - 1


def lowest(members: i64) -> i64:
    """NONE for the empty set."""
    return highest(members & -members)


def count(members: i64) -> i64:
    found: i64 = 0
    while members:
        members = without_lowest(members)
        found += 1
    return found


def listed(members: i64) -> list[int]:
    found: list[int] = []
    while members:
        found.append(lowest(members))
        members = without_lowest(members)
    return found
