"""A real `arena serve`, the commands around it, and a bot that dials in by the bare protocol."""

import contextlib
import io
import queue
import socket
import threading
import zipfile

import grpc
import pytest

from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.v1 import arena_pb2 as pb
from arena.v1.arena_pb2_grpc import ArenaServiceStub
from arena.wire.messages import READY
from support.cli import Command, arena, wait_until
from support.scripted import first_move

HOUSE = 'bots = [{ name = "greedy" }, { name = "random" }]'
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_reconnect_backoff_ms", 200),
]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def greedy_bot(mark=""):
    """The source of a bot. Each `mark` makes another version."""
    return f"from powergrid_bots import Greedy\nclass Mine(Greedy):\n    mark = {mark!r}\n"


class Served(contextlib.ExitStack):
    """A served league of short games. Leaving the block ends all that was started through it."""

    def __init__(self, folder, top=HOUSE, server="", *, games=4, owners=(), ca=None, options=()):
        super().__init__()
        # Whoever obeyed a proxy variable would be turned away from this port, which is ours.
        proxy = self.enter_context(socket.socket())
        proxy.bind(("127.0.0.1", 0))
        self._env = {"grpc_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}"}
        self._env |= {"no_grpc_proxy": "", "no_proxy": ""}
        self.folder, self.path, self._options = folder, folder / "league.db", options
        (folder / "league.toml").write_text(
            f"games_per_bot = {games}\nrules.max_rounds = 3\n{top}\n[server]\n{server}", "utf-8"
        )
        self.tokens = Tokens(self.path).issue(owners) if owners else {}
        self.target, self._ca = "127.0.0.1:0", ca

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        self.channel = self.connect()
        self.stub = ArenaServiceStub(self.channel)
        return self

    def start(self):
        self.server = self.run("serve", "league.toml", "--listen", self.target, *self._options)
        self.target = self.server.says(r"Serving .* at grpcs?://(\S+)\n")[1]

    def restart(self):
        """As after `kill -9`, on the same port."""
        self.server.close()
        self.start()
        grpc.channel_ready_future(self.channel).result(60)

    def connect(self, *options):
        if self._ca:
            trust = grpc.ssl_channel_credentials(self._ca.read_bytes())
            return self.enter_context(grpc.secure_channel(self.target, trust, _OPTIONS))
        return self.enter_context(grpc.insecure_channel(self.target, [*_OPTIONS, *options]))

    def run(self, *args, env=None):
        command = Command(self.folder, *args, env=self._env | (env or {}))
        return self.enter_context(contextlib.closing(command))

    def submit(self, bot, name, *options, owner=None):
        env = {"ARENA_TOKEN": self.tokens.get(owner, "")}
        return self.run("submit", bot, "--to", self.target, "--name", name, *options, env=env)

    def command(self, *args, owner=None, status=0):
        """Run a command to its end, with an owner's token."""
        env = self._env | {"ARENA_TOKEN": self.tokens.get(owner, "")}
        return arena(*args, cwd=self.folder, env=env, status=status)

    def upload(self, name, files, owner=None, file_name=""):
        """By the bare protocol. `files` are zipped, unless they are bytes already."""
        data = files if isinstance(files, bytes) else zipped(files)
        header = pb.UploadHeader(name=name, file_name=file_name, size=len(data))
        parts = (
            pb.UploadRequest(data=data[at : at + 50_000]) for at in range(0, len(data), 50_000)
        )
        requests = iter([pb.UploadRequest(header=header), *parts])
        return list(self.stub.Upload(requests, 120, self.metadata(owner)))[-1].accepted

    def dial(self, name, owner=None, **how):
        return self.enter_context(contextlib.closing(Dialled(self, name, owner, **how)))

    def enter(self, name, owner=None, **how):
        bot = self.dial(name, owner, **how)
        bot.verdict()
        return bot

    def metadata(self, owner):
        return [("authorization", f"Bearer {self.tokens.get(owner, owner)}")] if owner else []

    def call(self, method, owner=None, **fields):
        request = getattr(pb, f"{method}Request")(**fields)
        return getattr(self.stub, method)(request, timeout=120, metadata=self.metadata(owner))

    def row(self, name):
        rows = self.call("GetStandings", next(iter(self.tokens), None)).standings.bots
        return next((row for row in rows if row.name == name), None)

    def has_games(self, name, count):
        wait_until(lambda: self.row(name).games >= count)

    def idle(self):
        with Results(self.path) as results:
            wait_until(lambda: results.progress().waiting and not results.progress().total)

    def games(self, **only):
        with Results(self.path) as results:
            return list(results.games(**only))


class Dialled:
    """Plays the first legal move. While `holding`, it leaves its rated decisions unanswered."""

    def __init__(
        self, served, name, owner, *, holding=False, resume=False, batches=False, play=None, **entry
    ):
        self.holding, self._play = holding, play or first_move
        self.held, self.games, self.requests, self.cancelled = [], [], [], []
        self.accepted = self.farewell = self.error = None
        self.most_open, self.batched, self._open = 0, 0, set()
        self._outbox, self._lock = queue.SimpleQueue(), threading.Lock()
        self.send(entry=pb.Entry(name=name, **entry), resume=resume, batches=batches)
        self._call = served.stub.DialIn(
            iter(self._outbox.get, None), metadata=served.metadata(owner)
        )
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def send(self, **request):
        self._outbox.put(pb.DialInRequest(**request))

    def verdict(self):
        wait_until(lambda: self.accepted or self.error)
        if not self.accepted:
            raise self.error
        return self.accepted

    def release(self):
        with self._lock:
            self.holding = False
            for play in self.held:
                self._reply(play, self._play(play.request.decision))

    def ended(self):
        self._thread.join(60)
        assert not self._thread.is_alive()
        return self.error or self.farewell

    def close(self):
        self._call.cancel()
        self._outbox.put(None)

    def _listen(self):
        try:
            for response in self._call:
                with self._lock:
                    self.batched += len(response.more)
                    for each in (response, *response.more):
                        self._take(each)
        except grpc.RpcError as error:
            self.error = error

    def _take(self, response):
        match response.WhichOneof("response"):
            case "accepted":
                self.accepted = response.accepted
            case "game":
                self.games.append(response.game)
            case "farewell":
                self.farewell = response.farewell.reason
            case "cancel":
                self.cancelled.append(response.cancel.stream)
                self._open.remove(response.cancel.stream)
            case "play":
                self._answer(response.play)

    def _answer(self, play):
        self.requests.append(play.request)
        if play.request.HasField("start"):
            self._open.add(play.stream)
            self.most_open = max(self.most_open, len(self._open))
            self._reply(play, READY)
        elif play.request.HasField("game_over"):
            self._open.remove(play.stream)
        elif self.holding and self.accepted:
            self.held.append(play)
        elif response := self._play(play.request.decision):
            self._reply(play, response)

    def _reply(self, play, response):
        self.send(reply=pb.Reply(stream=play.stream, response=response))


@contextlib.contextmanager
def refused(code, words):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert (caught.value.code().name, words in caught.value.details()) == (code, True), caught.value
