"""The display of a league while it is played."""

import html
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from arena.reports.standings import LATEST_GAMES, Snapshot, Standings
from arena.results.rows import Game, Progress
from arena.terminal.screen import GAP, Lines, columns, console, fold, grid
from arena.terminal.tables import FINISHERS, finishers, show_standings, standings_lines
from arena.terminal.text import NO_FORMULAS, duration, plain, plain_lines, plural

Panel = Callable[[int], list[Text]]  # lines for a given width

_FRAME = 0.2  # seconds
_SHARE_OF_A_CORE = 0.01
_FIRST_PAUSE, _MAX_PAUSE = 2.0, 60.0  # seconds between plain lines
_TABLE_PAUSE = 5.0
_NOTEBOOK_WIDTH, _NOTEBOOK_HEIGHT = 100, 30
_BLANK = {"text/plain": "", "text/html": ""}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧"
_MIN_BAR = 8
_WORDS = 52  # columns kept for the figures, so that the bar does not wobble as they change
_MAX_WIDTH = 100


class LiveDisplay:
    """A display that is redrawn in a terminal or a notebook, and prints plain lines in a pipe.

    Threads may share it. It leaves the last standings on the screen, in full. With `tables`, a
    pipe also gets them as they change, for commands that do not end by themselves.
    """

    def __init__(self, *, stderr: bool = False, tables: bool = False) -> None:
        self._output: _Notebook | _Terminal | _Pipe
        self._console = screen = console(stderr=stderr and not _in_notebook())
        if _in_notebook():  # There, standard error would be shown as a warning.
            self._output = _Notebook()
        elif screen.is_interactive and threading.current_thread() is threading.main_thread():
            self._output = _Terminal(screen)
        else:
            self._output = _Pipe(screen, tables)
        self.is_pipe = isinstance(self._output, _Pipe)
        self.shows_total = True
        self.standings: Standings | None = None
        self.progress: Progress | None = None
        self.games: Sequence[Game] = ()
        self.panel: Panel | None = None
        # rich works out which lines to erase outside its own lock.
        self._printing = threading.RLock()
        self._failure: OSError | None = None
        self._closing = threading.Event()
        self._painter = threading.Thread(target=self._keep_drawing, daemon=True)

    def __enter__(self) -> Self:
        self._painter.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        self._closing.set()
        self._painter.join()
        try:
            with self._printing:
                self._output.close(self.standings)
        except OSError:
            if kind is None:  # a reader that has gone must not hide the error that ended the run
                raise

    def update(
        self,
        *,
        standings: Standings | None = None,
        progress: Progress | None = None,
        games: Sequence[Game] | None = None,
        panel: Panel | None = None,
    ) -> None:
        """Replace the given parts; a thread draws them. `games` are the latest, newest first.

        A `panel` is drawn above the progress, except in a pipe.
        Raises `BrokenPipeError` once the reader has gone, as printing would.
        """
        if self._failure:
            failure, self._failure = self._failure, None
            raise failure
        if standings is not None:
            self.standings = standings
        if progress is not None:
            self.progress = progress if self.shows_total else replace(progress, total=None)
        if games is not None:
            self.games = games
        if panel is not None:
            self.panel = panel

    def show(self, snapshot: Snapshot) -> None:
        self.update(standings=snapshot.standings, progress=snapshot.progress, games=snapshot.games)

    def notice(self, text: str) -> None:
        """Print a message above the display, where it stays."""
        text = fold(plain_lines(text), columns(self._console.file))
        with self._printing:
            self._console.print(text, soft_wrap=True)

    def _keep_drawing(self) -> None:
        rest = _FRAME / 4
        while not self._closing.wait(rest):
            started = time.thread_time()
            try:
                with self._printing:
                    self._output.draw(self)
            except OSError as error:
                self._failure = error
                return
            rest = max(_FRAME, (time.thread_time() - started) / _SHARE_OF_A_CORE)


