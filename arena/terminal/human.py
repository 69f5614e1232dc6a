"""A seat for a person at the keyboard."""

import contextlib
import importlib
import io
import sys
from collections.abc import Sequence

from rich.text import Text

from arena.errors import ArenaError
from arena.loading import plugins
from arena.referee.game import STAND_IN
from arena.terminal.position import map_lines, move_lines, position_lines, question
from arena.terminal.screen import Lines, console, show
from arena.terminal.shorthand import read_move
from arena.terminal.text import plain
from powergrid import IllegalMove, InvalidMove, Move, Phase, View

_HELP = f"""\
Type a move as it is listed. You may leave out its first word, or a city's end:

  offer 13 for 15   or  13 for 15, or 13 for its minimum
  bid 16            or  16, or bid for one more
  scrap 4           or  4
  buy 2 coal        or  2 coal, or coal for one
  build berlin      or  berl
  run 13 21         or  13 21
  pass              or  p

  show   the position and your moves again
  map    every city: its cost to you, who is there, and its connections
  hint   what {STAND_IN} would do
  quit   leave the game"""


class Quit(Exception):
    """The person has left the game."""


class Prompt:
    """The prompt at which one person types their moves. It has no clock."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._console = console()
        self._shown: object = None
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")
        if _at_keyboard():
            with contextlib.suppress(ImportError):
                importlib.import_module("readline")  # gives `input` editing and a history

    def move(self, view: View) -> Move:
        """Ask until the answer is a legal move."""
        # The position is shown when its markets or plants are new, not for each bid or purchase.
        outline = view.round, view.phase, view.market if view.phase == Phase.AUCTION else None
        self._ask(view, with_position=outline != self._shown)
        self._shown = outline
        while True:
            typed = self._read(view)
            try:
                if move := self._handle(typed, view):
                    view.sample(0).play(move)
                    return move
            except (InvalidMove, IllegalMove) as error:
                reason = plain(str(error))
                if reason[-1] not in ".?":
                    reason += "."
                self._console.print(f"No: {reason}", style="red")
                self._console.print("'show' lists your moves, and 'help' explains.", style="dim")

    def _handle(self, typed: str, view: View) -> Move | None:
        match typed.lower():
            case "":
                pass
            case "help" | "?":
                self._console.print(_HELP)
            case "show" | "moves":
                self._ask(view, with_position=True)
            case "map":
                show(Lines(map_lines(view, self._names, self._console.width)))
            case "hint":
                advice = plugins.built_in()[STAND_IN]().act(view)
                self._console.print(f"{STAND_IN} would play: {advice}")
            case "quit" | "exit":
                raise Quit
            case _:
                return read_move(typed, view)
        return None

    def _ask(self, view: View, *, with_position: bool) -> None:
        width = self._console.width
        if with_position:
            show(Lines([Text(), *position_lines(view, self._names, width)]))
        show(Lines([Text(), *move_lines(view, width)]))
        self._console.print(question(view, self._names))
        if not self._shown:
            self._console.print("Type a move, or 'help'.", style="dim")

    def _read(self, view: View) -> str:
        try:
            if sys.stdin is None:
                raise EOFError
            typed = input(f"{plain(self._names[view.seat])}> ").strip()
        except KeyboardInterrupt:
            self._console.print()
            raise
        except EOFError:
            self._console.print()
            if _at_keyboard():
                raise Quit from None
            raise ArenaError(
                f"the input ended in round {view.round}, before the game did"
            ) from None
        if not _at_keyboard():
            self._console.print(plain(typed[:200]), soft_wrap=True)
        return typed


def _at_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
