"""What an author sees while their bot is dialled in: the live table, and how theirs is doing."""

from pathlib import Path

from rich.text import Text

from arena.model.faults import summary
from arena.reports.values import LATEST_GAMES, Snapshot, Standings
from arena.results.values import Game, Progress
from arena.terminal.live import LiveDisplay
from arena.terminal.table import rating
from arena.terminal.text import plain, plural

_FAULT_LINES = 3


class EntryDisplay:
    """The screen of `arena submit`. Once the bot has games, only those are listed."""

    def __init__(self, live: LiveDisplay, name: str, log: Path) -> None:
        self.notice = live.notice
        self.log = log
        self.accepted = False
        self._live = live
        self._name = name
        self._wanted = 0
        self._done = 0
        self._games: list[Game] = []
        self._faults = 0
        self._away = False

    def welcome(self, league: str, games_per_bot: int) -> None:
        self._wanted = games_per_bot
        if not self.accepted:
            self._live.update(progress=Progress(waiting=f"playing a trial game for {league}"))

    def accept(self, name: str, verdict: str | None) -> None:
        """`name` is the one that is shown. `verdict` is None when the bot has only reconnected."""
        self._name = name
        first, self.accepted, self._away = not self.accepted, True, False
        self.notice(verdict or f"{self._name} is back online.")
        if first:
            self.notice("It plays on this machine, so leave this running. Ctrl-C takes it offline.")
            self._live.update(progress=Progress())

    def away(self) -> None:
        if not self._away:
            self.notice("The connection is lost. Games under way wait while their clocks run.")
            self._live.update(progress=Progress(self._done, waiting="dialling again"))
        self._away = True

    def game(self, game: Game) -> None:
        if not self._games:
            self.notice(f"Its first rated game is in: game {game.id}.")
        self._games = [game, *self._games][:LATEST_GAMES]
        self._live.update(games=self._games)
        faults = [seat.fault for seat in game.seats if seat.fault and seat.bot == self._name]
        self._faults += bool(faults)
        if faults and self._faults <= _FAULT_LINES:
            log = f" [log: {self.log}]" if self.log.exists() else ""
            self.notice(f"Game {game.id}: {summary(self._name, faults[0])}{log}")
        elif faults and self._faults == _FAULT_LINES + 1:
            self.notice(f"{self._name} goes on faulting. The table counts the rest.")

    def show(self, snapshot: Snapshot) -> None:
        standings, progress, games, *_ = snapshot
        self._done, lines = progress.done, self._own_lines(standings)
        self._live.update(
            standings=standings,
            progress=progress,
            games=None if self._games else games,
            panel=lambda width: lines,
        )

    def conclude(self, standings: Standings) -> None:
        self._live.update(standings=standings)

    def _own_lines(self, standings: Standings) -> list[Text]:
        """This bot's own line, since its row may be cut off a table that is too long."""
        for rank, row in enumerate(standings.bots, 1):
            if row.name == self._name:
                elo, margin = rating(row)
                facts = [f"rank {rank} of {len(standings.bots)}", f"Elo {elo}"]
                facts[1] += f" ± {margin}" if margin else ""
                games = plural(row.games, "game")
                if row.games < self._wanted:
                    games = f"{row.games:,} of its {plural(self._wanted, 'game')}"
                words = " · ".join(["", *(facts if row.elo is not None else []), games])
                return [Text(), Text.assemble((plain(row.name), "bold cyan"), words)]
        return []
