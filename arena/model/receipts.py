"""What a final knows of a team's hand-ins: which attempt counts, and what became of the others."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

# Why a team may have no bot.
NO_BOT = "withdrawn", "banned", "never submitted", "refused", "late", "waiting", "no upload"


class Attempt(NamedTuple):
    """One time that a team handed something in."""

    name: str  # its files, as they were handed in
    time: int | None = None  # Unix time; some course sites do not give it
    late: bool | None = None  # None if no deadline is known
    barred: str = ""  # why it cannot count: "late", "withdrawn", "refused" or "no code"

    def __str__(self) -> str:
        text = self.name
        if self.time is not None:
            text += f" of {datetime.fromtimestamp(self.time, UTC):%Y-%m-%d %H:%M:%S} UTC"
        why = {self.barred, "late" if self.late else ""} - {""}
        return f"{text} ({', '.join(sorted(why))})" if why else text


class Receipt(NamedTuple):
    """A team's record. It is for the organiser alone."""

    attempt: Attempt | None = None  # the one that counts
    others: tuple[Attempt, ...] = ()  # oldest first
    members: tuple[str, ...] = ()
    status: str | None = None  # one of `NO_BOT`, if it has none
    remark: str = ""  # which bot was taken, if the attempt holds two

    @property
    def late_ones(self) -> tuple[Attempt, ...]:
        return tuple(attempt for attempt in self.others if attempt.late)

    def to_dict(self) -> dict[str, Any]:
        """Its attempts and its remark. The results keep the rest in places of their own."""
        return {
            "attempt": self.attempt and self.attempt._asdict(),
            "others": [attempt._asdict() for attempt in self.others],
            "remark": self.remark,
        }

    @staticmethod
    def from_dict(stored: Mapping[str, Any], members: list[str], status: str | None) -> "Receipt":
        attempt = Attempt(**stored["attempt"]) if stored["attempt"] else None
        others = tuple(Attempt(**other) for other in stored["others"])
        return Receipt(attempt, others, tuple(map(str, members)), status, str(stored["remark"]))
