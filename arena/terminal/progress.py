"""How a run is getting on, as a bar or as a sentence."""

from rich.text import Text

from arena.results.values import Progress
from arena.terminal.screen import GAP
from arena.terminal.text import duration, plain, plural

_MIN_BAR = 8
_WORDS = 52  # columns kept for the figures, so that the bar does not wobble as they change
_MAX_WIDTH = 100


def figures(progress: Progress) -> list[str]:
    done, total, rate = progress.done, progress.total, progress.rate
    if progress.waiting and not done and total is None:  # it has not counted its games yet
        return []
    facts = [f"{done:,} of {plural(total, 'game')}" if total else plural(done, "game")]
    if progress.running and rate:
        facts.append(_speed(rate))
    if (left := progress.seconds_left) is not None:
        facts.append(f"{duration(max(round(left), 1))} left")
    return facts


def sentence(progress: Progress) -> str:
    return "; ".join(filter(None, [", ".join(figures(progress)), plain(progress.waiting)]))


def bar(progress: Progress, width: int) -> Text:
    words = Text(" · ", "dim").join(Text(fact, "not dim") for fact in figures(progress))
    length = min(width, _MAX_WIDTH) - GAP - max(words.cell_len, _WORDS)
    if not progress.total or length < _MIN_BAR:
        return words
    whole, half = divmod(2 * length * min(progress.done, progress.total) // progress.total, 2)
    filled = ("━" * whole + ("╸" if half else ""), "green")
    return Text.assemble(filled, ("─" * (length - whole - half), "dim"), " " * GAP, words)


def _speed(rate: float) -> str:
    for unit, seconds in (("a second", 1), ("a minute", 60), ("an hour", 3600)):
        if (games := rate * seconds) >= 1:
            return f"{games:,.{0 if games >= 9.95 else 1}f} {unit}"
    return "under 1 an hour"
