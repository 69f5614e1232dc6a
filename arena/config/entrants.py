"""The bots of `entrants`: each team's last upload to a contest."""

from dataclasses import replace
from pathlib import Path

from arena.config.keys import MAX_FILE_SIZE, ServerConfig
from arena.config.problems import Problems
from arena.errors import ArenaError, InputError
from arena.loading import paths
from arena.loading.bundles import Store
from arena.model.names import name_key
from arena.model.specs import BotSpec, Broken
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.results.uploads import last_uploads, refusals
from powergrid.textfile import identifier, read_toml


def entrants(text: str, folder: Path) -> list[BotSpec]:
    """A bot for each owner, named after them. That of an owner with no upload is `Broken`.

    `text` names the contest's league file, or its results file.
    """
    contest = paths.existing_file(text, folder)
    path, trusting = paths.results_file(contest), _has_no_sandbox(contest)
    try:
        with Results(path) as results:
            uploads, refused = last_uploads(results), refusals(results)
            names = results.owner_names()
            owners = {names.by_id[e.owner_id].first_name for e in results.entrants() if e.owner_id}
        owners.update(holder.owner for holder in Tokens(path).holders.values())
        bots = []
        for owner in sorted(owners, key=name_key):
            why = f"its last try was refused: {refused[owner].reason}" if owner in refused else ""
            bot = BotSpec(owner, Broken("it has no accepted upload", why))
            # People share results files, so what one of them says cannot waive the sandbox.
            if upload := uploads.get(owner):
                bot = upload.bot(Store.beside(path), sandbox=upload.sandboxed or not trusting)
            shown = None if names.now(owner) == owner else names.now(owner)
            bots.append(replace(bot, name=owner, owner=owner, shown=shown))
    except NoResults as error:
        raise InputError(f"there is no {path.name} yet. 'arena serve {text}' makes it") from error
    except ArenaError as error:
        raise InputError(str(error)) from error
    if not uploads:
        raise InputError(
            f"no team has uploaded a bot to {text}. A bot that dials in leaves no code: set "
            "uploads = true under its [server], or collect the code and match it with files"
        )
    return bots


def _has_no_sandbox(contest: Path) -> bool:
    """Only `[server]` is read, so that the contest's own bots need not be there any more."""
    table = {} if paths.holds_results(contest) else read_toml(contest, MAX_FILE_SIZE)
    server = {identifier(key): value for key, value in table.items()}.get("server")
    return isinstance(server, dict) and not Problems().read(ServerConfig, server).sandbox
