"""What all our gRPC servers share."""

from collections.abc import Sequence
from typing import Any

import grpc

from arena.errors import ArenaError

# Without it, a second server binds an occupied port in silence and takes half of the calls.
SERVER_OPTIONS: Sequence[tuple[str, Any]] = (("grpc.so_reuseport", 0),)


def listen(
    server: grpc.Server, target: str, credentials: grpc.ServerCredentials | None = None
) -> int:
    """Bind "host:port" and return the port, which the system chooses for port 0."""
    try:
        if credentials:
            return server.add_secure_port(target, credentials)
        return server.add_insecure_port(target)
    except RuntimeError as error:
        also = ", or the certificate and key are not a PEM pair" if credentials else ""
        raise ArenaError(
            f"cannot listen on {target}: the port is taken, or the address is not this "
            f"machine's{also}. Choose another with --listen"
        ) from error


def add_health_and_reflection(server: grpc.Server, *services: str) -> None:
    """Let grpcurl and load balancers find these services, which are named in full."""
    # A child process needs neither, and should be ready quickly.
    from grpc_health.v1 import health, health_pb2, health_pb2_grpc
    from grpc_reflection.v1alpha import reflection

    checks = health.HealthServicer()
    for service in services:
        checks.set(service, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = (*services, health.SERVICE_NAME, reflection.SERVICE_NAME)
    reflection.enable_server_reflection(names, server)
