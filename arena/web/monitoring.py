"""`/healthz` and `/metrics`. Both answer from the server's last report, and read no file."""

import time
from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from arena.model.vitals import PATIENCE, Vitals
from arena.web.responses import PRIVATE


class Monitor:
    """What the page knows of its server's state. Any thread may `take` a report."""

    def __init__(self) -> None:
        self._last: tuple[Vitals, float] | None = None

    def take(self, vitals: Vitals, now: float) -> None:
        self._last = vitals, now

    def troubles(self, now: float) -> tuple[str, ...]:
        if self._last is None:
            return ("the server is starting",)
        vitals, heard = self._last
        return ("the server does not answer",) if now - heard > PATIENCE else vitals.troubles

    def routes(self) -> list[Route]:
        return [Route("/healthz", self._health), Route("/metrics", self._metrics)]

    def collect(self) -> Iterator[Metric]:
        healthy = not self.troubles(time.monotonic())
        yield GaugeMetricFamily("arena_healthy", "1 while /healthz answers 200", int(healthy))
        if self._last is None:
            return
        now, _ = self._last
        yield CounterMetricFamily("arena_games", "Games stored", now.games)
        faults = CounterMetricFamily("arena_faults", "Faults in stored games", labels=["kind"])
        for kind, count in now.faults.items():
            faults.add_metric([kind], count)
        yield faults
        yield CounterMetricFamily("arena_void_games", "Games lost to no bot", now.void_games)
        for name, meaning, value in (
            ("games_under_way", "Games dealt and not yet stored", now.games_under_way),
            ("bots_online", "Bots that can be given a game", now.bots_online),
            ("uploads_waiting", "Uploads without a verdict", now.waiting_uploads),
            ("workers", "Workers that are up", now.workers),
            ("disk_free_bytes", "Room on the disk of the results", now.free_bytes),
            ("disk_reserve_bytes", "Play pauses with less room than this", now.reserve_bytes),
        ):
            yield GaugeMetricFamily(f"arena_{name}", meaning, value)

    async def _health(self, request: Request) -> Response:
        troubles = self.troubles(time.monotonic())
        lines = "".join(f"{line}\n" for line in troubles or ["ok"])
        return PlainTextResponse(lines, 503 if troubles else 200, PRIVATE)

    async def _metrics(self, request: Request) -> Response:
        return Response(generate_latest(self), headers=PRIVATE, media_type=CONTENT_TYPE_PLAIN_0_0_4)


MONITOR = Monitor()  # A process serves one page.
