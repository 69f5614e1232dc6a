import pytest

import arena
from support import records
from support.cli import ROOT


def test_positions_lead_from_the_opening_to_the_result(league_of):
    games = list(arena.games(league_of("Stalls"), bot="mine"))
    assert [game.id for game in games] == list(range(1, 41))
    record = games[-1]
    states, turns = zip(*record.positions(), strict=True)
    assert (states[0], list(turns)) == (record.opening(), record.moves)
    assert [state.to_move for state in states] == [turn.seat for turn in turns]
    states[-1].play(turns[-1].move)
    assert states[-1].result().places == tuple(seat.place for seat in record.seats)


def test_a_caller_may_play_on_from_a_position():
    record = arena.play(["greedy"] * 3, seed=1)
    assert record.id is None
    for state, turn in record.positions():
        assert state.to_move == turn.seat
        state.play(state.legal_moves()[-1])


def test_only_the_games_that_count_are_given(tmp_path):
    with records.writer(tmp_path / "x.db", "a b c d") as results:
        results.store(map(records.game, ["a b", "a c", "b d", "a a"]))
    records.writer(tmp_path / "x.db", "a b d").close()
    assert [game.id for game in arena.games(tmp_path / "x.toml")] == [1, 3, 4]
    assert [game.id for game in arena.games(str(tmp_path / "x.db"), "a")] == [1, 4]


def test_a_released_file_is_read():
    games = list(arena.games(ROOT / "tests/fixtures/ee56aba/sample.db"))
    assert games
    assert all(len(list(game.positions())) == len(game.moves) for game in games)


def test_a_mistake_is_raised_by_the_call(league_of, tmp_path):
    with pytest.raises(arena.ArenaError, match="Did you mean 'mine'"):
        arena.games(league_of("Stalls"), "mien")
    with pytest.raises(arena.ArenaError, match="there is no league file"):
        arena.games(tmp_path / "none.toml")
