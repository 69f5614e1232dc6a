"""A duel as people see it: the evidence between its bounds, and the verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from rich.text import Text

from arena.model.league import League
from arena.ratings.sequential import Estimate, Evidence, Question, Verdict
from arena.terminal.estimates import gap_text, gap_to_dict
from arena.terminal.folding import say
from arena.terminal.screen import Lines, console, shorten
from arena.terminal.tabular import Table, Tabular
from arena.terminal.text import percent, plain, plural

_MAX_WIDTH = 80
_LEFT, _RIGHT = "not stronger", "stronger"


@dataclass(frozen=True, repr=False)
class DuelView(Tabular):
    """A duel's evidence so far. It is immutable, so another thread may draw it."""

    new: str
    old: str
    question: Question
    verdict: Verdict
    log_ratio: float
    counts: tuple[int, ...]
    score: float
    estimate: Estimate | None
    # The rest is filled in at the end.
    stopped: bool = False  # by a signal
    identical: int = 0  # the deals, of those `compared`, whose two games had the same moves
    compared: int = 0
    faults: Mapping[str, int] = field(default_factory=dict)
    results: Path = Path()

    @classmethod
    def of(cls, league: League, evidence: Evidence) -> Self:
        new, old = (bot.name for bot in league.bots[:2])
        seen = evidence.log_ratio, evidence.counts, evidence.score, evidence.estimate()
        return cls(new, old, evidence.question, evidence.verdict, *seen)

    @property
    def games(self) -> int:
        return 2 * sum(self.counts)

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "new": self.new,
            "old": self.old,
            "games": self.games,
            "score": round(self.score, 4),
            **gap_to_dict(self.estimate),
            "deals": list(self.counts),
            "llr": round(self.log_ratio, 3),
            "bounds": [round(bound, 3) for bound in self.question.bounds],
            **asdict(self.question),
            "identical": self.identical,
            "compared": self.compared,
            "faults": dict(self.faults),
            "results": str(self.results),
        }

    def table(self) -> Table:
        figures = self._figures(self.new, self.old)
        rows = [list(figures.values())]
        return Table(self.sentence(), "<<<", list(figures), rows, list(self._remarks()))

    def show(self) -> None:
        """Print the end of a duel. The verdict is the last line."""
        screen = console()
        if screen.is_terminal:
            screen.print(Lines([*self.lines(screen.width), Text()]))
        for remark in self._remarks():
            say(plain(remark))
        screen.print(Text(plain(self.sentence()), "bold"), soft_wrap=not screen.is_terminal)

    def lines(self, width: int) -> list[Text]:
        width = min(width, _MAX_WIDTH)
        lines = [Text(), *self._gauge(width), Text()]
        if self.games:
            new, old = (shorten(name, max(8, (width - 44) // 2)) for name in (self.new, self.old))
            rows = self._figures(new, old)
            lines += [Text.assemble((f"{title:<7}", "dim"), text) for title, text in rows.items()]
        return lines

    def line(self) -> str:
        """The evidence in one line, for a pipe."""
        lower, upper = self.question.bounds
        return (
            f"Evidence {self.log_ratio:+.2f} (stops at {lower:+.2f} or {upper:+.2f}) "
            f"after {plural(self.games, 'game')}. Elo {gap_text(self.estimate)}"
        )

    def sentence(self) -> str:
        """The verdict. It claims what the test has rejected, which depends on the question."""
        new, old, question = self.new, self.old, self.question
        basis = f"Elo {gap_text(self.estimate)} after {plural(self.games, 'game')}"
        match self.verdict:
            case Verdict.STRONGER if question.elo0 < 0:
                claim = f"{new} is less than {-question.elo0:g} Elo below {old}, if at all"
            case Verdict.STRONGER if question.elo0 > 0:
                claim = f"{new} is over {question.elo0:g} Elo stronger than {old}"
            case Verdict.STRONGER:
                claim = f"{new} is stronger than {old}"
            case Verdict.NOT_STRONGER if question.elo1 > 0:
                claim = f"{new} is not stronger than {old} by {question.elo1:g} Elo or more"
            case Verdict.NOT_STRONGER:
                by = f" by over {-question.elo1:g} Elo" if question.elo1 else ""
                claim = f"{new} is weaker than {old}{by}"
            case _:
                claim = f"It is undecided whether {new} is stronger than {old}"
                basis += "" if self.stopped else ", and a higher --max-games goes on from there"
        return f"{claim}: {basis}."

    def _figures(self, new: str, old: str) -> dict[str, str]:
        lost, behind, level, ahead, won = self.counts
        return {
            "Score": f"{new} above {old} in {percent(self.score)} of {self.games:,} games",
            "Deals": f"{won + ahead:,} won, {level:,} level, {lost + behind:,} lost",
            "Elo": gap_text(self.estimate),
        }

    def _remarks(self) -> Iterator[str]:
        if self.identical:
            first = "the first " if 2 * self.compared < self.games else ""
            yield (
                f"In {self.identical:,} of {first}{plural(self.compared, 'deal')} both games were "
                "the same, move for move: there the two bots did not differ."
            )
        for name, count in self.faults.items():
            yield f"{name} faulted in {plural(count, 'game')}, which placed it last."

    def _gauge(self, width: int) -> list[Text]:
        lower, upper = self.question.bounds
        length = max(11, width - len(_LEFT) - len(_RIGHT) - 6)

        def column(value: float) -> int:
            return round((min(max(value, lower), upper) - lower) / (upper - lower) * (length - 1))

        zero, here = column(0), column(self.log_ratio)
        colour = "green" if self.log_ratio > 0 else "red" if self.log_ratio < 0 else ""
        track = Text()
        for place in range(length):
            if place == here:
                track.append("●", colour)
            elif min(zero, here) < place < max(zero, here):
                track.append("━", colour)
            else:
                track.append("┊" if place == zero else "─", "dim")
        value = f"{self.log_ratio:+.2f}"
        before = min(max(0, here - len(value) // 2), max(0, length - len(value)))
        return [
            Text.assemble((_LEFT, "red"), " ◀ ", track, " ▶ ", (_RIGHT, "green")),
            Text.assemble(
                (f"{lower:+.2f}".rjust(len(_LEFT)), "dim"),
                f"   {' ' * before + value:<{length}}   ",
                (f"{upper:+.2f}", "dim"),
            ),
        ]
