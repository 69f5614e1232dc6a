"""Reading a league file."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import powergrid
from arena.errors import InputError, suggestion
from arena.league.entries import ClockConfig, Entries, LeagueConfig, league_problems
from arena.league.finalists import Contest
from arena.league.notation import FILE, Notation
from arena.model.bots import BotSpec, Clocks, name_key
from arena.model.keys import Problems, read_keys, respelt
from arena.model.leagues import League, Server
from arena.narration import endless, unknown_colours
from arena.programs import paths, plugins
from arena.programs.bundles import MAX_BYTES
from powergrid import Board, Rules

_FLAGS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def load_league(path: Path, *, served: bool = False) -> League:
    """Read and check a league. One `InputError` lists all that is wrong with it.

    A league that is `served` needs no bots, and its anchor may be a bot that is yet to come.
    """
    return read_league(read_keys(paths.league_file(path)), path, served=served)


def read_league(
    table: Mapping[str, Any], path: Path, *, served: bool = False, notation: Notation = FILE
) -> League:
    """The league of a file at `path` that has these keys. There need be no such file."""
    folder = paths.tidy(path).parent
    problems = league_problems(notation)
    config = problems.read(LeagueConfig, table)
    of_bots = league_problems(notation)  # listed last, though a final's terms depend on them
    entries = Entries(config, folder, of_bots, notation)
    written = respelt(table)
    contest = entries.contests[0].settings if entries.contests else None
    if contest and "seats" not in written:
        config = replace(config, seats=contest.seats)
    boards = _boards(config, folder, problems)
    schedule = _schedule(config.schedule, problems)
    rules = _rules(config.rules, contest.rules if contest else Rules(), problems)
    clocks = _clocks(config.clock, (contest and contest.clocks) or Clocks(), problems)
    server = _server(config.server, folder, problems)
    problems.lines += of_bots.lines
    refused = "bot" in written or any(line.startswith("bots") for line in problems.lines)
    if not (config.bots or served or refused):
        problems.add("bots", f"there are none. Write {notation.entry(name='greedy')}")
    anchor = _anchor(config.anchor, entries.names, problems, served or not config.bots)
    if schedule == "gauntlet" and not (served or problems.lines):
        _check_gauntlet([*entries.bots, *(each.bot for each in entries.failed)], problems, notation)
    problems.raise_any(path)
    warnings = [endless(board, config.seats, board.zones(config.seats)) for board in boards]
    warnings += map(unknown_colours, boards)
    warnings += (_other_terms(each, config.seats, rules, clocks) for each in entries.contests)
    return League(
        name=" ".join((config.name or "").split()) or path.stem,
        bots=entries.bots,
        seed=config.seed,
        seats=config.seats,
        boards=boards,
        games_per_bot=config.games_per_bot,
        shared_deals=config.deals == "shared",
        sandbox=config.sandbox,
        schedule=schedule,
        forfeit=config.forfeit,
        failed=entries.failed,
        contests=tuple(contest.results for contest in entries.contests),
        keep_versions=entries.keep_versions,
        anchor=anchor,
        rules=rules,
        clocks=clocks,
        server=server,
        path=path,
        notes=(*entries.notes, *filter(None, warnings)),
    )


def read_settings(path: Path) -> tuple[LeagueConfig, Server]:
    """A league file's keys and its checked `[server]` table. No bot is looked at."""
    problems = league_problems()
    config = problems.read(LeagueConfig, read_keys(path))
    server = _server(config.server, paths.tidy(path).parent, problems)
    problems.raise_any(path)
    return config, server


def _other_terms(contest: Contest, seats: int, rules: Rules, clocks: Clocks) -> str | None:
    """A sentence on how a final differs from the contest in which its teams practised."""
    then = contest.settings
    before = {"seats": then.seats, **then.rules.to_dict(), **vars(then.clocks or clocks)}
    now = {"seats": seats, **rules.to_dict(), **vars(clocks)}
    changes = [
        f"{key} was {_written(before[key])} and is {_written(value)} here"
        for key, value in now.items()
        if value != before[key]
    ]
    return f"In {contest.results.stem}, {'; '.join(changes)}." if changes else None


def _written(value: object) -> str:
    if isinstance(value, float):  # Only the clock has those.
        return "off" if math.isinf(value) else f"{value:g} s"
    return json.dumps(value)


