"""What a contest's results say about its submissions: accepted uploads, and refusals."""

from dataclasses import dataclass, replace

from arena.errors import InputError
from arena.loading.bundles import Store
from arena.loading.versions import restored
from arena.model.specs import BotSpec
from arena.results.reader import Results
from arena.results.rows import expect


@dataclass(frozen=True)
class Upload:
    """One accepted upload, with the first names of its bot and owner. Times are Unix times."""

    name: str
    version: str
    owner: str
    bundle: str  # it says how the bot is run, too
    size: int  # bytes, unpacked
    time: int
    withdrawn: int | None
    sandboxed: bool  # false if the server had `sandbox = false`

    def bot(self, store: Store, *, sandbox: bool = True) -> BotSpec:
        """The bot, ready to play. Raises `ArenaError` if `store` lacks its files."""
        bot = restored(self.name, self.version, store, self.bundle)
        if not bot.program:
            raise InputError(f"the bundle of {self.name} is not an upload")
        return replace(bot, sandbox=sandbox)


@dataclass(frozen=True)
class Refused:
    """An owner's last submission that was refused."""

    time: int
    name: str
    reason: str


def uploads(results: Results) -> list[Upload]:
    """Every accepted upload, oldest first."""
    rows = results.database.rows(
        "SELECT bots.first_name, versions.version, owners.first_name, uploads.bundle, size, "
        "CAST(uploads.arrived AS INTEGER), withdrawn, uploads.sandboxed FROM uploads "
        "JOIN versions ON versions.id = uploads.version JOIN bots ON bots.id = bot "
        "JOIN owners ON owners.id = uploads.owner ORDER BY uploads.id"
    )
    with results.database.decoding("the list of uploads"):
        for row in rows:
            expect(str, *row[:4])
            expect(int, row[4], row[5], row[6] or 0)
    return [Upload(*row[:-1], sandboxed=bool(row[-1])) for row in rows]  # type: ignore[misc]


def last_uploads(results: Results) -> dict[str, Upload]:
    """Each owner's latest upload that is not withdrawn."""
    return {upload.owner: upload for upload in uploads(results) if not upload.withdrawn}


def refusals(results: Results) -> dict[str, Refused]:
    """By the owner's first name."""
    rows = results.database.rows(
        "SELECT owners.first_name, time, coalesce(bots.name, refusals.name), reason FROM refusals "
        "JOIN owners ON owners.id = owner LEFT JOIN bots ON bots.first_name = refusals.name"
    )
    with results.database.decoding("the list of refusals"):
        return {str(owner): Refused(int(at), str(name), str(why)) for owner, at, name, why in rows}
