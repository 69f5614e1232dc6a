"""A gRPC bot in the test's own process, whose answer to each decision the test writes."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from arena.model.bots import Address, BotSpec, Remote
from arena.v1.bot_pb2 import PlayRequest, PlayResponse, Ready


def first_move(decision):
    return PlayResponse(move=decision.legal_moves[0].move)


class Scripted:
    """`script(number, decision, context)` gives a reply, raw bytes, or None for the first move."""

    def __init__(self, script=lambda number, decision, context: None):
        self.script = script
        self.requests = []
        self.decisions = []
        self.port = 0
        self.start()
        self.bot = BotSpec("scripted", Remote(Address(f"127.0.0.1:{self.port}")))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        play = {"Play": grpc.stream_stream_rpc_method_handler(self._play, PlayRequest.FromString)}
        handlers = [grpc.method_handlers_generic_handler("arena.v1.BotService", play)]
        self._server = grpc.server(ThreadPoolExecutor(8), handlers)
        self.port = self._server.add_insecure_port(f"127.0.0.1:{self.port}")
        self._server.start()

    def stop(self):
        self._server.stop(None).wait()

    def _play(self, requests, context):
        for request in requests:
            self.requests.append(request)
            if request.HasField("start"):
                yield PlayResponse(ready=Ready()).SerializeToString()
            elif request.HasField("decision"):
                self.decisions.append(request.decision)
                reply = self.script(len(self.decisions), request.decision, context)
                reply = first_move(request.decision) if reply is None else reply
                yield reply if isinstance(reply, bytes) else reply.SerializeToString()
