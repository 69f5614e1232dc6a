import io
import re

import pytest
from rich.text import Text

from arena.reports.standings import Row, Standings
from arena.results.rows import Game, Progress
from arena.terminal.live import LiveDisplay
from support.cli import wait_until
from support.records import game

BOTS = tuple(Row(f"bot{n}", 1800 - n, 1780 - n, 1820 - n, 40, 0.2, 2.5, group=1) for n in range(40))
TABLE = Standings(400, BOTS, "League")


@pytest.fixture
def screen(monkeypatch):
    """Makes a stream a pipe, or a terminal of 80 by 24."""

    def attach(stream="stdout", terminal=False, file=None):
        file = file or io.StringIO()
        monkeypatch.setattr(f"sys.{stream}", file)
        settings = {"TTY_COMPATIBLE": str(int(terminal)), "TERM": "xterm", "COLUMNS": "80"}
        for name, value in (settings | {"LINES": "24"}).items():
            monkeypatch.setenv(name, value)
        return file

    return attach


def test_a_pipe_gets_plain_lines_and_then_the_table(screen):
    out = screen()
    with LiveDisplay() as display:
        display.update(progress=Progress(waiting="starting Ray"))
        wait_until(out.getvalue)
        display.notice("[red]bot\x1b[2J crashed")
        display.update(standings=TABLE, progress=Progress(400, 800, 20.0))
        wait_until(lambda: "left" in out.getvalue())
    lines = out.getvalue().splitlines()
    assert lines[:5] == [
        "starting Ray",
        r"[red]bot\x1b[2J crashed",
        "400 of 800 games, 20 a second, 20 s left",
        "",
        "League · 400 games",
    ]
    assert "bot39" in lines[-1]


def test_a_pipe_can_follow_the_table_and_gets_it_once(screen):
    out = screen()
    with LiveDisplay(tables=True) as display:
        display.update(standings=TABLE)
        wait_until(out.getvalue)
    assert out.getvalue().count("League") == 1


def test_a_terminal_gets_what_fits_and_at_the_end_everything(screen):
    out = screen(terminal=True)
    latest = [
        Game(id, 1, "europe", 11, False, game().seats, (None, None)) for id in range(9, 0, -1)
    ]
    with LiveDisplay() as display:
        display.update(
            standings=TABLE,
            progress=Progress(400, 800, 20.0),
            games=latest,
            panel=lambda width: [Text(f"a panel of {width}")],
        )
        frame = wait_until(lambda: "panel of 80" in out.getvalue() and out.getvalue())
    lines = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", frame).rstrip("\n").split("\n")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "more" in frame
    assert "a (17) > b (16)" in frame
    assert "bot39" in out.getvalue()
    assert "\x1b[?25h" in out.getvalue()  # the cursor is back


@pytest.mark.parametrize("terminal", [False, True])
def test_under_json_standard_output_is_left_alone(screen, terminal):
    out, err = screen(terminal=terminal), screen("stderr", terminal)
    with LiveDisplay(stderr=True) as display:
        display.update(standings=TABLE, progress=Progress(1, 2))
        wait_until(lambda: "1 of 2" in err.getvalue())
        print("{}")
    assert out.getvalue() == "{}\n"


def test_a_reader_that_has_gone_stops_the_caller(screen):
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    screen(file=Closed())
    with pytest.raises(BrokenPipeError), LiveDisplay() as display:
        wait_until(lambda: display.update(progress=Progress(1, 2)))
