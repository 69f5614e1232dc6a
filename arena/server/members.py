"""The bots of an open league, and whether each can be given a game."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from arena.model.league import League
from arena.model.record import FaultKind, Record
from arena.results.reader import Results
from arena.schedules.pairing import Lineup, Player
from arena.server.inbound import Inbound
from arena.server.outbound import Outbound
from arena.tournament.absences import FAULTS_IN_A_ROW, no_shows

Connection = Inbound | Outbound

_LONGEST_REST = 300.0


@dataclass(eq=False)
class Member(Player):
    """A house bot has no `line`, and neither has one that is yet to dial in."""

    line: Connection | None = None
    limit: int = 1  # the seats that it offers
    online: bool = False  # as the results file has it
    farewell: str = ""  # why it is out of the table, once it is
    misses: int = 0  # games in a row in which it failed to answer
    rests_until: float = 0.0
    checked: float = 0.0  # when a hosted bot was last seen to be there, or not to be

    def connect(self, line: Connection | None, limit: int) -> None:
        self.line, self.farewell = line, ""
        self.seats = self.limit = limit
        self.misses, self.rests_until, self.checked = 0, 0.0, time.monotonic()

    def note(self, record: Record) -> bool:
        """Take in a game. A bot that keeps failing to answer gets one now and then, ever rarer.

        Returns whether that has just begun.
        """
        now = self.checked = time.monotonic()
        fault = no_shows(record).get(self.name)
        if fault and fault.kind is FaultKind.UNREACHABLE and self.owner:
            # It is offline, or has dialled in again since. Either way it needs no rest.
            if isinstance(self.line, Outbound):
                self.line.up = False
            return False
        self.misses = self.misses + 1 if fault else 0
        excess = self.misses - FAULTS_IN_A_ROW
        self.seats = self.limit if excess < 0 else 1
        self.rests_until = 0.0 if excess < 0 else now + min(2.0 ** min(excess, 9), _LONGEST_REST)
        return excess == 0


def stored_tables(
    results: Results, league: League, member: Callable[[str, str], Member]
) -> Iterator[Lineup]:
    """The games that count."""
    boards = {board.digest: number for number, board in enumerate(league.boards)}
    counted = {(bot.name, bot.version) for bot in results.entrants() if bot.counts}
    for game in results.played():
        if game.board_digest in boards and counted.issuperset(game.bots):
            yield Lineup(tuple(member(*bot) for bot in game.bots), boards[game.board_digest])
