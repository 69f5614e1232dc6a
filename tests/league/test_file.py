import math
import re
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import powergrid_bots
from arena.errors import InputError
from arena.league.entries import ENTRY_KEYS, ClockConfig, LeagueConfig
from arena.league.file import load_league
from arena.model.bots import Address, Clocks, Installed, Program
from arena.model.keys import keys_of
from arena.model.leagues import League, Server
from powergrid import Rules
from support.cli import ROOT
from support.leagues import BOT, load, refusal, write

GREEDY = '\n[[bots]]\nname = "greedy"\n'


def test_only_bots_are_required(tmp_path):
    league = load(tmp_path, GREEDY)
    assert league == League(name="league", bots=league.bots)
    assert [board.id for board in league.boards] == ["north_america", "europe"]
    assert (league.bots[0].source, league.bots[0].isolate) == (Installed("greedy"), False)


def test_every_key(tmp_path):
    write(tmp_path, {"my_bot.py": BOT, "policy.npz": "", "ca.pem": "", "in/ann/bot.py": BOT})
    league = load(
        tmp_path,
        f"""
        name = "Winter league"
        seed = 1
        seats = 3
        boards = ["europe"]
        games_per_bot = 200
        deals = "shared"
        anchor = "Deep"
        rules = {{ max_rounds = 50, discount_token = true }}
        clock = {{ move = "250ms", bank = 5, start = "1 min" }}

        [server]
        allow = ["10.0.0.0/8"]
        closes = 2030-06-30T18:00:00+02:00
        max_games = 8
        bots_per_owner = 1
        submissions_per_minute = 2
        max_watchers = 3
        watch_needs_token = true
        tls_cert = "cert.pem"
        tls_key = "key.pem"

        [[bots]]
        name = "deep"
        plugin = "greedy"
        options = {{ Playouts = 400 }}
        isolate = true

        [[bots]]
        name = "mine"
        file = "my_bot.py:Mine"
        include = ["policy.npz"]
        memory = "2GB"
        cpus = 2
        gpus = 0.5

        [[bots]]
        files = "in/*/bot.py"
        isolate = false
        sandbox = false

        [[bots]]
        name = "js"
        command = "{sys.executable} 'my bot'"
        env = {{ LEVEL = 3 }}

        [[bots]]
        name = "far"
        address = "grpcs://[::1]:50051"
        ca = "ca.pem"
        token_env = "FAR_TOKEN"
        version = 2
        """,
    )
    assert (league.name, league.seed, league.seats) == ("Winter league", 1, 3)
    assert (league.games_per_bot, league.shared_deals, league.anchor) == (200, True, "deep")
    assert league.rules == Rules(max_rounds=50, discount_token=True)
    assert league.clocks == Clocks(0.25, 5, 60)
    closes, tls = (
        datetime(2030, 6, 30, 16, tzinfo=UTC),
        (tmp_path / "cert.pem", tmp_path / "key.pem"),
    )
    assert league.server == Server(("10.0.0.0/8",), closes, False, 8, 1, 2, 3, True, *tls)
    deep, mine, ann, js, far = league.bots
    assert (deep.source, deep.options, deep.isolate) == (
        Installed("greedy"),
        {"Playouts": 400},
        True,
    )
    assert (mine.source, mine.isolate) == (Program("my_bot.py", "Mine"), True)
    assert [entry.path for entry in mine.files.bundle.files] == ["my_bot.py", "policy.npz"]
    assert mine.limits == (2**31, 2, 0.5, None)
    assert (ann.name, ann.files.home, ann.isolate) == ("ann", tmp_path / "in/ann", False)
    assert js.source == Program(command=(sys.executable, "my bot"), env={"LEVEL": "3"})
    assert far.address == Address(
        "[::1]:50051", True, (tmp_path / "ca.pem").read_text(), "FAR_TOKEN"
    )
    assert far.version == "2"


def test_the_page_about_league_files_has_every_key():
    page = (ROOT / "docs/league.md").read_text(encoding="utf-8")
    keys = [
        key
        for form in (*map(keys_of, (LeagueConfig, ClockConfig, Server)), ENTRY_KEYS)
        for key in form
    ]
    assert [
        key for key in [*keys, *Rules().to_dict()] if not re.search(rf"`\[*{key}]*`", page)
    ] == []


