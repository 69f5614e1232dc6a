"""The bots of `entrants`: each team's last upload to a contest."""

from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError, InputError
from arena.loading import paths
from arena.loading.bundles import Store
from arena.model.names import name_key
from arena.model.specs import BotSpec, Failed
from arena.results.database import NoResults
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.results.uploads import last_uploads, refusals


def entrants(text: str, folder: Path) -> list[BotSpec | Failed]:
    """A bot for each owner, named after them. That of an owner with no upload has `Failed`.

    `text` names the contest's league file, or its results file.
    """
    path = paths.results_file(paths.existing_file(text, folder))
    try:
        with Results(path) as results:
            uploads, refused = last_uploads(results), refusals(results)
            names = results.owner_names()
            owners = {names.by_id[e.owner_id].first_name for e in results.entrants() if e.owner_id}
        owners.update(holder.owner for holder in Tokens(path).holders.values())
        bots: list[BotSpec | Failed] = []
        for owner in sorted(owners, key=name_key):
            shown = None if names.now(owner) == owner else names.now(owner)
            who = BotSpec(owner, owner=owner, shown=shown)
            why = f"its last try was refused: {refused[owner].reason}" if owner in refused else ""
            if not (upload := uploads.get(owner)):
                bots.append(Failed(who, "it has no accepted upload", why))
                continue
            try:
                bot = upload.bot(Store.beside(path))
            except ArenaError as error:
                if not Store.beside(path).path.is_dir():  # That is no team's failure.
                    raise
                bots.append(Failed(who, "its upload is damaged", str(error)))
            else:
                bots.append(replace(bot, name=owner, owner=owner, shown=who.shown))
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
