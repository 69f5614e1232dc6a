"""What a contest tells an entrant about its rules and about their own bots."""

import math
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from grpc import StatusCode

from arena.errors import InputError
from arena.league.trials import refused_output
from arena.model.bots import NUMBERED, Files
from arena.model.leagues import LeagueFiles
from arena.programs import packing
from arena.programs.store import Store
from arena.reports import protobuf
from arena.results.arrivals import Arrival, arrivals, refusals, uploads
from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.seats.logs import LOG_BYTES, LogFolder
from arena.server.contest import Contest
from arena.server.registry import Registry
from arena.v1 import arena_pb2 as pb
from arena.wire.connections import Refusal
from powergrid import SetupError
from powergrid.textfile import read_text

_LATEST_UPLOADS = 25  # This is more than an owner may have waiting, so all those are shown.
_MAX_ABOUT = 2**17  # bytes


def read_about(path: Path | None) -> str:
    """The organiser's own text, if `[server]` names one."""
    try:
        return read_text(path, _MAX_ABOUT)[0] if path else ""
    except SetupError as error:
        raise InputError(f"server.about: {error}") from error


class Teams:
    """The answers to an entrant's questions about the contest and about their own bots.

    Its methods read files, so call them off the event loop. Owners go by their first names.
    """

    def __init__(self, contest: Contest, results: Results) -> None:
        self._contest, self._registry, self._results = contest, contest.registry, results
        self._store = Store.beside(results.path)
        self._logs = LogFolder(LeagueFiles.of(results.path).logs)
        self._text, self._text_read = "", -math.inf

    def about(self, owner: str | None) -> pb.GetContestResponse:
        league, rules = self._contest.league, self._registry.settings
        about = pb.GetContestResponse(
            league=league.name,
            seats=league.seats,
            boards=[board.id for board in league.boards],
            games_per_bot=self._contest.matchmaker.wanted,
            clock=protobuf.clocks_message(league.clocks),
            uploads=rules.uploads,
            dial_in=rules.dial_in,
            bots_per_owner=rules.bots_per_owner,
            submissions_per_minute=rules.submissions_per_minute,
            submissions_per_day=rules.daily_limit or 0,
            continuous=rules.continuous,
            sign_ups=bool(self._registry.tokens.invite) and not rules.closed,
            about=self._own_text(rules.about),
        )
        about.now.GetCurrentTime()
        if closes := self._registry.closes(owner):
            about.closes.FromSeconds(int(closes))
        if rules.uploads:
            most, limits = packing.limits(rules.max_upload), about.upload_limits
            limits.bytes, limits.unpacked_bytes = most.packed, most.unpacked
            limits.files, limits.storage_bytes = most.entries, rules.storage_per_owner
            limits.sandbox = rules.sandbox
            about.software.CopyFrom(pb.Software(**self._contest.software._asdict()))
        if owner:
            about.team.CopyFrom(self._team(owner))
        return about

    def _own_text(self, path: Path | None) -> str:
        """An edit shows within a second. While the file cannot be read, its last text stays."""
        if time.monotonic() > self._text_read + 1:
            self._text_read = time.monotonic()
            with suppress(InputError):
                self._text = read_about(path)
        return self._text

    def _team(self, owner: str) -> pb.Team:
        name, id = self._registry.owners.now(owner), self._results.owner_id(owner)
        sizes = {upload.bundle: upload.size for upload in uploads(self._results, owner=owner)}
        team = pb.Team(owner=name, id=id, stored_bytes=self._registry.stored_bytes(owner))
        for bot in self._results.entrants(owner=id):
            version = protobuf.version_message(bot)
            version.uploaded, version.size = bot.bundle in sizes, sizes.get(bot.bundle, 0)
            team.versions.append(version)
        if refused := refusals(self._results, owner).get(owner):
            team.last_refusal.name, team.last_refusal.reason = refused.name, refused.reason
            team.last_refusal.time.FromSeconds(refused.time)
        latest = arrivals(self._results, owner)[-_LATEST_UPLOADS:]
        team.uploads.extend(upload_message(self._registry, upload) for upload in latest)
        if failed := [each for each in team.uploads if each.state == "refused"]:
            with suppress(OSError):
                failed[-1].output = refused_output(self._results.path, owner).read_bytes()
        return team

    def code(self, owner: str, text: str, target: IO[bytes]) -> str:
        """Write an upload's files as a zip, and return a name for it. `text` may end in `@N`."""
        bot = self._upload(owner, text)
        files = Files(self._store.bundle(bot.bundle), store=self._store.path)
        packing.pack(packing.contents(files), target)
        return _file_name(bot, ".zip")

    def output(self, owner: str, text: str, target: IO[bytes]) -> str:
        """Write the latest of what a bot has printed, and return a name for it."""
        bot = self._upload(owner, text)
        for part in self._logs.files(bot.key[0]):
            with suppress(FileNotFoundError):
                target.write(part.read_bytes()[-LOG_BYTES:])
        return _file_name(bot, ".log")

    def _upload(self, owner: str, text: str) -> Entrant:
        """The version that `text` names, or else the bot's last upload."""
        numbered = None if self._registry.holding(text) else NUMBERED.fullmatch(text)
        try:
            name = self._registry.spelling(numbered[1] if numbered else text)
        except InputError as error:  # The service would take it for a failure to read the results.
            raise Refusal(StatusCode.INVALID_ARGUMENT, str(error)) from error
        shown = self._registry.bots.now(name)
        versions = self._registry.stored_versions(name)
        id = self._results.owner_id(owner)
        if not all(bot.submitted and bot.owner_id == id for bot in versions):
            raise Refusal(StatusCode.PERMISSION_DENIED, f"only its owner may download {shown}")
        sent = [upload.version for upload in uploads(self._results, name=name)]
        if numbered and not 1 <= int(numbered[2]) <= len(versions):
            cause = f"the versions of {shown} go from 1 to {len(versions)}"
            raise Refusal(StatusCode.NOT_FOUND, cause)
        wanted = sent[-1] if sent else None
        if numbered:
            wanted = versions[int(numbered[2]) - 1].key[1]
        if wanted not in sent:
            cause = f"{text} was not uploaded, so the server has neither its code nor its output"
            raise Refusal(StatusCode.NOT_FOUND, cause)
        return next(bot for bot in versions if bot.key[1] == wanted)


def upload_message(registry: Registry, upload: Arrival) -> pb.ReceivedUpload:
    message = pb.ReceivedUpload(
        name=registry.bots.now(upload.name),
        file_name=upload.file_name,
        state=upload.state,
        stage=registry.stages.get(upload.id, "") if upload.state == "waiting" else "",
        reason=upload.reason,
    )
    message.arrived.FromMicroseconds(int(upload.time * 1e6))
    return message


def _file_name(bot: Entrant, suffix: str) -> str:
    stem = re.sub(r"[^\w-]+", "_", bot.name[:48]).strip("_-")
    return f"{stem or 'bot'}-{bot.version}{suffix}"
