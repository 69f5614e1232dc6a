"""`arena play`"""

import argparse
import itertools
import secrets
from dataclasses import replace

import powergrid
from arena.api import inputs
from arena.cli import arguments, web
from arena.errors import InputError
from arena.loading import plugins
from arena.model.league import League
from arena.model.specs import GameSpec
from arena.referee.game import STAND_IN
from arena.terminal.commentary import show_result
from arena.terminal.exhibition import play_in_terminal
from arena.terminal.human import Quit
from powergrid import Board

_MAX_SEATS = 6


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"A BOT on its own plays against copies of {STAND_IN}."
    parser.add_argument(
        "bots", metavar="BOT", nargs="+", help=f"one for each seat: human, {arguments.BOT_HELP}"
    )
    parser.add_argument("--board", help="europe (the default), another board's name, or a file")
    parser.add_argument(
        "--seed",
        metavar="N",
        type=arguments.whole_number(0, 2**64),
        help="for the deal and the bots' own dice "
        "(default: the league's, or else a random one, which is shown)",
    )
    parser.add_argument("--quiet", action="store_true", help="show the result, and not the moves")
    arguments.add_league_option(parser)
    web.add_option(parser, "play in a browser")


def main(args: argparse.Namespace) -> int:
    if len(args.bots) > _MAX_SEATS:
        raise InputError(f"a game has at most {_MAX_SEATS} seats, and you named {len(args.bots)}")
    league = inputs.optional_league(args.league)
    texts = args.bots if len(args.bots) > 1 else args.bots + [STAND_IN] * (league.seats - 1)
    bots = inputs.bots(texts, league, also=["human"])
    inputs.say_classes(bots)
    seed = next(s for s in (args.seed, league.seed, secrets.randbelow(10**6)) if s is not None)
    game = GameSpec(seed, _board(args, league), league.rules, league.clocks, tuple(bots))
    if args.web is not False:
        later = (replace(game, seed=secrets.randbelow(10**6)) for _ in itertools.count())
        web.play(args, itertools.chain([game], later))
        return 0
    try:
        show_result(play_in_terminal(game, quiet=args.quiet))
    except Quit:
        print(f"You left the game. --seed {seed} deals it again.")
    return 0


def _board(args: argparse.Namespace, league: League) -> Board:
    if args.board is None:
        return league.boards[0] if args.league else powergrid.load_board("europe")
    listed = (board for board in league.boards if board.id == args.board)
    return next(listed, None) or plugins.load_board(args.board)
