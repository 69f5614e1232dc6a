"""A view as a message, and back. The compiled engine does the work."""

from arena.v1 import game_pb2 as pb
from powergrid import Board, Rules, View
from powergrid.written import protobuf


def view_bytes(view: View) -> bytes:
    """A serialised `View` message."""
    return protobuf.write_view(view._game, view.seat)


def view_from(message: pb.View, board: Board, rules: Rules) -> View:
    """Raises `SetupError` if the message is not a position."""
    message.DiscardUnknownFields()
    values = protobuf.read_view(message.SerializeToString())
    return View.from_dict(values | {"board": board, "rules": rules})
