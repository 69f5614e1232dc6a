import time
from random import Random

import pytest

import arena
import powergrid
from arena.errors import InputError
from arena.model.bots import Clocks
from arena.model.games import summary
from arena.referee import BotFailed, Referee, final_places, is_forced, play_game
from arena.rl import LearnerEnv
from arena.seats.inprocess import InProcessSeat
from powergrid import Offer, Pass, State
from powergrid_bots import Greedy
from support.leagues import write
from support.tables import BOTS, GREEDY, RecordingPool, faulty, game, moves


class First(arena.Bot):
    def act(self, view):
        return view.legal_moves()[0]


def replayed(record):
    state = record.opening()
    for turn in record.moves:
        assert state.to_move == turn.seat
        state.play(turn.move)
    return state


@pytest.mark.parametrize("seats", [2, 6])
def test_a_record_replays_to_its_result(seats):
    record = arena.play(["greedy"] * seats, seed=3, board="north_america")
    state = replayed(record)
    result = state.result()
    assert [(s.place, s.powered, s.money) for s in record.seats] == list(
        zip(result.places, result.powered, result.money, strict=True)
    )
    assert (record.rounds, record.truncated) == (state.round, False)
    assert [record.seats[seat].start for seat in record.opening().order] == [*range(1, seats + 1)]
    assert not any(seat.fault for seat in record.seats)


def test_a_stepped_game_is_the_same_game_and_its_observer_sees_all_of_it():
    seen, faults = [], []

    class Observer:
        def before_move(self, state):
            self.due = state.copy()

        def after_move(self, before, move, after):
            assert before == self.due != after
            seen.append((before.to_move, move))

        def on_fault(self, seat, fault):
            faults.append((seat, fault.move, len(seen)))

    spec, bots = game(seats=2, max_rounds=3), (faulty("Crashes", isolate=False, round=2), GREEDY)
    referee = Referee(spec, [InProcessSeat(bot) for bot in bots], Observer())
    referee.start()
    steps = sum(iter(referee.step, False))
    referee.finish()
    whole = play_game(spec, [InProcessSeat(bot) for bot in bots])
    assert seen == moves(referee.record()) == moves(whole)
    assert steps == len(seen)
    assert faults == [(0, whole.seats[0].fault.move, whole.seats[0].fault.move)]


def test_the_referee_waits_for_the_choices_of_the_callers_seat():
    spec = game(seats=2, max_rounds=2)
    referee = Referee(spec, [None, InProcessSeat(First)])
    referee.start()
    referee.run()
    while not referee.state.is_over:
        assert (referee.state.to_move, referee.step()) == (0, False)
        with pytest.raises(powergrid.IllegalMove):
            referee.play(Offer(50, 999))
        referee.play(referee.state.legal_moves()[0])
        referee.run()
    referee.finish()
    whole = play_game(spec, [InProcessSeat(First), InProcessSeat(First)])
    assert moves(referee.record()) == moves(whole)


def test_a_strict_referee_raises_a_fault():
    seats = [InProcessSeat(First), InProcessSeat(arena.Bot)]
    referee = Referee(game(seats=2), seats, strict=True)
    referee.start()
    with pytest.raises(BotFailed, match="needs a method act") as raised:
        referee.run()
    assert (raised.value.seat, raised.value.fault.move) == (1, len(referee.history))


def test_one_seed_is_one_game():
    def play(seed):
        return moves(arena.play(["random", First, First()], seed=seed, max_rounds=3))

    assert play(2**200) == play(2**200) != play(-1)


def test_forced_moves_are_recorded_but_not_asked():
    asked, heard = [], []

    class Listener(First):
        def observe(self, seat, move):
            heard.append((seat, move))

        def act(self, view):
            asked.append(len(view.legal_moves()))
            return super().act(view)

    record = arena.play([Listener, First, First], seed=1, max_rounds=5)
    assert min(asked) > 1
    assert record.seats[0].decisions == len(asked) < sum(turn.seat == 0 for turn in record.moves)
    assert heard == moves(record)


