"""`arena download`"""

import argparse
import re
import secrets
from collections.abc import Iterable
from pathlib import Path

from arena.cli import arguments, connecting
from arena.errors import InputError
from arena.loading.sizes import written_size
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bot",
        metavar="NAME",
        help="one of your uploaded bots, or NAME@N for its Nth version. Its code is saved in this "
        "folder, as NAME-VERSION.zip",
    )
    connecting.add_server(parser, "--from")
    parser.add_argument(
        "--logs", action="store_true", help="save what it has printed too, as NAME-VERSION.log"
    )


def main(args: argparse.Namespace) -> int:
    with arguments.client(args.server, args) as client:
        for logs in [False, True] if args.logs else [False]:
            name, chunks = client.download(args.bot, logs=logs)
            # The server only suggests the name: it cannot choose the folder, or the kind of file.
            stem = re.sub(r"[^\w-]", "_", name.rpartition(".")[0][:80]).lstrip("-") or "bot"
            path = Path(stem + (".log" if logs else ".zip"))
            size = _save(chunks, path)
            print(plain(f"Wrote {path}: its {'output' if logs else 'code'}, {written_size(size)}."))
    return 0


def _save(chunks: Iterable[bytes], path: Path) -> int:
    """A download that is cut off leaves nothing. Returns the size."""
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            size = sum(map(file.write, chunks))
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
    return size
