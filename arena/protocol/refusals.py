"""A call that the server turns down: raised there, and raised again at the caller's end."""

from grpc import StatusCode

from arena.errors import ArenaError, InputError

_BAD_INPUT = {
    StatusCode.ALREADY_EXISTS,
    StatusCode.INVALID_ARGUMENT,
    StatusCode.NOT_FOUND,
    StatusCode.PERMISSION_DENIED,
    StatusCode.UNAUTHENTICATED,
}


class Refusal(ArenaError):
    """A refused call. Its message gives the cause and the fix, and nothing of the organiser's."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        if code in _BAD_INPUT:
            self.exit_status = InputError.exit_status
