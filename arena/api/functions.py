"""The functions that `arena` exports. The commands call them too."""

import math
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.api import inputs
from arena.api.inputs import LeagueSource, Text, open_league
from arena.api.jobs import Command, DuelJob, RunJob, TuneJob, VersusJob, chosen_ranges
from arena.errors import ArenaError, InputError
from arena.league.play import Options
from arena.model.bots import BotSpec, GameSpec, Installed, token_names
from arena.model.keys import seconds
from arena.model.leagues import MAX_GAMES, Endpoint, League, endpoint
from arena.model.positions import playable, read_position
from arena.programs.parse import Player, parse_player
from arena.ratings.sequential import Question
from arena.referee import BotFailed, Referee, is_forced
from arena.reports.league_reader import Query
from arena.results.versions import with_kept_versions
from arena.schedules.duel import MAX_GAMES as MAX_DUEL_GAMES
from arena.schedules.duel import duel_league, versus_league
from arena.seats.pool import Pool
from arena.terminal.tabular import PlanView, StandingsView
from arena.terminal.text import plain, plain_lines, plural
from arena.terminal.verdicts import DuelView, TuningView, VersusView
from arena.workers.executor import cores
from powergrid import Move, State, View

MAX_WORKERS = 10_000
DUEL_GAMES, TUNING_GAMES, VERSUS_GAMES = 10_000, 4000, 400  # the defaults


def _move_time(value: object) -> float:
    if not (time := seconds(value)):
        raise ValueError('no bot can move in no time. Write one such as "20ms", or "off"')
    return time


def _page_address(value: object) -> Endpoint | bool:
    return value if isinstance(value, bool | Endpoint) else endpoint(inputs.text(value))


def _range_texts(value: object) -> object:
    """The texts of --option, which a program may give as a dict of names to (low, high)."""
    if not isinstance(value, Mapping):
        return inputs.one_or_more(inputs.text)(value)
    if not all(isinstance(ends, list | tuple) and len(ends) == 2 for ends in value.values()):
        raise ValueError('give each range its two ends, as in {"margin": (0, 10)}')
    return [f"{name}={low}..{high}" for name, (low, high) in value.items()]


_CHECKS: dict[str, inputs.Check] = {
    "league": inputs.league_source,
    "results": inputs.file,
    "workers": inputs.whole(1, MAX_WORKERS),
    "ray": inputs.text,
    "clock": _move_time,
    "seats": inputs.whole(2, 6),
    "seed": inputs.whole(0, 2**64),
}


@inputs.public(
    **_CHECKS,
    games_per_bot=inputs.whole(1, MAX_GAMES),
    replay_faults=inputs.one_or_more(inputs.text),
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
    if not dry_run:
        inputs.judge_uploads(league)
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


@inputs.public(
    **_CHECKS,
    new=inputs.bot_text,
    old=inputs.bot_text,
    elo0=inputs.number(-800, 800),
    elo1=inputs.number(-800, 800),
    alpha=inputs.number(0.0001, 0.4),
    beta=inputs.number(0.0001, 0.4),
    max_games=inputs.whole(2, MAX_DUEL_GAMES),
    filler=inputs.one_or_more(inputs.bot_text),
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


@inputs.public(
    **_CHECKS,
    bot=inputs.bot_text,
    option=_range_texts,
    against=inputs.bot_text,
    games=inputs.whole(2, MAX_GAMES),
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


@inputs.public(**_CHECKS, games=inputs.whole(2, 100_000))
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


@inputs.public(
    league_or_address=inputs.league_source,
    results=inputs.file,
    token=inputs.text,
    ca=inputs.file,
    anchor=inputs.text,
    bot=inputs.text,
)
def standings(
    league_or_address: LeagueSource,
    *,
    results: Text | None = None,
    token: str | None = None,
    ca: Path | None = None,
    anchor: str | None = None,
    bot: str | None = None,
    head_to_head: bool = False,
    close: bool = False,
    by_board: bool = False,
    by_start: bool = False,
    times: bool = False,
    baselines: bool = False,
) -> StandingsView:
    """A league's table, as `arena standings` shows it. The options are the command's flags.

    Give a league file, its results file, or a server's address.

        for row in arena.standings("league.toml").bots:
            print(row.name, row.elo)
    """
    source = league_or_address
    if isinstance(source, Mapping):
        source = inputs.results_path(source, results)
    # A bot that is named with no other option gets its versions, and every table of its own.
    versions = bool(bot) and not any([head_to_head, close, by_board, by_start, times, baselines])
    if versions:
        head_to_head = by_board = by_start = times = True
    with open_league(source, results=results, token=token, ca=ca) as reader:
        inputs.find_unplayed(reader, source)
        report = reader.report(Query(anchor, bot, head_to_head, close, versions, baselines))
    inputs.say_changed(reader, (row.name for row in report.standings.bots))
    return StandingsView(report, bot, by_board, by_start, times)


@inputs.public(league=inputs.league_source, seed=inputs.whole(0, 2**64))
def ask(
    bot: Player,
    position: State | View | Mapping[str, Any] | Text,
    *,
    league: LeagueSource | None = None,
    seed: int = 0,
) -> Move:
    """The move that a bot makes in a position, once it is loaded. The position is not changed.

    `bot` is named as on a command line, in any language, or is a `Bot` class or instance.
    `position` is a `State`, a `View`, a written position or a line of `replay --positions`: as a
    dict, or the path of its file. `seed` is that of the bot's own dice.
    There is no time limit, unless a `league` gives its clock; `bot` may then be one of its bots.

        assert arena.ask("bot.py", {"players": [...], "market": [...]}) == powergrid.Pass()

    Raises `ArenaError` if the bot fails or its move is illegal. What it prints goes to the screen.
    """
    __tracebackhide__ = True  # for pytest
    if isinstance(position, str | os.PathLike):
        position = read_position(Path(position), seed=0)
    state, settings = playable(position), inputs.optional_league(league)
    named = isinstance(bot, str | os.PathLike)
    spec = inputs.bot(inputs.text(bot), settings) if named else parse_player(bot)
    clocks = settings.clocks
    if league is None:
        clocks = replace(clocks, move=math.inf, bank=math.inf)
    count = len(state.players)
    game = GameSpec(seed, state.board, state.rules, clocks, (spec,) * count)
    with Pool(_pass_on, token_names([spec, *settings.bots]), foreground=True) as pool:
        seats = [pool.seat(spec) if seat == state.to_move else None for seat in range(count)]
        with closing(Referee(game, seats, strict=True, opening=state)) as referee:
            try:
                referee.start()
                legal = state.legal_moves()
                # No bot is ever asked for a forced move, so it need not be able to answer.
                return legal[0] if is_forced(state, legal) else referee.ask()[0]
            except BotFailed as error:
                message = f"{spec.name} failed: {error.fault.kind}: {error}"
                raise ArenaError(message) from None  # The bot's traceback has been printed.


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


def _pass_on(name: str, output: bytes) -> None:
    """Show what a bot prints, without the control characters that a terminal would obey."""
    sys.stderr.write(plain_lines(output.decode(errors="replace")))
