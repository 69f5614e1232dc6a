"""A contest's terms in words, for `arena submit` and `arena watch`."""

import math
from collections.abc import Iterator
from datetime import UTC

from arena.loading.sizes import written_size
from arena.terminal.text import duration, plural
from arena.v1 import arena_pb2 as pb


def terms(contest: pb.GetContestResponse) -> Iterator[str]:
    """The deadline and the clock."""
    if contest.HasField("closes"):
        closes = contest.closes.ToDatetime(UTC).astimezone()
        left = contest.closes.seconds - contest.now.seconds
        when = f"{closes:%Y-%m-%d %H:%M:%S} {closes.tzname()}"
        yield f"Deadline: {when}, " + (f"in {duration(left)}." if left > 0 else "which has passed.")
    else:
        yield "Deadline: none."
    clock = contest.clock
    moves = "no limit on a move"
    if math.isfinite(clock.move_seconds):
        moves = f"{duration(clock.move_seconds)} a move, {_limit(clock.bank_seconds)} in reserve"
    yield f"Clock: {moves}, {_limit(clock.start_seconds)} to start."


def about(contest: pb.GetContestResponse) -> Iterator[str]:
    """All that there is to know."""
    games, boards = plural(contest.games_per_bot, "game"), ", ".join(contest.boards)
    yield f"{contest.league}: {games} for each bot, at {contest.seats} seats, on {boards}."
    yield from terms(contest)
    ways = ["uploads"] * contest.uploads + ["bots that dial in or are hosted"] * contest.dial_in
    yield (
        f"It takes {', and '.join(ways)}: {plural(contest.bots_per_owner, 'bot')} for each owner, "
        f"and {plural(contest.submissions_per_minute, 'submission')} a minute."
    )
    if contest.uploads:
        limits, software = contest.upload_limits, contest.software
        yield (
            f"An upload may have {written_size(limits.bytes)}, and unpack to "
            f"{written_size(limits.unpacked_bytes)} in {plural(limits.files, 'file')}. "
            f"Each owner may store {written_size(limits.storage_bytes)}."
        )
        if limits.sandbox:
            yield "Uploads are built and played in a sandbox, with no network and read-only files."
        yield f"Python {software.python} on {software.system}."
        yield f"Programs: {', '.join(software.programs) or 'no compiler'}."
        packages = sorted(software.packages.items(), key=lambda pair: pair[0].lower())
        yield f"Packages: {', '.join(f'{name}=={version}' for name, version in packages)}"
    if contest.HasField("team"):
        team = contest.team
        bots = [f"{bot.name} ({bot.version})" for bot in team.versions if bot.current]
        stored = f", and have stored {written_size(team.stored_bytes)}" * contest.uploads
        yield f"You are {team.owner}{stored}. Your bots: {', '.join(bots) or 'none'}."


def _limit(seconds: float) -> str:
    if not seconds:
        return "nothing"
    return duration(seconds) if math.isfinite(seconds) else "any time"
