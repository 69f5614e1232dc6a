"""Reading a league from its server."""

from collections.abc import Iterator

from grpc import StatusCode

from arena.client.calls import Away, Client
from arena.errors import InputError
from arena.model.games import Record
from arena.model.leagues import MAX_PAGE
from arena.reports import protobuf
from arena.reports.league_reader import LeagueReader, Outline, Query, Report
from arena.reports.standings import Snapshot
from arena.results.rows import Entrant, Game, Progress
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal

_LAST_GAME = 2**31 - 1  # No message can name a later one.


class RemoteReader(LeagueReader):
    """A server's league. Only the caller's own bots have their fault messages and notes."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __exit__(self, *exception: object) -> None:
        self._client.__exit__(*exception)

    def answer(self, query: Query) -> Report:
        if query.baselines:
            raise InputError("--baselines reads the results file. Give the league")
        request = pb.GetStandingsRequest(
            anchor=query.anchor or "",
            bot=query.bot or "",
            head_to_head=query.head_to_head,
            close=query.close,
        )
        return protobuf.report_from(self._client.call("GetStandings", request), query)

    def entrants(self, name: str) -> list[Entrant]:
        try:
            versions = self.answer(Query(bot=name, versions=True)).versions or []
        except Refusal as refusal:
            if refusal.code is StatusCode.NOT_FOUND:
                raise InputError(str(refusal)) from None
            raise
        if not versions:
            raise InputError(f"the league has no bot named {name!r}")
        return [version.bot for version in versions]

    def outline(self) -> Outline:
        standings, newest = self.standings(), self._page(pb.ListGamesRequest(all=True, limit=1))
        rows = *standings.bots, *standings.retired
        return Outline(
            standings.name,
            served=True,
            last_game=newest[0].id if newest else 0,
            boards={board for row in rows for board in row.by_board},
            faulty_bots={row.name for row in rows if row.faults},
        )

    def games(
        self, bot: str | None, version: str | None, *, faults: bool, everything: bool
    ) -> Iterator[Game]:
        request = pb.ListGamesRequest(
            bot=bot or "", version=version, faults=faults, all=everything, after=0, limit=MAX_PAGE
        )
        while (page := self._page(request)) and page[-1].id > request.after:
            yield from map(protobuf.game_from, page)
            if len(page) < MAX_PAGE:
                return
            request.after = page[-1].id

    def replay(self, game: int, *, positions: bool = True) -> tuple[Game, Record]:
        request = pb.GetReplayRequest(game=min(game, _LAST_GAME), views=positions, seeds=True)
        return protobuf.replay_from(self._client.call("GetReplay", request))

    def watch(self) -> Iterator[Snapshot | Progress]:
        done = 0
        for news in self._client.watch():
            if isinstance(news, Away):
                yield Progress(done, waiting="the server is away; trying again")
            else:
                done = news.progress.done
                yield news

    def why_faults_are_blank(self) -> str | None:
        """A server lists faults for anyone, so a missing or wrong token would go unnoticed."""
        try:
            if self._client.contest().HasField("team"):
                return None
        except Refusal as refusal:
            return str(refusal)
        return "give your token with --token or in $ARENA_TOKEN"

    def _page(self, request: pb.ListGamesRequest) -> list[pb.Game]:
        return list(self._client.call("ListGames", request).games)
