"""The options of the commands that call a server."""

import argparse
import contextlib

from arena.cli import arguments
from arena.client.calls import Client
from arena.errors import ArenaError
from arena.protocol.limits import DEFAULT_ADDRESS
from arena.terminal.about import terms


def add_server(parser: argparse.ArgumentParser, *flags: str) -> None:
    parser.add_argument(
        *flags,
        dest="server",
        metavar="ADDRESS",
        type=arguments.endpoint,
        default=DEFAULT_ADDRESS,
        help="the server's HOST:PORT. Beyond loopback that means TLS, unless grpc:// comes before "
        f"it (default: {DEFAULT_ADDRESS})",
    )
    arguments.add_credentials(parser)


def say_terms(client: Client) -> None:
    """Print the deadline and the clock. If that fails, the call that follows will say why."""
    with contextlib.suppress(ArenaError):
        print(*terms(client.contest()), sep="\n", flush=True)