def test_the_house_league_has_the_whole_ladder():
    names = {bot.name for bot in load_league(ROOT / "tournaments/league.toml").bots}
    assert names == set(powergrid_bots.arena_bots())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_as_people_save_it_is_the_clean_one(tmp_path, encoding):
    write(tmp_path, {"bots/my.py": BOT})
    clean = load(
        tmp_path,
        """
        name = "Café"
        boards = ["north_america"]
        games_per_bot = 10
        deals = "shared"
        rules = { max_rounds = 40, discount_token = true }
        clock = { move = 0.5 }
        bots = [{ name = "greedy" }, { name = "my", file = "bots/my.py" }]
        """,
    )
    text = """
        Name = "Café"
        BOARDS = "North America"
        games-per-bot = "10"
        Deals = " Shared"
        Rules = { "Max Rounds" = "40", discount-token = "True" }
        Clock = { Move = "500 ms" }
        Bots = ["Greedy", { File = 'bots\\my.py' }]
    """
    (tmp_path / "league.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_league(tmp_path / "league.toml") == clean


def test_every_error_is_told_at_once(tmp_path):
    message = refusal(
        tmp_path,
        """
        seats = 9
        game_per_bot = 3
        boards = ["Eurpoe"]
        anchor = "mien"
        rules = { max_rounds = 0, discount = true }
        clock = { move = "fast" }
        [[bots]]
        name = "gredy"
        [[bots]]
        name = "mine"
        file = "gone.py"
        memory = 512
        seed = 1
        """,
    )
    for expected in (
        "has 11 problems",
        "seats = 9: write a whole number from 2 to 6",
        "game_per_bot: there is no such key. Did you mean 'games_per_bot'?",
        "boards: there is no board 'Eurpoe', built in or as a file. Did you mean 'europe'?",
        "anchor: no bot is named 'mien'. Did you mean 'mine'?",
        "rules.max_rounds: ",
        "rules.discount: there is no such key. Did you mean 'discount_token'?",
        'clock.move = "fast": write a time such as',
        "bot 1 ('gredy'): no bot named 'gredy' is installed. Did you mean 'greedy'?",
        f"bot 2 ('mine'), file: there is no file {tmp_path / 'gone.py'}",
        "bot 2 ('mine'), memory = 512: write a size with its unit",
        "bot 2 ('mine'), seed: this key belongs at the top of the file",
    ):
        assert expected in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "bots: there are none"),
        ('[bots]\nname = "greedy"', "in double brackets"),
        ("bots = [3]", "bot 1: start it with"),
        ("seats = true" + GREEDY, "seats = true: write a number"),
        ('games_per_bot = "1.000"' + GREEDY, "with digits alone"),
        ("seats = 4\nSeats = 4" + GREEDY, "seats is set twice"),
        ("players = 4" + GREEDY, "Did you mean 'seats'?"),
        ("boards = []" + GREEDY, "list 1 to 16 boards"),
        ('boards = ["europe", "Europe"]' + GREEDY, "is there twice"),
        ('boards = ["maps/mars.toml"]' + GREEDY, "no file"),
        ('clock = { bank = "off" }' + GREEDY, "write bank = 0 for no reserve"),
        ("clock = { move = 0, bank = 0 }" + GREEDY, "no bot can move"),
        ("clock = { start = 0 }" + GREEDY, "more than 0"),
        ('server = { closes = "1/2/2030" }' + GREEDY, "such as 2030-06-30T18:00:00+02:00"),
        ('server = { tls_key = "k" }' + GREEDY, "both tls_cert and tls_key"),
        ("seats = " + GREEDY, "not valid TOML"),
        ("name = Winter final" + GREEDY, 'Put text in "quotes"'),
        ("clock.move = 500ms" + GREEDY, 'Put text in "quotes"'),
        ("bots = [greedy, random]", 'Put text in "quotes"'),
        ('name = "Winter' + GREEDY, "A quotation mark is missing"),
        ("games_per_bot = 1,000" + GREEDY, "without commas"),
        ('boards = ["europe",\nseats = 4' + GREEDY, "left open above this line"),
        ("seats: 4" + GREEDY, "in place of the colon"),
        ("// the final" + GREEDY, "starts with #"),
        (GREEDY + "isolate = False", "in small letters"),
        (GREEDY + 'name = "random"', 'name = "random"\nThis is set twice'),
        (GREEDY + 'name = "random"\nisolate = true', 'name = "random"\nThis is set twice'),
        ('[[bot]]\nname = "greedy"', "Did you mean 'bots'?"),
        ("timeout = 2" + GREEDY, "Did you mean 'move', under [clock]?"),
        ("server.port = 1" + GREEDY, "--listen HOST:PORT"),
        (GREEDY + 'exclude = "hog"', "To leave a bot out"),
        ('bots = ["bot.py"]', 'Write file = "bot.py"'),
        ('bots = ["in/*/bot.py"]', 'Write files = "in/*/bot.py"'),
        ('bots = ["grpc://localhost:1"]', 'Write address = "grpc://localhost:1"'),
        ('bots = ["planner:pace=2"]', 'Write name = "planner" and options = { pace = 2 }'),
        ('bots = ["mine"]', "needs a file or a command"),
        ('bots = [{ file = "in/*/bot.py" }]', "write files"),
        (GREEDY + GREEDY, "the name 'greedy' is taken"),
        (GREEDY + '[[bots]]\nname = "GREEDY"\nplugin = "random"', "looks like 'greedy'"),
        ('bots = [{ name = "a\\u001b", plugin = "random" }]', "U+001B"),
        ("bots = [{}]", "it needs a name, or one of"),
        ('bots = [{ name = "a", fiel = "bot.py" }]', "Did you mean 'file'?"),
        ('bots = [{ name = "a", file = 1.5 }]', "file = 1.5"),
        ('bots = [{ file = "Bot.py" }]', "Did you mean bot.py?"),
        ('bots = [{ file = "league.toml" }]', "is not a .py file"),
        ('bots = [{ file = "a.zip" }]', "no file"),
        ('bots = [{ file = "bot.py", plugin = "random" }]', "it has plugin and file"),
        ('bots = [{ file = "bot.py", include = ["w.npz"] }]', "include: there is no file"),
        ('bots = [{ file = "bot.py", include = ["*.npz"] }]', "there are no files at"),
        ('bots = [{ file = "bot.py", protocol = "stdio" }]', "it goes with command, not with file"),
        ('bots = [{ file = "bot.py", isolate = false, memory = "1GB" }]', "can be capped"),
        ('bots = [{ file = "bot.py", options = { a = nan } }]', "finite numbers"),
        ('bots = [{ file = "bot.py", version = 1.10 }]', "would be read as 1.1"),
        ('bots = [{ files = "in/*/bot.py" }]', "no .py file matches"),
        ('bots = [{ command = "sh bot.sh" }]', "it needs a name"),
        ('bots = [{ name = "a", command = "" }]', "the command is empty"),
        ('bots = [{ name = "a", command = "./bot" }]', "no file"),
        ('bots = [{ name = "a", command = "./bot.py" }]', "is not executable"),
        ('bots = [{ name = "a", command = "bot.py" }]', "Write python bot.py"),
        ('bots = [{ name = "a", command = "league.toml" }]', "Write ./league.toml"),
        ('bots = [{ name = "a", command = "cd a && ./bot" }]', "not run by a shell"),
        ('bots = [{ name = "a", command = "sh \'a" }]', "no closing quotation"),
        ('bots = [{ name = "a", address = "http://localhost:1" }]', "is not an address"),
        ('bots = [{ name = "a", address = "localhost:0" }]', "port 0"),
        ('bots = [{ name = "a", address = "localhost:1", ca = "bot.py" }]', "grpcs://localhost:1"),
        ('bots = [{ name = "a", address = "localhost:1", token = "x" }]', "'token_env'?"),
    ],
)
def test_one_mistake_is_one_problem_with_its_fix(tmp_path, text, expected):
    write(tmp_path, {"bot.py": BOT})
    message = refusal(tmp_path, text)
    assert expected in message
    assert "problems:" not in message


