"""`arena submit --upload` in a terminal: what is sent, how far it has got, and the verdict."""

import sys
import tempfile
from collections.abc import Iterator
from typing import IO

from arena.client.calls import Client
from arena.client.session import verdict
from arena.errors import ArenaError, InputError
from arena.loading import uploads
from arena.loading.sizes import largest, written_size
from arena.model.specs import BotSpec
from arena.protocol.limits import CHUNK_BYTES
from arena.results.values import Progress
from arena.terminal.about import terms
from arena.terminal.bot_output import excerpt
from arena.terminal.live import LiveDisplay
from arena.terminal.text import plain, plural
from arena.v1 import arena_pb2 as pb

_MAX_LISTED = 30  # files
_MAX_OUTPUT_LINES = 80


def upload(client: Client, bot: BotSpec) -> None:
    files = uploads.files_to_send(bot)
    sizes = {name: file.size for name, file in files.items()}
    contest = client.contest()
    limits = contest.upload_limits if contest.uploads else None
    with tempfile.TemporaryFile() as packed:
        uploads.pack(files, packed)
        size = packed.tell()
        if limits and (size > limits.bytes or sum(sizes.values()) > limits.unpacked_bytes):
            raise InputError(
                f"{bot.name} has {written_size(sum(sizes.values()))}, or {written_size(size)} "
                f"packed, and the server takes {written_size(limits.unpacked_bytes)}, or "
                f"{written_size(limits.bytes)} packed. {largest(sizes)}"
            )
        with LiveDisplay() as display:
            if limits:
                display.notice("\n".join([*terms(contest), *_listing(bot, sizes)]))
            accepted = _send(client, bot.name, packed, size, display)
            display.notice(verdict(accepted))


def _listing(bot: BotSpec, sizes: dict[str, int]) -> Iterator[str]:
    total = written_size(sum(sizes.values()))
    yield f"Uploading {bot.name}: {plural(len(sizes), 'file')}, {total}."
    for name in sorted(sizes)[:_MAX_LISTED]:
        yield f"  {plain(name)} ({written_size(sizes[name])})"
    if len(sizes) > _MAX_LISTED:
        yield f"  and {len(sizes) - _MAX_LISTED:,} more. {largest(sizes)}."
    if bot.files and bot.files.root:
        sent = {name.partition("/")[0] for name in sizes}
        others = sorted(path.name for path in bot.files.root.iterdir() if path.name not in sent)
        if others:
            more = ", ..." if len(others) > _MAX_LISTED else ""
            yield f"Left out: {plain(', '.join(others[:_MAX_LISTED]))}{more}"


def _send(
    client: Client, name: str, packed: IO[bytes], size: int, display: LiveDisplay
) -> pb.Accepted:
    def chunks() -> Iterator[bytes]:
        packed.seek(0)
        while data := packed.read(CHUNK_BYTES):
            tenths = (packed.tell() - len(data)) * 10 // size
            sent = f"{10 * tenths}% of {written_size(size)}"
            display.update(progress=Progress(waiting=f"sending: {sent}"))
            yield data

    output = b""
    try:
        for response in client.upload(name, f"{name}.zip".replace("/", "_"), size, chunks()):
            if response.HasField("accepted"):
                display.update(progress=Progress())
                return response.accepted
            output = response.output or output
            if response.stage not in ("", "receiving"):
                display.update(progress=Progress(waiting=f"the server is {response.stage}"))
    except ArenaError as refusal:
        if lines := excerpt(output, str(refusal), _MAX_OUTPUT_LINES):
            print(f"Its output on the server:\n{lines}", end="", file=sys.stderr)
        raise
    raise InputError(f"what answers at {client.address} gave no verdict")
