"""`arena withdraw`"""

import argparse

from arena.cli import arguments, connecting
from arena.errors import InputError
from arena.model.names import clean_name


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="NAME", nargs="?", help="one of your bots")
    parser.add_argument("--name", help="the same, as 'arena submit' takes it")
    connecting.add_server(parser, "--to", "--from")


def main(args: argparse.Namespace) -> int:
    if (args.bot is None) == (args.name is None):
        raise InputError("name the one bot to take out, as in: arena withdraw mine")
    name = clean_name(args.bot or args.name or "")
    with arguments.client(args.server, args) as client:
        client.withdraw(name)
    print(f"{name} is withdrawn. If you submit the same version again, it has its rating back.")
    return 0
