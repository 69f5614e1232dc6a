"""The entrant's end of `DialIn`: passing the server's requests to a bot on this machine."""

import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from grpc import StatusCode

from arena.client.calls import REDIAL, Away, Client
from arena.errors import InputError
from arena.model.faults import Faulted, Voided
from arena.model.record import FaultKind
from arena.model.specs import BotSpec, Clocks
from arena.protocol import heartbeat, messages
from arena.protocol.refusals import Refusal
from arena.seats.pool import Pool
from arena.seats.relay import Relay
from arena.v1 import arena_pb2 as pb
from arena.v1.bot_pb2 import PlayRequest, PlayResponse

Event = pb.Welcome | pb.Accepted | pb.Game | pb.Farewell | Away
Outbox = queue.SimpleQueue[pb.DialInRequest | None]

# This end knows why a bot did not start, so it gives up a little before the server does.
_SHARE_OF_START = 0.95
_MAX_WAIT = 24  # heartbeats
_HEARTBEAT = pb.DialInRequest(heartbeat=pb.Heartbeat())


class DialIn:
    """A bot's call to the server. Each of its games gets a seat from `pool`, and a thread."""

    def __init__(self, client: Client, entry: pb.Entry, bot: BotSpec, pool: Pool) -> None:
        self._client, self._entry, self._bot, self._pool = client, entry, bot, pool
        # A game waits for a thread while the last game's child is saving what it has learnt.
        self._threads = ThreadPoolExecutor(entry.max_games, "seat")
        self._outbox = Outbox()
        self._games: dict[int, _RelayedGame] = {}
        self._start_time = Clocks().start
        self._accepted = False
        self._leaving = False
        self._silence = heartbeat.Silence()
        self._ended = threading.Event()

    @property
    def playing(self) -> int:
        return len(self._games)

    def run(self) -> Iterator[Event]:
        """Stay dialled in until the farewell. Raises a refusal, or `Away` before the verdict."""
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        try:
            yield from self._keep_calling()
        finally:
            self._ended.set()

    def leave(self) -> None:
        """Have the games under way be the last. Any thread may call it."""
        self._leaving = True
        self._outbox.put(pb.DialInRequest(leave=pb.Leave()))

    def _keep_calling(self) -> Iterator[Event]:
        resume = False
        while not self._leaving:
            try:
                for event in self._call(resume):
                    resume |= isinstance(event, pb.Accepted)
                    yield event
                    self._leaving |= isinstance(event, pb.Farewell)
            except Away as away:
                if not self._accepted:
                    raise
                yield away
            except Refusal as refusal:
                if not (resume and refusal.code is StatusCode.NOT_FOUND):
                    raise
                resume = False  # the organiser has started the league again
            time.sleep(0 if self._leaving else REDIAL)
        self._threads.shutdown()

    def _beat(self) -> None:
        """Send heartbeats, and make a new connection if the server's answers stop."""
        limit = heartbeat.ENTRANT_WAITS
        while not self._ended.wait(heartbeat.INTERVAL):
            self._outbox.put(_HEARTBEAT)
            silent = self._silence.tick()
            if silent == 0:
                limit = heartbeat.ENTRANT_WAITS
            elif silent >= limit and self._accepted:  # A trial cannot go on in another call.
                limit += min(limit, _MAX_WAIT)  # a slow network needs longer to connect
                self._client.reconnect()

    def _call(self, resume: bool) -> Iterator[Event]:
        outbox = Outbox()
        outbox.put(pb.DialInRequest(entry=self._entry, resume=resume))
        outbox.put(_HEARTBEAT)
        self._outbox, client = outbox, self._client
        if self._leaving:
            return
        try:
            with client.explaining(reached=self._accepted):
                for response in client.stub.DialIn(
                    iter(outbox.get, None), metadata=client.metadata
                ):
                    self._silence.heard(heartbeat=response.HasField("heartbeat"))
                    if event := self._take(response):
                        yield event
        finally:
            outbox.put(None)
            while self._games:
                self._games.popitem()[1].cancel()

    def _take(self, response: pb.DialInResponse) -> Event | None:
        match response.WhichOneof("response"):
            case "play":
                self._pass_on(response.play.stream, response.play.request)
            case "cancel":
                if game := self._games.pop(response.cancel.stream, None):
                    game.cancel()
            case "welcome":
                self._start_time = _SHARE_OF_START * response.welcome.start_seconds
                return response.welcome
            case "accepted":
                self._accepted = True
                return response.accepted
            case "game":
                return response.game
            case "farewell":
                return response.farewell
        return None

    def _pass_on(self, number: int, request: PlayRequest) -> None:
        if request.HasField("start"):
            relay = Relay(self._pool.seat(self._bot), self._start_time, self._start_time)
            self._games[number] = _RelayedGame(relay)
            self._threads.submit(self._games[number].play, number, self._outbox)
        if number in self._games:
            self._games[number].requests.put(request)
        if request.HasField("game_over"):
            self._games.pop(number, None)


class _RelayedGame:
    """One of the games that share the call: its requests, and the relay that answers them."""

    def __init__(self, relay: Relay) -> None:
        self.requests: queue.SimpleQueue[PlayRequest | None] = queue.SimpleQueue()
        self._relay = relay

    def play(self, number: int, outbox: Outbox) -> None:
        for response in self._responses():
            outbox.put(pb.DialInRequest(reply=pb.Reply(stream=number, response=response)))

    def cancel(self) -> None:
        self._relay.cancel()
        self.requests.put(None)

    def _responses(self) -> Iterator[PlayResponse]:
        try:
            yield from self._relay.replies(iter(self.requests.get, None))
        except (InputError, Voided) as error:
            yield messages.failure(Faulted(FaultKind.CRASH, str(error)))
