import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.cli import require

# Without these, Chromium calls its makers at every start.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=30_000)


# Not for the session: Playwright keeps an event loop running, which other tests would trip over.
@pytest.fixture(scope="module")
def browser():
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    program = require(found, "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """The test fails on any error in the console, dialog, or request to another host."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, ignore_https_errors=True)
    context.set_default_timeout(30_000)
    page = context.new_page()
    page.problems = []
    local = ("http://127.0.0.1:", "https://127.0.0.1:", "blob:", "data:", "file:")
    context.route(
        lambda url: not url.startswith(local),
        lambda route: (page.problems.append(route.request.url), route.abort()),
    )
    page.on("console", lambda message: page.problems.append(message.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on("dialog", lambda dialog: (page.problems.append(dialog.message), dialog.dismiss()))
    yield page
    context.close()
    assert page.problems == []
