"""Bots that read JSON lines and print moves, in each command."""

import json
import shlex
import shutil
import sys

import pytest

from arena.league.file import load_league
from arena.model.bots import Address, BotSpec, Clocks, GameSpec, Remote
from arena.programs.parse import parse_bot
from arena.referee import built_in, play_game
from arena.seats.pool import Pool
from powergrid import Rules, load_board
from support.cli import ROOT, Command, arena, require
from support.contests import HOUSE, Served
from support.manual import blocks

LINES = f"{shlex.quote(sys.executable)} {shlex.quote(str(ROOT / 'tests/fixtures/bots/lines.py'))}"
PATIENT = Clocks(60, 60, 60)


def played(bot, clocks=PATIENT):
    bots = (parse_bot(bot) if isinstance(bot, str) else bot, built_in("greedy"))
    game = GameSpec(1, load_board("europe"), Rules(max_rounds=4), clocks, bots)
    with Pool() as pool:
        return play_game(game, [pool.seat(each) for each in bots])


def own_moves(record):
    assert record.seats[0].fault is None
    return [(turn.move, turn.note) for turn in record.moves if turn.seat == 0]


def with_options(folder, **options):
    pairs = ", ".join(f"{name} = {value}" for name, value in options.items())
    (folder / "league.toml").write_text(
        f'seats = 2\nrules.max_rounds = 3\n[[bots]]\nname = "random"\n[[bots]]\nname = "mine"\n'
        f'command = {json.dumps(LINES)}\nprotocol = "stdio"\noptions = {{ {pairs} }}\n'
    )


def test_it_plays_with_notes_and_has_time_for_the_last_result(tmp_path, monkeypatch, builds):
    monkeypatch.chdir(tmp_path)
    record = played(f"stdio:{LINES} saves")
    assert "costs little" in {note for _, note in own_moves(record)}
    result = json.loads((builds.parent / "data/lines/result.json").read_text())["game_over"][
        "result"
    ]
    assert result["places"] == [seat.place for seat in record.seats]


@pytest.mark.parametrize(
    ("bot", "kind", "cause"),
    [
        (f"stdio:{LINES} banner", "startup", "'Loading...' in place of 'ready'. Is that a stray"),
        (f"stdio:{LINES} stray", "illegal", "'thinking' in place of a move"),
        (f"stdio:{LINES} typo", "illegal", "Write it as 'bid 16'"),
        (f"stdio:{LINES} json", "illegal", "A move is plain text"),
        (f"cmd:{LINES}", "startup", 'give it protocol = "stdio"'),
        ("stdio:sh -c 'echo Listening; sleep 60'", "startup", "If it serves gRPC"),
        ("stdio:sh -c ': ${ARENA_LISTEN?}'", "startup", "If it serves gRPC"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_mistake_is_named(bot, kind, cause):
    fault = played(bot).seats[0].fault
    assert (fault.kind, cause in fault.message) == (kind, True), fault.message


@pytest.mark.parametrize(
    ("mistake", "clocks", "kind"),
    [("no-flush", Clocks(60, 60, 0.3), "startup"), ("late-flush", Clocks(0.3, 0, 60), "timeout")],
)
def test_a_missing_flush_is_named(mistake, clocks, kind):
    fault = played(f"stdio:{LINES} {mistake}", clocks).seats[0].fault
    assert (fault.kind, "flush its standard output" in fault.message) == (kind, True)


def test_in_a_league_it_gets_its_options_and_its_errors_go_to_its_log(tmp_path):
    with_options(tmp_path, pick=-1)
    table = json.loads(arena("run", "league.toml", "--workers", 1, "--json", cwd=tmp_path).stdout)
    assert [bot["faults"] for bot in table["bots"]] == [0, 0]
    assert 'options {"pick": -1}' in (tmp_path / "league.logs/mine.log").read_text()


def test_hosted_it_plays_the_same_game_with_its_own_options(tmp_path):
    with_options(tmp_path, pick=-1)
    direct = own_moves(played(load_league(tmp_path / "league.toml").bots[1]))
    assert direct != own_moves(played(f"stdio:{LINES}"))
    host = Command(tmp_path, "host", "mine", "--league", "league.toml", "--listen", "127.0.0.1:0")
    try:
        address = Address(host.says(r"at grpc://(\S+)\n")[1])
        assert own_moves(played(BotSpec("far", Remote(address), options={"pick": 0}))) == direct
    finally:
        host.close()


def test_it_is_built_and_then_submitted(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/bot.toml").write_text(
        f"build = {json.dumps(f'echo exec {shlex.quote(LINES)} > made.sh')}\n"
        'command = "sh made.sh"\nprotocol = "stdio"\n'
    )
    with Served(tmp_path, f"clock = {{ move = 60, start = 120 }}\n{HOUSE}") as served:
        served.submit("mine", "mine").says("first rated game")
        assert served.row("mine").faults == 0


def test_the_manuals_javascript_bot_passes_the_check(tmp_path):
    require(shutil.which("node"), "Node.js")
    [code] = blocks("docs/protocol.md", "js")
    assert len(code.splitlines()) <= 12
    (tmp_path / "bot.js").write_text(code)
    assert "bot passed" in arena("check", "stdio:node bot.js", cwd=tmp_path).stdout
