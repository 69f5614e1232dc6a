"""What an `entrants` entry takes from a contest: a bot for each team, and the terms of play."""

import math
from bisect import insort
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from arena.errors import ArenaError, InputError
from arena.league.hand_ins import HandIn, Team
from arena.model.bots import BotSpec, Failed, name_key
from arena.model.keys import deadline, read_keys, respelt
from arena.model.receipts import Attempt, Receipt
from arena.programs import paths
from arena.programs.store import Store
from arena.results.admin import InForce
from arena.results.arrivals import Refused, Upload, arrivals, refusals, uploads
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.rows import Entrant, Settings, written_time
from arena.results.tokens import Tokens


class Contest(NamedTuple):
    """A contest, as a final sees it."""

    results: Path
    settings: Settings  # those that it was last served with
    bots: list[BotSpec | Failed]  # one for each owner, named after them
    notes: list[str]


def read_contest(text: str, folder: Path) -> Contest:
    """`text` names the contest's league file, or its results file."""
    path = paths.results_file(named := paths.existing_file(text, folder))
    try:
        closes = _closes(named.with_suffix(".toml") if paths.holds_results(named) else named)
        tokens = Tokens(path)
        with Results(path) as results, results.database.transaction():
            teams, settings = _Teams(results, tokens, closes), results.settings
        owners = sorted(teams.owners, key=name_key)
        bots = [teams.bot(owner) for owner in owners if not tokens.left_out(owner)]
    except NoResults as error:
        raise InputError(f"there is no {path.name} yet. 'arena serve {text}' makes it") from error
    except ArenaError as error:
        raise InputError(str(error)) from error
    if not teams.has_uploads:
        raise InputError(
            f"no team has uploaded a bot to {text}. A bot that dials in leaves no code: set "
            "uploads = true under its [server], or collect the code and match it with files"
        )
    notes = [
        f"Team {owner} is left out: it stands for the tests from before the first token."
        for owner in filter(tokens.left_out, owners)
    ]
    return Contest(path, settings, bots, notes)


def _closes(league: Path) -> float:
    """The deadline as the file has it now, which a server that was not restarted did not know."""
    server = respelt(read_keys(league)).get("server") if paths.is_file(league) else None
    closes = respelt(server).get("closes") if isinstance(server, dict) else None
    try:
        return math.inf if closes is None else deadline(closes).timestamp()
    except ValueError as error:
        raise InputError(f"{league}: server.closes: {error}") from error


class _Teams:
    """All that a contest's files say of its owners, who are known here by their first names."""

    def __init__(self, results: Results, tokens: Tokens, closes: float) -> None:
        self._store, self._closes = Store.beside(results.path), closes
        self._in_force = InForce.read(results)
        self._members = {holder.owner: tuple(holder.members) for holder in tokens.holders.values()}
        self._uploads: dict[str, list[Upload]] = defaultdict(list)
        for upload in uploads(results):
            self._uploads[upload.owner].append(upload)
        self._entered: dict[str, list[Entrant]] = defaultdict(list)
        for bot in results.entrants():
            if bot.owner_id:
                self._entered[self._in_force.owners.by_id[bot.owner_id].first_name].append(bot)
        self._states: dict[str, set[str]] = defaultdict(set)
        self._refused: dict[str, list[Refused]] = defaultdict(list)  # oldest first
        for each in arrivals(results):
            self._states[each.owner].add(each.state)
            if each.state == "refused":
                name = self._in_force.bots.now(each.name)
                self._refused[each.owner].append(Refused(int(each.time), name, each.reason))
        for owner, last in refusals(results).items():  # One that had no trial left no arrival.
            if all(each.time != last.time for each in self._refused[owner]):
                insort(self._refused[owner], last, key=lambda each: each.time)
        self.owners = {*self._members, *self._entered, *self._states}
        self.has_uploads = any(each & {"accepted", "waiting"} for each in self._states.values())

    def bot(self, owner: str) -> BotSpec | Failed:
        today = self._in_force.owners.now(owner)
        team = Team(owner, self._hand_ins(owner), self._members.get(owner, ()))
        upload, receipt = team.counting()
        who = BotSpec(owner, owner=owner, shown=None if today == owner else today, receipt=receipt)
        if upload is None or owner in self._in_force.banned:
            status, detail = self._status(owner, receipt)
            return Failed(replace(who, receipt=receipt._replace(status=status)), status, detail)
        try:
            bot = upload.bot(self._store)
        except ArenaError as error:
            if not self._store.path.is_dir():  # That is no team's failure.
                raise
            return Failed(who, "its upload is damaged", str(error))
        return replace(bot, name=owner, owner=owner, shown=who.shown, receipt=receipt)

    def _deadline(self, owner: str) -> float:
        return max(self._closes, self._in_force.deadlines.get(owner, 0))

    def _hand_ins(self, owner: str) -> list[HandIn[Upload | None]]:
        """After its deadline a team may still leave, but not go back to a bot of its choice."""
        closes, sent = self._deadline(owner), self._uploads[owner]
        has_left = all(upload.withdrawn for upload in sent)

        def attempt(name: str, time: float, barred: str) -> Attempt:
            return Attempt(name, int(time), None if math.isinf(closes) else time > closes, barred)

        found: list[HandIn[Upload | None]] = []
        for number, upload in enumerate(sent):
            barred = "late" if upload.time > closes else ""
            if upload.withdrawn and (has_left or upload.withdrawn <= closes):
                barred = "withdrawn"
            name = f"{self._in_force.bots.now(upload.name)} {upload.version}"
            found.append(HandIn(attempt(name, upload.time, barred), upload, number))
        for refused in self._refused[owner]:
            before = sum(int(upload.time) <= refused.time for upload in sent)
            found.append(HandIn(attempt(refused.name, refused.time, "refused"), None, before - 0.5))
        return found

    def _status(self, owner: str, receipt: Receipt) -> tuple[str, str]:
        """Why a team has no bot, in a word or two, and then in full."""
        if owner in self._in_force.banned:
            return "banned", ""
        if "waiting" in self._states[owner]:
            return "waiting", "its upload has had no trial yet. 'arena run' plays that first"
        if late := [each for each in receipt.others if each.barred == "late"]:
            closed = written_time(self._deadline(owner))
            return "late", f"its deadline was {closed}, and it sent {late[0]}"
        entered = self._entered[owner]
        if any(bot.current and not bot.bundle for bot in entered):
            return "no upload", "its bot played from its own machine, and left no code"
        came = [*(upload.time for upload in self._uploads[owner]), *(e.arrived for e in entered)]
        since = int(max(filter(None, came), default=0))
        if refused := [each for each in self._refused[owner] if each.time >= since]:
            in_time = [each for each in refused if each.time <= self._deadline(owner)]
            return "refused", (in_time or refused)[-1].reason
        if entered or "dropped" in self._states[owner]:
            return "withdrawn", ""
        return "never submitted", ""
