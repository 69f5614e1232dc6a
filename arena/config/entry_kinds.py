"""The kinds of `[[bots]]` entry, and which keys go with each."""

from collections.abc import Collection

from arena.config.keys import BotConfig
from arena.config.problems import Problems
from arena.errors import InputError

_LOCAL = ("plugin", "file", "files", "command")
_KINDS = (*_LOCAL, "address", "entrants")
SANDBOXED = ("file", "files", "command")
_ONLY_FOR = {
    "name": ("plugin", "file", "command", "address"),
    "isolate": ("plugin", "file", "files"),
    "sandbox": SANDBOXED,
    "memory": (*_LOCAL, "entrants"),
    "bundle": _LOCAL,
    "keep_versions": _LOCAL,
    "cpus": (*_LOCAL, "entrants"),
    **dict.fromkeys(("options", "include", "version", "baseline", "tune"), (*_LOCAL, "address")),
    "gpus": _LOCAL,
    "env": ("command",),
    "protocol": ("command",),
    "build": ("command",),
    "ca": ("address",),
    "token_env": ("address",),
}


def kind_of(config: BotConfig, written: Collection[str]) -> str | None:
    """Which key says where the bot is. None if a problem that is already noted hides that."""
    kinds = [kind for kind in _KINDS if kind in written]
    if len(kinds) > 1:
        raise InputError(f"it has {' and '.join(kinds)}. Keep one of them")
    if not kinds:
        if any(key not in BotConfig.model_fields for key in written):
            return None  # it may be a misspelt `file`
        if "name" not in written:
            raise InputError(f"it needs a name, or one of {', '.join(_KINDS)}")
        return None if config.name is None else "plugin"
    if kinds[0] in ("command", "address") and config.name is None:
        if "name" in written:
            return None
        raise InputError('it needs a name. Add a line such as name = "mine"')
    return None if getattr(config, kinds[0]) is None else kinds[0]


def check_keys(config: BotConfig, kind: str, where: str, problems: Problems) -> None:
    for key, kinds in _ONLY_FOR.items():
        if key in config.model_fields_set and kind not in kinds:
            fix = f"it goes with {' or '.join(kinds)}, not with {kind}. Remove it"
            problems.add(f"{where}, {key}", fix)
    if config.keep_versions and not config.bundle:
        fix = "with bundle = false there is no earlier version to play. Remove one of them"
        problems.add(f"{where}, keep_versions", fix)
    if config.memory is not None and config.isolate is False:
        fix = "only a bot in a process of its own can be capped. Remove it, or isolate = false"
        problems.add(f"{where}, memory", fix)
    if config.sandbox and kind in SANDBOXED:
        _check_sandboxed(config, where, problems)


def _check_sandboxed(config: BotConfig, where: str, problems: Problems) -> None:
    trust = "or write sandbox = false if you trust it"
    for key, reason in (
        (config.isolate is False and "isolate", "has a process of its own"),
        (not config.bundle and "bundle", "plays from the copy of its files"),
        (config.gpus and "gpus", "cannot reach a GPU"),
    ):
        if key:
            problems.add(f"{where}, {key}", f"a sandboxed bot {reason}. Remove it, {trust}")
    if config.build and not config.include:
        fix = f"it would see all of the league's folder. List its sources in include, {trust}"
        problems.add(f"{where}, build", fix)
