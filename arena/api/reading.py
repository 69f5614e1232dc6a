"""`arena.standings`"""

import sys
from collections.abc import Mapping
from pathlib import Path

from arena.api import calls, inputs
from arena.api.inputs import LeagueSource, Text
from arena.client.opening import open_league
from arena.errors import InputError
from arena.reports.reader import Query
from arena.reports.values import Standings
from arena.terminal.tabular import StandingsView
from arena.terminal.text import plain


@calls.public(
    league_or_address=calls.league,
    results=calls.file,
    token=calls.text,
    ca=calls.file,
    anchor=calls.text,
    bot=calls.text,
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
    if versions := bool(bot) and not any(
        [head_to_head, close, by_board, by_start, times, baselines]
    ):
        head_to_head = by_board = by_start = times = True
    with open_league(source, results=results, token=token, ca=ca) as reader:
        report = reader.report(Query(anchor, bot, head_to_head, close, versions, baselines))
    _say_changed(Path(source), results, report.standings)
    return StandingsView(report, bot, by_board, by_start, times)


def _say_changed(path: Path, results: Text | None, standings: Standings) -> None:
    """Point out the bots whose ratings are those of code that the league no longer has."""
    if path.suffix.lower() != ".toml":
        return
    from arena.config.file import load_league
    from arena.results.versions import Versions

    try:
        league = load_league(path, served=True)
    except InputError:  # The results do not depend on it.
        return
    versions = Versions(league, inputs.results_path(path, results))
    now = {bot.shown or bot.name: bot.version for bot in versions.league.bots}
    if changed := [r.name for r in standings.bots if now.get(r.name, r.version) != r.version]:
        names = ", ".join(changed[:10]) + (", ..." if len(changed) > 10 else "")
        said = f"{names} {'have' if changed[1:] else 'has'} changed since these games."
        print(plain(f"{said} Run the league again to rate the new code."), file=sys.stderr)
