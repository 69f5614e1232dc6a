import json
import re
import shutil

import pytest

from arena.cli.main import main
from support.cli import ROOT, arena
from support.leagues import write

LEAGUE = """
    seed = 1
    seats = 3
    boards = ["europe"]
    rules.max_rounds = 3
    games_per_bot = 3
    bots = ["greedy", "planner", { name = "[red]dice", plugin = "random" }]
"""


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    write(folder, {"league.toml": LEAGUE})
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    return folder / "league.db"


@pytest.fixture
def review(capsys):
    def run(*args, status=0):
        assert main(["review", *map(str, args)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_a_seat_gets_the_same_review_alone_and_the_words_agree_with_the_json(league, review):
    whole = json.loads(review(league, 1, "--json"))
    costs = [mistake["cost"] for mistake in whole["mistakes"]]
    assert costs == sorted(costs, reverse=True)
    seat = [seat["bot"] for seat in whole["seats"]].index("[red]dice")
    own = [mistake for mistake in whole["mistakes"] if mistake["seat"] == seat]
    assert json.loads(review(league, 1, "--seat", seat, "--json"))["mistakes"] == own
    assert {"move", "seat", "played", "better", "cost"} < set(own[0])
    words = " ".join(review(league, 1, "--bot", "[red]dice").split())
    assert f"Move {own[0]['move']}, round {own[0]['round']}: {own[0]['cost']:.0f} points" in words
    shown = re.findall(r"(\d+) points, from (\d+)% to (\d+)%", words)
    assert {int(before) - int(after) - int(cost) for cost, before, after in shown} == {0}
    assert own[0]["text"] in words


def test_a_bots_mistakes_are_grouped_alike_with_any_workers(league, review):
    args = league, "--bot", "[red]dice", "--games", 2
    found = json.loads(review(*args, "--workers", 1, "--json"))
    assert (found["games"], found["stored"]) == (2, 3)
    assert sum(kind["times"] for kind in found["kinds"]) == len(found["mistakes"]) > 0
    for kind in found["kinds"]:
        assert kind["example"] == next(m for m in found["mistakes"] if m["kind"] == kind["kind"])
    words = " ".join(arena("review", *args, "--workers", 2).stdout.split())
    assert "in a sample of 2 of its 3 games" in words
    assert all(kind["example"]["text"] in words for kind in found["kinds"])


def test_a_void_game_says_so_and_is_in_no_sample(league, review, tmp_path):
    path = shutil.copy(league, tmp_path)
    arena("admin", "void", path, 1, "--reason", "the power failed")
    assert "This game is void: the power failed." in review(path, 1, "--seat", 0)
    assert json.loads(review(path, "--bot", "greedy", "--games", 1, "--json"))["stored"] == 2


@pytest.mark.parametrize("results", ["format1/league.db", "1232c6f/league.db"])
def test_a_game_of_an_earlier_format_is_reviewed(results, review, tmp_path):
    path = shutil.copy(ROOT / "tests/fixtures" / results, tmp_path)
    assert re.search(r"seat 0: (\d+|no clear) mistake", review(path, 1, "--seat", 0))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "give a GAME"),
        ([99], "no game 99"),
        ([1, "--seat", 4], "there is no seat 4 in game 1. Its seats are 0 ("),
        (["--bot", "gredy"], "greedy"),
        ([1, "--games", 5], "go with --bot NAME and no GAME"),
    ],
)
def test_bad_input_is_refused(league, review, args, cause):
    assert cause in review(league, *args, status=2)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("review 243", "the league is missing"),
        ("replay 243", "the league is missing"),
        ("review league.toml mine", "write --bot mine\n"),
        ("review league.toml -1", "'arena games' lists them\n"),
        ("replay league.toml mine", "'arena games' lists them\n"),
    ],
)
def test_a_misplaced_operand_gets_its_fix(line, fix, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert fix in capsys.readouterr().err
