"""What both ends of a connection need: a token, keepalive pings, and the cause of a failure."""

import os
import re

from arena.errors import InputError

QUIET = 15.0  # seconds, where the other end is known to allow pings that often


def token_in(variable: str | None) -> str | None:
    """A bot's bearer token, from the environment variable of this name, if one is named."""
    if not variable:
        return None
    token = os.environ.get(variable, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        problem = "is not printable ASCII on one line" if token else "is not set"
        raise InputError(f"the variable {variable}, which should hold its token, {problem}")
    return token


def keepalive(seconds: float) -> list[tuple[str, int]]:
    """gRPC options to ping after so long a silence, and to hang up if no answer comes.

    A client accepts any number of pings. A server, unless it is told otherwise, hangs up on a
    client that pings more often than every five minutes.
    """
    timeout = round(1000 * min(seconds, QUIET))
    return [
        ("grpc.keepalive_time_ms", round(1000 * seconds)),
        ("grpc.keepalive_timeout_ms", timeout),
        ("grpc.http2.ping_timeout_ms", timeout),
        ("grpc.http2.max_pings_without_data", 0),  # or a silence would get only two
    ]


def cause_in(details: str) -> str:
    """The end of a failed call's details, which begin with gRPC's account of its attempts."""
    return re.sub(r"^.*last error: (\w+: )?(ipv[46]:\S+ )?", "", details[:1000], flags=re.DOTALL)