@pytest.mark.parametrize(
    ("money", "active", "forced"), [(4, [0, 1, 2], False), (3, [0, 1, 2], True), (4, [0], True)]
)
def test_a_lone_offer_is_a_choice_if_it_can_be_raised(money, active, forced):
    position = powergrid.new_game(3, "europe", seed=1).to_dict()
    position |= {"order": [0, 1, 2], "to_move": 0, "active": active, "removed_unseen": []}
    position |= {"market": [3, 7, 8, 9, 10, 11, 12, 13, 14], "deck": None}
    position["players"][0]["money"] = money
    state = State.from_dict(position)
    assert state.legal_moves() == [Offer(3, 3)]
    assert is_forced(state, state.legal_moves()) is forced


@pytest.mark.parametrize(
    ("places", "faulted", "final"),
    [
        ([1, 2, 3, 4], "x...", [4, 1, 2, 3]),
        ([1, 4, 3, 2], "x..x", [3, 2, 1, 3]),
        ([2, 1, 2, 4], ".x..", [1, 4, 1, 3]),
        ([1, 2, 3], "xxx", [3, 3, 3]),
    ],
)
def test_faulted_seats_share_last_place_and_the_others_close_up(places, faulted, final):
    assert final_places(places, [mark == "x" for mark in faulted]) == final


def test_greedy_finishes_a_faulted_seat():
    with RecordingPool() as pool:
        bot = faulty("Crashes", isolate=False, round=3)
        record = pool.play(bot, max_rounds=100)
        quiet = pool.play(GREEDY, max_rounds=100)
    seat = record.seats[0]
    assert moves(record) == moves(quiet)
    assert seat.place == 3
    assert sorted(other.place for other in record.seats) == [1, 2, 3]
    assert record.moves[seat.fault.move].seat == 0
    assert 0 < seat.decisions < quiet.seats[0].decisions
    assert not any(turn.seconds for turn in record.moves[seat.fault.move + 1 :] if turn.seat == 0)
    assert summary(seat.bot, seat.fault).startswith(
        r"Crashes: crash in round 3, auction: ValueError: no plan for this \x1b[2J (faulty.py, line"
    )
    assert "Traceback" in pool.log(bot)


def test_bots_hear_the_final_places():
    heard = []

    class Curious(First):
        def game_over(self, result):
            heard.append(result.places)

    record = arena.play([arena.Bot, Curious], seed=1, max_rounds=2)
    assert "method act" in record.seats[0].fault.message
    assert heard == [(2, 1)]


def test_ctrl_c_is_nobodys_fault():
    with RecordingPool() as pool, pytest.raises(KeyboardInterrupt):
        pool.play(faulty("Interrupts", isolate=False))


def test_a_bot_in_process_is_timed_but_never_timed_out():
    with RecordingPool() as pool:
        record = pool.play(faulty("Dawdles", isolate=False), clocks=Clocks(0.01, 0.01))
    assert record.seats[0].fault is None
    assert record.seats[0].longest_think >= 0.1


@pytest.mark.parametrize("crashes", [False, True])
def test_a_bot_in_process_is_given_its_cpu_time_and_not_its_think_time(crashes):
    class Naps(Greedy):
        napped = False

        def act(self, view):
            if not self.napped:
                self.napped, until = True, time.thread_time() + 0.05
                while time.thread_time() < until:
                    pass
                time.sleep(0.2)
                assert not crashes
            return super().act(view)

    before = time.thread_time()
    seat = play_game(game(seats=2), [InProcessSeat(Naps), InProcessSeat(Greedy)]).seats[0]
    assert 0.049 < seat.cpu_time < time.thread_time() - before + 0.01
    assert seat.think_time - seat.cpu_time > 0.19


