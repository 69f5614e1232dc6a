"""The tables that `arena standings` adds on request."""

from collections.abc import Iterable, Mapping, Sequence

from rich.text import Text

from arena.standings.values import Matchup, Row, Split
from arena.terminal.screen import Cell, Lines, grid, shorten
from arena.terminal.table import margin
from arena.terminal.text import duration, percent

_NAME = 18


def head_to_head(matchups: Sequence[Matchup]) -> Lines:
    return _section(
        "Head to head",
        _matchups(matchups) if matchups else [Text("There is no pair of bots to compare.")],
        "Ahead: how often the bot finished above that rival. The Elo gap, and the chance",
        "that the bot is the stronger, draw on all games.",
    )


def close_neighbours(matchups: Sequence[Matchup]) -> Lines:
    title = "Neighbours that cannot be told apart yet"
    if not matchups:
        return _section(title, [Text("None.")])
    return _section(title, _matchups(matchups), "Four times the games halve a margin.")


def by_board(rows: Sequence[Row]) -> Lines:
    lines = [
        ["" if index else shorten(row.name, _NAME), board, f"{split.games:,}", *_figures(split)]
        for row in rows
        for index, (board, split) in enumerate(row.by_board.items())
    ]
    return _section("By board", grid("<<>>>", ["Bot", "Board", "Games", "Wins", "Place"], lines))


def by_start(rows: Sequence[Row]) -> Lines:
    starts = sorted({start for row in rows for start in row.by_start})
    ordinals = {1: "First", 2: "Second", 3: "Third", 4: "Fourth", 5: "Fifth", 6: "Sixth"}
    header = ["Bot", *(ordinals.get(start, str(start)) for start in starts)]
    lines: list[list[Cell]] = [
        [shorten(row.name, 14), *(_pair(row.by_start, s) for s in starts)] for row in rows
    ]
    return _section(
        "By starting order",
        grid("<" + ">" * len(starts), header, lines),
        "Wins and mean place, by position in the first round's player order.",
    )


def times(rows: Sequence[Row]) -> Lines:
    header = ["Bot", "Decisions", "Mean", "Longest", "Per game", "CPU per game"]
    lines = []
    for row in rows:
        t = row.times
        spans = t.mean_think, t.longest_think, t.think_per_game, t.cpu_per_game
        shown = ("-" if span is None else duration(span) for span in spans)
        lines.append([shorten(row.name, _NAME), f"{t.decisions:,}", *shown])
    return _section(
        "Think times",
        grid("<>>>>>", header, lines),
        "CPU time includes a bot's threads, and is not known for a remote bot.",
    )


def chance(stronger: float) -> str:
    """Games never make it certain that a bot is the stronger."""
    return percent(min(max(stronger, 0.001), 0.999))


def _section(title: str, body: Iterable[Text], *notes: str) -> Lines:
    foot = [Text(), *(Text(note, "dim") for note in notes)] if notes else []
    return Lines([Text(), Text(title, "bold"), Text(), *body, *foot])


def _matchups(matchups: Sequence[Matchup]) -> list[Text]:
    lines, last = [], None
    for pair in matchups:
        names = "" if pair.bot == last else shorten(pair.bot, _NAME), shorten(pair.other, _NAME)
        ahead = "-" if pair.score is None else percent(pair.score)
        lines.append([*names, f"{pair.meetings:,}", ahead, *_gap(pair)])
        last = pair.bot
    return grid("<<>>>>>", ["Bot", "Rival", "Met", "Ahead", "Gap", "±", "Stronger"], lines)


def _gap(pair: Matchup) -> list[Cell]:
    if pair.gap is None or pair.low is None or pair.high is None or pair.stronger is None:
        return ["-", "", "-"]
    style = "green" if pair.low > 0 else "red" if pair.high < 0 else "yellow"
    return [
        f"{round(pair.gap):+d}",
        Text(margin(pair.high - pair.gap), "dim"),
        Text(chance(pair.stronger), style),
    ]


def _figures(split: Split) -> tuple[str, str]:
    return percent(split.win_rate), f"{split.mean_place:.2f}"


def _pair(splits: Mapping[int, Split], key: int) -> Text:
    if key not in splits:
        return Text("-", "dim")
    wins, place = _figures(splits[key])
    return Text.assemble(wins, " ", (place, "dim"))
