"""The names that an organiser has changed or hidden. The stored ones never change."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from arena.model.names import name_key
from arena.results.database import Database
from arena.results.values import Entrant, Game

BOT, OWNER = "bot", "owner"  # the values of `display_names.kind`
CARRIED = "carried_names"  # the key under which a final has the names that its contest shows


@dataclass(frozen=True)
class Names:
    """What to show in place of some stored names."""

    bots: Mapping[str, str] = field(default_factory=dict)
    owners: Mapping[str, str] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()  # stored names of either kind

    @staticmethod
    def read(database: Database) -> "Names":
        rows = database.rows("SELECT kind, name, shown, hidden FROM display_names")
        with database.decoding("the contest's names"):
            carried = [(kind, name, shown, 0) for kind, name, shown in database.get(CARRIED) or ()]
        bots, owners = (
            {str(name): str(shown) for kind, name, shown, _ in carried + rows if kind == wanted}
            for wanted in (BOT, OWNER)
        )
        return Names(bots, owners, frozenset(str(name) for _, name, _, hidden in rows if hidden))

    def bot(self, stored: str) -> str:
        return self.bots.get(stored, stored)

    def owner(self, stored: str) -> str:
        return self.owners.get(stored, stored)

    def version(self, bot: str, version: str) -> str:
        """A hidden bot's label is hidden too, since its author chose that as well."""
        if bot not in self.hidden or re.fullmatch("([0-9a-f]{12})?", version):
            return version
        return hashlib.sha256(version.encode(errors="replace")).hexdigest()[:12]

    def stored_bot(self, name: str) -> str:
        """The reverse of `bot`."""
        return _stored(name, self.bots)

    def stored_owner(self, name: str) -> str:
        return _stored(name, self.owners)

    def is_hidden(self, name: str) -> bool:
        """Whether this is a hidden name, or one with other spacing or punctuation."""
        return _letters(name) in map(_letters, self.hidden)

    def entrant(self, bot: Entrant) -> Entrant:
        if bot.name not in self.bots and bot.owner not in self.owners:
            return bot
        version, owner = self.version(bot.name, bot.version), bot.owner and self.owner(bot.owner)
        return replace(bot, name=self.bot(bot.name), version=version, owner=owner)

    def game(self, game: Game) -> Game:
        if not (self.bots or self.owners):
            return game
        seats = tuple(
            replace(seat, bot=self.bot(seat.bot), version=self.version(seat.bot, seat.version))
            for seat in game.seats
        )
        return replace(game, seats=seats, owners=tuple(o and self.owner(o) for o in game.owners))

    def in_text(self, text: str) -> str:
        """A sentence of ours that may name bots or owners."""
        if not (text and (changed := {**self.owners, **self.bots})):
            return text
        changed = {shown: shown for shown in changed.values()} | changed  # "Volt 2" stays so
        names = "|".join(map(re.escape, sorted(changed, key=len, reverse=True)))
        return re.sub(rf"(?<![\w-])(?:{names})(?![\w-])", lambda found: changed[found[0]], text)


def _stored(name: str, changed: Mapping[str, str]) -> str:
    key = name_key(name)
    return next((stored for stored, shown in changed.items() if name_key(shown) == key), name)


def _letters(name: str) -> str:
    key = name_key(name)
    return "".join(filter(str.isalnum, key)) or key
