"""`arena stats` as people see it: every bot in tables, or one bot beside the winners."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence

from rich.text import Text

from arena.reports.game_facts import Loss
from arena.reports.play_stats import Profile, Statistics
from arena.terminal.screen import GAP, grid, prose, shorten
from arena.terminal.text import percent, plural

_OWN, _OTHER = ("●", "cyan"), ("○", "yellow")  # each series' mark and its colour

_HEIGHT = 9  # rows, so that the axis has eight steps
_MIN_CHART = 23  # columns, with the gap after it
_MAX_NAME = 18
_MAX_WIDTH = 120
_PLANTS_SHOWN = 5
_BY_ROUND = {"Cities": "cities", "Capacity": "capacity", "Idle money": "money"}
_LOSSES = {
    Loss.CITIES: ("Cities", "Short of cities"),
    Loss.CAPACITY: ("Capacity", "Short of capacity"),
    Loss.FUEL: ("Fuel", "Short of fuel"),
    Loss.MONEY: ("Money", "On money"),
    Loss.ENDED: ("Ended it", "Ended it and lost"),
    Loss.FAULT: ("Fault", "By a fault"),
}
_AT_THE_END: dict[str, Callable[[Profile], str]] = {
    "Cities at the end": lambda bot: _figure(bot.final, "cities", 1),
    "Capacity at the end": lambda bot: _figure(bot.final, "capacity", 1),
    "Powered at the end": lambda bot: _figure(bot.final, "powered", 1),
}
_MONEY: dict[str, Callable[[Profile], str]] = {
    "Idle money, a round": lambda bot: _figure(bot, "idle"),
    "Spent on plants": lambda bot: _figure(bot.spent, "plants"),
    "Spent on fuel": lambda bot: _figure(bot.spent, "fuel"),
    "Spent on cities": lambda bot: _figure(bot.spent, "cities"),
    "Plants bought": lambda bot: _figure(bot.plants, "bought", 1),
    "Paid over the number": lambda bot: _figure(bot.plants, "over", 1),
}
_ABOUT_LOSSES = (
    "Lost short of cities, capacity or fuel; level but on money; by ending a game that "
    "it did not win; or by a fault."
)
_ABOUT_MONEY = (
    "Idle: left after building, in a round. Then what it spends in a game, the plants "
    "that it buys, and what it pays for each over its number."
)


def overview(stats: Statistics, width: int) -> list[Text]:
    """Tables with a row for each bot."""
    width, bots = min(width, _MAX_WIDTH), stats.bots
    outcomes = [
        [_name(bot), f"{bot.games:,}", percent(bot.won)]
        + [percent(bot.lost[loss].share) for loss in _LOSSES]
        for bot in bots
    ]
    titles = ["Bot", "Games", "Won", *(short for short, _ in _LOSSES.values())]
    money = [[_name(bot), *(read(bot) for read in _MONEY.values())] for bot in bots]
    lines = prose(f"How each bot plays, in {source(stats)}", width, "bold")
    lines += _section("Won, and lost by cause", _table(titles, outcomes))
    lines += prose(_ABOUT_LOSSES, width, "dim")
    titles = ["Bot", "Idle", "Plants", "Fuel", "Cities", "Bought", "Over"]
    lines += _section("Money", _table(titles, money))
    lines += prose(_ABOUT_MONEY, width, "dim")
    for title, name in _BY_ROUND.items():
        lines += _section(f"{title} by round", _by_round(bots, name, width))
    hint = "--bot NAME sets one bot beside the winners, and says where they differ most."
    return [*lines, Text(), *prose(hint, width, "dim")]


def comparison(stats: Statistics, width: int) -> list[Text]:
    """One bot beside the winners of its games. The findings come last, where the eye rests."""
    width, [bot], winners = min(width, _MAX_WIDTH), stats.bots, stats.winners
    assert winners
    lines = prose(f"{bot.name} beside the winners, in {source(stats)}", width, "bold")
    if bot.common_rounds:
        key = Text.assemble(_OWN, f" {_name(bot)}  ", _OTHER, " winners  ")
        key.append("by round, after building", "dim")
        lines += [*_charts(bot, winners, width), key]
    means = _table(["Means", _name(bot), "Winners"], figure_rows(bot, winners))
    outcomes = _table(["Its games", ""], outcome_rows(bot))
    column = means[0].cell_len + 3 * GAP
    if column + max(line.cell_len for line in outcomes) > width:
        lines += [Text(), *means, Text(), *outcomes]
    else:
        lines += [Text(), *_beside([means, outcomes], column)]
    lines += [Text(), *_favourites(bot, "Its usual plants", width)]
    lines += _favourites(winners, "The winners' plants", width)
    return [*lines, Text(), *prose(" ".join(stats.findings), width, "bold")]


def series(bot: Profile, winners: Profile) -> dict[str, tuple[list[float], list[float]]]:
    """By the title of a chart, the bot's figure in each round, and the winners'."""
    rounds = bot.common_rounds
    return {
        title: (
            [getattr(each, name) for each in rounds],
            [getattr(each, name) for each in winners.by_round[: len(rounds)]],
        )
        for title, name in _BY_ROUND.items()
    }


def figure_rows(bot: Profile, winners: Profile) -> list[list[str]]:
    figures = _AT_THE_END | _MONEY
    return [[title, read(bot), read(winners)] for title, read in figures.items()]


def outcome_rows(bot: Profile) -> list[list[str]]:
    lost = [[long, percent(bot.lost[loss].share)] for loss, (_, long) in _LOSSES.items()]
    return [["Won", percent(bot.won)], *lost]


def source(stats: Statistics) -> str:
    if stats.games == stats.stored:
        return plural(stats.games, "game")
    return f"a random sample of {stats.games:,} of {stats.stored:,} games"


def _charts(bot: Profile, winners: Profile, width: int) -> list[Text]:
    """As many charts to a row as fit, and a blank line before each row."""
    figures = series(bot, winners)
    across = max(1, min(len(figures), (width + 1) // _MIN_CHART))
    column = (width + 1) // across
    drawn = [_chart(title, *pair, column - 1) for title, pair in figures.items()]
    lines = []
    for first in range(0, len(drawn), across):
        lines += [Text(), *_beside(drawn[first : first + across], column)]
    return lines


def _chart(title: str, own: Sequence[float], other: Sequence[float], width: int) -> list[Text]:
    """Where the series meet, `own` shows."""
    step = _step(max([*own, *other]))
    axis = len(f"{(_HEIGHT - 1) * step:g}") + 1
    room = max(width - axis, 2)
    stride = math.ceil(len(own) / room)  # a long game shows only some of its rounds
    rounds = range(0, len(own), stride)
    pitch = max(1, min(3, (room - 1) // max(len(rounds) - 1, 1)))
    cells = [[(" ", "")] * (len(rounds) * pitch - pitch + 1) for _ in range(_HEIGHT)]
    for values, mark in ((other, _OTHER), (own, _OWN)):
        for column, value in enumerate(values[::stride]):
            cells[round(value / step)][column * pitch] = mark
    lines = [Text(" " * axis + title, "bold")]
    for row in reversed(range(_HEIGHT)):
        label = "" if row % 2 else f"{row * step:g}"
        lines.append(Text.assemble((f"{label:>{axis - 1}}┊", "dim"), *cells[row]))
    numbers = ""
    for column, index in enumerate(rounds):
        if (not numbers or column * pitch > len(numbers)) and column * pitch + 2 <= room:
            numbers = numbers.ljust(column * pitch) + str(index + 1)
    return [*lines, Text(" " * axis + numbers, "dim")]


def _step(largest: float) -> float:
    """The least round size of a row with which the chart holds this value."""
    sizes = (digit * 10.0**power for power in range(12) for digit in (0.5, 1, 1.5, 2, 2.5, 4))
    return next(size for size in sizes if round(largest / size) < _HEIGHT)


def _by_round(bots: Sequence[Profile], name: str, width: int) -> list[Text]:
    """As many rounds as fit, evenly spaced and with the last among them."""
    last = max(len(bot.common_rounds) for bot in bots)
    room = max((width - max(len(_name(bot)) for bot in bots)) // (4 + GAP), 1)
    stride = math.ceil(last / room) or 1
    shown = range((last - 1) % stride, last, stride)
    digits, rows = 0 if name == "money" else 1, []
    for bot in bots:
        rounds = dict(enumerate(bot.common_rounds))
        rows.append([_name(bot), *(_figure(rounds.get(n), name, digits).rjust(4) for n in shown)])
    return _table(["Bot", *(str(n + 1) for n in shown)], rows)


def _favourites(bot: Profile, title: str, width: int) -> list[Text]:
    """The plants that it buys most often, each with its mean price."""
    if not (bot.plants and bot.plants.by_number):
        return []
    often = sorted(bot.plants.by_number, key=lambda plant: -plant.share)[:_PLANTS_SHOWN]
    listed = ", ".join(f"{plant.number} for {plant.paid:.0f}" for plant in often)
    return prose(f"{title}: {listed}", width)


def _beside(blocks: Sequence[list[Text]], column: int) -> list[Text]:
    """Set blocks of lines side by side, `column` apart."""
    lines = []
    for parts in itertools.zip_longest(*blocks, fillvalue=Text()):
        line = Text()
        for part in parts:
            line.append_text(part).pad_right(column - part.cell_len)
        line.rstrip()
        lines.append(line)
    return lines


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[Text]:
    return grid("<" + ">" * (len(header) - 1), header, rows)


def _section(title: str, body: list[Text]) -> list[Text]:
    return [Text(), Text(title, "bold"), *body]


def _name(bot: Profile) -> str:
    return shorten(bot.name, _MAX_NAME)


def _figure(values: object, name: str, digits: int = 0) -> str:
    value = getattr(values, name, None)
    return "-" if value is None else f"{value:.{digits}f}"
