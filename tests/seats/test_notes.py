"""`Bot.note`, from the bot to the record and the replay."""

import json
import pickle

import pytest

from arena.model.bots import Address, BotSpec, Remote
from support.cli import arena
from support.tables import BOTS, RecordingPool, file_bot, hosted


@pytest.fixture(scope="module")
def pool():
    with RecordingPool() as pool:
        yield pool


def notes(record):
    return {number: turn.note for number, turn in enumerate(record.moves) if turn.note}


def test_notes_are_joined_and_stay_with_their_move_wherever_the_bot_runs(pool):
    here, child = (
        pool.play(file_bot("talkative.py", "Notes", isolate=isolate, words="é \x1b[2J"))
        for isolate in (False, True)
    )
    assert notes(here) == notes(child)
    assert set(notes(here).values()) == {f"é \\x1b[2J; round {n}" for n in (2, 3)}
    for number, (state, turn) in enumerate(positions(here)):
        seat, _, _ = turn
        if number in notes(here):
            assert seat == 0
            assert turn.note.endswith(f"round {state.round}")
            assert pickle.loads(pickle.dumps(turn)).note == turn.note


def positions(record):
    state = record.opening()
    for turn in record.moves:
        yield state, turn
        state.play(turn.move)


@pytest.mark.parametrize("isolate", [False, True])
def test_a_note_is_cut_and_does_not_pass_to_the_stand_in(pool, isolate):
    bot = file_bot("talkative.py", "Notes", isolate=isolate, words="😀" * 10**5, fail_in=3)
    record = pool.play(bot)
    assert record.seats[0].fault.round == 3
    assert {len(note) for note in notes(record).values()} == {500}
    assert max(notes(record)) < record.seats[0].fault.move


def test_a_bot_may_have_its_own_use_for_the_name(pool):
    record = pool.play(file_bot("talkative.py", "OwnNote", isolate=False))
    assert (record.seats[0].fault, record.notes, record.moves[0].note) == (None, None, None)


def test_replays_show_a_trusted_bots_notes(tmp_path):
    league, page = tmp_path / "league.toml", tmp_path / "game.html"
    league.write_text(f"""
        seats = 2
        games_per_bot = 1
        rules = {{ max_rounds = 2 }}
        [[bots]]
        file = '{BOTS / "talkative.py"}:Notes'
        options = {{ words = "[bold]my plan" }}
        [[bots]]
        plugin = "greedy"
    """)
    arena("run", league, "--workers", 1)
    moves = json.loads(arena("replay", league, 1, "--json").stdout)["moves"]
    assert {move["note"] for move in moves} == {None, "[bold]my plan; round 2"}
    assert "# [bold]my plan; round 2" in arena("replay", league, 1).stdout
    arena("replay", league, 1, "--html", page)
    assert "my plan" in page.read_text("utf-8")


@pytest.mark.parametrize("how", [(), ("--threads",)], ids=["relayed", "threads"])
def test_notes_travel_over_grpc(pool, how):
    with hosted(f"{BOTS / 'talkative.py'}:Notes", *how) as host:
        far = pool.play(BotSpec("far", Remote(Address(host.target))))
    assert notes(far) == notes(pool.play(file_bot("talkative.py", "Notes", isolate=False))) != {}
