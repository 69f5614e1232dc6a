"""`arena token`"""

import argparse
import json
import os
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from arena.cli import arguments
from arena.cli.output import print_csv
from arena.errors import ArenaError, InputError
from arena.model.names import clean_name
from arena.results.tokens import Tokens
from arena.server.roster import issue_tokens
from arena.server.token_sheet import HEADER, token_sheet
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
    issue.add_argument(
        "--out", metavar="FILE", type=Path, help="add the tokens to this CSV file, and print none"
    )
    revoke.add_argument("owners", metavar="OWNER", nargs="+", help="an entrant's name")
    listing.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:
    tokens = Tokens(arguments.results_path(args))
    if args.action == "issue":
        _issue(tokens, [clean_name(owner) for owner in args.owners], args.roster, args.out)
    elif args.action == "revoke":
        for owner in tokens.revoke(args.owners):
            print(f"The token of {owner} is revoked.")
    else:
        _list(tokens, args.json)
    return 0


def _issue(tokens: Tokens, named: list[str], roster: Path | None, out: Path | None) -> None:
    if not (named or roster):
        raise InputError("say whose token it is: give a name, or --roster FILE")
    printing = partial(_print, alone=len(named) == 1 and not roster)
    with token_sheet(out) if out else nullcontext(printing) as deliver:
        issued, skipped = issue_tokens(tokens, named, roster, deliver)
    passed = f" {skipped:,} of the roster had theirs already." * bool(skipped)
    advice = f"keep {out}" if out else "pass on or save what is above"
    kept = f" Only hashes are stored, so {advice}." * bool(issued)
    print(f"Issued {plural(len(issued), 'token')}.{passed}{kept}", file=sys.stderr)


def _print(issued: dict[str, str], *, alone: bool) -> None:
    try:
        if alone:
            print(*issued.values())
        else:
            print_csv(iter([HEADER, *issued.items()]))
        sys.stdout.flush()
    except OSError as error:
        # Or Python would try to write the rest again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise ArenaError(f"cannot print the tokens: {error.strerror}. None was issued") from error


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
