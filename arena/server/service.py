"""`ArenaService`: who is calling, and what each call does. Every method runs on the event loop."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from grpc import StatusCode, aio, method_handlers_generic_handler

from arena.errors import ArenaError, InputError
from arena.model.bots import LOCAL_OWNER
from arena.model.leagues import CHUNK_BYTES, MAX_PAGE, USUAL_PAGE, is_loopback
from arena.reports import protobuf
from arena.reports.league_reader import Query
from arena.results.reader import Results
from arena.server.admission import Admission, hosted_bot
from arena.server.broadcast import Broadcast
from arena.server.contest import Contest
from arena.server.handling import (
    Context,
    UnderWay,
    arrival_at_page,
    caller_address,
    first_message,
    first_of,
    handler,
    is_forwarded,
    log,
    on_a_thread,
    open_stream,
    peer_host,
    reading,
    token_of,
)
from arena.server.inbound import Inbound, Pacer
from arena.server.intake import Intake, News
from arena.server.signing_up import SignUps
from arena.server.teams import Teams
from arena.v1 import arena_pb2 as pb
from arena.wire import connections, tasks
from arena.wire.connections import Refusal

T = TypeVar("T")

SERVICE = pb.DESCRIPTOR.services_by_name["ArenaService"]

_TOKEN_CHECK = 0.5  # seconds between looks at the token of a long call
_MAX_DOWNLOADS = 2  # at once, for one owner
_MAX_JOINS = 20  # at once, from one address
_MAX_PAIRED = 300  # bots whose every matchup is given in one answer
_MAX_READS = 100  # waiting for the one thread that lists games and makes replays
_BUSY = "the server is busy. Try again soon"


class Service:
    """The calls of `ArenaService`.

    `results` is a connection of its own, so that reading never holds up the storing of a game.
    """

    def __init__(
        self, contest: Contest, intake: Intake, broadcast: Broadcast, results: Results
    ) -> None:
        self._contest, self._registry, self._intake = contest, contest.registry, intake
        self._broadcast, self._results = broadcast, results
        self._admission, self._teams = Admission(contest), Teams(contest, results)
        self._sign_ups = SignUps(self._registry, results)
        # Each kind of work has a thread, so that no sign-up or upload waits for a replay.
        self._join_thread = ThreadPoolExecutor(1, "join")
        self._about_thread = ThreadPoolExecutor(1, "about")
        self._read_thread = ThreadPoolExecutor(1, "read")
        self._calls = UnderWay()
        self._pacer = Pacer(tasks.Loop(asyncio.get_running_loop()))
        contest.threads.share(self._pacer.loop, self._registry.is_dialled_in)

    def add_to(self, server: aio.Server) -> None:
        calls = {call.name: handler(call, getattr(self, call.name)) for call in SERVICE.methods}
        server.add_generic_rpc_handlers([method_handlers_generic_handler(SERVICE.full_name, calls)])

    def close(self) -> None:
        for thread in (self._read_thread, self._about_thread, self._join_thread):
            thread.shutdown(cancel_futures=True)

    async def GetContest(
        self, request: pb.GetContestRequest, context: Context
    ) -> pb.GetContestResponse:
        owner = self._owner(context) if token_of(context) else self._watcher(context)
        with self._calls.limited(f"question by {owner}", _MAX_READS, _BUSY), reading():
            return await asyncio.wrap_future(self._about_thread.submit(self._teams.about, owner))

    async def Join(self, request: pb.JoinRequest, context: Context) -> pb.JoinResponse:
        address = caller_address(context)
        with self._calls.limited(f"sign-up from {address}", _MAX_JOINS, _BUSY):
            joining = self._join_thread.submit(self._sign_ups.join, address, request)
            return await asyncio.wrap_future(joining)

    async def Upload(self, requests: AsyncIterator[pb.UploadRequest], context: Context) -> None:
        owner = self._owner(context)
        header = (await first_message(requests, "header", "a header")).header
        await open_stream(context)
        chunks = (request.data async for request in requests)
        await first_of(
            self._take_upload(owner, header, chunks, context), self._until_revoked(owner, context)
        )

    async def Download(self, request: pb.DownloadRequest, context: Context) -> None:
        owner = self._owner(context)
        write = self._teams.output if request.logs else self._teams.code
        busy = f"{_MAX_DOWNLOADS} downloads of yours are under way. Wait for them"
        limit = self._calls.limited(f"download by {owner}", _MAX_DOWNLOADS, busy)
        with limit, tempfile.TemporaryFile() as file, reading():
            name = await on_a_thread(lambda: write(owner, request.name, file))
            file.seek(0)
            await context.write(pb.DownloadResponse(file_name=name))
            while data := file.read(CHUNK_BYTES):
                await context.write(pb.DownloadResponse(data=data))

    async def Submit(self, request: pb.SubmitRequest, context: Context) -> pb.SubmitResponse:
        owner, hosted = self._owner(context), hosted_bot(request)
        try:
            submission = self._admission.submit(owner, request.entry, hosted)
            accepted = await first_of(submission, self._until_revoked(owner, context))
            return pb.SubmitResponse(accepted=accepted)
        except BaseException:
            if not any(bot.connection is hosted for bot in self._registry.current.values()):
                hosted.close()
            raise

    async def DialIn(self, requests: AsyncIterator[pb.DialInRequest], context: Context) -> None:
        owner = self._owner(context)
        first = await first_message(requests, "entry", "an entry")
        inbound, silence = Inbound(self._pacer, batches=first.batches), connections.Silence()
        await open_stream(context)
        log.info("%s dials in from %s", owner, peer := context.peer())
        try:
            await first_of(
                self._enter(owner, first, inbound),
                self._receive_all(owner, context, inbound, silence),
                _until_silent(silence),
                _send_all(inbound, context),
                self._until_revoked(owner, context, inbound),
            )
        finally:
            log.info("%s has hung up from %s", owner, peer)
            inbound.close()
            self._contest.threads.wake()

    async def Withdraw(self, request: pb.WithdrawRequest, context: Context) -> pb.WithdrawResponse:
        # Nobody has a token for a test bot from before the first one was issued.
        anonymous = not self._caller(context)
        if anonymous and _is_here(context) and self._registry.is_left_out(request.name):
            owner = LOCAL_OWNER
        else:
            owner = self._owner(context)
        await on_a_thread(lambda: self._registry.withdraw(owner, request.name))
        self._contest.threads.wake()
        return pb.WithdrawResponse()

    async def GetStandings(
        self, request: pb.GetStandingsRequest, context: Context
    ) -> pb.GetStandingsResponse:
        self._watcher(context)
        query = Query(
            anchor=self._shown(request.anchor),
            bot=self._shown(request.bot),
            head_to_head=request.head_to_head,
            close=request.close,
            versions=bool(request.bot),
        )
        update = await self._broadcast.current()
        if query == Query():
            return await self._read(lambda: update.whole)
        if query.head_to_head and not query.bot and len(update.standings.bots) > _MAX_PAIRED:
            raise InputError(f"beyond {_MAX_PAIRED} bots, ask for one bot's matchups at a time")
        return await self._read(lambda: self._broadcast.answer(query))

    async def WatchStandings(self, request: pb.WatchStandingsRequest, context: Context) -> None:
        reader, most = self._watcher(context), self._registry.settings.max_watchers
        busy = f"max_watchers is {most:,}, and that many are watching. Try again later"
        # Nobody gets more streams than they leave free. Without tokens, `local` may be anybody.
        watcher = f"watch by {reader}" if reader else f"watch from {caller_address(context)}"
        share = most if reader == LOCAL_OWNER else most - self._calls["watch"]
        too_many = f"max_watchers is {most:,}, and you have your share of them. Close a stream"
        limited = self._calls.limited
        with limited("watch", most, busy), limited(watcher, share, too_many):
            await open_stream(context)
            log.info("A watcher connects from %s", context.peer())
            if self._registry.settings.watch_needs_token:
                await first_of(self._stream(context), self._until_revoked(reader, context))
            else:
                await self._stream(context)

    async def ListGames(
        self, request: pb.ListGamesRequest, context: Context
    ) -> pb.ListGamesResponse:
        games = await self._page(
            request,
            self._watcher(context),
            version=request.version if request.HasField("version") else None,
            faults=request.faults,
            everything=request.all,
            after=request.after,
            newest_first=not request.HasField("after"),
        )
        return pb.ListGamesResponse(games=games)

    async def ListFaults(
        self, request: pb.ListFaultsRequest, context: Context
    ) -> pb.ListFaultsResponse:
        owner = self._owner(context)
        games = await self._page(request, owner, own=True, faults=True, newest_first=True)
        return pb.ListFaultsResponse(games=games)

    async def GetReplay(
        self, request: pb.GetReplayRequest, context: Context
    ) -> pb.GetReplayResponse:
        def replay() -> pb.GetReplayResponse:
            game, record = self._results.game(request.game), self._results.record(request.game)
            id, views, seeds = self._results.owner_id(reader), request.views, request.seeds
            return protobuf.replay_message(game, record, id, views=views, seeds=seeds)

        reader = self._watcher(context)
        return await self._read(replay)

    async def _take_upload(
        self, owner: str, header: pb.UploadHeader, chunks: AsyncIterator[bytes], context: Context
    ) -> None:
        """Send the receipt, each stage as the upload reaches it, and then the verdict."""

        def tell(item: News) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(news.put_nowait, item)

        async def take() -> None:
            try:
                arrived = arrival_at_page(context, self._intake.page_key)
                await self._intake.take(owner, header, chunks, tell, arrived)
            except ArenaError as refusal:
                tell(refusal)
            await asyncio.Future()  # The call goes on until all its news has been sent.

        async def send() -> None:
            while isinstance(item := await news.get(), pb.UploadResponse):
                await context.write(item)
                if item.HasField("accepted"):
                    return
            raise item

        loop, news = asyncio.get_running_loop(), asyncio.Queue[News]()
        await first_of(take(), send())

    async def _enter(self, owner: str, request: pb.DialInRequest, inbound: Inbound) -> None:
        league = self._contest.league
        welcome = pb.Welcome(
            league=league.name,
            games_per_bot=self._contest.matchmaker.wanted,
            start_seconds=league.clocks.start,
            batches=True,
        )
        inbound.send(pb.DialInResponse(welcome=welcome))
        if request.resume:
            accepted = self._admission.resume(owner, request.entry, inbound)
        else:
            accepted = await self._admission.submit(owner, request.entry, inbound)
        inbound.send(pb.DialInResponse(accepted=accepted))
        await asyncio.Future()  # The call goes on until one of its other tasks ends.

    async def _receive_all(
        self, owner: str, context: Context, inbound: Inbound, silence: connections.Silence
    ) -> None:
        outages = self._contest.threads.host.outages
        while isinstance(request := await context.read(), pb.DialInRequest):
            kind = request.WhichOneof("request")
            silence.heard(heartbeat=kind == "heartbeat")
            outages.heard(owner, heartbeat=kind == "heartbeat" and not inbound.leaving)
            match kind:
                case "reply":
                    inbound.deliver(request)
                case "heartbeat":
                    inbound.send(pb.DialInResponse(heartbeat=pb.Heartbeat()))
                case "leave":
                    inbound.leaving = True
                    outages.forget(owner)
                    self._contest.threads.wake()
                case "entry":
                    raise InputError("a call enters one bot. Make another call for the next")

    async def _stream(self, context: Context) -> None:
        update = await self._broadcast.current()
        while True:
            await context.write(update.message)
            update = await self._broadcast.after(update.edition)

    async def _page(
        self,
        request: pb.ListGamesRequest | pb.ListFaultsRequest,
        reader: str | None,
        own: bool = False,
        **only: Any,
    ) -> list[pb.Game]:
        if not 0 <= request.limit <= MAX_PAGE or request.before < 0:
            raise InputError(f"limit is from 1 to {MAX_PAGE}, and before is a game's id")
        bot = self._shown(request.bot)

        def page() -> list[pb.Game]:
            id = self._results.owner_id(reader)
            games = self._results.games(
                bot=bot,
                owner=id if own else None,
                before=request.before or None,
                limit=request.limit or USUAL_PAGE,
                **only,
            )
            return [protobuf.game_message(game, id) for game in games]

        return await self._read(page)

    async def _read(self, work: Callable[[], T]) -> T:
        with self._calls.limited("read", _MAX_READS, _BUSY), reading():
            return await asyncio.get_running_loop().run_in_executor(self._read_thread, work)

    def _shown(self, bot: str) -> str | None:
        """The name that the results have for a bot that a request names, if it does."""
        return self._registry.bots.now(self._registry.spelling(bot)) if bot else None

    def _caller(self, context: Context) -> str | None:
        """The owner of the call's token, with any token that has only just been issued."""
        self._registry.refresh()
        return self._holder(context)

    def _holder(self, context: Context) -> str | None:
        """Until there are tokens, only a caller on this machine is the owner `local`."""
        tokens = self._registry.tokens
        if not tokens.required and is_forwarded(context):
            return None
        return tokens.owner(token_of(context))

    def _owner(self, context: Context) -> str:
        """As `_caller`, but a visitor is refused."""
        if owner := self._caller(context):
            return owner
        cause = "the token is wrong or was revoked" if token_of(context) else "this needs a token"
        invited = self._registry.tokens.invite and not token_of(context)
        fix = "Get one with 'arena join'" if invited else "Ask the organiser for one"
        raise Refusal(StatusCode.UNAUTHENTICATED, f"{cause}. {fix}")

    def _watcher(self, context: Context) -> str | None:
        private = self._registry.settings.watch_needs_token
        return self._owner(context) if private else self._caller(context)

    async def _until_revoked(
        self, owner: str | None, context: Context, inbound: Inbound | None = None
    ) -> Any:
        """Raises once the call's token is no longer good.

        If it has only been replaced, a bot that is dialled in finishes its games and leaves.
        """
        token, tokens = token_of(context), self._registry.tokens
        while self._holder(context) == owner:
            await asyncio.sleep(_TOKEN_CHECK)
        if inbound and any(member.connection is inbound for member in self._registry.playing()):
            while owner and tokens.admits(owner):
                inbound.why_leaving = " Its token has been replaced: submit it with the new one."
                inbound.leaving = True
                await asyncio.sleep(_TOKEN_CHECK)
        cause = "the token has been revoked" if token else "the league now needs tokens"
        raise Refusal(StatusCode.UNAUTHENTICATED, f"{cause}. Ask the organiser for one")


def _is_here(context: Context) -> bool:
    """Whether the call comes from this machine, and not through a proxy that says so."""
    return is_loopback(peer_host(context)) and not is_forwarded(context)


async def _until_silent(silence: connections.Silence) -> None:
    while silence.tick() < connections.SERVER_WAITS:
        await asyncio.sleep(connections.INTERVAL)
    raise Refusal(StatusCode.UNAVAILABLE, "its heartbeats have stopped. Dial again")


async def _send_all(inbound: Inbound, context: Context) -> None:
    if not await inbound.send_all(context.write):
        raise Refusal(StatusCode.UNAVAILABLE, "the server has ended the call. Dial again")
