"""The trial: a game against built-in bots that a submission must finish, however it comes."""

import secrets
from collections.abc import Callable

from grpc import StatusCode

from arena.executors.report import Report
from arena.model.faults import Voided, summary
from arena.model.record import Fault, Record
from arena.model.specs import BotSpec, GameSpec
from arena.protocol.refusals import Refusal
from arena.referee.game import STAND_IN, built_in
from arena.schedules.matchmaker import secret_deal
from arena.server.contest import Contest


class TrialFailed(Refusal):
    """The refusal of a bot that faulted in its trial. `output` is what it and its build printed."""

    def __init__(self, message: str, output: bytes) -> None:
        super().__init__(StatusCode.FAILED_PRECONDITION, message)
        self.output = output


def play_trial(
    contest: Contest,
    bot: BotSpec,
    play: Callable[[GameSpec], Report],
    advice: Callable[[Fault], str] = lambda fault: "",
) -> tuple[Record, bytes]:
    """The game, with the bot in seat 0, and what it printed. Raises `TrialFailed` or `Voided`."""
    league = contest.league
    rivals = [built_in(STAND_IN)] * (league.seats - 1)
    game = secret_deal(league, [bot, *rivals], secrets.choice(league.boards))
    report = play(game)
    if not report.records:
        raise Voided(f"the trial is void: {report.lost[game.key]}")
    # A log names a game by its key until the game is stored, and a trial has no key.
    output = report.output.get(bot.name, b"").replace(b"game ?00000000", b"the trial")
    if fault := report.records[0].seats[0].fault:
        cause = summary(f"{contest.registry.bots.now(bot.name)} failed its trial game", fault)
        raise TrialFailed(cause + advice(fault), output)
    return report.records[0], output
