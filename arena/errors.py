"""Errors that are shown to the user as a message, never as a traceback."""


class ArenaError(Exception):
    """A run or a check failed. The message names the cause and the fix."""

    exit_status = 1


class InputError(ArenaError):
    """A file or an argument cannot be used as it is."""

    exit_status = 2
