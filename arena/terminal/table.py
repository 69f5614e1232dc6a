"""The standings table."""

import itertools
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from arena.reports.values import Row, Standings
from arena.terminal.folding import fold
from arena.terminal.scale import Scale, shown_elo
from arena.terminal.screen import GAP, Cell, Lines, grid, shorten
from arena.terminal.text import percent, plain, plural

_MIN_BAR, _MAX_BAR = 12, 48
_MIN_NAME = 10
_WIDE = 100  # columns, from which owners are shown
_UNKNOWN = Text("-", "dim")


class StandingsTable:
    """The standings as a renderable. In a terminal it fits the width; a pipe gets whole names."""

    def __init__(self, standings: Standings) -> None:
        self.standings = standings

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Lines(self.lines(options.max_width, cut=console.is_terminal))

    def lines(self, width: int, height: int | None = None, *, cut: bool = True) -> list[Text]:
        """With a `height`, the notes are the first to be left out, and then the lowest bots."""
        rows = self.standings.bots
        foot = [Text(), *(Text(note, "dim") for note in notes(self.standings))]
        for row in (row for row in rows if row.reason):
            reason = fold(plain(f"{row.name} failed: {row.reason}"), width if cut else 0, 3)
            foot += map(Text, reason.split("\n"))
        heading = [self._title(), Text()]
        if not rows:
            return [*heading, Text("No bots yet.", "dim")][:height]
        room = len(rows) + len(foot) + self.standings.groups
        if height is not None:
            room = height - len(heading) - 1 - max(self.standings.groups - 1, 0)
        if len(rows) > room:
            shown = rows[: max(room - 1, 1)]
            hidden = f"and {len(rows) - len(shown):,} more: 'arena standings' shows them all"
            return [*heading, *_body(shown, width, cut), Text(hidden, "dim")][:height]
        fits = 1 < len(foot) <= room - len(rows)
        return [*heading, *_body(rows, width, cut), *(foot if fits else [])]

    def _title(self) -> Text:
        standings = self.standings
        facts = [plural(standings.games, "game")]
        if tracked := [row.online for row in standings.bots if row.online is not None]:
            facts.append(f"{sum(tracked)} of {len(tracked)} online")
        if standings.anchor:
            facts.append(f"{shorten(standings.anchor, 16)} = 1500")
        name = (shorten(standings.name, 36) or "Standings", "bold")
        return Text.assemble(name, *((f" · {fact}", "dim") for fact in facts))


def notes(standings: Standings) -> Iterator[str]:
    """A sentence for each mark that the table uses."""
    rows = standings.bots
    if any(row.provisional and not row.bound for row in rows):
        yield "?  Provisional: too few games, or results too one-sided, to fix the rating."
    if any(row.bound == "lower" for row in rows):
        yield ">  Has always finished above the main field, so only a lower bound is known."
    if any(row.bound == "upper" for row in rows):
        yield "<  Has always finished below the main field, so only an upper bound is known."
    if any(row.bound and row.name == standings.anchor for row in rows):
        yield "The anchor has only a bound, so the others' distance from 1500 is a guess."
    if any(row.elo is None and row.status != "failed" for row in rows):
        yield "-  Not enough games for a rating."
    if standings.copies:
        yield "Copies of a bot shared tables: Wins counts a win by any, Place each copy."
    if standings.groups > 1:
        yield f"These {standings.groups} groups never met: compare ratings only within one."


def rating(row: Row) -> tuple[str, str]:
    """The Elo and its margin, in words: `1712` and `18`, or `>1650` and nothing."""
    elo = shown_elo(row)
    if elo is None or row.high is None:
        return "-", ""
    if row.bound:
        return f"{'>' if row.bound == 'lower' else '<'}{elo:.0f}", ""
    return f"{elo:.0f}", margin(row.high - elo)


def margin(elo: float) -> str:
    """A margin is never rounded down to zero."""
    return f"{elo:.0f}" if elo >= 0.95 else f"{max(elo, 0.1):.1f}"


def _body(rows: Sequence[Row], width: int, cut: bool) -> list[Text]:
    # If any rating has a question mark after it, the others have a space there.
    unmarked = " " if any(row.provisional and not row.bound for row in rows) else ""
    tracked = any(row.online is not None for row in rows)
    # In a final each bot is named after its owner, and the column would only repeat the names.
    owners = width >= _WIDE and any(row.owner and row.owner != row.name for row in rows)
    columns: dict[str, Sequence[Cell]] = {
        "#": [Text(rank, "dim") for rank in ranks(rows)],
        "Bot": [_name(row, tracked, None) for row in rows],
        "Owner" if owners else "": [
            Text(shorten(row.owner or "", 14) if owners else "", "dim") for row in rows
        ],
        f"Elo{unmarked}": [_elo(row, unmarked) for row in rows],
        "±": [Text(rating(row)[1], "dim") for row in rows],
        "Games": [f"{row.games:,}" for row in rows],
        "Wins": [_UNKNOWN if row.win_rate is None else percent(row.win_rate) for row in rows],
        "Place": [_UNKNOWN if row.mean_place is None else f"{row.mean_place:.2f}" for row in rows],
        "Faults": [Text(f"{row.faults:,}", "bold red" if row.faults else "dim") for row in rows],
    }
    sizes = {
        title: max(cell_len(str(cell)) for cell in [title, *cells])
        for title, cells in columns.items()
    }
    name = sizes.pop("Bot")
    room = width - sum(size + GAP for size in sizes.values() if size)
    if cut:
        name = min(name, _room_for_names(room))
        columns["Bot"] = [_name(row, tracked, name) for row in rows]
    header: list[Cell] = list(columns)
    cells, align = list(columns.values()), "><<>>>>>>"
    if (bar := min(room - name - GAP, _MAX_BAR)) >= _MIN_BAR:
        scale = Scale(rows, bar)
        header.insert(5, scale.labels())
        cells.insert(5, [scale.bar(row) for row in rows])
        align += ">"
    top, *lines = grid(align, header, zip(*cells, strict=True))
    for index in range(len(rows) - 1, 0, -1):
        if rows[index].group not in (None, rows[index - 1].group):
            lines.insert(index, Text())
    return [top, *lines]


def _room_for_names(room: int) -> int:
    """Long names take a little more than the bars do, and all the room if bars cannot fit."""
    beside_bar = min(room - GAP - _MIN_BAR, room * 5 // 9)
    return beside_bar if beside_bar >= _MIN_NAME else max(room, _MIN_NAME)


def ranks(rows: Sequence[Row]) -> Iterator[str]:
    """Each group counts from 1, and equal ratings share a rank."""
    for group, members in itertools.groupby(rows, lambda row: row.group):
        firsts: dict[float | None, int] = {}
        for rank, row in enumerate(members, 1):
            yield "" if group is None else str(firsts.setdefault(row.elo, rank))


def _name(row: Row, tracked: bool, width: int | None) -> Text:
    lights = {True: ("● ", "green"), False: ("○ ", "dim"), None: ("  " if tracked else "", "")}
    light = lights[row.online]
    name = plain(row.name) if width is None else shorten(row.name, width - len(light[0]))
    return Text.assemble(light, (name, "dim" if row.online is False else ""))


def _elo(row: Row, unmarked: str) -> Text:
    if row.status == "failed":
        return Text(f"failed{unmarked}", "red")
    mark = "?" if row.provisional and not row.bound else unmarked
    return Text.assemble((rating(row)[0], "dim" if row.elo is None else "bold"), (mark, "yellow"))
