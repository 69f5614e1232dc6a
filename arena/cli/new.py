"""`arena new`"""

import argparse
import shlex
from pathlib import Path

from arena.config.starter import LANGUAGES, write_starter
from arena.errors import InputError
from arena.terminal.text import plain

_NEXT = {
    "python": {
        "arena run league.toml": "rate it against the built-in bots",
        "arena play bot.py": "watch one game",
        "arena check bot.py": "after an edit: does it still work?",
        "arena duel bot.py greedy": "is it stronger than greedy?",
    },
    "cpp": {
        "arena check .": "build it and try it. It needs g++ and nlohmann/json: see bot.toml",
        "arena run league.toml": "rate it against the built-in bots",
        "arena play .": "watch one game",
        "arena duel . greedy": "is it stronger than greedy?",
    },
    "node": {
        "npm install": "once",
        "arena run league.toml": "rate it against the built-in bots",
        'arena play "cmd:node bot.js"': "watch one game",
        'arena check "cmd:node bot.js"': "after an edit: does it still work?",
    },
    "proto": {'arena check "cmd:./your-bot"': "once it serves BotService, as bot.proto describes"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the bot's name, and the folder to write")
    parser.add_argument(
        "--lang",
        choices=LANGUAGES,
        type=str.lower,
        default="python",
        help="proto writes only the .proto files, for any other language (default: python)",
    )


def main(args: argparse.Namespace) -> int:
    if not args.name.strip():
        raise InputError("the bot needs a name, as in: arena new mine")
    folder = Path(args.name)
    if folder.suffix.lower() in (".py", ".js", ".cpp", ".toml"):
        stem = shlex.quote(str(folder.with_suffix("")))
        raise InputError(f"NAME is for a folder, not a file. Write: arena new {stem}")
    for path in write_starter(folder, args.lang):
        print(f"Wrote {plain(str(path))}")
    steps = _NEXT[args.lang]
    print(f"\nNext:\n  cd {plain(shlex.quote(str(folder)))}")
    for command, purpose in steps.items():
        print(f"  {command:<{max(map(len, steps))}}  # {purpose}")
    return 0
