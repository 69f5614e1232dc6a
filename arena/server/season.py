"""A new season: a served league whose `entrants` bring an earlier contest's teams and bots.

Each bot is stored once, as an upload of its owner's, and from then on is theirs to change.
"""

from dataclasses import replace

from arena.model.bots import BotSpec, free_name, name_key
from arena.model.leagues import League
from arena.programs.store import Mismatch, Store, keep
from arena.results import arrivals
from arena.results.admin import InForce
from arena.results.reader import Results
from arena.results.tokens import Tokens
from arena.results.writer import Writer
from arena.server.handling import notices
from arena.terminal.text import plural


def prepare(league: League, tokens: Tokens) -> League:
    """Take over the teams' tokens. In the league that this returns, their bots are `carried`."""
    strangers: set[str] = set()
    for path in league.contests:
        with Results(path) as earlier:
            strangers |= tokens.take_over(Tokens(path), InForce.read(earlier).banned)
    without_bot = [each for each in league.failed if each.bot.owner]
    # That a team had no bot is no news, but a damaged upload is.
    known = {each.note for each in without_bot if each.bot.receipt and each.bot.receipt.status}
    notes = [note for note in league.notes if note not in known]
    notes += [
        f"Another team has signed up as {owner}, so last season's is left out."
        for owner in sorted(strangers)
    ]
    return replace(
        league,
        bots=tuple(bot for bot in league.bots if not bot.owner),
        failed=tuple(each for each in league.failed if not each.bot.owner),
        carried=tuple(bot for bot in league.bots if bot.owner and bot.owner not in strangers),
        notes=tuple(notes),
    )


def begin(league: League, results: Writer, tokens: Tokens) -> None:
    """Store the `carried` bot of each owner who has never had a bot of their own here."""
    if not league.contests:
        return
    names: dict[tuple[str, str], str] = {}  # each bot's name last season, by owner and version
    for path in league.contests:
        with Results(path) as earlier:
            arrivals.carry_names(results, earlier.owner_names())
            now = earlier.bot_names().now
            names |= {(up.owner, up.version): now(up.name) for up in arrivals.uploads(earlier)}
    store, stored = Store.beside(results.path), results.newest_versions()
    entered = {bot.owner_id for bot in stored if bot.submitted}
    entered |= {results.owner_id(upload.owner) for upload in arrivals.waiting(results)}
    holders = {name_key(bot.key[0]): bot.owner_id for bot in stored}
    count = 0
    for bot in league.carried:
        holder = tokens.holders.get(name_key(bot.owner or ""))
        owner = holder.owner if holder else bot.owner  # The organiser may have spelt it otherwise.
        if (id := results.owner_id(owner)) in entered:
            continue
        taken = {key for key, other in holders.items() if not id or other != id}
        name = free_name(names[bot.owner or "", bot.version], taken)
        if _carry(replace(bot, name=name, owner=owner, shown=None), results, store):
            holders[name_key(name)] = results.owner_id(owner)
            count += 1
    if count:
        notices.info("Brought from the last season: %s.", plural(count, "bot"))


def _carry(bot: BotSpec, results: Writer, store: Store) -> bool:
    try:
        arrivals.carry(results, keep(bot, store))
    except Mismatch as error:
        notices.warning("Warning: %s. It is left out.", error)
        return False
    return True
