"""`arena token`"""

import argparse
import json
import os
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from arena.cli import arguments
from arena.cli.output import add_encoding, print_csv
from arena.errors import ArenaError, InputError
from arena.model.names import clean_name, name_key
from arena.results.names import Names
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.server.roster import Roster, issue_tokens, read_roster
from arena.server.token_sheet import Emails, token_rows, token_sheet
from arena.terminal.folding import say
from arena.terminal.screen import Lines, grid, show
from arena.terminal.text import plain, plural

_ACTIONS = {
    "issue": "Give owners a token each. One name prints its token, and several print CSV.",
    "replace": "Print a new token in place of a lost one. It costs the owner no game.",
    "revoke": "End owners' tokens. Their bots go offline, and keep their names and ratings.",
    "list": "Show who has a token. The tokens themselves are not stored.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    issue, replacing, revoke, listing = (
        actions.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in _ACTIONS.items()
    )
    for action in (issue, replacing, revoke, listing):
        arguments.add_league(action, reads_only=True)
    issue.add_argument("owners", metavar="OWNER", nargs="*", help="an entrant's name")
    issue.add_argument(
        "--roster",
        metavar="FILE",
        type=Path,
        help="a name on each line, or CSV as a course site exports it. A column called team gives "
        "a token to each team, and e-mail addresses are carried into the output. Only those who "
        "have never had a token get one",
    )
    issue.add_argument(
        "--column",
        metavar="NAME",
        help="the roster's column of owners (default: owner, team, name, or another usual one)",
    )
    add_encoding(issue)
    issue.add_argument(
        "--out", metavar="FILE", type=Path, help="add the tokens to this CSV file, and print none"
    )
    replacing.add_argument("owner", metavar="OWNER", help="an entrant's name")
    revoke.add_argument("owners", metavar="OWNER", nargs="+", help="an entrant's name")
    listing.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:
    path = arguments.results_path(args)
    names = _names(path)
    tokens = Tokens(path, names.now)
    if args.action == "issue":
        _issue(tokens, names, args)
    elif args.action == "replace":
        [owner] = tokens.replace(names.first(args.owner), partial(_print, alone=True))
        said = f"The old token of {names.now(owner)} no longer works. Its bots keep their games."
        print(plain(said), file=sys.stderr)
    elif args.action == "revoke":
        for owner in tokens.revoke(list(map(names.first, args.owners))):
            print(f"The token of {names.now(owner)} is revoked.")
    else:
        _list(tokens, names, args.json)
    return 0


def _names(path: Path) -> Names:
    """Tokens can be managed without the results, whatever has become of those."""
    with suppress(ArenaError), Results(path) as results:
        return results.owner_names()
    return Names()


def _issue(tokens: Tokens, names: Names, args: argparse.Namespace) -> None:
    named, out = [names.first(clean_name(owner)) for owner in args.owners], args.out
    if not (named or args.roster):
        raise InputError("say whose token it is: give a name, or --roster FILE")
    for flag in ("column", "encoding"):
        if getattr(args, flag) is not None and not args.roster:
            raise InputError(f"--{flag} goes with --roster FILE")
    roster = read_roster(args.roster, args.column, args.encoding) if args.roster else Roster()
    for note in roster.notes:
        say(plain(note), sys.stderr)
    emails = roster.owners if any(roster.owners.values()) else None
    printing = partial(_print, alone=len(named) == 1 and not args.roster, emails=emails)
    with token_sheet(out, emails) if out else nullcontext(printing) as deliver:
        listed = list(map(names.first, roster.owners))
        issued, skipped = issue_tokens(tokens, named, listed, deliver)
    said = f"Issued {plural(len(issued), 'token')}."
    if skipped:
        said += f" {skipped:,} of the roster had theirs already."
    if issued:
        advice = f"keep {out}" if out else "pass on or save what is above"
        said += f" Only hashes are stored, so {advice}."
    print(said, file=sys.stderr)


def _print(issued: dict[str, str], *, alone: bool, emails: Emails | None = None) -> None:
    try:
        if alone:
            print(*issued.values())
        else:
            print_csv(token_rows(issued, emails))
        sys.stdout.flush()
    except OSError as error:
        # Or Python would try to write the rest again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise ArenaError(f"cannot print the tokens: {error.strerror}. None was issued") from error


def _list(tokens: Tokens, names: Names, as_json: bool) -> None:
    shown = (replace(each, owner=names.now(each.owner)) for each in tokens.holders.values())
    holders = sorted(shown, key=lambda holder: name_key(holder.owner))
    if as_json:
        keys = ("owner", "issued", "revoked")
        print(json.dumps([{key: getattr(holder, key) for key in keys} for holder in holders]))
    elif holders:
        rows = ([holder.owner, holder.issued, holder.revoked or ""] for holder in holders)
        show(Lines(grid("<<<", ["Owner", "Issued", "Revoked"], rows)))
    else:
        print("There are no tokens, so everyone who reaches the server is one owner.")
