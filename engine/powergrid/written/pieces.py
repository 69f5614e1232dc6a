"""Reading where the plants, tokens and generators of a written position are."""

from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.components import FUELS
from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import MOST_OWNED
from powergrid.core.chance import LARGEST_SEED
from powergrid.core.game import GONE, IN_DECK, Company, Game
from powergrid.core.stock import amount, tokens
from powergrid.errors import SetupError
from powergrid.fields import choice, items, required, shown, table, whole
from powergrid.rules import deck, network, storage, trust
from powergrid.written.writer import CARD_PLACES

MOST_MONEY: Final = 10**10


@final
class Pieces:
    """Puts pieces on a bare table, and sees to it that none is there twice."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.catalogue = game.layout.catalogue
        self.plants_placed: i64 = 0
        self.tokens_held: i64 = 0
        self.owners: dict[str, list[Any]] = {}

    def plant(self, number: object, where: str, among: i64) -> i64:
        plant = self.catalogue.find(whole(number, where, 1, 999), among)
        if plant == NONE:
            raise SetupError(f"{where} cannot be {number}. Use {self.catalogue.spelt(among)}")
        return plant

    def plants(self, numbers: object, where: str, most: int = 60) -> i64:
        members: i64 = 0
        for number in items(numbers, where, 0, most):
            members |= bits.only(self._place(number, where))
        return members

    def player(self, seat: int, entry: object, most_plants: int) -> None:
        where = f"players[{seat}]"
        values = table(entry, where, ("money", "plants", "fuel", "cities"))
        player = self.game.players[seat]
        player.money = whole(values.get("money", player.money), f"{where}.money", 0, MOST_MONEY)
        self._holdings(player, seat, values, where, most_plants)

    def trust(self, entry: object) -> None:
        company = self.game.trust
        if company is None:
            if entry is not None:
                raise SetupError("only a game of two players has a trust")
            return
        values = table(entry or {}, "trust", ("plants", "fuel", "cities", "reserve"))
        left = max(
            0, trust.GENERATORS - self._holdings(company, "trust", values, "trust", MOST_OWNED)
        )
        self.game.reserve = whole(values.get("reserve", left), "trust.reserve", 0, left)

    def slots(self, entry: object) -> None:
        """Shared cities are filled in the order given, or else by seat with the Trust last."""
        game = self.game
        given = table(entry, "slots", game.layout.zone.ranks)
        for city in given:
            self.owners.setdefault(city, [])
        for city, holders in self.owners.items():
            ordered = items(given.get(city, holders), f"the generators in {city}", 0, 3)
            if len(ordered) != len(holders) or any(owner not in ordered for owner in holders):
                raise SetupError(
                    f"slots.{city} must list {holders} in some order, not {shown(ordered)}"
                )
            for owner in ordered:
                known = holders[holders.index(owner)]
                company = game.trust if known == "trust" else game.players[known]
                if company is not None:
                    network.settle(game, company, game.layout.zone.find(city))

    def tracks(self, entry: object) -> None:
        layout = self.game.layout
        given = table(entry, "tracks", FUELS)
        self.game.tracks = 0
        for fuel, name in enumerate(FUELS):
            most = min(amount(layout.spaces, fuel), amount(layout.tokens - self.tokens_held, fuel))
            count = given.get(name, min(most, amount(layout.opening_tracks, fuel)))
            self.game.tracks += tokens(fuel, whole(count, f"tracks.{name}", 0, most))

    def market(self, values: dict[str, Any]) -> None:
        game = self.game
        game.market = self.plants(required(values, "market", "a position"), "market")
        place = values.get("step3_card", "gone" if game.step == 3 else "deck")
        game.card = CARD_PLACES.index(choice(place, "step3_card", CARD_PLACES))
        if game.step == 3 and game.card != GONE:
            raise SetupError("in Step 3, step3_card must be 'gone'")
        game.buried = self.plants(values.get("buried", []), "buried")
        if game.buried and game.card != IN_DECK:
            raise SetupError(
                "buried plants lie under the Step 3 card. Without it, list them in deck"
            )

    def whole_deck(self, values: dict[str, Any]) -> None:
        game = self.game
        game.unseen = self.plants(values.get("removed_unseen", []), "removed_unseen")
        rest = self.catalogue.listed(self.catalogue.everything & ~self.plants_placed)
        numbers = items(values.get("deck", rest), "deck", 0, 60)
        pile = vec[i64]([self._place(number, "deck") for number in numbers[::-1]])
        for plant in pile:
            game.unseen |= bits.only(plant)
        deck.stack(game, pile)
        game.shuffle_seed = whole(values.get("seed", 0), "seed", 0, LARGEST_SEED)

    def seen_deck(self, entry: object) -> None:
        game = self.game
        values = table(entry, "deck", ("size", "top", "dark", "unseen"))
        game.unseen = self.plants(values.get("unseen", []), "deck.unseen")
        known, unseen = deck.size(game), bits.count(game.unseen)
        game.pile_size = whole(required(values, "size", "deck"), "deck.size", known, known + unseen)
        game.pile_size -= known
        darks = bits.count(game.unseen & self.catalogue.dark)
        fewest = max(game.pile_size - (unseen - darks), i64(0))
        game.pile_dark = whole(
            values.get("dark", 0), "deck.dark", fewest, min(darks, game.pile_size)
        )
        backs = ["dark"] if game.pile_dark else []
        if game.pile_dark < game.pile_size or game.pile_size == 0:
            backs.append("light")
        game.top_dark = choice(values.get("top", "light"), "deck.top", backs) == "dark"

    def _place(self, number: object, where: str) -> i64:
        plant = self.plant(number, f"a plant in {where}", self.catalogue.everything)
        if bits.has(self.plants_placed, plant):
            raise SetupError(f"plant {number} is in {where}, and somewhere else too")
        self.plants_placed |= bits.only(plant)
        return plant

    def _holdings(
        self, company: Company, owner: object, values: dict[str, Any], where: str, most_plants: int
    ) -> int:
        """Returns the number of its cities, which `slots` settles."""
        layout = self.game.layout
        members = self.plants(values.get("plants", []), f"{where}.plants", most_plants)
        company.portfolio = self.catalogue.portfolio(members)
        given = table(values.get("fuel", {}), f"{where}.fuel", FUELS)
        for fuel, name in enumerate(FUELS):
            left = amount(layout.tokens - self.tokens_held, fuel)
            most = min(left, storage.room(company.portfolio, company.stock, fuel))
            count = whole(given.get(name, 0), f"{where}.fuel.{name}, to fit the plants,", 0, most)
            company.stock += tokens(fuel, count)
            self.tokens_held += tokens(fuel, count)
        most_cities = trust.GENERATORS if owner == "trust" else int(layout.max_cities)
        cities = items(values.get("cities", []), f"{where}.cities", 0, most_cities)
        for entry in cities:
            city = choice(entry, f"a city in play in {where}.cities", layout.zone.ranks)
            holders = self.owners.setdefault(city, [])
            if owner in holders:
                raise SetupError(f"{where}.cities has {city} twice")
            holders.append(owner)
        return len(cities)