def _schedule(name: str, problems: Problems) -> str:
    if name != League.schedule:  # Most leagues need not wait for the schedules to be imported.
        with problems.at("schedule"):
            return plugins.find(name, "schedule").name
    return League.schedule


def _check_gauntlet(bots: list[BotSpec], problems: Problems, notation: Notation) -> None:
    if not any(bot.baseline for bot in bots):
        line = notation.pair("baseline", True)
        fix = f"it needs a bot to play against. Add {line} {notation.in_entry}"
        problems.add('schedule = "gauntlet"', fix)
    elif all(bot.baseline for bot in bots):
        problems.add('schedule = "gauntlet"', "every bot is a baseline. Add the bots to be marked")


def _boards(config: LeagueConfig, folder: Path, problems: Problems) -> tuple[Board, ...]:
    boards: dict[str, Board] = {}
    for text in config.boards or powergrid.BOARDS:
        with problems.at("boards"):
            board = _board(text, folder)
            if board.id in boards:
                raise InputError(f"{board.id!r} is there twice. Two boards need two ids")
            boards[board.id] = board
            powergrid.new_game(config.seats, board, seed=0)  # a user's board may be too small
    return tuple(boards.values())


def _board(text: str, folder: Path) -> Board:
    is_path = set(text) & set("./\\") or paths.is_file(folder / text)
    if plugins.is_installed(text, "board") or not is_path:
        return powergrid.load_board(plugins.find(text, "board").make)
    return powergrid.load_board(paths.existing_file(text, folder))


def _rules(table: Mapping[str, Any], usual: Rules, problems: Problems) -> Rules:
    """The engine checks its own options, here one at a time so that each gets its line."""
    accepted: dict[str, Any] = usual.to_dict()
    for key, written in problems.known(table, Rules().to_dict(), "rules.").items():
        with problems.at(f"rules.{key}"):
            option = {key: _unquoted(written)}
            Rules(**option)
            accepted |= option
    return Rules(**accepted)


def _unquoted(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = value.strip().casefold()
    if word.isdecimal() and len(word) < 20:
        return int(word)
    return _FLAGS.get(word, value)


def _clocks(table: Mapping[str, Any], usual: Clocks, problems: Problems) -> Clocks:
    own, written = problems.read(ClockConfig, table, "clock."), respelt(table)
    if math.isinf(usual.bank) and math.isfinite(own.move) and "move" in written:
        usual = replace(usual, bank=Clocks.bank)  # An endless bank would undo the limit.
    clock = replace(usual, **{key: value for key, value in vars(own).items() if key in written})
    if clock.move == clock.bank == 0:
        problems.add("clock", 'with move and bank at 0 no bot can move. For no limit, write "off"')
    if math.isinf(clock.bank) and math.isfinite(clock.move):
        fix = 'write bank = 0 for no reserve, or move = "off" for no limit'
        problems.add('clock.bank = "off"', fix)
    return clock


def _server(table: Mapping[str, Any], folder: Path, problems: Problems) -> Server:
    """The files that it names are not opened: whoever only runs the league may not have them."""
    config = problems.read(Server, table, "server.")
    settings: dict[str, Any] = {"allow": tuple(target.strip() for target in config.allow)}
    for key in ("about", "tls_cert", "tls_key"):
        path = getattr(config, key)
        with problems.at(f"server.{key}"):
            settings[key] = path and paths.locate(str(path), folder)
    if (config.tls_cert is None) != (config.tls_key is None):
        problems.add("server", "TLS needs both tls_cert and tls_key. Add the other")
    if not (config.dial_in or config.uploads):
        problems.add("server.dial_in = false", "nobody could enter. Add uploads = true")
    if config.max_upload > MAX_BYTES:
        problems.add("server.max_upload", f"the limit is {paths.written_size(MAX_BYTES)}")
    return replace(config, **settings)


def _anchor(
    written: str | None, names: Mapping[str, str], problems: Problems, more_may_join: bool
) -> str | None:
    if written is None:
        return None
    if name_key(written) not in names and not more_may_join:
        hint = suggestion(written, list(names.values()))
        problems.add("anchor", f"no bot is named {written[:80]!r}. {hint}")
    return names.get(name_key(written), written)
