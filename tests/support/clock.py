"""Time that passes only when a test says so."""

from arena.seats import stopwatch

TICK = 0.01


class ManualTicker(stopwatch.Ticker):
    """A ticker with made-up time and no thread."""

    def __init__(self):
        self.now = self.slept = 0.0
        super().__init__(lambda: self.now, lambda: self.now + self.slept)

    def keep_ticking(self):
        pass

    def step(self, seconds=TICK):
        self.now += seconds
        for watch in self.tick() or []:
            watch.ring()

    def advance(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.step()


def hold_the_clocks(monkeypatch):
    """Time every bot outside this process by a new `ManualTicker`, and return that."""
    monkeypatch.setattr(stopwatch, "_ticker", ticker := ManualTicker())
    return ticker
