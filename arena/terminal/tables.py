"""A league in tables: its standings, the further tables on request, and its games and faults."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from arena.model.games import FaultKind
from arena.reports.marks import Mark, MarkSheet
from arena.reports.standings import Matchup, Row, Split, Standings, Times, Version
from arena.results.rows import Cause, Game
from arena.terminal.screen import GAP, Cell, console, fold, grid, shorten, show
from arena.terminal.text import duration, percent, plain, plural, utc_minute

FINISHERS = "Finishing order (cities powered)"

_MIN_SPAN = 20  # Elo
_MIN_BAR, _MAX_BAR = 12, 48
_MIN_NAME = 10
_WIDE = 100  # columns, from which owners are shown
_UNKNOWN = Text("-", "dim")
_MAX_NAME = 18


def show_standings(standings: Standings, on: Console | None = None) -> None:
    """In a terminal the table fits the width. A pipe gets whole names."""
    screen = on or console()
    show(standings_lines(standings, screen.width, cut=screen.is_terminal), screen)


def standings_lines(
    standings: Standings, width: int, height: int | None = None, *, cut: bool = True
) -> list[Text]:
    """With a `height`, the notes are the first to be left out, and then the lowest bots."""
    rows, heading = standings.bots, [_title(standings), Text()]
    if not rows:
        return [*heading, Text("No bots yet.", "dim")][:height]
    foot = [Text(), *(Text(note, "dim") for note in notes(standings))]
    for row in rows:
        if row.reason:
            reason = fold(plain(why_not_rated(row)), width if cut else 0, 3)
            foot += map(Text, reason.split("\n"))
    room = len(rows) + len(foot)
    if height is not None:
        room = height - len(heading) - 1 - max(standings.groups - 1, 0)
    if len(rows) > room:
        shown = rows[: max(room - 1, 1)]
        hidden = f"and {len(rows) - len(shown):,} more: 'arena standings' shows them all"
        return [*heading, *_body(shown, width, cut), Text(hidden, "dim")][:height]
    fits = 1 < len(foot) <= room - len(rows)
    return [*heading, *_body(rows, width, cut), *(foot if fits else [])]


def why_not_rated(row: Row) -> str:
    words = {"failed": "failed", "unfinished": "is unfinished", "no bot": "has no bot"}
    return f"{row.name} {words[row.shown_status]}: {row.reason}"


def _title(standings: Standings) -> Text:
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
    if any(row.shown_as_provisional for row in rows):
        yield "?  Provisional: too few games, or results too one-sided, to fix the rating."
    bounds = {row.bound for row in rows if row.name != standings.anchor}
    if "lower" in bounds:
        yield ">  Has always finished above the main field, so only a lower bound is known."
    if "upper" in bounds:
        yield "<  Has always finished below the main field, so only an upper bound is known."
    if any(row.bound and row.name == standings.anchor for row in rows):
        yield "The anchor's results are one-sided, so the others' distance from 1500 is a guess."
    if any(row.elo is None and row.status == "rated" for row in rows):
        yield "-  Not enough games for a rating."
    if standings.copies:
        yield "Copies of a bot shared tables: Wins counts a win by any, Place each copy."
    if standings.groups > 1:
        yield f"These {standings.groups} groups never met: compare ratings only within one."


def rating(row: Row) -> tuple[str, str]:
    """The Elo and its margin, in words: `1712` and `18`, or `>1650` and nothing."""
    if row.elo is None or row.low is None or row.high is None:
        return "-", ""
    if row.bound and row.elo == 1500:  # This is the anchor, whose rating is fixed.
        return "1500", ""
    if row.bound:  # A perfect score's rating comes from the prior, so only its bound is shown.
        return f">{row.low:.0f}" if row.bound == "lower" else f"<{row.high:.0f}", ""
    return f"{row.elo:.0f}", _margin(row.high - row.elo)


def _margin(elo: float) -> str:
    """A margin is never rounded down to zero."""
    return f"{elo:.0f}" if elo >= 0.95 else f"{max(elo, 0.1):.1f}"


def _body(rows: Sequence[Row], width: int, cut: bool) -> list[Text]:
    # If any rating has a question mark after it, the others have a space there.
    unmarked = " " if any(row.shown_as_provisional for row in rows) else ""
    tracked = any(row.online is not None for row in rows)
    # In a final each bot is named after its owner, and the column would only repeat the names.
    owners = width >= _WIDE and any(row.owner and row.owner != row.name for row in rows)
    columns: dict[str, Sequence[Cell]] = {
        "#": [Text(rank, "dim") for rank in ranks(rows)],
        "Bot": [_name(row, tracked, None) for row in rows],
        # An empty column takes no room, and keeps the others in their places.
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
        scale = _Scale(rows, bar)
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
    if row.status != "rated":
        return Text(f"{row.shown_status}{unmarked}", "red")
    mark = "?" if row.shown_as_provisional else unmarked
    return Text.assemble((rating(row)[0], "dim" if row.elo is None else "bold"), (mark, "yellow"))


class _Scale:
    """An Elo axis that spans the settled ratings. A provisional interval may run off its ends."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.width = width
        left, right = extent(rows)
        self._span = max(right - left, _MIN_SPAN)
        self._left = (left + right - self._span) / 2
        self._ticks = self._choose_ticks()

    def labels(self) -> Text:
        line = [" "] * self.width
        for cell, label in self._ticks.items():
            start = cell - len(label) // 2
            line[start : start + len(label)] = label
        return Text("".join(line), "dim")

    def bar(self, row: Row) -> Text:
        cells = ["┊" if cell in self._ticks else " " for cell in range(self.width)]
        if row.elo is None or row.low is None or row.high is None:
            return Text("".join(cells), "dim")
        # In half cells, so that a narrow interval still shows which way it leans.
        halves = 2 * self.width
        low = -1 if row.bound == "upper" else self._half(row.low)
        high = halves if row.bound == "lower" else self._half(row.high)
        first, last = (min(max(half, 0), halves - 1) // 2 for half in (low, high))
        cells[first : last + 1] = ("─" if row.provisional else "━") * (last + 1 - first)
        if not row.provisional:
            cells[first] = "╺" if low % 2 else cells[first]
            cells[last] = cells[last] if high % 2 else "╸"
        cells[first] = "◀" if low < 0 else cells[first]
        cells[last] = "▶" if high >= halves else cells[last]
        if not row.bound:
            cells[self._half(row.elo) // 2] = "●"
        return Text.assemble(
            ("".join(cells[:first]), "dim"),
            ("".join(cells[first : last + 1]), "yellow" if row.provisional else "cyan"),
            ("".join(cells[last + 1 :]), "dim"),
        )

    def _half(self, elo: float) -> int:
        return round((elo - self._left) / self._span * (2 * self.width - 1))

    def _choose_ticks(self) -> dict[int, str]:
        """Round numbers, as many as have room for their labels, by cell."""
        steps = (digit * 10**power for power in itertools.count(1) for digit in (1, 2, 3, 4, 5))
        step = next(step for step in steps if step / self._span * self.width >= 6)
        first = int(self._left - 1500) // step * step + 1500
        ticks = range(first, int(self._left + self._span) + 1, step)
        cells = {self._half(elo) // 2: str(elo) for elo in ticks}
        return {cell: label for cell, label in cells.items() if 2 <= cell <= self.width - 2}


def extent(rows: Sequence[Row]) -> tuple[float, float]:
    """The lowest and the highest Elo that a drawing of these rows needs."""
    estimated = [row for row in rows if not row.bound]
    settled = [row for row in estimated if not row.provisional] or estimated
    marks = [row.elo for row in estimated] + [end for r in settled for end in (r.low, r.high)]
    known = [mark for mark in marks if mark is not None] or [1400, 1600]
    # A bound gets room only on its own side: "below 3000" says nothing worth drawing.
    below = [row.high or 0 for row in rows if row.bound == "upper"]
    above = [row.low or 0 for row in rows if row.bound == "lower"]
    left, right = min(known + below), max(known + above)
    room = (right - left) / 12  # for the arrow
    return (left - room if below else left), (right + room if above else right)


def head_to_head(matchups: Sequence[Matchup]) -> list[Text]:
    return _section(
        "Head to head",
        _matchups(matchups) if matchups else [Text("There is no pair of bots to compare.")],
        "Ahead: how often the bot finished above that rival. The Elo gap, and the chance",
        "that the bot is the stronger, draw on all games.",
    )


def close_neighbours(matchups: Sequence[Matchup]) -> list[Text]:
    title = "Neighbours that cannot be told apart yet"
    if not matchups:
        return _section(title, [Text("None.")])
    return _section(title, _matchups(matchups), "Four times the games halve a margin.")


def versions(found: Sequence[Version]) -> list[Text]:
    rows = []
    for version in found:
        bot, row = version.bot, version.row
        name = f"{shorten(bot.name, _MAX_NAME)}@{bot.number}"
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(bot.arrived)) if bot.arrived else ""
        played = (f"{row.games:,}", *rating(row)) if row else ("", "", "")
        rows.append([name, shorten(bot.version, 16), when, *played, "now" if bot.in_table else ""])
    table = grid("<<<>>><", ["Bot", "Version", "Arrived", "Games", "Elo", "±", ""], rows)
    note = "A version whose games no longer count has its last rating, among the bots it met."
    return _section("Versions", table, note)


def mark_sheet(marks: MarkSheet) -> list[Text]:
    header = ["Bot", *(title for name in marks.baselines for title in (shorten(name, 12), "")), ""]
    rows = []
    for row in marks.rows:
        cells: list[Cell] = [shorten(row.name, _MAX_NAME)]
        for share, interval in (share_figures(row, name) for name in marks.baselines):
            cells += [share, Text(interval, "dim")]
        rows.append([*cells, Text("" if row.status == "rated" else row.status, "red")])
    table = grid(f"<{'><' * len(marks.baselines)}<", header, rows)
    note = "How often the bot finished above that baseline, with the 95% interval."
    return [*_section("Ahead of the baselines", table, note), *_hand_ins(marks.rows)]


def _hand_ins(marks: Sequence[Mark]) -> list[Text]:
    rows = ([shorten(row.name, _MAX_NAME), *record_figures(row).values()] for row in marks)
    lines = grid("<<<<>>>", ["Bot", *record_figures(Mark("", None, "", ""))], rows)
    for row in marks:
        if said := [*(row.flags or ()), *row.remarks]:
            lines.append(Text(plain(f"{row.name}: {'; '.join(said)}."), "yellow"))
    members = [f"{row.name}: {'; '.join(row.members)}" for row in marks if row.members]
    if members:
        lines += _section("Members", (Text(plain(line)) for line in members))
    unaudited = any(row.flags is None and row.games for row in marks)
    notes = ["Not every bot has been audited: 'arena admin audit' does that."] if unaudited else []
    return _section("Hand-ins", lines, *notes)


def share_figures(mark: Mark, baseline: str) -> tuple[str, str]:
    """The share of games ahead of a baseline, and its interval."""
    if (share := mark.ahead.get(baseline)) is None:
        return "-", ""
    return percent(share.share), f"{share.low * 100:.0f}-{share.high * 100:.0f}"


def record_figures(mark: Mark) -> dict[str, str]:
    """What a mark sheet shows beside the shares, by its heading."""
    return {
        "Version": shorten(mark.version, 12),
        "Handed in (UTC)": utc_minute(mark.handed_in),
        "Late": "late" if mark.late else "",
        "Games": f"{mark.games:,}",
        "Faults": f"{mark.faults:,}",
        "Forfeits": f"{mark.forfeits:,}",
    }


def by_board(rows: Sequence[Row]) -> list[Text]:
    lines = [
        ["" if index else shorten(row.name, _MAX_NAME), board, *split_figures(split)]
        for row in rows
        for index, (board, split) in enumerate(row.by_board.items())
    ]
    return _section("By board", grid("<<>>>", ["Bot", "Board", "Games", "Wins", "Place"], lines))


def by_start(rows: Sequence[Row]) -> list[Text]:
    starts = sorted({start for row in rows for start in row.by_start})
    ordinals = {1: "First", 2: "Second", 3: "Third", 4: "Fourth", 5: "Fifth", 6: "Sixth"}
    header = ["Bot", *(ordinals.get(start, str(start)) for start in starts)]
    lines: list[list[Cell]] = [
        [shorten(row.name, 14), *(_pair(row.by_start, s) for s in starts)] for row in rows
    ]
    note = "Wins and mean place, by position in the first round's player order."
    return _section("By starting order", grid("<" + ">" * len(starts), header, lines), note)


def times(rows: Sequence[Row]) -> list[Text]:
    header = ["Bot", *time_figures(Times())]
    lines = [[shorten(row.name, _MAX_NAME), *time_figures(row.times).values()] for row in rows]
    note = "CPU time includes a bot's threads, and is not known for a remote bot."
    return _section("Think times", grid("<>>>>>", header, lines), note)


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
    return f"{round(pair.gap):+d}", _margin(pair.high - pair.gap), stronger


def _section(title: str, body: Iterable[Text], *notes: str) -> list[Text]:
    foot = [Text(), *(Text(note, "dim") for note in notes)] if notes else []
    return [Text(), Text(title, "bold"), Text(), *body, *foot]


def _matchups(matchups: Sequence[Matchup]) -> list[Text]:
    lines, last = [], None
    for pair in matchups:
        name = "" if pair.bot == last else shorten(pair.bot, _MAX_NAME)
        rival = shorten(pair.other, _MAX_NAME)
        lines.append([name, rival, f"{pair.meetings:,}", percent(pair.score), *_gap(pair)])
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
        return _UNKNOWN
    _, wins, place = split_figures(splits[key])
    return Text.assemble(wins, " ", (place, "dim"))


def finishers(game: Game) -> str:
    """The bots in finishing order, each with the cities that it powered or with its fault."""
    words, place = [], None
    for seat in sorted(game.seats, key=lambda seat: seat.place):
        words.append("" if place is None else " = " if seat.place == place else " > ")
        words.append(f"{plain(seat.bot)} ({seat.fault.kind if seat.fault else seat.powered})")
        place = seat.place
    return "".join(words)


def game_lines(games: Iterable[Game], last: int, boards: Iterable[str]) -> Iterator[str]:
    """A header, then the games. `last` and `boards` size the columns, so that lists can stream."""
    digits, width = _widest("Game", str(last)), _widest("Board", *boards)
    yield f"{'Game':>{digits}}  {'Board':<{width}}  Rounds  {FINISHERS}"
    for game in games:
        board = _padded(game.board, width)
        remarks = ("  (cut short)" if game.truncated else "") + _exclusion(game)
        yield f"{game.id:>{digits}}  {board}  {game.rounds:>6}  {finishers(game)}{remarks}"


def fault_lines(
    games: Iterable[Game], last: int, bots: Iterable[str], only: str | None
) -> Iterator[str]:
    """A header, then the faults of all bots or of `only` one. The rest is as for `game_lines`."""
    digits, kinds = _widest("Game", str(last)), _widest(*FaultKind)
    width = _widest("Bot", *([only] if only else bots))
    yield f"{'Game':>{digits}}  {'Bot':<{width}}  {'Fault':<{kinds}}  Cause"
    for game in games:
        for seat in game.seats:
            if (fault := seat.fault) and only in (None, seat.bot):
                when = ", ".join(filter(None, [f"round {fault.round}", fault.phase]))
                bot = _padded(seat.bot, width)
                cause = plain(f"{when}: {fault.message}" if fault.message else when)
                yield f"{game.id:>{digits}}  {bot}  {fault.kind:<{kinds}}  {cause}"


def _exclusion(game: Game) -> str:
    if game.cause == Cause.VOID:
        return f"  (void: {plain(game.reason)})" if game.reason else "  (void)"
    if game.cause == Cause.REPLAYED:
        return "  (set aside to be played again)"
    return "" if game.counts else "  (out of the table)"


def _padded(text: str, width: int) -> str:
    """A server names only the bots and boards of its table, so a longer one may still come."""
    return set_cell_size(plain(text), max(width, _widest(text)))


def _widest(*texts: str) -> int:
    return max(cell_len(plain(text)) for text in texts)
