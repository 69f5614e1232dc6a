"""`arena run`"""

import argparse
import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from arena.cli import arguments, playing, web
from arena.cli.output import print_json
from arena.executors.resources import cores
from arena.loading.paths import shown
from arena.model.league import MAX_GAMES, League
from arena.reports.follower import Follower
from arena.results.values import Progress
from arena.results.versions import with_kept_versions
from arena.schedules.league import league_schedule
from arena.schedules.rounds import RoundsSchedule
from arena.schedules.sittings import SittingSchedule
from arena.terminal.live import LiveDisplay
from arena.terminal.plan import plan_lines
from arena.terminal.screen import show
from arena.terminal.text import plain, plural
from arena.tournament.resuming import Resumption
from arena.tournament.stopping import Stop


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_league(parser)
    playing.add_options(parser)
    add = parser.add_argument
    games = arguments.whole_number(1, MAX_GAMES)
    add("--games-per-bot", metavar="N", type=games, help="in place of the league's own number")
    add("--dry-run", action="store_true", help="show the plan, and play nothing")
    playing.add_restart(parser)
    add("--strict", action="store_true", help="stop at the first fault")
    add("--skip-broken", action="store_true", help="play without bots that cannot be loaded")
    add(
        "--replay-faults",
        metavar="BOT",
        action="append",
        default=[],
        help="play again the games in which this bot faulted (may be repeated)",
    )
    web.add_option(parser)
    add("--json", action="store_true", help="print the standings, or the plan, as JSON")


def main(args: argparse.Namespace) -> int:
    league, path = arguments.league_and_results(args)
    if args.games_per_bot:
        league = replace(league, games_per_bot=args.games_per_bot)
    if not args.restart:
        league = with_kept_versions(league, path)
    if args.dry_run:
        _print_plan(league, path, args)
        return 0
    with Stop().listening() as stop:
        playing.say_when_stopped(stop, lambda: f"To go on: {_again(args)}")
        _run(league, path, args, stop)
    return 0


def _resumption(
    league: League, path: Path, args: argparse.Namespace
) -> Resumption[SittingSchedule | RoundsSchedule]:
    return Resumption(
        league,
        path,
        league_schedule,
        restart=args.restart,
        replay=args.replay_faults,
        dry_run=args.dry_run,
    )


def _print_plan(league: League, path: Path, args: argparse.Namespace) -> None:
    plan, workers = _resumption(league, path, args).schedule.plan, args.workers or cores()
    for note in league.notes:
        print(plain(note), file=sys.stderr)
    if args.json:
        print(json.dumps(plan.to_dict(workers)))
    else:
        show(*plan_lines(plan, workers))


def _run(league: League, path: Path, args: argparse.Namespace, stop: Stop) -> None:
    """The last standings are shown even if the run ends early."""
    display = LiveDisplay(stderr=args.json)

    @stop.cleanup.callback
    def print_standings() -> None:
        if args.json and display.standings:
            print_json(display.standings)

    stop.cleanup.enter_context(display)
    tournament = playing.tournament(args, path, display, stop)
    stop.cleanup.enter_context(web.on_request(args, path, display.notice))
    for note in league.notes:
        display.notice(note)
    display.update(progress=Progress(waiting="planning"))
    resumption = _resumption(league, path, args)
    results = resumption.begin(tournament, skip_broken=args.skip_broken)
    args.restart, args.replay_faults = False, []  # not to be done again on resuming
    league, schedule = resumption.league, resumption.schedule
    follower = stop.cleanup.enter_context(Follower(path, for_organiser=True))
    stop.cleanup.callback(lambda: display.update(standings=follower.standings()))
    display.notice(_opening(schedule.remaining, schedule.done, shown(path)))
    for snapshot in follower.during(tournament.play(league, schedule, results, strict=args.strict)):
        display.update(standings=snapshot.standings, games=snapshot.games)


def _opening(missing: int, done: int, path: Path) -> str:
    if not missing:
        return f"Nothing to play: {path} has all {plural(done, 'game')}."
    earlier = f", which has the other {done:,}" if done else ""
    return f"Playing {plural(missing, 'game')} into {path}{earlier}."


def _again(args: argparse.Namespace) -> str:
    """The command that resumes this run."""
    words = ["arena", "run", str(args.league)]
    for name in ("results", "games_per_bot", "workers", "ray", "restart", "strict", "skip_broken"):
        if value := getattr(args, name):
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    if args.web is not False:
        words += ["--web", *([args.web.target] if args.web else [])]
    for bot in args.replay_faults:
        words += ["--replay-faults", bot]
    return plain(shlex.join(words))
