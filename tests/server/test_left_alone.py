"""A server that runs as a service. The tests share one, and the last of them stops it."""

import pytest

from support.cli import wait_until
from support.contests import HOUSE, Served, refused


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("service"), ("--web", "127.0.0.1:0", "--workers", 1)
    table = "continuous = true\nuploads = true\nsandbox = false\n"
    with Served(folder, HOUSE, table, owners=["ann", "bo"], options=options) as served:
        served.file = folder / "league.toml"
        served.text = served.file.read_text()
        yield served


def save(served, text, answer):
    """Write the league file, and wait for the server's answer to that."""
    seen = len(served.server.output)
    served.file.write_text(text)
    wait_until(lambda: answer in " ".join(served.server.output[seen:].split()))


def test_a_deadline_and_a_limit_change_without_a_restart(served):
    closed = f"{served.text}closes = 2020-01-01\nbots_per_owner = 2\n"
    save(served, f"seats = 3\n{closed}", "not in force until the server is restarted: seats.")
    assert "now in force: closes, bots_per_owner." in served.server.output
    save(served, "", "has lost all its [server] keys")
    save(served, closed[:-3], "settings stay as they were")
    contest = served.call("GetContest")
    assert (contest.bots_per_owner, contest.seats) == (2, 4)
    with refused("FAILED_PRECONDITION", "submissions closed"):
        served.enter("late", "ann")
    save(served, served.text, "now in force")
    served.enter("late", "ann")
    served.call("Withdraw", "ann", name="late")
