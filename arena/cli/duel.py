"""`arena duel`"""

import argparse

from arena.api.playing import DUEL_GAMES, duel
from arena.cli import arguments, playing
from arena.ratings.sequential import Question, Verdict
from arena.terminal.duel import DuelView

_STATUS = {Verdict.STRONGER: 0, Verdict.NOT_STRONGER: 1, Verdict.UNDECIDED: 3}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 NEW is stronger, 1 it is not, 3 undecided at --max-games."
    add = parser.add_argument
    add("new", metavar="NEW", help=arguments.BOT_HELP)
    add("old", metavar="OLD", help="the bot to compare it with")
    for flag, metavar, meaning in (
        ("elo0", "ELO", "a gain of this or less should be called not stronger"),
        ("elo1", "ELO", "a gain of this or more should be called stronger"),
        ("alpha", "P", "the chance of a wrong 'stronger' at --elo0"),
        ("beta", "P", "the chance of a wrong 'not stronger' at --elo1"),
    ):
        default, meaning = getattr(Question, flag), f"{meaning} (default: %(default)g)"
        add(f"--{flag}", metavar=metavar, default=default, help=meaning)
    add(
        "--max-games",
        metavar="N",
        default=DUEL_GAMES,
        help="stop undecided after this many games (default: %(default)s)",
    )
    add(
        "--filler",
        metavar="BOT",
        action="append",
        help="who holds the other seats (default: greedy; may be repeated)",
    )
    playing.add_match_options(parser, "duel-NEW-OLD-4p.db")
    add("--json", action="store_true", help="print the verdict as JSON")


def main(args: argparse.Namespace) -> int:
    return _STATUS[playing.call(duel, args, DuelView.show).verdict]