def test_tampering_with_a_view_or_searching_from_it_leaves_the_game_alone():
    decks = set()

    class Meddler(First):
        def act(self, view):
            move = super().act(view)
            view.legal_moves().clear()
            view.tracks["coal"] = 0
            view.me.fuel["coal"] = 99
            with pytest.raises(AttributeError):
                view.me.money = 999
            future = view.sample(self.rng.getrandbits(32))
            decks.add(tuple(future.to_dict()["deck"]))
            powergrid.playout(future, 1)
            return move

    record = arena.play([Meddler, First, First], seed=1, max_rounds=2)
    assert record.seats[0].fault is None
    assert moves(record) == moves(arena.play([First] * 3, seed=1, max_rounds=2))
    assert len(decks) == record.seats[0].decisions


def test_a_bot_is_seeded_with_its_own_seed_and_not_the_games():
    drawn = []

    class Drawer(arena.Bot):
        def __init__(self):
            drawn.append(self.rng.random())

        def act(self, view):
            return Pass()

    spec = game(seats=2, max_rounds=1)
    play_game(spec, [InProcessSeat(Drawer), InProcessSeat(Drawer)])
    assert drawn == [Random(seed).random() for seed in spec.bot_seeds]
    assert len({spec.seed, *spec.bot_seeds}) == 3


def reader(on_import="pass", in_init="pass", in_act="pass"):
    return f"""
        from pathlib import Path
        import arena
        {on_import}

        class Reader(arena.Bot):
            def __init__(self):
                {in_init}

            def act(self, view):
                {in_act}
                return view.legal_moves()[0]
    """


def test_play_reads_names_as_the_commands_do_and_keeps_a_files_name(tmp_path, monkeypatch):
    write(tmp_path, {"mine/bot.py": reader()})
    monkeypatch.chdir(tmp_path)
    record = arena.play(["Greedy", "mine/bot.py"], max_rounds=1)
    assert [(seat.bot, seat.fault) for seat in record.seats] == [("greedy", None), ("bot", None)]


@pytest.mark.parametrize("when", ["on_import", "in_init", "in_act"])
def test_a_bot_opens_a_file_in_its_own_folder(tmp_path, monkeypatch, capsys, when):
    bot = reader(**{when: "assert Path('w.txt').read_text() == 'weights'"})
    write(tmp_path, {"mine/bot.py": bot, "mine/w.txt": "weights", "w.txt": "the caller's"})
    monkeypatch.chdir(tmp_path)
    seat = arena.play(["mine/bot.py", "greedy"], seed=1, max_rounds=2).seats[0]
    assert (seat.fault, seat.decisions > 0) == (None, True)
    env, done = LearnerEnv(["mine/bot.py"], max_rounds=2), False
    env.reset(seed=1)
    while not done:
        _, _, done, _, info = env.step(env.action_masks().argmax())
    assert "place" in info
    assert (tmp_path.cwd(), capsys.readouterr().err) == (tmp_path, "")


def test_a_file_that_is_not_there_is_a_fault(tmp_path, capsys):
    write(tmp_path, {"bot.py": reader(in_init="open('absent.txt')")})
    fault = arena.play([tmp_path / "bot.py", "greedy"], max_rounds=1).seats[0].fault
    assert (fault.kind, capsys.readouterr().err.count("Traceback")) == ("startup", 1)


def test_play_takes_one_bot_of_a_file_that_has_several():
    seat = arena.play([f"{BOTS / 'faulty.py'}:ReturnsNone", "greedy"], max_rounds=2).seats[0]
    assert (seat.bot, seat.fault.kind) == ("ReturnsNone", "illegal")


@pytest.mark.parametrize(
    ("bots", "message"),
    [
        ("greedy", "give a list"),
        (["greedy", "gredy"], "Did you mean 'greedy'"),
        (["greedy", "absent.py"], "no file .*absent.py"),
        (["greedy", 7], "7 is not a bot"),
        (["greedy", "cmd:node bot.js"], "not a Python bot"),
    ],
)
def test_play_refuses_what_is_not_a_bot(bots, message):
    with pytest.raises(InputError, match=message):
        arena.play(bots)
