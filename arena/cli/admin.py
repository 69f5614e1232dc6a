"""`arena admin`"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from arena.cli import arguments
from arena.errors import InputError
from arena.results.actions import Action, Admin, log
from arena.results.reader import Results
from arena.results.times import iso_time, written_time
from arena.results.tokens import Tokens
from arena.server.status import OwnerStatus, owner_statuses
from arena.terminal.folding import say
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import Lines, grid, shorten, show
from arena.terminal.text import plain, plural

_NUMBER = arguments.whole_number(0, 2**63 - 1)
_ACTIONS = {
    "status": "Show each owner's submission, or its refusal, and who has the same code.",
    "rename": "Show another name for a bot or an owner, in past games too.",
    "hide": "Show a bot or an owner as hidden-N, and refuse that name from now on.",
    "extend": "Give one owner a later deadline.",
    "void": "Take a game out of the ratings. A server plays another in its place.",
    "log": "List the changes that have been made.",
    "undo": "Take back one line of the log.",
}
_OPERANDS: dict[str, list[tuple[str, Any, str]]] = {
    "rename": [("OLD", str, "a bot's name or an owner's"), ("NEW", str, "what to show for it")],
    "hide": [("NAME", str, "a bot's name or an owner's")],
    "extend": [
        ("OWNER", str, "an entrant's name"),
        ("UNTIL", str, "as 2030-06-30T18:00+02:00, or a date, which lasts until its end here"),
    ],
    "void": [("GAME", _NUMBER, "its number, as 'arena games' lists it")],
    "undo": [("N", _NUMBER, "its number, as 'arena admin log' lists it")],
}
_MAX_NAME = 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The server may be running or not. Nothing is deleted, and all can be undone."
    actions = parser.add_subparsers(dest="action", required=True)
    for name, text in _ACTIONS.items():
        action = actions.add_parser(name, help=text, description=text, allow_abbrev=False)
        arguments.add_league(action, reads_only=True)
        for metavar, kind, about in _OPERANDS.get(name, ()):
            action.add_argument(metavar.lower(), metavar=metavar, type=kind, help=about)
        if name in ("rename", "hide"):
            which = action.add_mutually_exclusive_group()
            for role in ("bot", "owner"):
                about = f"only the {role}, where a bot and an owner have that name"
                which.add_argument(
                    f"--{role}", dest="only", action="store_const", const=role, help=about
                )
        if name in _OPERANDS:
            action.add_argument("--reason", metavar="TEXT", default="", help="why, for the log")
        else:
            action.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:
    path = arguments.results_path(args)
    if args.action == "status":
        _status(owner_statuses(path), args.json)
    elif args.action == "log":
        with Results(path) as results:
            _log(log(results), args.json)
    else:
        roster = [holder.owner for holder in Tokens(path).holders.values()]
        with LiveDisplay(stderr=True) as display:
            admin = Admin(path, roster, lambda now: display.update(progress=now))
        with admin:
            for change in admin.changes:
                say(plain(change), sys.stderr)
            line = _change(admin, args)
            undone = [each for each in log(admin) if each.id == line.arguments.get("line")]
        say(plain(f"Line {line.id} of the log: {line}{''.join(f' ({it})' for it in undone)}."))
    return 0


def _change(admin: Admin, args: argparse.Namespace) -> Action:
    match args.action:
        case "rename":
            return admin.rename(args.old, args.new, args.reason, args.only)
        case "hide":
            return admin.hide(args.name, args.reason, args.only)
        case "extend":
            return admin.extend(args.owner, _until(args.until, args.league), args.reason)
        case "void":
            return admin.void(args.game, args.reason)
    return admin.undo(args.n, args.reason)


def _until(text: str, league: Path) -> datetime:
    from arena.config.file import load_league
    from arena.model.keys import deadline

    try:
        until = deadline(text)
        written_time(until.timestamp())
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"{text[:80]!r} is not a deadline: {error}") from error
    try:
        closes = load_league(league.with_suffix(".toml"), served=True).server.closes
    except InputError:  # the results do not depend on it
        return until
    if closes is None:
        raise InputError("the league has no deadline to extend: its [server] has no closes")
    if until <= closes:
        raise InputError(f"that is not after the deadline, {written_time(closes.timestamp())}")
    return until


def _status(owners: list[OwnerStatus], as_json: bool) -> None:
    if as_json:
        print(json.dumps(list(map(_owner_to_dict, owners))))
    elif not owners:
        print("There are no owners: no token has been issued, and no bot has been submitted.")
    else:
        header = ["Owner", "Status", "Bot", "Version", "How", "When (UTC)"]
        show(Lines(grid("<<<<<<", header, (row for each in owners for row in _rows(each)))))
        print(
            f"\n{sum(bool(each.bots) for each in owners):,} of {plural(len(owners), 'owner')} in."
        )
        for remark in _remarks(owners):
            say(plain(remark), indent=2)


def _rows(each: OwnerStatus) -> Iterator[list[str]]:
    owner = shorten(each.owner, _MAX_NAME)
    for bot in each.bots:
        names = shorten(bot.name, _MAX_NAME), shorten(bot.version, 12)
        yield [owner, "in", *names, bot.how, _minute(bot.time)]
    if refused := each.refused:
        yield [owner, "refused", shorten(refused.name, _MAX_NAME), "", "", _minute(refused.time)]
    elif not each.bots:
        yield [owner, each.status, "", "", "", ""]


def _remarks(owners: list[OwnerStatus]) -> Iterator[str]:
    for each in owners:
        if each.refused:
            yield f"{each.owner} was last refused: {each.refused.reason}"
        if each.extended_to:
            yield f"{each.owner} may submit until {written_time(each.extended_to)}."
        if each.revoked:
            yield f"The token of {each.owner} is revoked."
    same = {
        tuple(sorted([each.owner, *bot.same_code_as]))
        for each in owners
        for bot in each.bots
        if bot.same_code_as
    }
    for group in sorted(same):
        yield f"Identical code: {', '.join(group)}."


def _owner_to_dict(each: OwnerStatus) -> dict[str, Any]:
    refused = each.refused and asdict(each.refused) | {"time": _iso(each.refused.time)}
    return {
        "owner": each.owner,
        "status": each.status,
        "bots": [asdict(bot) | {"time": _iso(bot.time)} for bot in each.bots],
        "refused": refused,
        "extended_to": _iso(each.extended_to),
        "revoked": each.revoked,
    }


def _log(lines: list[Action], as_json: bool) -> None:
    if as_json:
        times = ({"time": _iso(line.time), "undone": _iso(line.undone)} for line in lines)
        print(json.dumps([asdict(line) | iso for line, iso in zip(lines, times, strict=True)]))
    elif lines:
        rows = (
            [str(it.id), _minute(it.time), f"{it} (undone)" if it.undone else str(it), it.reason]
            for it in lines
        )
        show(Lines(grid("><<<", ["Line", "When (UTC)", "Change", "Reason"], rows)))
    else:
        print("Nothing has been changed.")


def _minute(seconds: int | None) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}" if seconds else ""


def _iso(seconds: int | None) -> str | None:
    return iso_time(seconds) if seconds else None
