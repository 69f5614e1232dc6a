"""`arena bots`"""

import argparse
import json
import sys

from arena.loading import plugins
from arena.loading.docstrings import summary
from arena.terminal.folding import say
from arena.terminal.screen import Lines, grid, show
from arena.terminal.text import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:
    catalogue = plugins.catalogue()
    others = {f"{kind}s": list(catalogue.offers(kind)) for kind in ("board", "schedule")}
    bots = sorted(catalogue.bots.values(), key=lambda bot: (not bot.built_in, bot.package))
    problems = [*catalogue.broken, *catalogue.clashes.values()]
    if args.json:
        listing = [
            {"name": bot.name, "package": bot.package, "summary": summary(bot.make)} for bot in bots
        ]
        print(json.dumps({"bots": listing, **others, "problems": problems}))
    else:
        rows = [
            [bot.name, "built in" if bot.built_in else bot.package, summary(bot.make)]
            for bot in bots
        ]
        header, *lines = grid("<<<", ["Bot", "From", "How it plays"], rows)
        show(Lines([header]))
        for line in lines:
            say(line.plain, indent=header.plain.index("How"))
    for problem in problems:
        say(f"warning: {plain(problem)}", sys.stderr)
    return 0