def test_a_token_in_place_of_its_variable_is_not_repeated(tmp_path):
    text = 'bots = [{ name = "a", address = "localhost:1", token_env = "s3cr-et" }]'
    assert "s3cr" not in refusal(tmp_path, text)


def test_clocks_can_be_off(tmp_path):
    assert load(tmp_path, 'clock = { move = "off", bank = "off" }' + GREEDY).clocks.move == math.inf


def test_a_built_in_bot_with_a_memory_cap_gets_a_process(tmp_path):
    assert load(tmp_path, GREEDY + 'memory = "1GB"').bots[0].isolate


@pytest.mark.parametrize("written", ["2030-06-30", '"2030-06-30"', '"2030-06-30 23:59:59"'])
def test_a_closing_date_lasts_until_its_end_here(tmp_path, written):
    league = load(tmp_path, f"server = {{ closes = {written} }}", served=True)
    assert league.server.closes == datetime(2030, 6, 30, 23, 59, 59).astimezone()


def test_a_served_league_needs_no_bots(tmp_path):
    league = load(tmp_path, 'anchor = "later"', served=True)
    assert (league.bots, league.anchor) == ((), "later")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("in/*/bot.py", ["Zoë", "ann"]),
        ("in/*/src/bot.py:Mine", ["bob"]),
        ("in/ann/*.py", ["ann", "tools"]),
        ("in/**/bot.py", ["Zoë", "ann", "src"]),
    ],
)
def test_submissions_are_named_after_their_folders(tmp_path, pattern, expected):
    folder = tmp_path / "odd [1]"
    paths = "ann/bot ann/tools Zoe\u0308/bot bob/src/bot .git/bot __MACOSX/bot"
    write(folder, {f"in/{path}.py": "not even Python" for path in paths.split()})
    league = load(folder, f'bots = [{{ files = "{pattern}" }}]')
    assert [bot.name for bot in league.bots] == expected


