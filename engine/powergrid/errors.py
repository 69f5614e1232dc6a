"""The engine's errors."""


class IllegalMove(ValueError):
    """The rules forbid this move now. The position has not changed."""


class InvalidMove(ValueError):
    """The text is not a move in any position."""


class SetupError(ValueError):
    """A board, an option or a written position cannot be used."""
