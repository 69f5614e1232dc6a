"""The conversation with a bot, over gRPC and over pipes: its messages, and both of its ends."""

import os


def configure_grpc() -> None:
    """gRPC reads these variables when it is first used."""
    # gRPC's core logs each failed handshake straight to the screen. We report failures ourselves.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Its own resolver asks only DNS servers, so it cannot find a name such as lab.local.
    os.environ.setdefault("GRPC_DNS_RESOLVER", "native")
    # Its fork handlers restart its threads in the copy, where they serve the parent's connections
    # or crash. No fork of ours calls gRPC, and a bot's `multiprocessing` must be left in peace.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


configure_grpc()
