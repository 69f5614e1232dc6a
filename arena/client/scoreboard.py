"""A server's standings, with the methods of a `Scoreboard` that `arena standings` calls."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from arena.client.calls import Client
from arena.reports.summary import Summary
from arena.reports.values import Matchup, Standings
from arena.reports.versions import Version
from arena.results.values import Entrant


class RemoteScoreboard:
    """What the server does not send is worked out here, from its list of games."""

    def __init__(self, client: Client, anchor: str | None) -> None:
        self._client, self._anchor = client, anchor
        self._sent = client.standings()

    def standings(self) -> Standings:
        if self._anchor in (None, self._sent.anchor):
            return self._sent
        return self._rated[1]

    def matchups(self, name: str | None) -> list[Matchup]:
        return self._rated[0].matchups(name)

    def close_matchups(self, name: str | None) -> list[Matchup]:
        return self._rated[0].close_matchups(name)

    def versions(self, name: str) -> list[Version]:
        """A retired version has its rating of now, since its games go on counting."""
        now = self.standings()
        rows = {row.version: row for row in (*now.retired, *now.bots) if row.name == name}
        return [
            Version(
                it.number,
                Entrant(
                    0, name, it.version, current=it.current, arrived=it.arrived.seconds or None
                ),
                rows.get(it.version),
            )
            for it in self._client.versions(name)
        ]

    @cached_property
    def _rated(self) -> tuple[Summary, Standings]:
        sent, summary = self._sent, Summary()
        rows = [*sent.bots, *sent.retired]
        ids = {(row.name, row.version): id for id, row in enumerate(rows)}
        deals: list[int] = []
        bots, places, faulted = [], [], []
        for game in self._client.games():
            seats = [ids.get((seat.bot, seat.version), -1) for seat in game.seats]
            if len(deals) == sent.games or -1 in seats:  # it has ended since the table was sent
                break
            deals.append(game.deal)
            bots.append(seats)
            places.append([seat.place for seat in game.seats])
            faulted.append([seat.fault is not None for seat in game.seats])
        if deals:
            summary.add(*(np.array(column) for column in (deals, bots, places, faulted)))
        entrants = [
            Entrant(id, r.name, r.version, r.owner, current=id < len(sent.bots), online=r.online)
            for id, r in enumerate(rows)
        ]
        details = "by_board", "by_start", "times", "status", "reason"
        standings = summary.standings(
            entrants,
            self._anchor or sent.anchor,
            lambda id, row: replace(row, **{name: getattr(rows[id], name) for name in details}),
        )
        return summary, replace(standings, name=sent.name)
