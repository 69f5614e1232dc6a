"""The gRPC protocol: the engine's values as messages, and both ends of a bot's stream."""

import os

# gRPC's core logs each failed handshake straight to the screen. We report failures ourselves.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
