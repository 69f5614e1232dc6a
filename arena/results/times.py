"""Unix times as text, in UTC."""

from datetime import UTC, datetime


def iso_time(seconds: float) -> str:
    """For JSON and files."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def written_time(seconds: float) -> str:
    """For people."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
