"""The page hangs up on a visitor who is silent, and on none who is waiting for it."""

import asyncio
import socket
import threading

import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from arena.model.leagues import endpoint
from arena.web.impatience import Impatient
from arena.web.serving import http_server, listen

HEAD = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n"


async def slow_echo(scope, receive, send):
    body = await Request(scope, receive).body()
    await asyncio.sleep(0.4)
    await PlainTextResponse(body)(scope, receive, send)


@pytest.mark.parametrize("sent", [b"", HEAD[:9], HEAD + b"h", HEAD + b"hi"])
def test_only_a_whole_request_is_waited_for(monkeypatch, sent):
    monkeypatch.setattr(Impatient, "for_the_head", 0.2)
    monkeypatch.setattr(Impatient, "for_a_pause", 0.2)
    server, listener = http_server(slow_echo), listen(endpoint("127.0.0.1:0"))
    thread = threading.Thread(target=server.run, args=[[listener]])
    with listener, socket.create_connection(listener.getsockname(), 60) as visitor:
        visitor.sendall(sent)
        thread.start()
        try:
            answer = b"".join(iter(lambda: visitor.recv(4096), b""))
        finally:
            server.should_exit = True
            thread.join()
    assert answer.endswith(b"hi") if sent.endswith(b"hi") else not answer
