"""Wherever a bot runs, it plays the same games and faults in the same way."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from arena.errors import InputError
from arena.model.bots import Address, BotSpec, Remote
from support.cli import ARENA, wait_until
from support.tables import BOTS, RecordingPool, described, faulty, file_bot, hosted, moves


@pytest.fixture(scope="module")
def pool():
    with RecordingPool() as pool:
        yield pool


def test_a_seeded_bot_plays_one_game_in_process_as_a_child_and_remotely(pool):
    steady = file_bot("steady.py")
    command = described("command", BOTS, command=[*ARENA, "host", "steady.py", "--threads"])
    with hosted(BOTS / "steady.py") as host:
        ways = [steady, command, BotSpec("far", Remote(Address(host.target)))]
        for settings in [
            {"seats": 2, "board": "north_america", "discount_token": True, "uranium_start": 9},
            {"seats": 5, "remove_small_plants": False},
        ]:
            here = pool.play(replace(steady, isolate=False), max_rounds=14, **settings)
            assert here.seats[0].fault is None
            for bot in ways:
                record = pool.play(bot, max_rounds=14, **settings)
                assert record.seats[0].fault is None
                assert moves(record) == moves(here), bot.name


def test_one_host_serves_many_games_at_once(pool):
    here = file_bot("steady.py", isolate=False)
    expected = [moves(pool.play(here, here, seed=seed)) for seed in range(4)]
    with hosted(BOTS / "steady.py", "--threads") as host, ThreadPoolExecutor(4) as threads:
        far = BotSpec("far", Remote(Address(host.target)))
        records = list(threads.map(lambda seed: pool.play(far, far, seed=seed), range(4)))
    assert list(map(moves, records)) == expected
    assert records[0].seats[0].cpu_time is None


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("Crashes", "crash", "ValueError: no plan"),
        ("CallsExit", "crash", "SystemExit: 0"),
        ("Overbids", "illegal", "cannot bid 9999 with 50 Elektro"),
        ("ReturnsNone", "illegal", "act returned None, which is not a move. Is a return missing?"),
        ("ReturnsAClass", "illegal", "act returned the class Bid. Call it"),
        ("ReturnsAHugeNumber", "illegal", "act returned a value of type int, which is not a move"),
        ("BidsTheMoon", "illegal", f"bid {2**40}: "),
        ("ReturnsText", "illegal", "act returned 'pass', which is not a move"),
    ],
)
def test_a_fault_is_the_same_in_process_and_in_a_child(pool, name, kind, cause):
    here, child = (pool.play(faulty(name, isolate=isolate)) for isolate in (False, True))
    fault = here.seats[0].fault
    assert (fault.kind, here.seats[0].place) == (kind, 3)
    assert cause in fault.message
    assert child.seats[0].fault == fault
    assert moves(child) == moves(here)


@pytest.mark.parametrize("isolate", [False, True])
def test_bots_with_modules_of_one_name_each_play_their_own(pool, isolate):
    a, b = (file_bot(f"twin_{twin}/bot.py", isolate=isolate) for twin in "ab")
    record = pool.play(a, b, max_rounds=2)
    state, choices = record.opening(), {0: 0, 1: -1}
    for turn in record.moves:
        assert turn.seat not in choices or turn.move == state.legal_moves()[choices[turn.seat]]
        state.play(turn.move)


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("missing_import.py", "No module named 'a_module_that_is_not_installed'"),
        ("exits_on_import.py", "SystemExit: 0 (exits_on_import.py, line 3)"),
        (None, "SyntaxError: '(' was never closed (typo.py, line 1)"),
    ],
)
def test_a_bot_that_cannot_load_is_last_with_the_cause(pool, tmp_path, file, cause, isolate):
    (tmp_path / "typo.py").write_text("print(")
    bot = file_bot(file or tmp_path / "typo.py", isolate=isolate)
    seat = pool.play(bot).seats[0]
    assert (seat.fault.kind, seat.place, seat.decisions) == ("startup", 3, 0)
    assert cause in seat.fault.message
    assert not re.search("importlib|importing.py", pool.log(bot))


def test_a_file_that_is_not_there_is_refused_before_any_game():
    with pytest.raises(InputError, match=re.escape(f"no file {BOTS / 'absent.py'}")):
        file_bot("absent.py")


@pytest.mark.parametrize("isolate", [False, True])
def test_output_goes_to_the_bots_log_and_input_is_empty(pool, capfd, isolate):
    bot = replace(faulty("Chatters", isolate=isolate, raw=isolate), name=f"chatty {isolate}")
    assert pool.play(bot, max_rounds=1).seats[0].fault is None
    print("ours")
    assert capfd.readouterr() == ("ours\n", "")
    for words in ["thinking éé", "worrying", "end of input", *["raw \ufffd\ufffd"] * isolate]:
        assert words in pool.log(bot)


@pytest.mark.parametrize("isolate", [False, True])
def test_it_is_too_late_to_fault_in_game_over(pool, isolate):
    bot = replace(faulty("FailsAtTheEnd", isolate=isolate), name=f"late {isolate}")
    assert pool.play(bot, max_rounds=1).seats[0].fault is None
    wait_until(lambda: "too late to matter" in pool.log(bot))
