"""Before a tuning: choosing its ranges, giving each a start, and trying the bot at their ends."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from arena.errors import InputError
from arena.executors.game_host import GameHost
from arena.loading.options import written_value
from arena.loading.ranges import MAX_RANGES, is_number, read_range
from arena.model.league import League
from arena.model.ranges import Range
from arena.model.specs import BotSpec, Clocks
from arena.schedules.spsa import ends, middle
from arena.seats.pool import Pool


def chosen_ranges(texts: Sequence[str], bot: BotSpec) -> Mapping[str, Range]:
    """Those of --option, or else all that the bot's own table has."""
    if len(texts) > MAX_RANGES:
        raise InputError(f"at most {MAX_RANGES} options can be tuned at once")
    ranges: dict[str, Range] = {}
    for text in texts:
        try:
            name, each = read_range(text)
        except ValueError as error:
            raise InputError(f"--option {text[:80]}: {error}") from error
        if name in ranges:
            raise InputError(f"--option gives {name} two ranges. Remove one")
        ranges[name] = replace(each, start=bot.tune[name].start) if name in bot.tune else each
    if not (ranges or bot.tune):
        raise InputError(
            f"{bot.name} has no ranges to tune. Add --option NAME=LOW..HIGH, such as "
            "--option margin=0..10, or write them under [bots.tune] in the file of --league"
        )
    return ranges or bot.tune


def with_starts(
    ranges: Mapping[str, Range], bot: BotSpec, timeout: float, notice: Callable[[str], None]
) -> dict[str, Range]:
    """The ranges, each with a start: its own, or the bot's value, or else its middle.

    An option that is a float gets a continuous range, even if its ends were written whole.
    """
    with Pool() as pool:
        defaults = pool.option_defaults(bot, list(ranges), Clocks(start=timeout))
    own = {**defaults, **bot.options}
    started, guessed = {}, []
    for name, each in ranges.items():
        start = own.get(name) if each.start is None else each.start
        if start is None:
            start = middle(each)
            guessed.append(f"{name} = {written_value(start)}")
        elif not (each.choices or is_number(start)):
            raise InputError(
                f"{name} is now {written_value(start)}, which is not a number. Give it "
                "choices under [bots.tune] in a league file, as in "
                f"{name} = {{ choices = [true, false] }}"
            )
        started[name] = each = replace(each, start=start)
        if each.whole and not each.choices and isinstance(defaults.get(name, start), float):
            started[name] = replace(each, low=float(each.low), high=float(each.high))
    if guessed:
        notice(f"Starting from {', '.join(guessed)}, since {bot.name} shows no value of its own.")
    return started


def check_ends(league: League, ranges: Mapping[str, Range], logs: Path) -> None:
    """Refuse a range that the bot refuses, which would otherwise spoil game after game."""
    bot = league.bots[0]
    with closing(GameHost(league, logs)) as host:
        for options in ends(ranges):
            if fault := host.check(replace(bot, options={**bot.options, **options})):
                if host.check(bot):
                    return  # The range is not the cause, and loading the bot will say what is.
                values = ", ".join(
                    f"{name} = {written_value(each)}" for name, each in options.items()
                )
                raise InputError(
                    f"{bot.name} cannot start with {values[:400]}: {fault.message}\n"
                    "Tune only values that it accepts, in any combination."
                )
