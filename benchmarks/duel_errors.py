"""How often the duel's sequential test errs, on simulated deals, against the rates asked of it."""

from collections.abc import Iterator

from arena.ratings.sequential import Question, Verdict
from benchmarks.measure import Figure
from tests.support.duels import simulate

DUELS = 4000  # for each figure, which makes its standard error 0.35 points at 5%

# The question, and the share of deals that come out level whatever the gap: those that one seat
# wins by luck, and those in which a small change never comes into play.
CASES = {
    "defaults": (Question(), 0.2),
    "near-identical bots": (Question(elo1=10), 0.9),
    "wide bounds": (Question(elo1=50), 0.0),
    "1% and 10% asked": (Question(elo0=-30, elo1=0, alpha=0.01, beta=0.1), 0.2),
}


def figures() -> Iterator[Figure]:
    for name, (question, level) in CASES.items():
        for wrong, gap, asked in (
            (Verdict.STRONGER, question.elo0, question.alpha),
            (Verdict.NOT_STRONGER, question.elo1, question.beta),
        ):
            rate, games = simulate(question, gap, level, DUELS)
            rate = 100 * (rate if wrong is Verdict.STRONGER else 1 - rate)
            least, most = max(0, 100 * asked - 1.5), 100 * asked + 1.5
            yield Figure(f"duel, {name}: wrong '{wrong}'", rate, "%", least, most)
            yield Figure(f"  games at {gap:g} Elo", games, "on average")
