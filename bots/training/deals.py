"""The games that the bots are trained on."""

import powergrid

FIRST_SEED = 1 << 32  # far above the seeds that the bots are measured on
SEATS = (4, 4, 2, 4, 3, 4, 5, 4, 6)  # in these proportions


def deal(seats: int, number: int) -> powergrid.State:
    return powergrid.new_game(seats, powergrid.BOARDS[number % 2], FIRST_SEED + number)
