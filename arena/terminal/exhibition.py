"""One game in this terminal between any kinds of bot, and a seat for a person at the keyboard."""

import contextlib
import difflib
import importlib
import io
import re
import sys
import traceback
import unicodedata
from collections.abc import Iterator, Sequence

from rich.text import Text

from arena.errors import ArenaError
from arena.hints import ADVISER, hint
from arena.model.bots import GameSpec, token_names
from arena.model.games import Record, is_ours
from arena.narration import listed, seat_names
from arena.programs import driver
from arena.referee import BotFailed, Observer, Referee, preflight
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.terminal.commentary import Commentary, show_setting
from arena.terminal.position import map_lines, move_lines, position_lines, question, show_position
from arena.terminal.screen import console, show
from arena.terminal.text import plain
from powergrid import (
    FUELS,
    Bid,
    Buy,
    IllegalMove,
    InvalidMove,
    Move,
    Offer,
    Phase,
    State,
    View,
    parse_move,
)
from powergrid.textfile import identifier

_VERBS = ("offer", "bid", "scrap", "buy", "build", "trust", "run")
_MAX_SUGGESTIONS = 6
_MAX_FRAMES = 10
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
  hint   what {ADVISER} would do
  quit   leave the game"""


class Quit(Exception):
    """The person has left the game."""


def play_in_terminal(game: GameSpec, opening: State | None, *, quiet: bool) -> Record:
    """Python bots play in this process. With `quiet`, no move is shown.

    A game that has an `opening` cannot be played again from its record.
    """
    names = seat_names([bot.name for bot in game.bots])
    commentary = Commentary(names)
    prompts = {seat: _Prompt(names) for seat, bot in enumerate(game.bots) if bot.source is None}
    with started(game, None if quiet else commentary, opening) as referee:
        if opening and not (quiet or prompts):
            show_position(opening, names, "From here. ")
        if not prompts:  # A note may give away a bid.
            commentary.notes = referee.notes
        referee.run()
        while (seat := referee.state.to_move) is not None:
            referee.play(prompts[seat].move(referee.state.view(seat)))
            referee.run()
        referee.finish()
        return referee.record()


@contextlib.contextmanager
def started(
    game: GameSpec, observer: Observer | None, opening: State | None = None
) -> Iterator[Referee]:
    """A game whose bots are ready. The caller makes the moves of the people in it."""
    names = seat_names([bot.name for bot in game.bots])
    with Pool(pass_on, token_names(game.bots), foreground=True) as pool:
        seats = [pool.seat(bot) if bot.source else None for bot in game.bots]
        # A bot that cannot start ends the game: the stand-in's moves would only bury the cause.
        referee = Referee(game, seats, observer, strict=True, opening=opening)
        show_setting(f"Seed {game.seed}", referee.state, names)
        # A game would wait all the start-up allowance for an address where nothing listens.
        for bot in (bot for bot in game.bots if bot.address):
            if fault := preflight(pool.seat(bot), game.board, game.rules, len(names), game.clocks):
                raise ArenaError(f"{bot.name} cannot start: {fault.message}")
        with contextlib.closing(referee):
            try:
                referee.start()
            except BotFailed as error:
                raise ArenaError(f"{game.bots[error.seat].name} cannot start: {error}") from error
            referee.strict = False
            try:
                yield referee
            except KeyboardInterrupt as interrupt:
                _show_stack(game, referee.state, interrupt)
                raise


def _show_stack(game: GameSpec, state: State, interrupt: KeyboardInterrupt) -> None:
    """Show where a bot in a file was interrupted. No clock ends its endless loop here."""
    if state.to_move is None or not (bot := game.bots[state.to_move]).program:
        return
    original = interrupt.__context__ or interrupt  # the driver raises one of its own
    frames = traceback.extract_tb(original.__traceback__)
    ours = [index for index, frame in enumerate(frames) if frame.filename == driver.__file__]
    if ours and (stack := [f for f in frames[ours[-1] :] if not is_ours(f.filename)]):
        lines = "".join(traceback.format_list(stack[-_MAX_FRAMES:])).splitlines()
        title = f"Stopped in round {state.round}, {state.phase}, while {bot.name} was at:"
        print("", *map(plain, [title, *lines]), sep="\n", file=sys.stderr)


class _Prompt:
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
                show(map_lines(view, self._names, self._console.width))
            case "hint":
                self._console.print(plain(hint(view).words))
            case "quit" | "exit":
                raise Quit
            case _:
                return read_move(typed, view)
        return None

    def _ask(self, view: View, *, with_position: bool) -> None:
        width = self._console.width
        if with_position:
            show([Text(), *position_lines(view, self._names, width)])
        show([Text(), *move_lines(view, width)])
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
            message = f"the input ended in round {view.round}, before the game did"
            raise ArenaError(message) from None
        if not _at_keyboard():
            self._console.print(plain(typed[:200]), soft_wrap=True)
        return typed


def _at_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def read_move(text: str, view: View) -> Move:
    """The move that is meant, which may be illegal. Raises `InvalidMove` if there is none."""
    verb, _, rest = " ".join(text.lower().split()).partition(" ")
    if verb in ("p", "pass") and not rest:
        return parse_move("pass")
    if verb not in _VERBS:
        verb, rest = str(view.legal_moves()[0]).split()[0], f"{verb} {rest}".strip()
        if not _fits(verb, rest, view):
            return parse_move(text)  # This raises, with the reason.
    if verb in ("build", "trust") and rest:
        return parse_move(f"{verb} {_city(rest, view)}")
    if verb == "offer" and re.fullmatch("[0-9]{1,9}", rest):
        plant = int(rest)
        return Offer(plant, view.min_bid(plant) if plant in view.market else plant)
    if verb == "buy" and rest in FUELS:
        return Buy(rest, 1)
    if verb == "bid" and not rest and view.auction:
        return Bid(view.auction.bid + 1)
    return parse_move(f"{verb} {rest}")


def _fits(verb: str, rest: str, view: View) -> bool:
    """Whether this is meant to follow the verb, even if it is misspelt."""
    if verb in ("build", "trust"):
        close = difflib.get_close_matches(rest[:100], view.cities, 1, 0.75)
        return bool(close or _cities(rest, view))
    return rest[:1].isdigit() or (verb == "buy" and rest in FUELS)


def _city(typed: str, view: View) -> str:
    found = _cities(typed, view)
    if len(found) > _MAX_SUGGESTIONS:
        found = [*found[:_MAX_SUGGESTIONS], "others"]
    if len(found) > 1:
        raise InvalidMove(f"that could be any of {listed(found)}")
    return found[0] if found else typed  # Playing it says what is wrong.


def _cities(typed: str, view: View) -> list[str]:
    """The city of that id or name, or else those in play that start so."""
    key = _bare(typed)
    spellings = {city.id: (_bare(city.id), _bare(city.name)) for city in view.board.cities}
    exact = [city for city, ways in spellings.items() if key in ways]
    return exact or [
        city for city in view.cities if key and any(way.startswith(key) for way in spellings[city])
    ]


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", identifier(name))))
