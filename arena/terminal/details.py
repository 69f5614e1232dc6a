"""The tables that `arena standings` adds on request."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from arena.reports.marks import MarkSheet
from arena.reports.values import Matchup, Row, Split, Times, Version
from arena.terminal.screen import Cell, Lines, grid, shorten
from arena.terminal.table import margin, rating
from arena.terminal.text import duration, percent

if TYPE_CHECKING:  # It loads NumPy, which an entrant's commands do not need.
    from arena.ratings.shares import Share

_MAX_NAME = 18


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


def versions(found: Sequence[Version]) -> Lines:
    def cells(version: Version) -> list[Cell]:
        bot, row = version.bot, version.row
        return [
            f"{shorten(bot.name, _MAX_NAME)}@{bot.number}",
            shorten(bot.version, 16),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(bot.arrived)) if bot.arrived else "",
            f"{row.games:,}" if row else "",
            *(rating(row) if row else ("", "")),
            "now" if bot.in_table else "",
        ]

    header = ["Bot", "Version", "Arrived", "Games", "Elo", "±", ""]
    return _section(
        "Versions",
        grid("<<<>>><", header, list(map(cells, found))),
        "A version whose games no longer count has its last rating, among the bots it met.",
    )


def mark_sheet(marks: MarkSheet) -> Lines:
    def cells(share: "Share | None") -> list[Cell]:
        if share is None:
            return ["-", ""]
        return [percent(share.share), Text(f"{share.low * 100:.0f}-{share.high * 100:.0f}", "dim")]

    header = ["Bot", *(title for name in marks.ahead for title in (shorten(name, 12), ""))]
    lines = [
        [
            shorten(row.name, _MAX_NAME),
            *(cell for by_bot in marks.ahead.values() for cell in cells(by_bot.get(row.name))),
            Text("failed" if row.status == "failed" else "", "red"),
        ]
        for row in marks.rows
    ]
    return _section(
        "Ahead of the baselines",
        grid(f"<{'><' * len(marks.ahead)}<", [*header, ""], lines),
        "How often the bot finished above that baseline, with the 95% interval.",
    )


def by_board(rows: Sequence[Row]) -> Lines:
    lines = [
        ["" if index else shorten(row.name, _MAX_NAME), board, *split_figures(split)]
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
    header = ["Bot", *time_figures(Times())]
    lines = [[shorten(row.name, _MAX_NAME), *time_figures(row.times).values()] for row in rows]
    return _section(
        "Think times",
        grid("<>>>>>", header, lines),
        "CPU time includes a bot's threads, and is not known for a remote bot.",
    )


def time_figures(times: Times) -> dict[str, str]:
    spans = {
        "Mean": times.mean_think,
        "Longest": times.longest_think,
        "Per game": times.think_per_game,
        "CPU per game": times.cpu_per_game,
    }
    shown = {label: "-" if span is None else duration(span) for label, span in spans.items()}
    return {"Decisions": f"{times.decisions:,}", **shown}


def split_figures(split: Split | Row) -> tuple[str, str, str]:
    """Games, wins and mean place."""
    place = "-" if split.mean_place is None else f"{split.mean_place:.2f}"
    return f"{split.games:,}", percent(split.win_rate), place


def gap_figures(pair: Matchup) -> tuple[str, str, str]:
    """The Elo gap, its margin, and the chance of being the stronger, which is never certain."""
    if pair.gap is None or pair.high is None or pair.stronger is None:
        return "-", "", "-"
    stronger = percent(min(max(pair.stronger, 0.001), 0.999))
    return f"{round(pair.gap):+d}", margin(pair.high - pair.gap), stronger


def _section(title: str, body: Iterable[Text], *notes: str) -> Lines:
    foot = [Text(), *(Text(note, "dim") for note in notes)] if notes else []
    return Lines([Text(), Text(title, "bold"), Text(), *body, *foot])


def _matchups(matchups: Sequence[Matchup]) -> list[Text]:
    lines, last = [], None
    for pair in matchups:
        names = (
            "" if pair.bot == last else shorten(pair.bot, _MAX_NAME),
            shorten(pair.other, _MAX_NAME),
        )
        lines.append([*names, f"{pair.meetings:,}", percent(pair.score), *_gap(pair)])
        last = pair.bot
    return grid("<<>>>>>", ["Bot", "Rival", "Met", "Ahead", "Gap", "±", "Stronger"], lines)


def _gap(pair: Matchup) -> list[Cell]:
    gap, plus_or_minus, stronger = gap_figures(pair)
    if pair.low is None or pair.high is None:
        return [gap, plus_or_minus, stronger]
    style = "green" if pair.low > 0 else "red" if pair.high < 0 else "yellow"
    return [gap, Text(plus_or_minus, "dim"), Text(stronger, style)]


def _pair(splits: Mapping[int, Split], key: int) -> Text:
    if key not in splits:
        return Text("-", "dim")
    _, wins, place = split_figures(splits[key])
    return Text.assemble(wins, " ", (place, "dim"))
