"""The command that judges games: `review`."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arena.api import inputs
from arena.cli import arguments
from arena.cli.arguments import Parser, print_json, whole_number
from arena.errors import InputError
from arena.narration import seat_names
from arena.reports import habits, reviews
from arena.reports.league_reader import LeagueReader
from arena.results.rows import Game, Progress
from arena.terminal.critique import habit_lines, review_lines
from arena.terminal.live import LiveDisplay
from arena.terminal.screen import console, say, show
from arena.workers.ray.tasks import spread

_MOST = 10_000  # games in a sample, or workers
_FEW = 4  # So many seats are judged here before Ray could have started and judged one.


def configure_review(parser: Parser) -> None:
    parser.epilog = "Each seat of each game takes a second or two of one core."
    parser.add_league_or_server()
    parser.add_game(or_bot=True)
    whose = parser.add_mutually_exclusive_group()
    parser.add("--seat N", "only this seat, from 0", type=whole_number(0, 5), group=whose)
    parser.add("--bot NAME", "only this bot's seats; with no GAME, its usual mistakes", group=whose)
    parser.add("--json", "print JSON")
    group = parser.add_argument_group("with --bot and no GAME")
    count = whole_number(1, _MOST)
    parser.add("--games N", f"the sample's size (default: {habits.SAMPLE})", group, type=count)
    parser.add("--workers N", "games to review at once (default: one a core)", group, type=count)
    parser.add("--ray ADDRESS", "review on the Ray cluster at HOST:PORT, or 'auto'", group=group)


def review_command(args: argparse.Namespace) -> None:
    if args.game is not None:
        if args.games or args.workers or args.ray:
            raise InputError("--games, --workers and --ray go with --bot NAME and no GAME")
        _review_game(args)
    elif args.bot is not None:
        _review_bot(args)
    else:
        raise InputError("give a GAME, as 'arena games' lists them, or --bot NAME")


def _review_game(args: argparse.Namespace) -> None:
    with arguments.reader(args) as reader:
        game, record = reader.replay(args.game)
        if args.bot is not None:
            inputs.find_unplayed(reader, args.source)
        seats = _seats(reader, game, args.seat, args.bot)
    with _progress(len(seats)) as say_done:
        review = reviews.review(record, seats, say_done)
    if args.json:
        print_json(game.to_dict() | review.to_dict())
    else:
        show(review_lines(game, review, console().width))


def _seats(
    reader: LeagueReader, game: Game, wanted: int | None, bot: str | None
) -> tuple[int, ...]:
    name, version = (None, None) if bot is None else reader.find(bot)
    seats = tuple(
        number
        for number, seat in enumerate(game.seats)
        if wanted in (None, number) and name in (None, seat.bot) and version in (None, seat.version)
    )
    if not seats:
        names = seat_names([seat.bot for seat in game.seats])
        listing = ", ".join(f"{number} ({each})" for number, each in enumerate(names))
        problem = f"there is no seat {wanted}" if bot is None else f"{bot} has no seat"
        raise InputError(f"{problem} in game {game.id}. Its seats are {listing}")
    return seats


def _review_bot(args: argparse.Namespace) -> None:
    with arguments.reader(args) as reader:
        inputs.find_unplayed(reader, args.source)
        sample = habits.sample(reader, args.bot, args.games or habits.SAMPLE)
    inputs.say_changed(reader, [args.bot])
    seats = [(record, seat) for _, record, seat in sample.seats]
    short = len(seats) <= _FEW and not (args.workers or args.ray)
    with _progress(len(seats)) as say_done:
        mistakes = spread(reviews.mistakes, seats, 1 if short else args.workers, args.ray, say_done)
    found = habits.habits(sample, mistakes)
    if args.json:
        print_json(found.to_dict())
    elif not found.games:
        say(f"No games of {args.bot} yet. 'arena run' plays them.")
    else:
        show(habit_lines(found, console().width))


@contextmanager
def _progress(seats: int) -> Iterator[Callable[[int], None]]:
    with LiveDisplay(stderr=True) as display:

        def say_done(done: int) -> None:
            if sys.stderr.isatty():  # A pipe would get a line for each.
                display.update(progress=Progress(waiting=f"judged {done} of {seats} seats"))

        say_done(0)
        yield say_done
