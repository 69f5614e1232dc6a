"""`arena.run`, `arena.duel` and `arena.tune`, and what `arena stats --versus` calls."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.api import calls, inputs
from arena.api.inputs import LeagueSource, Text
from arena.api.jobs import Command, DuelJob, RunJob, TuneJob, VersusJob
from arena.errors import InputError
from arena.executors.resources import cores
from arena.model.endpoint import Endpoint, endpoint
from arena.model.league import MAX_GAMES, League
from arena.model.specs import BotSpec, Installed
from arena.ratings.sequential import Question
from arena.results.versions import with_kept_versions
from arena.schedules.duel import MAX_GAMES as MAX_DUEL_GAMES
from arena.schedules.duel import duel_league
from arena.schedules.versus import versus_league
from arena.terminal.duel import DuelView
from arena.terminal.plan import PlanView
from arena.terminal.tabular import StandingsView
from arena.terminal.text import plain, plural
from arena.terminal.tuning import TuningView
from arena.terminal.versus import VersusView
from arena.tournament.jobs import Options
from arena.tournament.ranges import chosen_ranges

MAX_WORKERS = 10_000
DUEL_GAMES, TUNING_GAMES, VERSUS_GAMES = 10_000, 4000, 400  # the defaults


def _move_time(value: object) -> float:
    from arena.model.keys import seconds

    if not (time := seconds(value)):
        raise ValueError('no bot can move in no time. Write one such as "20ms", or "off"')
    return time


def _page_address(value: object) -> Endpoint | bool:
    return value if isinstance(value, bool | Endpoint) else endpoint(calls.text(value))


def _range_texts(value: object) -> object:
    """The texts of --option, which a program may give as a dict of names to (low, high)."""
    if not isinstance(value, Mapping):
        return calls.one_or_more(calls.text)(value)
    if not all(isinstance(ends, list | tuple) and len(ends) == 2 for ends in value.values()):
        raise ValueError('give each range its two ends, as in {"margin": (0, 10)}')
    return [f"{name}={low}..{high}" for name, (low, high) in value.items()]


_CHECKS: dict[str, calls.Check] = {
    "league": calls.league,
    "results": calls.file,
    "workers": calls.whole(1, MAX_WORKERS),
    "ray": calls.text,
    "clock": _move_time,
    "seats": calls.whole(2, 6),
    "seed": calls.whole(0, 2**64),
}


@calls.public(
    **_CHECKS,
    games_per_bot=calls.whole(1, MAX_GAMES),
    replay_faults=calls.one_or_more(calls.text),
    web=_page_address,
)
def run(
    league: LeagueSource,
    *,
    results: Text | None = None,
    workers: int | None = None,
    ray: str | None = None,
    games_per_bot: int | None = None,
    clock: str | float | None = None,
    dry_run: bool = False,
    restart: bool = False,
    strict: bool = False,
    skip_broken: bool = False,
    replay_faults: str | Sequence[str] = (),
    web: bool | str | Endpoint = False,
    _command: Command | None = None,
) -> StandingsView | PlanView:
    """Play a league's missing games as `arena run` does, and return its standings.

    `league` is a league file, or a dict with its keys, which then needs `results`. The options
    are the command's flags. With `dry_run`, it returns the plan and plays nothing.

        table = arena.run({"bots": ["greedy", "miser"]}, results="two.db", workers=1)
        print(table.bots[0].name, table.bots[0].elo)
    """
    path = inputs.results_path(league, results).absolute()
    chosen = _with_clock(inputs.league(league), clock)
    if games_per_bot:
        chosen = replace(chosen, games_per_bot=games_per_bot)
    if not restart:
        chosen = with_kept_versions(chosen, path)
    options = Options(path, workers, ray, restart, strict, skip_broken, replay_faults)
    job = RunJob(chosen, options, web)
    if not dry_run:
        return job.perform(_command)
    plan = PlanView(job.plan().plan, workers or cores())
    for note in chosen.notes:
        print(plain(note), file=sys.stderr)
    if _command:
        _command.report(plan)
    return plan


@calls.public(
    **_CHECKS,
    new=calls.bot,
    old=calls.bot,
    elo0=calls.number(-800, 800),
    elo1=calls.number(-800, 800),
    alpha=calls.number(0.0001, 0.4),
    beta=calls.number(0.0001, 0.4),
    max_games=calls.whole(2, MAX_DUEL_GAMES),
    filler=calls.one_or_more(calls.bot),
)
def duel(
    new: Text,
    old: Text,
    *,
    elo0: float = Question.elo0,
    elo1: float = Question.elo1,
    alpha: float = Question.alpha,
    beta: float = Question.beta,
    max_games: int = DUEL_GAMES,
    filler: str | Sequence[str] = (),
    seats: int | None = None,
    seed: int | None = None,
    clock: str | float | None = None,
    league: LeagueSource | None = None,
    workers: int | None = None,
    ray: str | None = None,
    results: Text | None = None,
    restart: bool = False,
    _command: Command | None = None,
) -> DuelView:
    """Play until it is known whether `new` is stronger than `old`, as `arena duel` does.

    The bots are named as on a command line, and the options are the command's flags.

        if arena.duel("bot.py", "miser", seats=3).verdict == "stronger": ...
    """
    if elo0 >= elo1:
        raise InputError(f"--elo1 ({elo1:g}) must be above --elo0 ({elo0:g})")
    settings = _settings(league, seats, seed, clock)
    if len(filler) > settings.seats - 2:
        raise InputError(
            f"{settings.seats} seats leave room for {plural(settings.seats - 2, 'filler')}. "
            "Name fewer, or raise --seats"
        )
    rivals = inputs.bot(new, settings), inputs.bot(old, settings)
    fillers = [inputs.bot(text, settings) for text in filler] or [inputs.bot("greedy")]
    match = duel_league(settings, *rivals, fillers)
    inputs.say_classes(match.bots)
    named = Path(results or _file_name("duel", match.bots[:2], match, clock))
    options = Options(named.absolute(), workers, ray, restart)
    question = Question(elo0, elo1, alpha, beta)
    return DuelJob(match, options, named, max_games, question).perform(_command)


@calls.public(
    **_CHECKS,
    bot=calls.bot,
    option=_range_texts,
    against=calls.bot,
    games=calls.whole(2, MAX_GAMES),
)
def tune(
    bot: Text,
    *,
    option: Any = (),
    against: Text | None = None,
    games: int = TUNING_GAMES,
    seats: int | None = None,
    seed: int | None = None,
    clock: str | float | None = None,
    league: LeagueSource | None = None,
    workers: int | None = None,
    ray: str | None = None,
    results: Text | None = None,
    restart: bool = False,
    _command: Command | None = None,
) -> TuningView:
    """Search for the best values of a bot's options, as `arena tune` does.

    `option` is a text such as "margin=0..10", a list of those, or a dict of names to (low, high).
    The other options are the command's flags too.

        best = arena.tune("bot.py", option={"margin": (0, 10)}).options
    """
    settings = _settings(league, seats, seed, clock)
    tuned = inputs.bot(bot, settings)
    rival = inputs.bot(against, settings) if against else None
    ranges = chosen_ranges(option, tuned)
    inputs.say_classes(filter(None, [tuned, rival]))
    named = Path(results or _file_name("tune", [tuned], settings, clock))
    options = Options(named.absolute(), workers, ray, restart)
    return TuneJob(settings, options, named, tuned, rival, ranges, games).perform(_command)


@calls.public(**_CHECKS, games=calls.whole(2, 100_000))
def versus(
    league: Text,
    other: str,
    *,
    bot: str | None = None,
    games: int = VERSUS_GAMES,
    workers: int | None = None,
    ray: str | None = None,
    restart: bool = False,
    _command: Command | None = None,
) -> VersusView:
    """What each phase costs a bot, from games in which `other` plays that phase for it."""
    settings = inputs.league(league, served=True)
    own = _only_own_bot(settings) if bot is None else inputs.bot(bot, settings)
    rival = inputs.bot(other, settings)
    match = versus_league(settings, own, rival, inputs.bot("greedy"))
    file = Path(league)
    named = file.with_name(f"{file.stem}-{_word(own)}-versus-{_word(rival)}.db")
    options = Options(named.absolute(), workers, ray, restart)
    return VersusJob(match, options, named, own.name, rival.name, games).perform(_command)


def _settings(
    source: LeagueSource | None, seats: int | None, seed: int | None, clock: str | float | None
) -> League:
    league = _with_clock(inputs.optional_league(source), clock)
    return replace(league, seats=seats or league.seats, seed=league.seed if seed is None else seed)


def _with_clock(league: League, clock: str | float | None) -> League:
    if clock is None:
        return league
    return replace(league, clocks=replace(league.clocks, move=float(clock), bank=0.0))


def _only_own_bot(league: League) -> BotSpec:
    """The league's one bot that is not an installed one."""
    own = [bot for bot in league.bots if not isinstance(bot.source, Installed)]
    if len(own) != 1:
        raise InputError("--versus needs --bot NAME: the bot whose phases are taken over")
    return own[0]


def _file_name(
    command: str, bots: Sequence[BotSpec], league: League, clock: str | float | None
) -> str:
    """Each clock has its own file, or a match would repeat the verdict of another clock."""
    words = [command, *map(_word, bots), f"{league.seats}p"]
    if clock is not None:
        move = league.clocks.move
        words.append("untimed" if math.isinf(move) else f"{move * 1000:.10g}ms")
    return f"{'-'.join(words)}.db"


def _word(bot: BotSpec) -> str:
    """A bot's name, as part of the name of a file."""
    return re.sub(r"\W+", "_", bot.name).strip("_")[:25]