def test_a_submission_without_its_file_is_pointed_out(tmp_path):
    write(tmp_path, {"in/ann/bot.py": BOT, "in/bob/Bot.txt": BOT, "in/notes.txt": ""})
    write(tmp_path, {"in/cy/mine.py": BOT, "in/cy/cy/bot.py": BOT})
    assert load(tmp_path, 'bots = [{ files = "in/*/bot.py" }]').notes == (
        "bob is left out: nothing in its folder matches in/*/bot.py.",
        "cy is left out: nothing in its folder matches in/*/bot.py. It has mine.py, cy/bot.py",
    )


def test_limits_are_refused_at_once(tmp_path):
    assert "limit of 1 MB" in refusal(tmp_path, "#" * 2**20 + GREEDY)
    assert "at most 1,000" in refusal(tmp_path, GREEDY * 1001)
    assert "and 50 more" in refusal(tmp_path, "bots = [" + "1," * 100 + "]")


def test_a_missing_file_says_where_to_find_or_how_to_make_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"no league file league\.toml\. 'arena new NAME' writes"):
        load_league(tmp_path.joinpath("league.toml").relative_to(tmp_path))
    write(tmp_path, {"tournaments/league.toml": "", "pyproject.toml": ""})
    with pytest.raises(InputError, match=r"Did you mean tournaments/league\.toml\?"):
        load_league(tmp_path.joinpath("league.toml").relative_to(tmp_path))
    with pytest.raises(InputError, match=r"is a folder\. Did you mean .*league\.toml"):
        load_league(tmp_path / "tournaments")


_ODD = r"""0 -1 4 1.5 nan inf true 2030-01-01 0001-01-01 10:00:00 [] [1] [[]] {} {a=[]} "" "."
"~nobody" "\u0000" ["\u0000"] "greedy" "bot.py" "*" "[" "sh" "localhost:1" "off" """
_LONG = [f'"{"x" * 300}"', f'"{"x" * 300}/a.py"', "9" * 400, "0x" + "f" * 5000]
_VALUES = st.sampled_from([*_ODD.split(), *_LONG])


def _table(keys):
    pairs = st.dictionaries(st.sampled_from(sorted(keys)), _VALUES, max_size=3)
    return pairs.map(lambda table: "".join(f"{key} = {value}\n" for key, value in table.items()))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    _table(keys_of(LeagueConfig).keys() - {"rules", "clock", "server", "bots"}),
    _table(Rules().to_dict()),
    _table(keys_of(ClockConfig)),
    _table(keys_of(Server)),
    _table(ENTRY_KEYS),
)
@pytest.mark.slow
def test_any_values_give_a_league_or_our_own_error(
    tmp_path_factory, top, rules, clock, server, bot
):
    folder = tmp_path_factory.getbasetemp() / "any values"
    write(folder, {"bot.py": BOT})
    text = f"{top}[rules]\n{rules}[clock]\n{clock}[server]\n{server}[[bots]]\n{bot}"
    try:
        outcome = load(folder, text).bots
    except InputError as error:
        outcome = str(error).startswith(str(folder))
    assert outcome
