"""The relay of `host` and `submit`, with each kind of seat behind it."""

import sys
from dataclasses import replace

import pytest

from arena.errors import InputError
from arena.model.bots import Clocks
from arena.programs.driver import Seating
from arena.seats.relay import Relay
from arena.v1.bot_pb2 import PlayRequest
from arena.wire import messages
from powergrid import Rules, new_game
from support.cli import ROOT
from support.leagues import write
from support.tables import GREEDY, RecordingPool, described, file_bot

STATE = new_game(3, "europe", 1)
SEATING = Seating(STATE.board, Rules(), 3, STATE.to_move, 1, Clocks(0, 0), STATE.areas)
START = messages.start(SEATING)
DECISION = PlayRequest.FromString(messages.decision(STATE.view(STATE.to_move), [], 0, 0))
SERVES_GRPC = described("own", ROOT / "examples" / "standalone", command=[sys.executable, "bot.py"])
EVERY_SEAT = pytest.mark.parametrize(
    "bot",
    [GREEDY, replace(GREEDY, isolate=True), SERVES_GRPC],
    ids=["in process", "on pipes", "over gRPC"],
)


@pytest.fixture
def pool():
    with RecordingPool() as pool:
        yield pool


def replies(pool, bot, *requests):
    return Relay(pool.seat(bot), 120, 120).replies(requests)


@EVERY_SEAT
def test_only_the_referee_decides_that_a_move_is_late(pool, bot):
    ready, answer = replies(pool, bot, START, DECISION)
    assert ready == messages.READY
    STATE.copy().play(messages.move_in(answer, 0))


@EVERY_SEAT
def test_a_second_start_is_refused(pool, bot):
    with pytest.raises(InputError, match="a stream has one start"):
        list(replies(pool, bot, START, START))


def test_the_end_of_one_game_leaves_a_bots_modules_to_another_in_this_process(pool, tmp_path):
    code = (
        "import powergrid_bots\n"
        "class Late(powergrid_bots.Greedy):\n"
        "    def act(self, view):\n"
        "        self.meanwhile()\n"
        "        import its_helper\n"
        "        return super().act(view)\n"
        "    def meanwhile(self):\n"
        "        import builtins; builtins.other_game.close()\n"
    )
    write(tmp_path, {"late.py": code, "its_helper.py": ""})
    bot = file_bot(tmp_path / "late.py", isolate=False)
    other = replies(pool, bot, START, DECISION)
    assert next(other) == messages.READY
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("builtins.other_game", other, raising=False)
        _, answer = replies(pool, bot, START, DECISION)
    assert answer.HasField("move"), answer
