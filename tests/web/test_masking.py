import pytest

from arena.web.game_data import masked


@pytest.mark.parametrize(
    "secret",
    [
        "/home/ann/bots/weights.npz",
        "/Users/Ann Lee/My Bots/weights.npz",
        "~/weights.npz",
        "../private/weights.npz",
        "submissions/ann/bot.py",
        r"C:\Users\Ann Lee\bot.py",
        r"\\server\share\bot.py",
        "10.0.0.7",
        "10.0.0.7:50051",
        "[2001:db8::7]:50051",
        "fe80::1",
        "gpu-box.lab.example:50051",
        "localhost:50051",
        "https://user:word@lab.example/weights?sig=1",
        "pga_Zk3vQ9xT1mB7cR2wY8nL5d",
        "18446744073709551615",
        "pga_" + "0123456789abcdef" * 3,
        "550e8400-e29b-41d4-a716-446655440000",
        "1234-5678-9012-3456-7890",
    ],
)
def test_a_secret_is_hidden_and_the_words_around_it_stay(secret):
    assert masked(f"cannot use {secret} today") == "cannot use [hidden] today"
    assert masked(f"OSError: '{secret}' (bot.py, line 9)") == "OSError: '[hidden]' (bot.py, line 9)"


def test_a_named_secret_is_hidden_whatever_it_looks_like():
    assert masked("Bearer abc and token=xyz and seed=7") == (
        "Bearer [hidden] and token=[hidden] and seed=[hidden]"
    )


def test_what_a_process_printed_is_a_log():
    assert masked("its process exited with 1. It printed: hello") == "its process exited with 1"


@pytest.mark.parametrize(
    "message",
    [
        "ValueError: no fuel (bot.py, line 9)",
        "bid 9999: cannot bid 9999 with 50 Elektro",
        "TypeError: unsupported operand type(s) for /: 'int' and 'NoneType'",
        "ZeroDivisionError: 3 / 0, or 3/0, in gas/oil",
        "build dallas_fort_worth: it is full",
        "build mexico_city_1: it is full",
        "AttributeError: no attribute 'a_rather_long_attribute_name' at bot.js:12",
        "it took 1.25 s, with 0.00 s in the bank",
        "<b>bold</b>",
        "KeyError: 'best_plant_for_step_2'",
        "NameError: MAX_CITIES_IN_STEP3, Step2PlantValueTable, cheapestRouteToCity2",
    ],
)
def test_an_ordinary_message_is_left_alone(message):
    assert masked(message) == message
