"""Games between bot instances, with no referee: an illegal move or a crash fails the test."""

import powergrid


def play_on(state, bots):
    """Play to the end, asking even where there is no choice. Returns each (round, seat, move)."""
    moves = []
    while (seat := state.to_move) is not None:
        move = bots[seat].act(state.view(seat))
        moves.append((state.round, seat, move))
        state.play(move)
    return moves


def finished(makers, board, seed, **rules):
    """The last state of a game between new bots."""
    state = powergrid.new_game(len(makers), board, seed, **rules)
    play_on(state, [make() for make in makers])
    return state
