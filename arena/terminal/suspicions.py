"""An audit's evidence, in words."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from arena.reports.audit.evidence import Audit, Helped
from arena.terminal.screen import say
from arena.terminal.text import percent, plural

_NEGLIGIBLE = 1e-6


def show_audit(audit: Audit, results: Path) -> None:
    say(
        f"{plural(len(audit.bots), 'bot')} and {plural(audit.games, 'game')} were audited. "
        "What follows is evidence, and no verdict."
    )
    say(*_alike(audit), *_helped(audit))
    if audit.notes:
        say("", "Not looked at", *(f"  {note}" for note in audit.notes))
    cited = [each.games for each in audit.alike] + [list(each.games) for each in audit.helped]
    if game := next((games[0] for games in cited if games), None):
        say("", f"To see a game: arena replay {shlex.quote(str(results))} {game}")


def _alike(audit: Audit) -> Iterator[str]:
    yield from ("", "Alike")
    pairs = [each for each in audit.alike if not each.starter]
    for each in pairs:
        one, other = each.names
        yield f"  {one} and {'the built-in ' if isinstance(each.other, str) else ''}{other}"
        for sign in each.signs:
            yield f"    {sign.words}{_games(sign.games)}"
    if not pairs:
        yield "  Nothing was found."
    if audit.starters:
        yield f"  The starter, unchanged: {', '.join(bot.name for bot in audit.starters)}."


def _helped(audit: Audit) -> Iterator[str]:
    yield from ("", "Helped")
    for each in audit.helped:
        yield f"  {each.bot.name} by {each.helper.name}"
        yield f"    {_gain(each)}"
        if (change := each.helpers_change) is not None:
            way = f"{100 * abs(change):.0f} points {'higher' if change > 0 else 'lower'}"
            yield f"    The share that {each.helper.name} beat was {way} together than apart."
        odds = "less than one time in a million"
        if each.chance >= _NEGLIGIBLE:
            odds = f"about one time in {float(f'{1 / each.chance:.1g}'):,.0f}"
        pairs = plural(audit.pairs, "pair")
        yield f"    Luck gives any of {pairs} such a gap {odds}.{_games(each.games)}"
    if not audit.pairs:
        yield "  No two bots have played enough deals both together and apart to tell."
    elif not audit.helped:
        yield f"  Nothing was found among {plural(audit.pairs, 'pair')}."


def _gain(each: Helped) -> str:
    together, apart = each.together, each.apart
    return (
        f"In {plural(together.games, 'game')} together it beat {percent(together.ahead)} of the "
        f"other seats and won {percent(together.wins)}. In {apart.games:,} apart it beat "
        f"{percent(apart.ahead)} and won {percent(apart.wins)}."
    )


def _games(games: Iterable[int]) -> str:
    listed = ", ".join(map(str, games))
    return listed and f" Games: {listed}."
