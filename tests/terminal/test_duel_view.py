import pytest

from arena.model.bots import BotSpec, Installed
from arena.model.leagues import League
from arena.ratings.sequential import Evidence, Question
from arena.terminal.verdicts import DuelView


def view_of(scores, new="new", **question):
    evidence = Evidence(Question(**question))
    evidence.add(scores)
    bots = tuple(BotSpec(name, Installed("random")) for name in (new, "old"))
    return DuelView.of(League(bots=bots), evidence)


def test_the_marker_moves_between_the_bounds():
    views = [view_of(scores) for scores in ([0] * 99, [0] * 20, [], [1] * 20, [1] * 99)]
    tracks = [view.lines(80)[1].plain for view in views]
    places = [track.index("●") for track in tracks]
    assert places == sorted(set(places))
    assert "◀ ●" in tracks[0]
    assert "● ▶" in tracks[-1]


@pytest.mark.parametrize("width", [60, 80, 200])
def test_it_fits_the_screen_with_long_names(width):
    lines = view_of([1, 0.5, 0] * 4000, new="電" * 64, elo0=-1, elo1=1).lines(width)
    assert max(line.cell_len for line in lines) <= min(width, 80)


@pytest.mark.parametrize(
    ("score", "question", "claim"),
    [
        (1, {}, "new is stronger than old: Elo at least +573 after 106 games."),
        (0, {}, "new is not stronger than old by 20 Elo or more: Elo at most -563"),
        (
            0.5,
            {"elo0": -10, "elo1": 0},
            "new is less than 10 Elo below old, if at all: Elo +0 (95%",
        ),
        (0, {"elo0": -10, "elo1": 0}, "new is weaker than old: "),
        (1, {"elo0": 5}, "new is over 5 Elo stronger than old: "),
        (0.5, {"elo1": 0.1}, "It is undecided whether new is stronger than old: "),
    ],
)
def test_the_verdict_claims_only_what_was_tested(score, question, claim):
    assert view_of([score] * 500, **question).sentence().startswith(claim)
