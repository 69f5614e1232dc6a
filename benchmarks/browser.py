"""How long a click in a game takes: from the press until Chromium has laid out the answer."""

import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator

from playwright.sync_api import sync_playwright

from benchmarks.measure import Figure

# Without these, Chromium calls its makers at every start.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Plays a whole game by following the hints, and gives the milliseconds of every click.
_PLAY = """async () => {
    const main = document.querySelector("main");
    const until = (holds) => new Promise((resolve) => {
        const watch = new MutationObserver(() => holds() && resolve(watch.disconnect()));
        if (holds()) resolve();
        else watch.observe(main, { attributes: true });
    });
    const times = [];
    async function click(button) {
        await new Promise((wake) => requestAnimationFrame(() => setTimeout(wake)));
        const start = performance.now();
        button.click();
        await until(() => !main.ariaBusy);
        main.getBoundingClientRect();
        times.push(performance.now() - start);
    }
    for (;;) {
        await until(() => main.dataset.task !== "wait");
        if (main.dataset.task === "over") return times;
        await click(main.querySelector("[data-act=hint]"));
        await click(document.activeElement.closest("[data-play]"));
    }
}"""


def figures() -> Iterator[Figure]:
    words = ["play", "human", *["greedy"] * 3, "--seed", "1", "--quiet", "--web", "127.0.0.1:0"]
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        print("Chromium is not installed, so clicks are not measured.")
        return
    command = [sys.executable, "-P", "-m", "arena", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as game:
        try:
            assert game.stdout
            url = next(found[0] for line in game.stdout if (found := re.search(r"http\S+", line)))
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=program, args=_FLAGS).new_page()
                page.goto(url)
                page.wait_for_selector(".turn")
                page.select_option("#pace", "instant")
                times = page.evaluate(_PLAY)
        finally:
            game.kill()
    yield Figure("a click in a game, median", statistics.median(times), "ms")
    yield Figure(f"a click in a game, slowest of {len(times)}", max(times), "ms", at_most=100)
