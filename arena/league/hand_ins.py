"""What a team has handed in, from a course site or a contest, and which attempt counts."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from arena.errors import InputError, cannot_read
from arena.model.bots import MAX_NAME_LENGTH, BotSpec, Failed, clean_name
from arena.model.receipts import Attempt, Receipt
from arena.programs import collect, paths, resolve, sources
from arena.programs.collect import ImportsRival
from arena.programs.description import BOT_TOML, BotConfig

OTHER_ARCHIVES = (".rar", ".7z", ".gz", ".bz2", ".xz")  # These are not unpacked.
REPORTS = (".pdf", ".doc", ".docx", ".odt", ".ppt", ".pptx", ".html", ".md")

_MAX_OTHERS = 50  # A receipt goes to a worker with every batch of games.

_Files = TypeVar("_Files")


@dataclass(frozen=True)
class HandIn(Generic[_Files]):
    """One attempt of one team, with its files: paths by their names, or a contest's upload."""

    attempt: Attempt
    files: _Files
    order: float = 0  # A later attempt has a higher number, if the site gives any.


@dataclass(frozen=True)
class Team(Generic[_Files]):
    """A team or a student, with all that they have handed in."""

    name: str
    hand_ins: Sequence[HandIn[_Files]]
    members: tuple[str, ...] = ()
    from_site: bool = False  # True if a course site has named its files.

    def counting(self) -> tuple[_Files | None, Receipt]:
        """The newest attempt that is not barred counts. Of two that are equally new, none does."""
        ordered = sorted(self.hand_ins, key=lambda each: each.order)
        allowed = [each for each in ordered if not each.attempt.barred]
        newest = [each for each in allowed if each.order == allowed[-1].order]
        chosen = newest[0] if len(newest) == 1 else None
        others = tuple(each.attempt for each in ordered if each is not chosen)[-_MAX_OTHERS:]
        if chosen is None:
            return None, Receipt(None, others, self.members)
        return chosen.files, Receipt(chosen.attempt, others, self.members)


Paths = Mapping[str, Path]  # by the names that the team gave them


def read(
    team: Team[Paths], config: BotConfig, folder: Path, terms: resolve.Terms
) -> BotSpec | Failed:
    """A team's bot. One that cannot be read has `Failed`, and stops no other team."""
    files, receipt = team.counting()
    shown: dict[Path, str] = {}  # what a message calls each of our temporary folders
    try:
        path = _one_path(files, receipt, shown)
        if path.is_dir() or paths.is_archive(path.name):
            path, remark = _bot_in(path, shown, from_site=team.from_site)
            receipt = receipt._replace(remark=remark)
        if not paths.is_archive(path.name) and path.suffix.lower() in OTHER_ARCHIVES:
            raise InputError(f"{path} is not a .zip or a .tar.gz. Unpack it, and zip it again")
        bot = resolve.read_bot(config, folder, terms, path)
    except (InputError, OSError) as error:
        text = cannot_read(error) if isinstance(error, OSError) else str(error)
        for temporary, name in reversed(shown.items()):
            text = text.replace(str(temporary), name)
        failed = unreadable(team.name, text.replace(f"{folder}{os.sep}", ""), receipt)
        if isinstance(error, ImportsRival):
            return failed._replace(cause="it imports another bot")
        return failed
    return replace(bot, name=team.name, receipt=receipt)


def unreadable(name: str, detail: str, receipt: Receipt) -> Failed:
    bot = BotSpec(fitted(name), receipt=receipt)
    return Failed(bot, "its files cannot be read as a bot", detail)


def fitted(text: str) -> str:
    """The nearest thing to `text` that can be a bot's name."""
    with contextlib.suppress(InputError):
        return clean_name(text)
    visible = "".join(char if char.isprintable() else " " for char in text)
    with contextlib.suppress(InputError):
        return clean_name(visible.strip()[:MAX_NAME_LENGTH])
    return "unnamed"


def note(bot: BotSpec) -> str | None:
    """A sentence for the organiser, if the team's attempt was late or was not its only one."""
    receipt = bot.receipt
    if not (receipt and receipt.attempt):
        return None
    attempt = receipt.attempt
    # A contest's teams upload many times, so only their late ones are worth a remark.
    others = receipt.late_ones if bot.owner else receipt.others
    if not (others or attempt.late or receipt.remark):
        return None
    passed = f", and not {'; '.join(map(str, others[-5:]))}" if others else ""
    remark = f" {receipt.remark}." if receipt.remark else ""
    return f"{bot.shown or bot.name} plays {attempt}{passed}.{remark}"


def _one_path(files: Paths | None, receipt: Receipt, shown: dict[Path, str]) -> Path:
    """An attempt of several files becomes a folder, in which they have their own names again."""
    if files is None or receipt.attempt is None:
        if equal := [other.name for other in receipt.others if not other.barred]:
            raise InputError(f"which is the newest of {'; '.join(equal)}? Move the others away")
        raise InputError(f"there is no code in {'; '.join(each.name for each in receipt.others)}")
    if len(files) == 1:
        return next(iter(files.values()))
    gathered = resolve.gathered(files)
    shown[gathered] = f"({receipt.attempt.name})"
    return gathered


def _bot_in(path: Path, shown: dict[Path, str], *, from_site: bool) -> tuple[Path, str]:
    """A folder or an archive, or else the archive in it that has the bot, and a remark on that."""
    root = path if path.is_dir() else resolve.unzipped(path)
    if root != path:
        shown[root] = str(path)
    files = sorted(collect.files_in(root))
    archives = [f for f in files if f.name.lower().endswith((*paths.ARCHIVES, *OTHER_ARCHIVES))]
    if not archives or any(map(_is_main, files)):
        return path, ""
    loose = list(filter(_is_bot, files))
    # A student who gives a course site an archive means that. Elsewhere it is likely an old copy.
    handed_in = from_site and root == path and all(file.parent == root for file in archives)
    if loose and not handed_in:
        return path, ""
    inside = list(filter(_has_bot, archives))
    if len(inside) > 1:
        names = ", ".join(file.name for file in inside)
        raise InputError(f"{path} has several bots: {names}. Move the others away")
    if inside and loose:
        names = ", ".join(file.name for file in loose[:5])
        return inside[0], f"Its bot is taken from {inside[0].name}, and not from {names}"
    if inside or (len(archives) == 1 and not loose):
        return (inside or archives)[0], ""
    return path, ""


def _is_main(file: Path) -> bool:
    return file.name.lower() in ("bot.py", BOT_TOML)


def _is_bot(file: Path) -> bool:
    is_python = file.suffix.lower() == ".py"
    return is_python and (bool(sources.bot_classes(file)) or sources.seems_a_bot(file))


def _has_bot(archive: Path) -> bool:
    with contextlib.suppress(InputError):
        files = collect.files_in(resolve.unzipped(archive))
        return any(_is_main(file) or _is_bot(file) for file in files)
    return False
