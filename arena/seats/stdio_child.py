"""A command that reads lines of JSON on its standard input, and prints its moves."""

from collections.abc import Callable, Collection

from arena.driver import History, Seating
from arena.model.faults import Faulted
from arena.model.record import FaultKind
from arena.model.specs import BotSpec
from arena.protocol.encoding import Encoding
from arena.protocol.stdio import IF_GRPC, Stdio
from arena.seats.child import EXIT_TIMEOUT
from arena.seats.pipe_child import PipeChild
from powergrid import Result


class StdioChild(PipeChild):
    """A child on pipes that is anybody's program, and does not answer the end of a game."""

    def __init__(
        self, bot: BotSpec, hidden: Collection[str], output: Callable[[bytes], None]
    ) -> None:
        super().__init__(bot, hidden, output, Stdio)
        self._between_games = False

    def begin_game(self, encoding: Encoding, seating: Seating) -> bool:
        played, self._between_games = self._between_games, False
        try:
            return super().begin_game(encoding, seating)
        except Faulted as fault:
            if fault.kind is not FaultKind.CRASH:
                raise
            if played:
                hint = "After a game_over it must go on reading, since another start may come"
            elif "ARENA_LISTEN" in fault.message:
                hint = IF_GRPC
            else:
                raise
            raise Faulted(fault.kind, f"{fault.message}. {hint}") from fault

    def end_game(self, encoding: Encoding, result: Result, history: History) -> None:
        super().end_game(encoding, result, history)
        self._between_games = True

    def stop(self) -> None:
        if self._between_games:  # let it read the last result, and then the end of its input
            self.pipes.close()
            self.process.resume()
            self.process.wait(EXIT_TIMEOUT)
        super().stop()
