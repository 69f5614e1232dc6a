"""`arena stats` as people see it: every bot in tables, or one bot beside the winners."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from rich.cells import cell_len
from rich.text import Text

from arena.reports.play_stats import Loss, Profile, Statistics
from arena.terminal.screen import GAP, Lines, fold, grid, shorten
from arena.terminal.text import percent, plain, plural

OWN, OTHER = ("●", "cyan"), ("○", "yellow")  # each series' mark and its colour

_HEIGHT = 9  # rows, so that the axis has eight steps
_GAP = 1
_MIN_WIDTH = 22  # columns


def charts(series: Mapping[str, tuple[Sequence[float], Sequence[float]]], width: int) -> list[Text]:
    """A chart for each title, as many to a row as fit. Where the series meet, the first shows."""
    across = max(1, min(len(series), (width + _GAP) // (_MIN_WIDTH + _GAP)))
    each = (width + _GAP) // across - _GAP
    drawn = [_chart(title, *pair, each) for title, pair in series.items()]
    lines = []
    for first in range(0, len(drawn), across):
        for parts in zip(*drawn[first : first + across], strict=True):
            line = Text()
            for part in parts:
                line.append_text(part).append(" " * (each + _GAP - cell_len(part.plain)))
            line.rstrip()
            lines.append(line)
        lines.append(Text())
    return lines[:-1]


def _chart(title: str, own: Sequence[float], other: Sequence[float], width: int) -> list[Text]:
    step = _step(max([*own, *other]))
    axis = len(f"{(_HEIGHT - 1) * step:g}") + 1
    room = max(width - axis, 2)
    stride = math.ceil(len(own) / room)  # a long game shows only some of its rounds
    rounds = range(0, len(own), stride)
    pitch = max(1, min(3, (room - 1) // max(len(rounds) - 1, 1)))
    cells = [[(" ", "")] * (len(rounds) * pitch - pitch + 1) for _ in range(_HEIGHT)]
    for values, mark in ((other, OTHER), (own, OWN)):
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
_FIGURES: dict[str, Callable[[Profile], str]] = {
    "Cities at the end": lambda bot: _figure(bot.final, "cities", 1),
    "Capacity at the end": lambda bot: _figure(bot.final, "capacity", 1),
    "Powered at the end": lambda bot: _figure(bot.final, "powered", 1),
    "Idle money, a round": lambda bot: _figure(bot, "idle"),
    "Spent on plants": lambda bot: _figure(bot.spent, "plants"),
    "Spent on fuel": lambda bot: _figure(bot.spent, "fuel"),
    "Spent on cities": lambda bot: _figure(bot.spent, "cities"),
    "Plants bought": lambda bot: _figure(bot.plants, "bought", 1),
    "Paid over the number": lambda bot: _figure(bot.plants, "over", 1),
}


def overview(stats: Statistics, width: int) -> Lines:
    """Tables with a row for each bot."""
    width, bots = min(width, _MAX_WIDTH), stats.bots
    outcomes = [
        [_name(bot), f"{bot.games:,}", percent(bot.won)]
        + [percent(bot.lost[loss].share) for loss in _LOSSES]
        for bot in bots
    ]
    titles = ["Bot", "Games", "Won", *(short for short, _ in _LOSSES.values())]
    money = [[_name(bot), *(read(bot) for read in list(_FIGURES.values())[3:])] for bot in bots]
    lines = [
        *_prose(f"How each bot plays, in {source(stats)}", width, "bold"),
        *_section("Won, and lost by cause", _table(titles, outcomes)),
        *_prose(
            "Lost short of cities, capacity or fuel; level but on money; by ending a game that "
            "it did not win; or by a fault.",
            width,
            "dim",
        ),
        *_section(
            "Money", _table(["Bot", "Idle", "Plants", "Fuel", "Cities", "Bought", "Over"], money)
        ),
        *_prose(
            "Idle: left after building, in a round. Then what it spends in a game, the plants "
            "that it buys, and what it pays for each over its number.",
            width,
            "dim",
        ),
    ]
    for title, name in _BY_ROUND.items():
        lines += _section(f"{title} by round", _by_round(bots, name, width))
    hint = "--bot NAME sets one bot beside the winners, and says where they differ most."
    return Lines([*lines, Text(), *_prose(hint, width, "dim")])


def comparison(stats: Statistics, width: int) -> Lines:
    """One bot beside the winners of its games. The findings come last, where the eye rests."""
    width, [bot], winners = min(width, _MAX_WIDTH), stats.bots, stats.winners
    assert winners
    lines = _prose(f"{bot.name} beside the winners, in {source(stats)}", width, "bold")
    if bot.common_rounds:
        key = Text.assemble(OWN, f" {_name(bot)}  ", OTHER, " winners  ")
        key.append("by round, after building", "dim")
        lines += [Text(), *charts(series(bot, winners), width), key]
    tables = (
        _table(["Means", _name(bot), "Winners"], figure_rows(bot, winners)),
        _table(["Its games", ""], outcome_rows(bot)),
    )
    lines += [Text(), *_side_by_side(*tables, width)]
    lines += [Text(), *_favourites(bot, "Its usual plants", width)]
    lines += _favourites(winners, "The winners' plants", width)
    return Lines([*lines, Text(), *_prose(" ".join(stats.findings), width, "bold")])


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
    return [[title, read(bot), read(winners)] for title, read in _FIGURES.items()]


def outcome_rows(bot: Profile) -> list[list[str]]:
    lost = [[long, percent(bot.lost[loss].share)] for loss, (_, long) in _LOSSES.items()]
    return [["Won", percent(bot.won)], *lost]


def source(stats: Statistics) -> str:
    if stats.games == stats.stored:
        return plural(stats.games, "game")
    return f"a random sample of {stats.games:,} of {stats.stored:,} games"


def _by_round(bots: Sequence[Profile], name: str, width: int) -> list[Text]:
    """As many rounds as fit, evenly spaced and with the last among them."""
    last = max(len(bot.common_rounds) for bot in bots)
    room = max((width - max(len(_name(bot)) for bot in bots)) // (4 + GAP), 1)
    stride = -(-last // room) or 1
    shown = range((last - 1) % stride, last, stride)
    digits, rows = int(name != "money"), []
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
    return _prose(f"{title}: {listed}", width)


def _side_by_side(left: list[Text], right: list[Text], width: int) -> list[Text]:
    column = max(line.cell_len for line in left) + 3 * GAP
    if column + max(line.cell_len for line in right) > width:
        return [*left, Text(), *right]
    joined = [
        Text.assemble(one, " " * (column - one.cell_len), other)
        for one, other in zip(left, right, strict=False)
    ]
    return joined + left[len(right) :]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[Text]:
    return grid("<" + ">" * (len(header) - 1), header, rows)


def _section(title: str, body: list[Text]) -> list[Text]:
    return [Text(), Text(title, "bold"), *body]


def _prose(text: str, width: int, style: str = "") -> list[Text]:
    return [Text(line, style) for line in fold(plain(text), width).split("\n")]


def _name(bot: Profile) -> str:
    return shorten(bot.name, _MAX_NAME)


def _figure(values: object, name: str, digits: int = 0) -> str:
    value = getattr(values, name, None)
    return "-" if value is None else f"{value:.{digits}f}"
