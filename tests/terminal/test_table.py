import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from arena.reports.standings import Row, Standings
from arena.results.rows import Game
from arena.terminal.tables import fault_lines, game_lines, show_standings, standings_lines
from arena.terminal.text import duration, percent
from support.records import CRASH, game


def row(name, elo, margin=40, **more):
    figures = {"games": 400, "win_rate": 0.25, "mean_place": 2.5, "group": 1} | more
    return Row(name, elo, elo - margin, elo + margin, **figures)


def lines(*rows, width=80, height=None, cut=True):
    table = Standings(800, rows, "League")
    return [line.plain for line in standings_lines(table, width, height, cut=cut)]


def test_the_table():
    assert lines(row("strong", 1650, faults=2), row("middling", 1500, 80), row("weak", 1350)) == [
        "League · 800 games",
        "",
        "#  Bot        Elo   ±       1400   1500    1600       Games  Wins  Place  Faults",
        "1  strong    1650  40         ┊      ┊       ╺━━●━━━    400   25%   2.50       2",
        "2  middling  1500  80         ┊━━━━━━●━━━━━╸ ┊          400   25%   2.50       0",
        "3  weak      1350  40  ━━━●━━╸┊      ┊       ┊          400   25%   2.50       0",
    ]


def test_perfect_scores_are_bounds_and_doubts_are_explained():
    text = lines(
        row("top", 2400, 500, bound="lower", provisional=True),
        row("new", 1550, 600, provisional=True),
        row("old", 1500),
        row("apart", 1500, group=2),
        Row("idle"),
    )
    assert text[3].split()[:3] == ["1", "top", ">1900"]
    assert "●" not in text[3]
    assert "▶" in text[3]
    assert text[4].split()[:4] == ["2", "new", "1550?", "600"]
    assert (text[6], text[7].split()[0]) == ("", "1")
    assert [note[:5] for note in text[-4:]] == ["?  Pr", ">  Ha", "-  No", "These"]


@pytest.mark.parametrize(("anchor", "explained"), [("top", True), ("other", False)])
def test_an_anchor_that_has_beaten_everyone_is_shown_at_1500_and_explained(anchor, explained):
    rows = (row("top", 1500, 600, bound="lower"), row("other", 500))
    text = standings_lines(Standings(30, rows, anchor=anchor), 80)
    assert ("The anchor's results are one-sided" in text[-1].plain) == explained
    assert text[3].plain.split()[1:3] == ["top", "1500"]


def test_a_margin_is_never_shown_as_zero():
    assert lines(row("a", 1500, 0.01))[3].split()[3] == "0.1"


@pytest.mark.parametrize(("owner", "shown"), [("ann", True), ("Ohm", False)])
def test_owners_are_shown_unless_they_only_repeat_the_names(owner, shown):
    header = lines(row("Ohm", 1500, owner=owner), row("greedy", 1400), width=120)[2]
    assert ("Owner" in header) is shown


@pytest.mark.parametrize("width", [60, 70, 80, 100, 200])
def test_long_and_wide_names_fit(width):
    names = ["a-very-long-name-" * 4 + "v1", "電力会社" * 12, "x"]
    rows = [row(name, 1500, games=1_000_000, owner="o" * 40, online=True) for name in names]
    text = lines(*rows, width=width)
    assert max(map(cell_len, text)) <= width
    assert len({cell_len(line) for line in text[2:]}) == 1
    assert "v1" in text[3]
    assert names[0] in lines(*rows, width=width, cut=False)[3]


@pytest.mark.parametrize("height", [0, 1, 4, 10, 33, 34])
def test_it_fits_the_height(height):
    text = lines(*(row(f"bot{n}", 1800 - n) for n in range(30)), height=height)
    assert len(text) == min(height, 33)
    assert height != 10 or text[-1].startswith("and 24 more")


def test_a_team_without_a_bot_is_not_said_to_have_failed():
    reasons = {"Joule": "never submitted", "Tesla": "refused: no torch", "Ohm": "it crashed: late"}
    text = lines(*(Row(name, status="failed", reason=why) for name, why in reasons.items()))
    assert ["no bot" in line for line in text[3:6]] == [True, True, False]
    assert text[-3:] == [
        "Joule has no bot: never submitted",
        "Tesla has no bot: refused: no torch",
        "Ohm failed: it crashed: late",
    ]


def test_lists_show_a_bot_and_a_board_that_a_servers_table_no_longer_has():
    seats = game("archived b", faults={0: CRASH, 1: CRASH}).seats
    games = [Game(1, 1, "north-america", 11, False, seats, (None, None))]

    def second_column(table):
        return [line.split()[1] for line in table][1:]

    assert second_column(fault_lines(games, 1, ["b"], None)) == ["archived", "b"]
    assert second_column(fault_lines(games, 1, ["b"], "b")) == ["b"]
    assert second_column(game_lines(games, 1, ["europe"])) == ["north-america"]


def test_names_stay_text():
    text = "\n".join(lines(row("[red]:zap:\x1b[2J\n\u202e", 1500), cut=False))
    assert r"[red]:zap:\x1b[2J\n\u202e" in text


def test_a_terminal_without_unicode_gets_ascii():
    file = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    show_standings(Standings(1, (row("a", 1500),)), Console(file=file, width=80))
    assert b"==*==" in file.buffer.getvalue()


def test_durations_and_shares():
    spans = [0, 0.00004, 0.002, 0.012, 0.9999, 1.5, 59.7, 200, 3599.9, 7500, 300_000]
    assert list(map(duration, spans)) == [
        *("0 ms", "0.04 ms", "2.0 ms", "12 ms", "1 s", "1.5 s", "1 min", "3 min 20 s"),
        *("1 h", "2 h 5 min", "3 days"),
    ]
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]
