"""What marking needs from league files: a contest's finals, teams yet to play, and teams' code."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from arena.errors import ArenaError, InputError
from arena.league.entries import EntryConfig, league_problems
from arena.league.file import load_league, read_league
from arena.model.bots import BotSpec, Failed, Files, free_name, name_key
from arena.model.keys import read_keys, respelt
from arena.programs import paths
from arena.programs.store import Store, unpack
from arena.results.finals import without_banned
from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.results.versions import as_stored

_UNFIT = re.compile(r'[/\\:*?"<>|]|^\.|[. ]$')  # in a folder's name, on some system
_MAX_FOLDER_NAME = 60  # characters, of up to four bytes each


def finals_of(contest: Path) -> Iterator[Path]:
    """The results of each league beside these results whose `entrants` names them."""
    for league in sorted(contest.parent.glob("*.toml")):
        results = league.with_suffix(".db")
        with suppress(InputError):  # Its next run will say what is wrong with it.
            named = contests_named(read_keys(league), league.parent) if results.is_file() else {}
            if contest.resolve() in named:
                yield results


def contests_named(league: Mapping[str, Any], folder: Path) -> dict[Path, bool]:
    """The results that a league's `entrants` name, each with whether its bots are confined."""
    found: dict[Path, bool] = {}
    entries = respelt(league).get("bots")
    for entry in entries if isinstance(entries, list) else []:
        if isinstance(entry, dict):
            config = league_problems().check(EntryConfig, respelt(entry), "")
            if config.entrants:
                path = paths.results_file(paths.locate(config.entrants, folder)).resolve()
                found[path] = found.get(path, False) or config.sandbox is not False
    return found


def unplayed(league_file: Path, results: Results) -> list[BotSpec | Failed]:
    """The bots that the league file has now, and that no run has taken up as they are."""
    if league_file.suffix.lower() != ".toml":
        return []
    try:
        league = load_league(league_file, served=True)
    except InputError:  # The results do not depend on it.
        return []
    league = without_banned(as_stored(league, results), results)
    known = {bot.key for bot in results.entrants(archived=False) if bot.current}
    bots = [bot for bot in league.bots if (bot.name, bot.version) not in known]
    failed = [each for each in league.failed if (each.bot.name, each.bot.version) not in known]
    return [*bots, *failed]


def write_code(results: Results, folder: Path) -> tuple[int, list[str]]:
    """Give each team's code a folder. Returns how many have one, and sentences about the rest."""
    if paths.exists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use, and nothing is written over. Name a new folder")
    store, bundles = Store.beside(results.path), _team_bundles(results)
    receipts = {bot.name: bot.receipt for bot in results.entrants(archived=False) if bot.current}
    taken: set[str] = set()
    problems = []
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for team, digest in sorted(bundles.items()):
            if not digest:
                problems.append(f"{team} has no code here: only an accepted hand-in is kept.")
                continue
            name = free_name(_UNFIT.sub("_", team[:_MAX_FOLDER_NAME]), taken)
            try:
                unpack(Files(store.bundle(digest), store=store.path), folder / name)
                if (receipt := receipts.get(team)) and receipt.attempt:
                    _rename_as_sent(folder / name, receipt.attempt.name)
            except ArenaError as error:
                problems.append(f"The code of {team} is not whole: {error}")
            taken.add(name_key(name))
    except OSError as error:
        raise ArenaError(f"cannot write to {folder}: {error.strerror}") from error
    return len(taken), problems


def _rename_as_sent(folder: Path, sent: str) -> None:
    """A course site puts the student's name and number before that of a lone file."""
    for file in list(folder.iterdir()):
        if sent and file.name.endswith((f"_{sent}", f" - {sent}")) and not (folder / sent).exists():
            file.rename(folder / sent)


def _team_bundles(results: Results) -> dict[str, str]:
    """The digest of each team's code, by its name today. Banned teams are among them."""
    everyone = results.entrants(archived=False)
    current = [bot for bot in everyone if bot.current and not bot.baseline]
    if not results.settings.served:
        teams = [bot for bot in current if bot.receipt or bot.banned]
        if not any(bot.receipt for bot in teams):  # The league took no hand-ins.
            teams = [bot for bot in current if bot.owner or _has_files(results, bot)]
        return {bot.name: bot.bundle for bot in teams}
    bundles = {bot.owner: bot.bundle for bot in current if bot.owner}
    if any(bundles.values()):  # A contest's table may show an upload that no final would play.
        entry = {"entrants": results.path.name}
        final = read_league({"bots": [entry]}, results.path.with_suffix(".toml"))
        names = results.owner_names()
        bundles |= {names.now(bot.owner): bot.bundle for bot in final.bots if bot.owner}
    return bundles


def _has_files(results: Results, bot: Entrant) -> bool:
    """An installed bot's bundle lists none."""
    return bool(bot.bundle and Store.beside(results.path).bundle(bot.bundle).files)
