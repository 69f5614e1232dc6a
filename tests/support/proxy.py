"""A slow or broken network between two ends on loopback."""

import contextlib
import queue
import socket
import threading
import time


class Proxy:
    """Passes bytes between its `.target` and `upstream`, each way `delay` seconds late."""

    def __init__(self, upstream, delay=0.0):
        self.delay = delay
        self._upstream = ("127.0.0.1", int(upstream.removeprefix("127.0.0.1:")))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._muted = set()
        self.target = f"127.0.0.1:{self._listener.getsockname()[1]}"
        _thread(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def vanish(self):
        """Lose all that the present connections carry from now on, and tell neither end."""
        self._muted.update(self._sockets)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._upstream)
                self._sockets += ends
                for source, sink in (ends, ends[::-1]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    in_flight = queue.SimpleQueue()
                    _thread(self._take, source, in_flight)
                    _thread(self._deliver, in_flight, sink)

    def _take(self, source, in_flight):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                in_flight.put((time.monotonic() + self.delay, data))
        in_flight.put(None)

    def _deliver(self, in_flight, sink):
        with contextlib.suppress(OSError):
            for due, data in iter(in_flight.get, None):
                time.sleep(max(0.0, due - time.monotonic()))
                if sink not in self._muted:
                    sink.sendall(data)
            if sink not in self._muted:
                sink.shutdown(socket.SHUT_WR)


def _thread(target, *args):
    threading.Thread(target=target, args=args, daemon=True).start()
