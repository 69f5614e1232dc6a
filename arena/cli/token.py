"""`arena token`"""

import argparse
import json
import sys
from pathlib import Path

from arena.cli import arguments
from arena.cli.output import print_csv
from arena.errors import InputError
from arena.model.names import clean_name
from arena.server.roster import issue_tokens
from arena.server.tokens import Tokens
from arena.terminal.screen import Lines, grid, show
from arena.terminal.text import plural

_ACTIONS = {
    "issue": "Give owners a token each. One name prints its token, and several print CSV.",
    "revoke": "End owners' tokens. Their bots go offline, and keep their names and ratings.",
    "list": "Show who has a token. The tokens themselves are not stored.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    issue, revoke, listing = (
        actions.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in _ACTIONS.items()
    )
    for action in (issue, revoke, listing):
        arguments.add_league(action, reads_only=True)
    issue.add_argument("owners", metavar="OWNER", nargs="*", help="an entrant's name")
    issue.add_argument(
        "--roster",
        metavar="FILE",
        type=Path,
        help="a name on each line, or CSV with a column called owner, team or name. "
        "Only those who have never had a token get one",
    )
    revoke.add_argument("owners", metavar="OWNER", nargs="+", help="an entrant's name")
    listing.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:
    tokens = Tokens(arguments.results_path(args))
    if args.action == "issue":
        _issue(tokens, [clean_name(owner) for owner in args.owners], args.roster)
    elif args.action == "revoke":
        for owner in tokens.revoke(args.owners):
            print(f"The token of {owner} is revoked.")
    else:
        _list(tokens, args.json)
    return 0


def _issue(tokens: Tokens, named: list[str], roster: Path | None) -> None:
    if not (named or roster):
        raise InputError("say whose token it is: give a name, or --roster FILE")
    issued, skipped = issue_tokens(tokens, named, roster)
    if len(named) == 1 and not roster:
        print(*issued.values())
    else:
        print_csv(iter([("owner", "token"), *issued.items()]))
    passed = f" {skipped:,} of the roster had theirs already." * bool(skipped)
    kept = " Only hashes are stored, so pass on or save what is above." * bool(issued)
    sys.stdout.flush()
    print(f"Issued {plural(len(issued), 'token')}.{passed}{kept}", file=sys.stderr)


def _list(tokens: Tokens, as_json: bool) -> None:
    holders = [holder for _, holder in sorted(tokens.holders.items())]
    if as_json:
        keys = ("owner", "issued", "revoked")
        print(json.dumps([{key: getattr(holder, key) for key in keys} for holder in holders]))
    elif holders:
        rows = ([holder.owner, holder.issued, holder.revoked or ""] for holder in holders)
        show(Lines(grid("<<<", ["Owner", "Issued", "Revoked"], rows)))
    else:
        print("There are no tokens, so everyone who reaches the server is one owner.")
