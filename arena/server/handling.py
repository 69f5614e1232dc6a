"""What the calls of `ArenaService` share: their tokens, their streams and the server's log."""

import asyncio
import hmac
import logging
import re
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from grpc import StatusCode, aio

from arena.errors import ArenaError, InputError
from arena.model.leagues import is_loopback
from arena.results.reader import NoSuchGame
from arena.terminal.text import plain
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import ARRIVED, FORWARDED_FOR, Refusal

T = TypeVar("T")
Request = TypeVar("Request", pb.DialInRequest, pb.UploadRequest)
Context = aio.ServicerContext[Any, Any]
Call = Callable[[Any, Context], Coroutine[Any, Any, Any]]

_ENTRY_WITHIN = 10  # seconds
_MAX_LOG_BYTES, _OLD_LOGS = 10 * 2**20, 3
_TOKEN = re.compile(r"pga_[0-9a-f]{16,}", re.IGNORECASE)  # One may be pasted as a name by mistake.

log = logging.getLogger("arena.server")
notices = log.getChild("notices")  # These are shown on the organiser's screen as well.
log.setLevel(logging.INFO)
log.addHandler(logging.NullHandler())


@contextmanager
def written_to(logs: Path) -> Iterator[None]:
    """Keep the log in a file. It has a folder of its own, since a bot may be called "server"."""
    path = logs / "server" / "server.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(path, "a", _MAX_LOG_BYTES, _OLD_LOGS, "utf-8")
    handler.setFormatter(_Format("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ"))
    logging.raiseExceptions = False  # A full disk loses lines, and prints no tracebacks.
    with closing(handler), _attached(log, handler):
        yield


@contextmanager
def shown_by(show: Callable[[str], None]) -> Iterator[None]:
    """Notices are shown on a thread, so that a terminal that stops reading stops no game."""

    class Shown(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            thread.submit(show, record.getMessage())

    with ThreadPoolExecutor(1, "notices") as thread, _attached(notices, Shown()):
        yield


@contextmanager
def _attached(logger: logging.Logger, handler: logging.Handler) -> Iterator[None]:
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Format(logging.Formatter):
    """One line for each event, whatever an entrant has typed, with its time in UTC."""

    converter = staticmethod(time.gmtime)

    def format(self, record: logging.LogRecord) -> str:
        return _TOKEN.sub("[token]", plain(super().format(record)))


def handler(method: MethodDescriptor, call: Call) -> Any:
    """What gRPC needs of a call. Unlike the generated code, it lets the call write bytes too."""
    requests = "stream" if method.client_streaming else "unary"
    responses = "stream" if method.server_streaming else "unary"
    make = getattr(grpc, f"{requests}_{responses}_rpc_method_handler")
    return make(_refusing(call), getattr(pb, method.input_type.name).FromString, serialised)


def serialised(response: Message | bytes) -> bytes:
    return response if isinstance(response, bytes) else response.SerializeToString()


def _refusing(call: Call) -> Call:
    """Wrap one of the service's calls, so that its refusal is logged and becomes its status."""

    async def answer(request: Any, context: Context) -> Any:
        try:
            return await call(request, context)
        except (Refusal, InputError) as error:
            code = error.code if isinstance(error, Refusal) else StatusCode.INVALID_ARGUMENT
            log.warning("Refused %s with %s: %s", context.peer(), code.name, error)
            await context.abort(code, str(error))
        except aio.InternalError:  # The caller went away during a read or a write.
            with suppress(aio.InternalError):
                await context.abort(StatusCode.UNAVAILABLE, "the call broke")
        except Exception:
            log.exception("A call failed")
            raise

    return answer


@contextmanager
def reading() -> Iterator[None]:
    """An error in reading may name the organiser's files, so the caller gets a fixed message."""
    try:
        yield
    except Refusal:
        raise
    except NoSuchGame:
        raise Refusal(StatusCode.NOT_FOUND, "there is no game with that id") from None
    except (ArenaError, OSError) as error:
        notices.error("A caller's request failed: %s", error)
        raise Refusal(StatusCode.INTERNAL, "the server cannot read its results") from None


class UnderWay(Counter[str]):
    """How many calls of each kind are under way. Only the event loop may use it."""

    @contextmanager
    def limited(self, kind: str, most: int, refusal: str) -> Iterator[None]:
        """Count a call while it lasts, or refuse it if the `most` of its kind are under way."""
        if self[kind] >= most:
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, refusal)
        self[kind] += 1
        try:
            yield
        finally:
            self[kind] -= 1
            if not self[kind]:
                del self[kind]


async def first_of(*works: Coroutine[Any, Any, T]) -> T:
    """The outcome of whichever ends first. The others are cancelled."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def on_a_thread(work: Callable[[], T]) -> T:
    """Run `work` on a new thread, so that it never waits for a place in a pool.

    It starts and runs to its end even if the caller is cancelled, so it may own what needs closing.
    """

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def open_stream(context: Context) -> None:
    """Send the headers now. If a write sent them and was cancelled, gRPC would lose the status."""
    await context.send_initial_metadata(())


async def first_message(requests: AsyncIterator[Request], field: Any, what: str) -> Request:
    """The first message, which must have this field. `what` names it in the refusal."""
    with suppress(TimeoutError, StopAsyncIteration):
        async with asyncio.timeout(_ENTRY_WITHIN):
            if (first := await anext(requests)).HasField(field):
                return first
    raise InputError(f"the first message must be {what}, within {_ENTRY_WITHIN} seconds")


def is_forwarded(context: Context) -> bool:
    """Whether a proxy says that it has passed the call on, so that it may be from anywhere."""
    marks = "forwarded", FORWARDED_FOR, "x-real-ip"
    return any(key in marks for key, _ in context.invocation_metadata() or ())


def peer_host(context: Context) -> str:
    """The IP address at the other end. gRPC writes "ipv4:1.2.3.4:5" or "ipv6:%5B::1%5D:5"."""
    return unquote(context.peer()).partition(":")[2].rpartition(":")[0].strip("[]")


def caller_address(context: Context) -> str:
    """Where a call comes from. Only a proxy on this machine, or the page, is believed."""
    peer, given = peer_host(context), context.invocation_metadata() or ()
    hops = ",".join(str(value) for key, value in given if key == FORWARDED_FOR)
    # A proxy puts the address that it has seen after any that the caller has made up.
    return hops.rpartition(",")[2].strip()[:64] if hops and is_loopback(peer) else peer


def token_of(context: Context) -> str | None:
    scheme, _, token = _metadata(context, "authorization").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def arrival_at_page(context: Context, page_key: str) -> float | None:
    """When an upload reached the server's own page. Nobody else's word is taken for that."""
    key, _, at = _metadata(context, ARRIVED).partition(" ")
    return float(at) if hmac.compare_digest(key.encode(), page_key.encode()) else None


def _metadata(context: Context, name: str) -> str:
    given = context.invocation_metadata() or ()
    return str(next((value for key, value in given if key == name), ""))