class _Terminal:
    """The foot of a terminal, which is redrawn at each change."""

    def __init__(self, screen: Console) -> None:
        self._console = screen
        # Left to itself, Live would send what is printed under --json to the wrong stream.
        self._live = Live(
            console=screen, auto_refresh=False, transient=True, redirect_stdout=not screen.stderr
        )
        self._table, self._table_of = Lines([]), object()
        self._drawn: object = None
        self._frames = 0

    def draw(self, display: LiveDisplay) -> None:
        standings, (width, height) = display.standings, self._console.size
        foot = [
            *(display.panel(width) if display.panel else ()),
            *self._progress(display.progress, width),
        ]
        spare = height - 1 - len(foot)
        if display.games and (room := min(LATEST_GAMES, (spare - 10) // 2)) > 0:
            rows = ((Text(str(game.id), "dim"), finishers(game)) for game in display.games[:room])
            foot = [Text(), *grid("><", ["Game", FINISHERS], rows), *foot]
        height = max(height - 1 - len(foot), 0)
        if standings and (standings, width, height) != self._table_of:
            self._table = Lines(standings_lines(standings, width, height))
            self._table_of = standings, width, height
        for line in (*self._table.lines, *foot):
            line.truncate(width, overflow="ellipsis")
        if (frame := (self._table, foot)) != self._drawn:
            self._drawn = frame
            self._live.update(Group(self._table, Lines(foot)))
            self._live.start()
            self._live.refresh()

    def close(self, standings: Standings | None) -> None:
        self._live.stop()
        if standings and standings.games:
            show_standings(standings, self._console)

    def _progress(self, progress: Progress | None, width: int) -> list[Text]:
        if progress is None:
            return []
        lines = [Text(), _bar(progress, width)] if figures(progress) else [Text()]
        if progress.waiting:
            self._frames += 1
            spinner = _SPINNER[self._frames % len(_SPINNER)] if progress.running else "·"
            lines.append(Text.assemble((spinner, "cyan"), " ", plain(progress.waiting)))
        return lines


class _Notebook:
    """One output of a notebook's cell, which is replaced at each change and emptied at the end."""

    def __init__(self) -> None:
        self._handle = sys.modules["IPython"].display.display(_BLANK, raw=True, display_id=True)
        self._drawn = ""

    def draw(self, display: LiveDisplay) -> None:
        lines, width = [], _NOTEBOOK_WIDTH
        if display.standings:
            lines += standings_lines(display.standings, width, _NOTEBOOK_HEIGHT)
        if display.panel:
            lines += display.panel(width)
        if display.progress:
            lines += [Text(), _bar(display.progress, width), Text(plain(display.progress.waiting))]
        if (text := "\n".join(line.plain for line in lines).strip("\n")) != self._drawn:
            self._drawn = text
            markup = f"<pre {NO_FORMULAS}>{html.escape(text)}</pre>"
            self._handle.update({"text/plain": text, "text/html": markup}, raw=True)

    def close(self, standings: Standings | None) -> None:
        """The call's result takes its place."""
        self._handle.update(_BLANK, raw=True)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Pipe:
    """Plain output: a line when the run starts to wait, and progress at growing intervals."""

    def __init__(self, screen: Console, tables: bool) -> None:
        self._console, self._tables = screen, tables
        self._said: Progress | None = None
        self._shown: Standings | None = None
        self._pause, self._line_due, self._table_due = _FIRST_PAUSE, 0.0, 0.0

    def draw(self, display: LiveDisplay) -> None:
        now, progress, said = time.monotonic(), display.progress, self._said
        if progress and (
            said is None
            or (progress.waiting and progress.waiting != said.waiting)
            or (progress.done != said.done and now >= self._line_due)
        ):
            self._said = progress
            self._console.print(_sentence(progress), soft_wrap=True)
            self._line_due = now + self._pause
            self._pause = min(self._pause * 1.25, _MAX_PAUSE)
        if self._tables and now >= self._table_due and self._show(display.standings):
            self._table_due = now + _TABLE_PAUSE

    def close(self, standings: Standings | None) -> None:
        if standings and standings.games:
            self._show(standings)

    def _show(self, standings: Standings | None) -> bool:
        if standings is None or standings == self._shown:
            return False
        self._shown = standings
        self._console.print()
        show_standings(standings, self._console)
        return True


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


def _sentence(progress: Progress) -> str:
    return "; ".join(filter(None, [", ".join(figures(progress)), plain(progress.waiting)]))


def _bar(progress: Progress, width: int) -> Text:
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
