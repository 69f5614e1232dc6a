"""The rules of Power Grid Deluxe, for referees, bots and search.

>>> state = new_game(seats=4, board="europe", seed=1)
>>> while not state.is_over:
...     state.play(state.legal_moves()[0])
>>> places = state.result().places
"""

from powergrid import state as _state
from powergrid.board import BOARDS, Board, load_board
from powergrid.components import FUELS, Phase, Plant, Result
from powergrid.errors import IllegalMove, InvalidMove, SetupError
from powergrid.moves import Bid, Build, Buy, Move, Offer, Pass, PlaceTrust, Run, Scrap
from powergrid.notation import parse_move
from powergrid.options import Rules
from powergrid.parts import Auction, Deck, Player, Trust
from powergrid.position import Position
from powergrid.state import State, View, new_game, playout

COMPILED = not _state.__file__.endswith(".py")

__all__ = [
    "BOARDS",
    "COMPILED",
    "FUELS",
    "Auction",
    "Bid",
    "Board",
    "Build",
    "Buy",
    "Deck",
    "IllegalMove",
    "InvalidMove",
    "Move",
    "Offer",
    "Pass",
    "Phase",
    "PlaceTrust",
    "Plant",
    "Player",
    "Position",
    "Result",
    "Rules",
    "Run",
    "Scrap",
    "SetupError",
    "State",
    "Trust",
    "View",
    "load_board",
    "new_game",
    "parse_move",
    "playout",
]
