"""What the page knows of the server that it runs beside. The command line joins the two."""

from typing import NamedTuple


class ContestSettings(NamedTuple):
    """Who may see the page, and its TLS. These are known before the server starts."""

    watch_needs_token: bool = False
    waive_tls: bool = False  # tokens may travel in the clear
    cert: str = ""  # the paths of the certificate and its key, if the page has HTTPS
    key: str = ""
    host: str = ""  # the name that the certificate is for


class ServiceAddress(NamedTuple):
    """How the page and the entrants reach the server. This is known once it listens."""

    target: str  # its gRPC service, on loopback and without TLS
    command: str  # what an entrant would type to enter
