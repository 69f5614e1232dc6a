"""What is particular to a child on pipes."""

import os
import re
import sys
import threading

import pytest

from arena.model.games import Faulted
from arena.wire import streams
from arena.wire.compact import Compact, move_line
from arena.wire.streams import Pipes
from powergrid import Bid, Build, Buy, Offer, Pass, PlaceTrust, Run, Scrap
from support.tables import GREEDY, RecordingPool, file_bot


@pytest.fixture
def pool():
    with RecordingPool() as pool:
        yield pool


def test_one_process_plays_any_options_and_keeps_only_the_latest_loaded(pool):
    levels = [0, 1, 0, 2, 3, 4, 0, 1]
    for level in levels:
        bot = file_bot("talkative.py", "Loads", level=level)
        assert pool.play(bot, max_rounds=1).seats[0].fault is None
    assert len(set(pool.pids(bot))) == 1
    assert re.findall(r"level (\d) \1", pool.log(bot)) == list(map(str, levels))
    assert re.findall(r"load (\d)", pool.log(bot)) == ["0", "1", "2", "3", "4", "1"]


def test_a_child_loads_no_grpc_and_nothing_that_it_prints_is_a_reply(pool, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('welcome', end='')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "bot.py").write_text(
        "import os, sys, powergrid_bots\n"
        "class Loud(powergrid_bots.Greedy):\n"
        "    def act(self, view):\n"
        "        os.write(1, b'[\"Bid\", 999]\\n')\n"
        "        print('heavy', {'grpc', 'google', 'psutil'} & set(sys.modules))\n"
        "        return super().act(view)\n"
    )
    bot = file_bot(tmp_path / "bot.py")
    assert pool.play(bot, max_rounds=1).seats[0].fault is None
    assert pool.log(bot).startswith('welcome\n["Bid", 999]\nheavy set()\n')


@pytest.mark.parametrize(
    "move",
    [
        *(Pass(), Offer(13, 2**70), Bid(-1), Scrap(4), Scrap(4, 0), Buy("tea", 2), Run([])),
        *(Run([22, 13], 2), Build("Berlin"), Build("a\tb\n\ud800"), PlaceTrust("köln")),
    ],
    ids=ascii,
)
def test_any_move_arrives_as_it_was_made_even_an_illegal_one(move):
    arrived, note = Compact(GREEDY).move(move_line(move) + b"\twhy")
    assert (repr(arrived), note) == (repr(move), "why")


@pytest.mark.parametrize(
    "line",
    [
        *(b"", b"ready", b"\xff", b"7", b"[]", b"[[]]", b"{}", b'["Move", "pass"]', b'["Bid"]'),
        *(b'["Bid", 1.5]', b'["Bid", null]', b'["Build", 3]', b'["Run", 3]', b"[" * 1900),
        b'["Bid", %s]' % (b"9" * 5000),
    ],
    ids=lambda line: ascii(line[:20]),
)
def test_a_reply_that_is_no_move_is_illegal(line):
    with pytest.raises(Faulted) as raised:
        Compact(GREEDY).move(line)
    assert raised.value.kind == "illegal"


@pytest.fixture(params=[True, False], ids=["reopened", "polled"])
def held_open(request, monkeypatch):
    """Pipes whose other ends stay open, and the descriptor on which to answer."""
    if sys.platform == "win32":
        pytest.skip("there a wait ends only with its pipe")
    monkeypatch.setattr(streams, "_CAN_REOPEN", streams._CAN_REOPEN and request.param)
    (unread, requests), (replies, answers) = os.pipe(), os.pipe()
    pipes = Pipes(os.fdopen(requests, "wb"), os.fdopen(replies, "rb"))
    yield pipes, answers
    pipes.close()
    os.close(unread)
    os.close(answers)


def test_a_wait_on_pipes_gives_up_when_told(held_open):
    pipes, _ = held_open
    threading.Timer(0.05, pipes.end).start()
    assert (pipes.ask(b"anyone?"), pipes.owed) == (None, True)
    assert pipes.ask(b"x" * 2**20) is None


def test_pipes_give_one_line_at_a_time_and_refuse_an_endless_one(held_open):
    pipes, answers = held_open
    pipes.known_lines = {b"o\n"}
    os.write(answers, b"one\ntw")
    assert pipes.ask(b"") == b"one\n"
    os.write(answers, b"o\n" + b"x" * 40_000)
    pipes.end()
    assert [pipes.ask(b""), pipes.ask(b"")] == [b"two\n", None]
    os.write(answers, b"x" * 40_000)
    with pytest.raises(Faulted, match="over 65,536 bytes"):
        pipes.ask(b"")
