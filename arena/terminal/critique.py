"""`arena review` as people see it: one game's turning points, or a bot's usual mistakes."""

import math
from collections.abc import Sequence

from rich.text import Text

from arena.model.games import summary
from arena.narration import seat_names
from arena.referee import STAND_IN
from arena.reports.habits import Habits
from arena.reports.reviews import Mistake, Point, Review
from arena.results.rows import Game
from arena.terminal.screen import GAP, grid, prose, shorten
from arena.terminal.text import plural

_MAX_WIDTH = 100
_MAX_NAME = 18
_SHOWN, _SHOWN_ALONE = 3, 10  # mistakes of each seat, and of a seat that is reviewed alone
_INDENT = "    "
_POINTS = "A point is 1% of a win. Differences within the noise are left out."


def review_lines(game: Game, review: Review, width: int) -> list[Text]:
    """The chances by round, and then each reviewed seat's worst turns."""
    width, names = min(width, _MAX_WIDTH), seat_names([seat.bot for seat in game.seats])
    lines = prose(
        f"Game {game.id}: the chance of winning as each round begins, in %", width, "bold"
    )
    lines += prose(game.annulment, width, "red")
    lines += _chances(review.curve, names, width)
    most = _SHOWN_ALONE if len(review.seats) == 1 else _SHOWN
    for seat in review.seats:
        own = [mistake for mistake in review.mistakes if mistake.seat == seat]
        found = plural(len(own), "mistake") if own else "no clear mistake"
        shown = f", of which the worst {most}" if len(own) > most else ""
        lines += [Text(), *prose(f"{names[seat]}, seat {seat}: {found}{shown}", width, "bold")]
        if fault := game.seats[seat].fault:
            rest = f"From move {fault.move + 1}, {STAND_IN} played for it, and is not judged."
            lines += prose(f"  {summary(names[seat], fault)}. {rest}", width, "red")
        for mistake in own[:most]:
            lines += _mistake(f"  Move {mistake.move}", mistake, width)
    return [*lines, Text(), *prose(_POINTS, width, "dim")]


def habit_lines(habits: Habits, width: int) -> list[Text]:
    """The kinds of mistake in a table, and then the worst example of each."""
    width, games = min(width, _MAX_WIDTH), plural(habits.games, "game")
    if habits.games < habits.stored:
        games = f"a sample of {habits.games:,} of its {habits.stored:,} games"
    if not habits.kinds:
        return prose(f"{habits.bot} makes no clear mistake in {games}.", width)
    lines = [*prose(f"The usual mistakes of {habits.bot}, in {games}", width, "bold"), Text()]
    rows = [
        [habit.kind.capitalize(), f"{habit.times:,}", f"{habit.cost:.1f}"] for habit in habits.kinds
    ]
    lines += grid("<>>", ["Mistake", "Times", "Points a game"], rows)
    for habit in habits.kinds:
        game, mistake = habit.example
        lines += [Text(), Text(habit.kind.capitalize(), "bold")]
        lines += _mistake(f"  Game {game}, move {mistake.move}", mistake, width)
    return [*lines, Text(), *prose(_POINTS, width, "dim")]


def _chances(curve: Sequence[Point], names: Sequence[str], width: int) -> list[Text]:
    """As many rounds as fit, evenly spaced, and the result."""
    *played, end = curve
    starts = list({point.round: point for point in reversed(played)}.values())[::-1]
    labels = [shorten(name, _MAX_NAME) for name in ["Round", *names]]
    room = max((width - max(map(len, labels))) // (3 + GAP) - 1, 1)
    points = [*starts[:: math.ceil(len(starts) / room)], end]
    rows = [
        [label, *(f"{100 * point.chances[seat]:3.0f}" for point in points)]
        for seat, label in enumerate(labels[1:])
    ]
    header = [labels[0], *(str(point.round) for point in points[:-1]), "End"]
    return grid("<" + ">" * len(points), header, rows)


def _mistake(where: str, mistake: Mistake, width: int) -> list[Text]:
    before = round(100 * mistake.chance + mistake.cost)
    after = before - round(mistake.cost)  # The three figures must add up as they are shown.
    heading = Text.assemble(
        f"{where}, round {mistake.round}: ",
        (f"{mistake.cost:.0f} points", "yellow"),
        (f", from {before}% to {after}%", "dim"),
    )
    return [heading, *prose(_INDENT + mistake.text, width)]
