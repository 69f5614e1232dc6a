"""An organiser's commands: `admin`, `token`, `backup` and `restore`."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from arena.cli import arguments
from arena.cli.arguments import Parser, print_csv, print_json, whole_number
from arena.errors import ArenaError, InputError
from arena.model.bots import clean_name, name_key
from arena.programs import paths
from arena.results.admin import Action, Admin, log
from arena.results.backup import Contents, Steps, back_up, restore
from arena.results.findings import keep_findings
from arena.results.guard import OnProgress
from arena.results.reader import Results
from arena.results.rows import Names, iso_time, written_time
from arena.results.tokens import Tokens
from arena.server.entrants import OwnerStatus, owner_statuses
from arena.server.token_sheet import Emails, issue_tokens, token_rows, token_sheet
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import console, grid, say, shorten, show, warn
from arena.terminal.text import plain, plural, utc_minute

_NUMBER = whole_number(0, 2**63 - 1)
_ADMIN_ACTIONS = {
    "status": "Show each owner's submission, or its refusal, and who has the same code.",
    "rename": "Show another name for a bot or an owner, in past games too.",
    "hide": "Show a bot or an owner as hidden-N, and refuse that name from now on.",
    "extend": "Give one owner a later deadline.",
    "ban": "Take an owner out of the table, the ratings and the final.",
    "void": "Take a game out of the ratings. The server or the next run plays it again.",
    "audit": "Show evidence of bots that are alike, and of bots that help one another.",
    "code": "Write each team's code into a folder with its name, for reading or for MOSS.",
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
    "ban": [("OWNER", str, "a team's name")],
    "void": [("GAME", _NUMBER, "its number, as 'arena games' lists it")],
    "undo": [("N", _NUMBER, "its number, as 'arena admin log' lists it")],
}
_TOKEN_ACTIONS = {
    "issue": "Give owners a token each. One name prints its token, and several print CSV.",
    "replace": "Print a new token in place of a lost one. It costs the owner no game.",
    "revoke": "End owners' tokens. Their bots go offline, and keep their names and ratings.",
    "list": "Show who has a token. The tokens themselves are not stored.",
    "invite": "Print a code with which anyone can sign up. It ends the code before it.",
}
_MAX_NAME = 24


def _add_actions(parser: Parser, summaries: dict[str, str]) -> dict[str, Parser]:
    actions = parser.add_subparsers(dest="action", required=True)
    for name, text in summaries.items():
        action = actions.add_parser(name, help=text, description=text)
        action.add_league(reads_only=True)
    return actions.choices


def configure_admin(parser: Parser) -> None:
    parser.epilog = "The server may be running or not. Nothing is deleted, and all can be undone."
    for name, action in _add_actions(parser, _ADMIN_ACTIONS).items():
        for operand, kind, about in _OPERANDS.get(name, ()):
            action.add(operand, about, type=kind)
        if name in ("rename", "hide"):
            which = action.add_mutually_exclusive_group()
            for role in ("bot", "owner"):
                about = f"only the {role}, where a bot and an owner have that name"
                which.add_argument(
                    f"--{role}", dest="only", action="store_const", const=role, help=about
                )
        if name == "code":
            action.add("FOLDER", "a new folder", type=Path)
        elif name in _OPERANDS:
            action.add("--reason TEXT", "why, for the log", default="")
        else:
            action.add("--json", "print JSON")


def admin_command(args: argparse.Namespace) -> None:
    path = arguments.results_path(args)
    if args.action == "status":
        _status(owner_statuses(path), args.json)
    elif args.action == "log":
        with Results(path) as results:
            _log(log(results), args.json)
    elif args.action == "code":
        _code(path, args.folder)
    elif args.action == "audit":
        _audit(path, args.json)
    else:
        roster = [holder.owner for holder in Tokens(path).holders.values()]
        with LiveDisplay(stderr=True) as display:
            admin = Admin(path, roster, lambda now: display.update(progress=now))
        with admin:
            warn(*admin.changes)
            line = _change(admin, args)
            undone = [each for each in log(admin) if each.id == line.arguments.get("line")]
        said = f"{line} ({undone[0]})" if undone else str(line)
        say(f"Line {line.id} of the log: {said}.")
        for each in (line, *undone):
            if each.action == "ban":
                _pass_on_to_finals(path, each)


def _pass_on_to_finals(contest: Path, ban: Action) -> None:
    from arena.league.marking import finals_of

    for path in finals_of(contest):
        with Admin(path, []) as final:
            warn(*final.changes)
            if line := final.follow_ban(ban):
                say(f"Line {line.id} of the log of {path.name}: {line}.")


def _code(path: Path, folder: Path) -> None:
    from arena.league.marking import write_code

    with Results(path) as results:
        teams, problems = write_code(results, folder)
    say(f"Wrote the code of {plural(teams, 'team')} to {folder}.", *problems)


def _audit(path: Path, as_json: bool) -> None:
    from arena.reports.audit import audit
    from arena.terminal.suspicions import show_audit

    with Results(path) as results, _steps_on_screen() as steps:
        found = audit(results, steps)
    try:
        with Admin(path, []) as admin:
            warn(*admin.changes)
            keep_findings(admin, found.findings())
    except ArenaError as error:
        warn(f"The flags were not kept for the mark sheet: {error}")
    if as_json:
        print_json(found.to_dict())
    else:
        show_audit(found, paths.shown(path))


def _change(admin: Admin, args: argparse.Namespace) -> Action:
    match args.action:
        case "rename":
            return admin.rename(args.old, args.new, args.reason, args.only)
        case "hide":
            return admin.hide(args.name, args.reason, args.only)
        case "extend":
            return admin.extend(args.owner, _until(args.until, args.league), args.reason)
        case "ban":
            return admin.ban(args.owner, args.reason)
        case "void":
            return admin.void(args.game, args.reason)
    return admin.undo(args.n, args.reason)


def _until(text: str, league: Path) -> datetime:
    from arena.league.file import load_league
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
        print_json(list(map(_owner_to_dict, owners)))
    elif not owners:
        print("There are no owners: no token has been issued, and no bot has been submitted.")
    else:
        header = ["Owner", "Status", "Bot", "Version", "How", "When (UTC)"]
        show(grid("<<<<<<", header, (row for each in owners for row in _rows(each))))
        entered = sum(bool(each.bots) for each in owners)
        print(f"\n{entered:,} of {plural(len(owners), 'owner')} in.")
        if waiting := sum(len(each.waiting) for each in owners):
            print(f"Uploads that wait: {waiting:,}. The server judges them, or else the final.")
        say(*_remarks(owners), indent=2)


def _rows(each: OwnerStatus) -> Iterator[list[str]]:
    owner = shorten(each.owner, _MAX_NAME)
    for bot in each.bots:
        names = shorten(bot.name, _MAX_NAME), shorten(bot.version, 12)
        yield [owner, "in", *names, bot.how, utc_minute(bot.time)]
    for upload in each.waiting:
        name = shorten(upload.name, _MAX_NAME)
        yield [owner, "waiting", name, "", "upload", utc_minute(upload.time)]
    if refused := each.refused:
        name = shorten(refused.name, _MAX_NAME)
        yield [owner, "refused", name, "", "", utc_minute(refused.time)]
    if each.banned or not (each.bots or each.waiting or each.refused):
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
        "waiting": [asdict(upload) | {"time": _iso(upload.time)} for upload in each.waiting],
        "refused": refused,
        "extended_to": _iso(each.extended_to),
        "revoked": each.revoked,
    }


def _log(lines: list[Action], as_json: bool) -> None:
    if as_json:
        times = ({"time": _iso(line.time), "undone": _iso(line.undone)} for line in lines)
        print_json([asdict(line) | iso for line, iso in zip(lines, times, strict=True)])
    elif lines:
        rows = (
            [str(it.id), utc_minute(it.time), f"{it} (undone)" if it.undone else str(it), it.reason]
            for it in lines
        )
        show(grid("><<<", ["Line", "When (UTC)", "Change", "Reason"], rows))
    else:
        print("Nothing has been changed.")


def _iso(seconds: int | None) -> str | None:
    return iso_time(seconds) if seconds else None


def configure_token(parser: Parser) -> None:
    issue, replacing, revoke, listing, _ = _add_actions(parser, _TOKEN_ACTIONS).values()
    issue.add("owners OWNER", "an entrant's name", nargs="*")
    issue.add(
        "--roster FILE",
        "a name on each line, or CSV as a course site exports it. A column called team gives "
        "a token to each team, and e-mail addresses are carried into the output. Only those who "
        "have never had a token get one",
    )
    issue.add(
        "--column NAME",
        "the roster's column of owners (default: owner, team, name, or another usual one)",
    )
    issue.add_encoding()
    issue.add("--out FILE", "add the tokens to this CSV file, and print none")
    replacing.add("OWNER", "an entrant's name")
    revoke.add("owners OWNER", "an entrant's name", nargs="+")
    listing.add("--json", "print JSON")


def token_command(args: argparse.Namespace) -> None:
    path = arguments.results_path(args)
    names = _names(path)
    tokens = Tokens(path, names.now)
    if args.action == "issue":
        _issue(tokens, names, args)
    elif args.action == "replace":
        [owner] = tokens.replace(names.first(args.owner), partial(_print, alone=True))
        said = f"The old token of {names.now(owner)} no longer works. Its bots keep their games."
        print(plain(said), file=sys.stderr)
    elif args.action == "invite":
        ended = " The code before it has ended." if tokens.invite else ""
        tokens.new_invite(lambda code: _print({"": code}, alone=True))
        warn(
            "With this code anyone can sign up, on the page or with 'arena join ADDRESS CODE "
            f"--name TEAM'. Only its hash is stored.{ended}"
        )
    elif args.action == "revoke":
        for owner in tokens.revoke(list(map(names.first, args.owners))):
            print(f"The token of {names.now(owner)} is revoked.")
    else:
        _list(tokens, names, args.json)


def _names(path: Path) -> Names:
    """Tokens can be managed without the results, whatever has become of those."""
    with suppress(ArenaError), Results(path) as results:
        return results.owner_names()
    return Names()


def _issue(tokens: Tokens, names: Names, args: argparse.Namespace) -> None:
    from arena.league.roster import Roster, read_roster

    named, out = [names.first(clean_name(owner)) for owner in args.owners], args.out
    if not (named or args.roster):
        raise InputError("say whose token it is: give a name, or --roster FILE")
    for flag in ("column", "encoding"):
        if getattr(args, flag) is not None and not args.roster:
            raise InputError(f"--{flag} goes with --roster FILE")
    roster = Roster()
    if args.roster:
        roster = read_roster(args.roster, args.column, args.encoding)
    warn(*roster.notes)
    emails = roster.owners if any(roster.owners.values()) else None
    printing = partial(_print, alone=len(named) == 1 and not args.roster, emails=emails)
    with token_sheet(out, emails) if out else nullcontext(printing) as deliver:
        listed = list(map(names.first, roster.owners))
        issued, skipped = issue_tokens(tokens, named, listed, deliver)
    tokens.keep_members({names.first(owner): people for owner, people in roster.members.items()})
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
        print_json([{key: getattr(holder, key) for key in keys} for holder in holders])
    elif holders:
        rows = ([holder.owner, holder.issued, holder.revoked or ""] for holder in holders)
        show(grid("<<<", ["Owner", "Issued", "Revoked"], rows))
    elif tokens.invite:
        print("There is an invite, and nobody has signed up yet.")
    else:
        print("There are no tokens, so everyone who reaches the server is one owner.")


@contextmanager
def _steps_on_screen() -> Iterator[Steps]:
    """A bar for the present step, in a terminal only."""
    screen = console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    hidden = not screen.is_interactive
    with Progress(*columns, console=screen, transient=True, disable=hidden) as bar:

        def begin(step: str) -> OnProgress:
            for earlier in bar.task_ids:
                bar.remove_task(earlier)
            task = bar.add_task(step, total=None)
            return lambda share: bar.update(task, total=1, completed=share)

        yield begin


def _described(contents: Contents) -> str:
    parts = {"its bots' code": contents.bundles, "its secrets": contents.secrets}
    more = [part for part, present in parts.items() if present]
    extras = f", with {' and '.join(more)}" if more else ""
    return f"{plural(contents.games, 'game')} of {contents.name}{extras}"


def configure_backup(parser: Parser) -> None:
    parser.add_league(reads_only=True)
    parser.add("FILE", "the file to write, a zip")


def backup_command(args: argparse.Namespace) -> None:
    with _steps_on_screen() as steps:
        contents = back_up(arguments.results_path(args), args.file, steps)
    private = " Keep it private." if contents.secrets or contents.bundles else ""
    say(f"{args.file} holds {_described(contents)}.{private}")


def configure_restore(parser: Parser) -> None:
    parser.add_league(reads_only=True)
    parser.add("FILE", "what 'arena backup' wrote, or a .backup-N.db")


def restore_command(args: argparse.Namespace) -> None:
    path = arguments.results_path(args)
    with _steps_on_screen() as steps:
        contents, kept = restore(path, args.file, steps)
    say(f"{path} now holds {_described(contents)}.")
    if kept:
        say(f"What it replaced is kept in {', '.join(map(str, kept))}.")
    if any(part.suffix == ".secrets" for part in kept):
        say("Owners who got their first token after the backup was made need a new one.")
