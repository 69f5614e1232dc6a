"""`arena stats` as people see it: every bot in tables, or one bot beside the winners."""

from collections.abc import Callable, Iterable, Sequence

from rich.text import Text

from arena.reports.profiles import Profile
from arena.reports.seat_facts import Loss
from arena.reports.statistics import Statistics
from arena.terminal import chart
from arena.terminal.folding import fold
from arena.terminal.screen import GAP, Lines, grid, shorten
from arena.terminal.text import percent, plain, plural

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
        key = Text.assemble(chart.OWN, f" {_name(bot)}  ", chart.OTHER, " winners  ")
        key.append("by round, after building", "dim")
        lines += [Text(), *chart.charts(series(bot, winners), width), key]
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
