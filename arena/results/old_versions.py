"""Recognising a bot in the versions that format 2 stored, some of which had other formulas.

A version is part of its games' keys, so it is never renamed. A bot that has not changed goes on
under the version that the results have for it.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from arena.errors import ArenaError
from arena.loading import versions
from arena.loading.bundles import Store
from arena.model.specs import BotSpec, Installed
from arena.results.values import Entrant


def stored_version(bot: BotSpec, stored: Iterable[Entrant], store: Store) -> str:
    """The version under which the results know this very bot, or else its own."""
    # A duel adds a word in brackets to a name that two bots have.
    named = [each for each in stored if bot.name in (each.name, each.name.rpartition(" (")[0])]
    if not named or any(each.version == bot.version for each in named):
        return bot.version
    for each in reversed(named):
        if _version_today(each, store) == bot.version:
            return each.version
    return bot.version


def restored(name: str, version: str, store: Store, digest: str) -> BotSpec:
    """As `versions.restored`, for a bundle of any format. An installed bot must be unchanged."""
    bot = versions.restored(name, version, store, digest)
    assert bot.files
    bundle = bot.files.bundle
    if isinstance(bot.source, Installed):
        if bundle.bot.get("code") != versions.code_version(bot.source):
            raise ArenaError(
                f"the installed code of {bot.source.name} has changed, and is not kept"
            )
        bot = replace(bot, sandbox=False)
    # Format 2 did not list the options that name a bundle's file from elsewhere.
    texts = [value for value in bot.options.values() if isinstance(value, str)]
    paths = {
        text: bundle.relative(entry)
        for text in texts
        for entry in bundle.files
        if text != bundle.relative(entry)
        and (text.endswith(f"/{entry.path}") or entry.path.endswith(f"/{text}"))
    }
    if paths and "paths" not in bundle.bot:
        bundle = replace(bundle, bot={**bundle.bot, "paths": paths})
    return replace(bot, files=replace(bot.files, bundle=bundle)) if bot.files else bot


def _version_today(stored: Entrant, store: Store) -> str | None:
    if stored.bundle:
        with contextlib.suppress(ArenaError, OSError):
            bot = restored(stored.name, stored.version, store, stored.bundle)
            # A label hides the code, so a version with one is not the version of that code.
            if len(stored.version) == 12 and set(stored.version) <= set("0123456789abcdef"):
                return versions.version_of(bot)
    return None
