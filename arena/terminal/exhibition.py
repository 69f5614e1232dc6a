"""One game in this terminal, shown move by move, between any kinds of bot and people."""

import contextlib
import sys
import traceback
from collections.abc import Iterator

from arena import driver
from arena.errors import ArenaError
from arena.model.faults import is_ours
from arena.model.record import Record
from arena.model.specs import GameSpec, token_names
from arena.narration import seat_names
from arena.referee.game import BotFailed, Observer, Referee, preflight
from arena.seats.logs import pass_on
from arena.seats.pool import Pool
from arena.terminal.commentary import Commentary, show_setting
from arena.terminal.human import Prompt
from arena.terminal.text import plain
from powergrid import State

_MAX_FRAMES = 10


def play_in_terminal(game: GameSpec, *, quiet: bool) -> Record:
    """Python bots play in this process. With `quiet`, no move is shown."""
    names = seat_names([bot.name for bot in game.bots])
    commentary = Commentary(names)
    prompts = {seat: Prompt(names) for seat, bot in enumerate(game.bots) if bot.source is None}
    with started(game, None if quiet else commentary) as referee:
        if not prompts:  # A note may give away a bid.
            commentary.notes = referee.notes
        referee.run()
        while (seat := referee.state.to_move) is not None:
            referee.play(prompts[seat].move(referee.state.view(seat)))
            referee.run()
        referee.finish()
        return referee.record()


@contextlib.contextmanager
def started(game: GameSpec, observer: Observer | None) -> Iterator[Referee]:
    """A game whose bots are ready. The caller makes the moves of the people in it."""
    names = seat_names([bot.name for bot in game.bots])
    with Pool(pass_on, token_names(game.bots), foreground=True) as pool:
        seats = [pool.seat(bot) if bot.source else None for bot in game.bots]
        # A bot that cannot start ends the game: the stand-in's moves would only bury the cause.
        referee = Referee(game, seats, observer, strict=True)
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
