"""What a contest tells its entrants: its settings to anyone, and to each owner what is theirs."""

import re
from typing import IO

from grpc import StatusCode

from arena.errors import InputError
from arena.loading import uploads as packing
from arena.loading.bundles import Store
from arena.model.bundle import Files
from arena.model.files import LeagueFiles
from arena.model.names import NUMBERED
from arena.protocol.refusals import Refusal
from arena.reports import messages
from arena.results.reader import Results
from arena.results.uploads import refusals, uploads
from arena.results.values import Entrant
from arena.seats.logs import LOG_BYTES, LogFolder
from arena.server.contest import Contest
from arena.v1 import arena_pb2 as pb


class Teams:
    """The answers to an entrant's questions about the contest and about their own bots.

    Its methods read files, so call them off the event loop. Owners go by their first names.
    """

    def __init__(self, contest: Contest, results: Results) -> None:
        self._contest, self._registry, self._results = contest, contest.registry, results
        self._store = Store.beside(results.path)
        self._logs = LogFolder(LeagueFiles.of(results.path).logs)

    def about(self, owner: str | None) -> pb.GetContestResponse:
        league, rules = self._contest.league, self._contest.league.server
        about = pb.GetContestResponse(
            league=league.name,
            seats=league.seats,
            boards=[board.id for board in league.boards],
            games_per_bot=self._contest.matchmaker.wanted,
            clock=messages.clocks_message(league.clocks),
            uploads=rules.uploads,
            dial_in=rules.dial_in,
            bots_per_owner=rules.bots_per_owner,
            submissions_per_minute=rules.submissions_per_minute,
        )
        about.now.GetCurrentTime()
        if closes := self._registry.closes(owner):
            about.closes.FromSeconds(int(closes))
        if rules.uploads:
            about.upload_limits.CopyFrom(self._limits())
            about.software.CopyFrom(pb.Software(**self._contest.software._asdict()))
        if owner:
            about.team.CopyFrom(self.team(owner))
        return about

    def team(self, owner: str) -> pb.Team:
        name, id = self._results.owner_names().now(owner), self._results.owner_id(owner)
        own = [upload for upload in uploads(self._results) if upload.owner == owner]
        sizes = {upload.bundle: upload.size for upload in own}
        team = pb.Team(owner=name, id=id, stored_bytes=self._registry.stored_bytes(owner))
        for bot in self._results.entrants():
            if bot.owner_id == id:
                version = messages.version_message(bot)
                version.uploaded, version.size = bot.bundle in sizes, sizes.get(bot.bundle, 0)
                team.versions.append(version)
        if refused := refusals(self._results).get(owner):
            team.last_refusal.name, team.last_refusal.reason = refused.name, refused.reason
            team.last_refusal.time.FromSeconds(refused.time)
        return team

    def code(self, owner: str, text: str, target: IO[bytes]) -> str:
        """Write an upload's files as a zip, and return a name for it. `text` may end in `@N`."""
        bot = self._upload(owner, text)
        files = Files(self._store.bundle(bot.bundle), store=self._store.path)
        packing.pack(packing.contents(files), target)
        return self._file_name(bot, ".zip")

    def output(self, owner: str, text: str, target: IO[bytes]) -> str:
        """Write the latest of what a bot has printed, and return a name for it."""
        bot = self._upload(owner, text)
        for part in self._logs.files(bot.key[0]):
            try:
                target.write(part.read_bytes()[-LOG_BYTES:])
            except FileNotFoundError:
                continue
        return self._file_name(bot, ".log")

    def _limits(self) -> pb.UploadLimits:
        rules = self._contest.league.server
        limits = packing.limits(rules.max_upload)
        return pb.UploadLimits(
            bytes=limits.packed,
            unpacked_bytes=limits.unpacked,
            files=limits.entries,
            storage_bytes=rules.storage_per_owner,
            sandbox=rules.sandbox,
        )

    def _upload(self, owner: str, text: str) -> Entrant:
        """The version that `text` names, or else the bot's last upload."""
        numbered = None if self._registry.knows(text) else NUMBERED.fullmatch(text)
        try:
            name = self._registry.spelling(numbered[1] if numbered else text)
        except InputError as error:
            raise Refusal(StatusCode.INVALID_ARGUMENT, str(error)) from error
        shown = self._registry.bots.now(name)
        versions = [bot for bot in self._results.entrants() if bot.key[0] == name]
        id = self._results.owner_id(owner)
        if not all(bot.submitted and bot.owner_id == id for bot in versions):
            raise Refusal(StatusCode.PERMISSION_DENIED, f"only its owner may download {shown}")
        sent = [upload.version for upload in uploads(self._results) if upload.name == name]
        if numbered and not 1 <= int(numbered[2]) <= len(versions):
            cause = f"the versions of {shown} go from 1 to {len(versions)}"
            raise Refusal(StatusCode.NOT_FOUND, cause)
        wanted = [versions[int(numbered[2]) - 1].key[1]] if numbered else sent[-1:]
        if not (wanted and wanted[0] in sent):
            cause = f"{text} was not uploaded, so the server has neither its code nor its output"
            raise Refusal(StatusCode.NOT_FOUND, cause)
        return next(bot for bot in versions if bot.key[1] == wanted[0])

    def _file_name(self, bot: Entrant, suffix: str) -> str:
        stem = re.sub(r"[^\w-]+", "_", bot.name[:48]).strip("_-")
        return f"{stem or 'bot'}-{bot.version}{suffix}"
