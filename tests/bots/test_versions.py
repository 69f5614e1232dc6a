"""A built-in bot's version is a number, which must be raised whenever its play changes."""

import hashlib

import pytest

import arena
from powergrid_bots import VERSIONS, arena_bots

# For each bot, a version and a digest of the games that it plays. Change the two together.
PLAYED = {
    "random": (0x19C06677D98D, "7282aaaf07d8"),
    "greedy": (0x63E00C3305EF, "46dff2c32548"),
    "builder": (0x8511ECEF9437, "3f92f0a60acc"),
    "miser": (0x9443081FB6E4, "2f61cde54801"),
    "valuer": (0x9E662896CEF8, "237dc0bd026a"),
    "haggler": (0xC959C8434946, "c3c95b227036"),
    "closer": (0x8638CACEF262, "66cfbefb38e8"),
    "planner": (0xA1AF241A1F5C, "ac85ddb86321"),
    "search": (0xC4FAC180C9AD, "40b881e9fcce"),
}


def digest_of_games(name):
    bot = "search:playouts=1" if name == "search" else name
    games = [arena.play([bot, "greedy", bot][:seats], seed=seats) for seats in (2, 3)]
    moves = [str(turn.move) for game in games for turn in game.moves]
    return hashlib.sha256(" ".join(moves).encode()).hexdigest()[:12]


@pytest.mark.parametrize("name", arena_bots())
def test_a_version_always_plays_the_same_games(name):
    assert (VERSIONS[name], digest_of_games(name)) == PLAYED[name]
