"""The versions of each bot, so that every figure and game on the page can name its own."""

from collections import defaultdict
from collections.abc import Iterable

from arena.errors import InputError
from arena.model.names import name_key
from arena.model.record import SeatRecord
from arena.results.values import Entrant
from arena.web.masking import Access


class NoSuchBot(InputError):
    """No bot has that name or version. The message names no file, so anyone may see it."""


class Lineage:
    """The versions of a league's bots, and what a visitor may see of each.

    `owner` is the id of a visitor who has signed in. With `all_private`, as in any contest, no
    bot's notes or fault messages are public.
    """

    def __init__(self, entrants: Iterable[Entrant], owner: int = 0, *, all_private: bool) -> None:
        self._owner, self._all_private = owner, all_private
        self._by_version = {(bot.name, bot.version): bot for bot in entrants}
        self._by_name: dict[str, list[Entrant]] = defaultdict(list)
        for bot in self._by_version.values():
            self._by_name[bot.name].append(bot)

    def names(self) -> list[str]:
        """In the order of their arrival."""
        return list(self._by_name)

    def versions(self, name: str) -> list[Entrant]:
        if name not in self._by_name:
            alike = [other for other in self._by_name if name_key(other) == name_key(name)]
            hint = f" There is one called {alike[0]}." if alike else ""
            raise NoSuchBot(f"This league has no such bot.{hint}")
        return self._by_name[name]

    def version(self, name: str, number: int | None = None) -> Entrant:
        """Without a number, the version that is in the table, or else the newest."""
        versions = self.versions(name)
        if number is None:
            return next((bot for bot in versions if bot.in_table or bot.failure), versions[-1])
        if not 1 <= number <= len(versions):
            raise NoSuchBot(f"This bot's versions go from 1 to {len(versions)}.")
        return versions[number - 1]

    def number(self, name: str, version: str) -> int | None:
        """None while the bot has had only one version."""
        bot = self._by_version.get((name, version))
        return bot.number if bot and len(self._by_name[name]) > 1 else None

    def access(self, seat: SeatRecord) -> Access:
        if (bot := self._by_version.get((seat.bot, seat.version))) is None:
            return Access.NONE
        if self.is_own(bot):
            return Access.OWNER
        return Access.NONE if self._all_private or bot.private else Access.PUBLIC

    def is_own(self, bot: Entrant) -> bool:
        return bot.submitted and bot.owner_id == self._owner
