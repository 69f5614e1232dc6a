import pytest

from arena.errors import InputError
from arena.model.bots import clean_name, name_key


@pytest.mark.parametrize(
    "name",
    [
        "greedy",
        "Zoë",
        "電力会社",
        "Энергия 2",
        "می\u200cروم",
        "👩\u200d🔧",
        "[bold]x",
        "../a",
        "x" * 64,
    ],
)
def test_any_script_is_welcome(name):
    assert clean_name(name) == name


def test_spacing_and_form_are_tidied():
    assert clean_name("  Zoe\u0308 \xa0B ") == "Zoë B"


@pytest.mark.parametrize(
    "name",
    [
        "",
        " ",
        "\u3164",
        "\u200d",
        "a\nb",
        "a\tb",
        "\x1b[2J",
        "a\u202eb",
        "a\u200bb",
        "\ud800",
        "x" * 65,
    ],
)
def test_what_cannot_be_a_name(name):
    with pytest.raises(InputError, match="a name"):
        clean_name(name)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Bot", "bOT"),
        ("Zoë", "ZOE\u0308"),
        ("Straße", "STRASSE"),
        ("bot", "\uff42\uff4f\uff54"),
        ("bot", "b\u200dot\ufe0f"),
        ("BOT", "\U0001d401\U0001d40e\U0001d413"),
        ("a b", "a  b"),
    ],
)
def test_look_alikes_share_a_key(one, other):
    assert name_key(one) == name_key(other)


def test_different_names_do_not():
    assert len({name_key(name) for name in ("Zoe", "Zoë", "a b", "ab", "a_b")}) == 5
